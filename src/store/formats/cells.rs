//! Gathers a file's tabs cell by cell, within limits that a small packed file cannot get around.

use std::mem::take;

use anyhow::{Result, ensure};
use chrono::{NaiveDateTime, NaiveTime};

use crate::store::csv::{MAX_COLUMNS, MAX_ROWS};
use crate::store::{Contents, Snapshot};
use crate::table::{Grid, Position, Value};

/// The most memory that the cells of one file may take.
const MOST_BYTES: usize = 1 << 30;
/// Up to here a cell's number keeps every digit.
const EXACT: i128 = 1 << 53;

#[derive(Default)]
pub struct Cells {
    /// The tab that is being read.
    pub grid: Grid,
    pub snapshot: Snapshot,
    finished_bytes: usize,
}

impl Cells {
    pub fn set(&mut self, row: usize, column: usize, value: Value<impl AsRef<str>>) -> Result<()> {
        ensure!(
            row < MAX_ROWS as usize
                && column < MAX_COLUMNS as usize
                && self.finished_bytes + self.grid.size() <= MOST_BYTES,
            "it is over the limit of {MAX_ROWS} rows, {MAX_COLUMNS} columns or {} GB of cells. Split it into smaller files",
            MOST_BYTES >> 30
        );
        let value = match value.borrowed() {
            Value::Number(number) if number.is_nan() => Value::Empty,
            Value::Number(number) if number.is_infinite() => Value::Error("#NUM!"),
            Value::Text("") => Value::Empty,
            value => value,
        };
        // A record with no value at all still counts.
        if value != Value::Empty || column == 0 {
            self.grid.set(Position::new(row as u32, column as u32), value);
        }
        Ok(())
    }

    pub fn set_names(&mut self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<()> {
        for (column, name) in names.into_iter().enumerate() {
            self.set(0, column, Value::Text(name.as_ref()))?;
            if name.as_ref().is_empty() {
                self.grid.set(Position::new(0, column as u32), Value::Empty);
            }
        }
        Ok(())
    }

    pub fn end_tab(&mut self, title: &str, has_only_records: bool, hidden: bool) {
        self.finished_bytes += self.grid.size();
        let tab = Contents::new(title, take(&mut self.grid));
        self.snapshot.tabs.push(Contents { has_only_records, hidden, ..tab });
    }
}

/// Text, where a number would lose digits.
pub fn integer(number: impl Into<i128>) -> Value {
    match number.into() {
        exact @ ..=EXACT if exact >= -EXACT => Value::Number(exact as f64),
        long => Value::Text(long.to_string()),
    }
}

/// A number by its decimal spelling, which for a 32-bit 0.1 is not its value as a double.
pub fn decimal(spelling: &str) -> Value {
    let fraction = || spelling.parse().map_or_else(|_| Value::Text(spelling.into()), Value::Number);
    let is_whole = spelling.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
    match spelling.parse::<i128>() {
        Ok(whole) => integer(whole),
        Err(_) if is_whole => Value::Text(spelling.into()),
        Err(_) => fraction(),
    }
}

pub fn moment(moment: Option<NaiveDateTime>) -> Value {
    match moment {
        Some(moment) if moment.time() == NaiveTime::MIN => Value::Date(moment.date()),
        Some(moment) => Value::DateTime(moment),
        None => Value::Error("#NUM!".into()),
    }
}

pub fn binary(bytes: &[u8]) -> Value {
    let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    Value::Text(text.map_or_else(|| format!("[{} bytes]", bytes.len()), str::to_owned))
}
