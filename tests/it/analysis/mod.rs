//! Reading and querying any source.

mod query;
mod query_folders;
mod saved;
mod saved_toolbox;
