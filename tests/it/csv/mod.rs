//! The CSV store, on tiny files whose exact bytes are compared.

mod random;
mod reading;
mod writing;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use sheet_filler::rules::{Content, Edit, NewRows, Plan};
use sheet_filler::store::csv::Csv;
use sheet_filler::store::local::Document;
use sheet_filler::store::{Outcome, Selection};
use sheet_filler::table::{Area, Grid, Page, Position, Value};
use tempfile::TempDir;

struct Rig {
    csv: Csv,
    path: PathBuf,
    folder: TempDir,
}

impl Rig {
    fn absent(name: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join(name);
        Self { csv: Csv::new(&path, "data", "fields"), path, folder }
    }

    fn named(name: &str, content: impl AsRef<[u8]>) -> Self {
        let rig = Self::absent(name);
        fs::write(&rig.path, content).unwrap();
        rig
    }

    fn new(content: impl AsRef<[u8]>) -> Self {
        Self::named("trees.csv", content)
    }

    fn page(&mut self, tab: usize) -> Page {
        let tab = Arc::clone(&self.csv.outline().unwrap().tabs[tab]);
        self.csv.read(&Selection { tab, areas: vec![Area::ALL] }).unwrap()
    }

    fn grid(&mut self) -> Arc<Grid> {
        let tab = Arc::clone(&self.csv.outline().unwrap().tabs[0]);
        self.csv.scan(&tab).unwrap()
    }

    /// Each edit is anchored on the first cell of its row.
    fn plan(&mut self, tab: usize, values: &[(&str, Value)]) -> Plan {
        let page = self.page(tab);
        let edits = values.iter().map(|(cell, value)| {
            let anchors = [Position::new(at(cell).row, 0)];
            Edit::replace(&page, at(cell), Content::Value(value.clone()), &anchors).unwrap()
        });
        Plan { edits: edits.collect(), ..Plan::default() }
    }

    fn save(&mut self, values: &[(&str, Value)]) -> Vec<Outcome> {
        let plan = self.plan(0, values);
        self.csv.apply(&plan).unwrap()
    }

    fn insert(&mut self, row: u32, keys: &[&str]) -> Vec<Outcome> {
        let blank = Page { tab: self.page(0).tab, ..Page::default() };
        let edit = |(key, row)| Edit::fill(&blank, Position::new(row, 0), text(key), &[]).unwrap();
        let new_rows = NewRows { tab: Arc::clone(&blank.tab), at: row, count: keys.len() as u32 };
        let edits = keys.iter().copied().zip(row..).map(edit).collect();
        self.csv.apply(&Plan { new_rows: Some(new_rows), edits, ..Plan::default() }).unwrap()
    }

    fn bytes(&self) -> Vec<u8> {
        fs::read(&self.path).unwrap()
    }

    fn content(&self) -> String {
        fs::read_to_string(&self.path).unwrap()
    }
}

fn at(cell: &str) -> Position {
    Position::parse(cell).unwrap()
}

fn text(text: &str) -> Value {
    Value::Text(text.to_owned())
}

fn utf_16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(bytes).collect()
}

/// Without the empty cells that end a row, or the empty rows that end the grid.
fn cells(grid: &Grid) -> Vec<Vec<String>> {
    let row = |row| (0..grid.width()).map(move |c| grid.get(Position::new(row, c)).to_string());
    trimmed((0..grid.height()).map(|number| row(number).collect()).collect())
}

fn trimmed(mut rows: Vec<Vec<String>>) -> Vec<Vec<String>> {
    for row in &mut rows {
        while row.pop_if(|cell| cell.is_empty()).is_some() {}
    }
    while rows.pop_if(|row| row.is_empty()).is_some() {}
    rows
}
