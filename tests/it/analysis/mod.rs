//! Reading and querying any source.

mod finding;
mod formats;
mod query;
mod query_folders;
mod reading;
mod saved;
mod saved_toolbox;
mod untidy;
