//! Looks up one value, and gives it only with its place and only if nothing contradicts it.

use std::collections::HashSet;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use validator::Validate;

use super::advice::{choices, close_spellings};
use super::{Shelf, Table, brief, to_json};
use crate::error::{Error, Result};
use crate::rules::quoted;
use crate::table::{Value, fold};

/// Values that differ by no more than this share agree.
const TOLERANCE: f64 = 1e-9;
const ROWS_A_TABLE: usize = 3;
const MOST_LISTED: usize = 12;
const MOST_ROW_CELLS: usize = 30;
const LONGEST_VALUE: usize = 2000;
/// How many different cells are compared with a key that was not found.
const MOST_SPELLINGS: usize = 200_000;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Validate, clap::Args)]
pub struct Lookup {
    /// Values that the row holds, all of them.
    #[arg(long, required = true)]
    #[validate(length(min = 1, max = 10))]
    pub key: Vec<String>,
    /// The column whose value is wanted.
    #[arg(long)]
    pub column: String,
    /// Where the first key is. Default: any column.
    #[arg(long)]
    pub key_column: Option<String>,
    /// A tab's name or a table's label.
    #[arg(long)]
    pub tab: Option<String>,
    /// Files, folders or links. Default: the current spreadsheet.
    #[arg(value_name = "FILE")]
    #[serde(default)]
    pub sources: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    #[serde(flatten)]
    pub outcome: Outcome,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
    pub fetched_at: String,
}

#[derive(Debug, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Outcome {
    Found {
        #[serde(flatten)]
        hit: Hit,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        also_in: Vec<String>,
    },
    /// Several rows of one table hold the key.
    Ambiguous {
        matches: usize,
        candidates: Vec<Hit>,
    },
    /// Tables disagree.
    Conflict {
        matches: usize,
        candidates: Vec<Hit>,
    },
    NotFound {
        close_spellings: Vec<String>,
        searched: Vec<String>,
    },
}

#[derive(Debug, Serialize)]
pub struct Hit {
    pub value: Json,
    pub file: String,
    pub tab: String,
    pub cell: String,
    pub row: IndexMap<String, Json>,
}

/// A table that has the wanted column.
struct Haystack<'a> {
    table: &'a Table,
    wanted: usize,
    key_column: Option<usize>,
}

impl Lookup {
    pub fn run(&self, shelf: &Shelf) -> Result<Finding> {
        let keys: Vec<_> = self.key.iter().map(|key| Key::new(key)).collect();
        if keys.iter().any(|key| key.folded.is_empty()) {
            return Err(Error::invalid("key is blank. Give a value that the row holds."));
        }
        let haystacks = self.haystacks(shelf)?;
        let found: Vec<_> = haystacks
            .iter()
            .map(|stack| (stack, stack.search(&keys)))
            .filter(|(_, records)| !records.is_empty())
            .collect();
        let matches = found.iter().map(|(_, records)| records.len()).sum();
        let hits = found.iter().flat_map(|(stack, records)| {
            records.iter().take(ROWS_A_TABLE).map(move |&record| (*stack, record))
        });
        let candidates = || {
            hits.clone()
                .take(MOST_LISTED)
                .map(|(stack, record)| stack.hit(record, LONGEST_VALUE / 10))
                .collect()
        };
        // A table that leaves the cell empty contradicts nothing.
        let mut telling =
            hits.clone().filter(|&(stack, record)| stack.value(record) != Value::Empty);
        let outcome = match telling.next().or(hits.clone().next()) {
            None => Outcome::NotFound {
                close_spellings: spellings(&haystacks, &keys),
                searched: haystacks
                    .iter()
                    .take(MOST_LISTED)
                    .map(|stack| stack.table.place())
                    .collect(),
            },
            Some(_) if matches > found.len() => {
                Outcome::Ambiguous { matches, candidates: candidates() }
            }
            Some((stack, record))
                if telling
                    .clone()
                    .all(|(other, at)| agree(stack.value(record), other.value(at))) =>
            {
                let places = telling
                    .take(MOST_LISTED)
                    .map(|(other, at)| format!("{} {}", other.table.place(), other.cell(at)));
                Outcome::Found {
                    hit: stack.hit(record, LONGEST_VALUE * 4),
                    also_in: places.collect(),
                }
            }
            Some(_) => Outcome::Conflict { matches, candidates: candidates() },
        };
        let notices =
            found.iter().flat_map(|(stack, _)| stack.table.column(stack.wanted).notices());
        let unread = shelf.unread().map(|(file, why)| format!("{file} was not searched ({why})"));
        let mut notices = notices.chain(unread);
        let mut shown: Vec<_> = notices.by_ref().take(MOST_LISTED).collect();
        shown.extend(
            Some(notices.count()).filter(|&more| more > 0).map(|more| format!("and {more} more")),
        );
        Ok(Finding { outcome, notices: shown, fetched_at: shelf.fetched_at() })
    }

    fn haystacks<'a>(&self, shelf: &'a Shelf) -> Result<Vec<Haystack<'a>>> {
        let mut tables: Vec<&Table> = shelf.tables().map(|table| &**table).collect();
        if let Some(tab) = &self.tab {
            let advice = choices(tab, "tabs", tables.iter().map(|table| &*table.tab));
            tables.retain(|table| {
                [Some(&table.tab), table.label.as_ref()]
                    .into_iter()
                    .flatten()
                    .any(|name| fold(name) == fold(tab))
            });
            if tables.is_empty() {
                return Err(Error::invalid(format!(
                    "No table is on a tab {}.{advice}",
                    quoted(tab)
                )));
            }
        }
        for name in [&self.column].into_iter().chain(&self.key_column) {
            let advice = || choices(name, "columns", tables.iter().flat_map(|table| table.names()));
            if !tables.iter().any(|table| table.find(name).is_some()) {
                return Err(Error::invalid(format!(
                    "There is no column {}.{}",
                    quoted(name),
                    advice()
                )));
            }
            tables.retain(|table| table.find(name).is_some());
        }
        let haystack = |table: &'a Table| {
            let key_column = self.key_column.as_ref().and_then(|name| table.find(name));
            Some(Haystack { table, wanted: table.find(&self.column)?, key_column })
        };
        Ok(tables.into_iter().filter_map(haystack).collect())
    }
}

impl Haystack<'_> {
    fn columns(&self, key: usize) -> std::ops::Range<usize> {
        self.key_column
            .filter(|_| key == 0)
            .map_or(0..self.table.names().len(), |only| only..only + 1)
    }

    fn search(&self, keys: &[Key]) -> Vec<usize> {
        let holds = |record, (place, key): (usize, &Key)| {
            self.columns(place).any(|column| key.is_at(self.table, record, column))
        };
        (0..self.table.rows.len())
            .filter(|&record| keys.iter().enumerate().all(|key| holds(record, key)))
            .collect()
    }

    fn value(&self, record: usize) -> Value<&str> {
        self.table.column(self.wanted).get(record)
    }

    fn cell(&self, record: usize) -> String {
        self.table.column(self.wanted).position(record).unwrap_or_default().to_string()
    }

    fn hit(&self, record: usize, longest: usize) -> Hit {
        let Self { table, .. } = self;
        let cells =
            table.names().enumerate().map(|(column, name)| (name, table.raw(record, column)));
        let cells = cells.filter(|&(_, value)| value != Value::Empty).take(MOST_ROW_CELLS);
        Hit {
            value: brief(to_json(self.value(record)), longest),
            file: table.file.clone(),
            tab: table.tab.clone(),
            cell: self.cell(record),
            row: cells.map(|(name, value)| (name.to_owned(), brief(to_json(value), 80))).collect(),
        }
    }
}

struct Key<'a> {
    text: &'a str,
    folded: String,
    /// What the key is besides text. `00417` is nothing else.
    typed: Option<Value<&'a str>>,
}

impl<'a> Key<'a> {
    fn new(text: &'a str) -> Self {
        let (folded, plain) = (fold(text), text.trim());
        let is_code = plain.starts_with('0') && plain.len() > 1 && !plain.starts_with("0.")
            || plain.len() > 15;
        let number = plain.parse().ok().filter(|number: &f64| number.is_finite() && !is_code);
        Self {
            text,
            folded,
            typed: number.map(Value::Number).or_else(|| plain.parse().map(Value::Date).ok()),
        }
    }

    /// Whatever the letter case and spacing, and however the column spells its numbers and dates.
    fn is_at(&self, table: &Table, record: usize, column: usize) -> bool {
        let is_spelt = match table.raw(record, column) {
            Value::Empty => return false,
            Value::Text(text) if text.is_ascii() => {
                let letters =
                    text.bytes().filter(|byte| !byte.is_ascii_whitespace() && *byte != b'_');
                letters.map(|byte| byte.to_ascii_lowercase()).eq(self.folded.bytes())
            }
            Value::Text(text) => fold(text) == self.folded,
            Value::Number(_) | Value::Date(_) => false,
            other => fold(&other.to_string()) == self.folded,
        };
        is_spelt || self.typed.is_some_and(|typed| table.column(column).get(record) == typed)
    }
}

fn agree(one: Value<&str>, other: Value<&str>) -> bool {
    match (one, other) {
        (Value::Number(a), Value::Number(b)) => (a - b).abs() <= TOLERANCE * a.abs().max(b.abs()),
        _ => fold(&one.to_string()) == fold(&other.to_string()),
    }
}

fn spellings(haystacks: &[Haystack], keys: &[Key]) -> Vec<String> {
    let close = keys.iter().enumerate().flat_map(|(place, key)| {
        let cells = haystacks.iter().flat_map(|stack| {
            let cells = move |column| {
                (0..stack.table.rows.len()).map(move |record| stack.table.raw(record, column))
            };
            stack.columns(place).flat_map(cells)
        });
        let mut seen = HashSet::new();
        let texts = cells.filter_map(|value| match value {
            Value::Text(text) if text.len() <= 3 * key.text.len() && seen.insert(text) => {
                Some(text)
            }
            _ => None,
        });
        close_spellings(key.text, texts.take(MOST_SPELLINGS))
    });
    close.map(str::to_owned).collect()
}
