//! Columns of text, and what they are read as.
