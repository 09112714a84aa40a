//! Rigs for local files, written and read by other libraries than the stores' own code.

use std::collections::BTreeMap;
use std::path::PathBuf;

use calamine::{Data, Reader};
use chrono::NaiveTime;
use rust_xlsxwriter::{Note, Workbook};
use sheet_filler::rules::Content;
use sheet_filler::store::local::Local;
use sheet_filler::store::{self, Store};
use sheet_filler::table::{Position, Value};
use tempfile::TempDir;

use super::{Entry, Rig};

pub struct Csv(TempDir);

impl Csv {
    fn path(&self, tab: &str) -> PathBuf {
        self.0.path().join(if tab == "data" { "book.csv" } else { "book.fields.csv" })
    }
}

impl Rig for Csv {
    const TYPED: bool = false;

    async fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn open(&self) -> Box<dyn Store> {
        Box::new(Local::new(store::csv::Csv::new(&self.path("data"), "data", "fields")))
    }

    async fn put(&self, cells: &[Entry]) {
        let size = |index: fn(&Entry) -> u32| cells.iter().map(index).max().unwrap() as usize + 1;
        let mut rows = vec![vec![String::new(); size(|c| c.at.column)]; size(|c| c.at.row)];
        for Entry { at, content, .. } in cells {
            rows[at.row as usize][at.column as usize] = match content {
                Content::Value(value) => value.to_string(),
                Content::Formula(formula) => formula.clone(),
            };
        }
        let mut file = csv::Writer::from_path(self.path("data")).unwrap();
        rows.iter().for_each(|row| file.write_record(row).unwrap());
    }

    async fn look(&self, title: &str) -> Vec<(Position, Content)> {
        let file =
            csv::ReaderBuilder::new().has_headers(false).flexible(true).from_path(self.path(title));
        let mut cells = Vec::new();
        for (record, row) in file.unwrap().records().zip(0..) {
            for (text, column) in record.unwrap().iter().zip(0..).filter(|cell| !cell.0.is_empty())
            {
                cells.push((Position::new(row, column), Content::Value(Value::Text(text.into()))));
            }
        }
        cells
    }
}

pub struct Xlsx(TempDir);

impl Xlsx {
    fn path(&self) -> PathBuf {
        self.0.path().join("book.xlsx")
    }
}

impl Rig for Xlsx {
    async fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn open(&self) -> Box<dyn Store> {
        Box::new(Local::new(store::xlsx::Workbook::new(&self.path())))
    }

    async fn put(&self, cells: &[Entry]) {
        let mut book = Workbook::new();
        let sheet = book.add_worksheet().set_name("data").unwrap();
        for Entry { at, content, note } in cells {
            let (row, column) = (at.row, at.column as u16);
            if let Some(note) = note {
                sheet.insert_note(row, column, &Note::new(note).add_author_prefix(false)).unwrap();
            }
            let written = match content {
                Content::Formula(formula) => sheet.write_formula(row, column, formula.as_str()),
                Content::Value(Value::Number(number)) => sheet.write(row, column, *number),
                Content::Value(value) => sheet.write(row, column, value.to_string()),
            };
            written.unwrap();
        }
        book.save(self.path()).unwrap();
    }

    async fn look(&self, title: &str) -> Vec<(Position, Content)> {
        let mut book = calamine::open_workbook_auto(self.path()).unwrap();
        let place = |start: Option<(u32, u32)>, row: usize, column: usize| {
            let (top, left) = start.unwrap();
            Position::new(top + row as u32, left + column as u32)
        };
        let mut cells = BTreeMap::new();
        let values = book.worksheet_range(title).unwrap();
        for (row, column, data) in values.used_cells() {
            cells.insert(place(values.start(), row, column), Content::Value(value(data)));
        }
        let formulas = book.worksheet_formula(title).unwrap();
        for (row, column, text) in formulas.used_cells() {
            cells
                .insert(place(formulas.start(), row, column), Content::Formula(format!("={text}")));
        }
        cells.into_iter().collect()
    }
}

fn value(data: &Data) -> Value {
    match data {
        Data::Float(number) => Value::Number(*number),
        Data::Bool(flag) => Value::Bool(*flag),
        Data::String(text) => Value::Text(text.clone()),
        Data::DateTime(serial) => match serial.as_datetime().unwrap() {
            moment if moment.time() == NaiveTime::MIN => Value::Date(moment.date()),
            moment => Value::DateTime(moment),
        },
        other => Value::Error(format!("{other:?}")),
    }
}
