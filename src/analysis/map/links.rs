//! What ties tables together: columns that could join them, and tabs that are nearly namesakes.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::OnceLock;

use indexmap::IndexMap;
use serde::Serialize;

use crate::analysis::suggest::closest;
use crate::analysis::{Shelf, Table, Type};
use crate::table::{Value, fold};

const LEAST_OVERLAP: f64 = 0.3;
const SAMPLE: usize = 200;
const MOST_TABLES: usize = 50;
const MOST_TITLES: usize = 300;

#[derive(Debug, Serialize)]
pub struct Join {
    pub from: String,
    pub column: String,
    pub to: String,
    /// A column whose values are all different, or nearly.
    pub key: String,
    /// The share of a sample of the column's values that the key holds.
    pub overlap: f64,
}

/// Columns whose names match and whose values overlap, the likeliest first.
pub fn joins(tables: &[&Table], name_of: impl Fn(&Table) -> String) -> Vec<Join> {
    let tables = &tables[..tables.len().min(MOST_TABLES)];
    let names: Vec<Vec<_>> = tables.iter().map(|table| table.names().map(fold).collect()).collect();
    let (mut joins, mut paired) = (Vec::new(), HashSet::new());
    for (to, target) in tables.iter().enumerate() {
        let stem = Path::new(&target.file).file_stem().unwrap_or_default().to_string_lossy();
        let owners = [&*target.tab, &stem].map(|name| fold(name).trim_end_matches('s').to_owned());
        for (key, name) in names[to].iter().enumerate() {
            let held = OnceLock::new();
            // In `orders`, the `id` of `customers` is `customer_id` or `customer`.
            let refers = |other: &String| {
                other == name
                    || owners.iter().any(|owner| {
                        other
                            .strip_prefix(owner)
                            .is_some_and(|rest| rest == name || (rest.is_empty() && key == 0))
                    })
            };
            // Tables with the same columns are parts of one, to be stacked and not joined.
            for from in (0..tables.len()).filter(|&from| names[from] != names[to]) {
                let Some(column) = names[from].iter().position(refers) else { continue };
                let Some(held) = held.get_or_init(|| keys(target, key)) else { break };
                let (source, column) = (tables[from], tables[from].column(column));
                let values = column.values().step_by(source.rows.len() / SAMPLE + 1);
                let sample: HashSet<_> =
                    values.filter(|&value| value != Value::Empty).map(digest).collect();
                let overlap = sample.intersection(held).count() as f64 / sample.len().max(1) as f64;
                let key = target.column(key).name();
                if overlap >= LEAST_OVERLAP && !paired.contains(&(to, key, from, column.name())) {
                    paired.insert((from, column.name(), to, key));
                    let (from, to, overlap) =
                        (name_of(source), name_of(target), (overlap * 100.0).round() / 100.0);
                    joins.push(Join {
                        from,
                        column: column.name().into(),
                        to,
                        key: key.into(),
                        overlap,
                    });
                }
            }
        }
    }
    joins.sort_by(|a, b| b.overlap.total_cmp(&a.overlap));
    joins
}

/// A column's values, if they could tell its rows apart.
fn keys(table: &Table, column: usize) -> Option<HashSet<u64>> {
    let column = table.column(column);
    let is_measure = |value| matches!(value, Value::Number(number) if number.fract() != 0.0);
    if column.kind() == Type::Boolean || column.values().any(is_measure) {
        return None;
    }
    let held: HashSet<_> =
        column.values().filter(|&value| value != Value::Empty).map(digest).collect();
    (held.len() * 10 >= table.rows.len() * 9).then_some(held)
}

/// The same for a number and its spelling.
pub fn digest(value: Value<&str>) -> u64 {
    let mut hasher = DefaultHasher::new();
    match value {
        Value::Text(text) => text.hash(&mut hasher),
        other => other.to_string().hash(&mut hasher),
    }
    hasher.finish()
}

/// Pairs of titles that differ a little, and never stand in the same file.
pub fn similar_tabs(shelf: &Shelf) -> impl Iterator<Item = [String; 2]> {
    let mut files = IndexMap::<&str, HashSet<&str>>::new();
    for book in shelf.books() {
        for sheet in book.sheets.iter().filter(|sheet| !sheet.contents.title.is_empty()) {
            files.entry(&sheet.contents.title).or_default().insert(&book.source);
        }
    }
    files.truncate(MOST_TITLES);
    let mut pairs = Vec::new();
    for (place, (one, here)) in files.iter().enumerate() {
        let others = files.iter().skip(place + 1).filter(|(_, there)| here.is_disjoint(there));
        let alike = others.filter(|(other, _)| closest(one, [**other].into_iter()).is_some());
        pairs.extend(alike.map(|(other, _)| [one.to_string(), other.to_string()]));
    }
    pairs.into_iter()
}
