//! All that a spreadsheet holds at one moment, for those who only read.

use std::sync::Arc;

use crate::table::Grid;

#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// The file's stem, or the remote spreadsheet's title.
    pub name: String,
    pub tabs: Vec<Contents>,
    /// How the file was read, and what of it was not.
    pub remarks: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Contents {
    /// Empty in a file that has no tabs.
    pub title: String,
    pub hidden: bool,
    /// With typed dates and the results of formulas.
    pub grid: Arc<Grid>,
    /// The format itself says that the first row names the columns and all others are data.
    pub has_only_records: bool,
    /// That of a CSV file, which hints at its decimal mark.
    pub separator: Option<u8>,
}

impl Contents {
    pub fn new(title: &str, grid: impl Into<Arc<Grid>>) -> Self {
        Self { title: title.to_owned(), grid: grid.into(), ..Self::default() }
    }
}
