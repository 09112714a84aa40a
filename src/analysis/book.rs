//! One file or remote spreadsheet at one moment. A tab's tables are found when first asked for.

use std::sync::{Arc, OnceLock};

use super::Table;
use crate::store::{Contents, Snapshot};
use crate::table::layout::{Region, find_tables};

#[derive(Debug)]
pub struct Book {
    /// The file's path, or the remote spreadsheet's ID.
    pub source: String,
    /// The file's stem, or the remote spreadsheet's title.
    pub name: String,
    pub sheets: Vec<Sheet>,
    /// How the file was read, and what of it was not.
    pub remarks: Vec<String>,
}

#[derive(Debug)]
pub struct Sheet {
    pub contents: Contents,
    source: String,
    tables: OnceLock<Vec<Arc<Table>>>,
}

impl Book {
    pub fn new(source: String, snapshot: Snapshot) -> Self {
        let Snapshot { name, tabs, remarks } = snapshot;
        let sheet = |contents| Sheet { contents, source: source.clone(), tables: OnceLock::new() };
        Self { sheets: tabs.into_iter().map(sheet).collect(), source, name, remarks }
    }

    /// Those of every tab, hidden ones too.
    pub fn tables(&self) -> impl Iterator<Item = &Arc<Table>> + Clone {
        self.sheets.iter().flat_map(Sheet::tables)
    }

    /// Roughly, in bytes of memory.
    pub(super) fn size(&self) -> usize {
        self.sheets.iter().map(|sheet| sheet.contents.grid.size()).sum()
    }
}

impl Sheet {
    /// In reading order. An empty tab has none.
    pub fn tables(&self) -> &[Arc<Table>] {
        self.tables.get_or_init(|| {
            let grid = &self.contents.grid;
            let regions = match self.contents.has_only_records {
                true => vec![Region::of_records(grid)],
                false => find_tables(grid),
            };
            let regions = regions.into_iter().filter(|region| !region.columns.is_empty());
            regions
                .map(|region| Arc::new(Table::new(&self.source, &self.contents, region)))
                .collect()
        })
    }
}
