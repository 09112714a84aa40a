//! Rewrites the references in a formula: for a copy in another cell, and for inserted rows.

use std::ops::Range;

use super::{COLUMNS, ROWS};
use crate::table::formula::{self, Reference, Token};
use crate::table::{Area, Position, column_name};

/// Rows inserted into one tab.
pub struct Insertion<'a> {
    pub title: &'a str,
    pub at: u32,
    pub count: u32,
}

/// Where a formula stands, which decides what its references mean.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Elsewhere,
    OnTab,
    /// On the tab and below the new rows, where a range that ends just above them takes them in.
    Below,
    /// In a defined name, whose relative rows are offsets from the cell that uses it.
    Name,
    /// In a column of a table that stays where it is, whose relative rows are offsets too.
    Column,
}

impl Insertion<'_> {
    pub fn row(&self, row: u32) -> u32 {
        if row >= self.at { row.saturating_add(self.count).min(ROWS - 1) } else { row }
    }

    /// Whether the new rows would land inside these.
    pub fn splits(&self, rows: &Range<u32>) -> bool {
        rows.start < self.at && self.at < rows.end
    }

    pub fn formula(&self, formula: &str, place: Place) -> String {
        rewrite(formula, |reference, external, corners| {
            let here = match reference.tab {
                Some(tab) => !external && same_title(&unquote(tab), self.title),
                None => matches!(place, Place::OnTab | Place::Below | Place::Column),
            };
            let last = corners.iter().enumerate().max_by_key(|(_, c)| c.row.map(|row| row.index));
            let Area { rows, columns } = &reference.area;
            // A range along one row is about that row alone.
            let runs_down = rows.len() > 1 || columns.len() == 1;
            let grows = place == Place::Below && rows.end == self.at && runs_down;
            let growing = last.map(|(index, _)| index).filter(|_| grows && corners.len() == 2);
            for (index, corner) in corners.iter_mut().enumerate().filter(|_| here) {
                match &mut corner.row {
                    Some(row) if growing == Some(index) => row.index += self.count,
                    Some(row) if row.fixed || !matches!(place, Place::Name | Place::Column) => {
                        row.index = self.row(row.index)
                    }
                    _ => {}
                }
            }
        })
    }
}

/// The formula of `from` as it would be if copied to `to`.
pub fn translate(formula: &str, from: Position, to: Position) -> String {
    rewrite(formula, |_, _, corners| {
        for corner in corners {
            let axes = [
                (&mut corner.row, from.row, to.row, ROWS),
                (&mut corner.column, from.column, to.column, COLUMNS),
            ];
            for (coordinate, from, to, size) in axes {
                // Excel wraps round at the edges.
                if let Some(coordinate) = coordinate.as_mut().filter(|c| !c.fixed) {
                    coordinate.index = (coordinate.index + size + to - from) % size;
                }
            }
        }
    })
}

pub fn unquote(tab: &str) -> String {
    let quoted = tab.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
    quoted.map_or_else(|| tab.to_owned(), |title| title.replace("''", "'"))
}

pub fn same_title(a: &str, b: &str) -> bool {
    a.chars().flat_map(char::to_lowercase).eq(b.chars().flat_map(char::to_lowercase))
}

/// The ranges of a list like `A1:B2 D4`.
pub fn areas(list: &str) -> impl Iterator<Item = Area> {
    let tab = Area::new(0..ROWS, 0..COLUMNS);
    list.split_whitespace().filter_map(move |range| Area::parse(range)?.intersect(&tab))
}

#[derive(Clone, Copy, PartialEq)]
struct Corner {
    column: Option<Coordinate>,
    row: Option<Coordinate>,
}

#[derive(Clone, Copy, PartialEq)]
struct Coordinate {
    index: u32,
    fixed: bool,
}

/// `change` is also told whether a reference leads to another workbook or to a span of tabs.
fn rewrite(formula: &str, change: impl Fn(&Reference, bool, &mut [Corner])) -> String {
    let (mut result, mut done) = (String::with_capacity(formula.len()), 0);
    let mut last_reference_end = None;
    for (token, end) in formula::tokens(formula) {
        let Token::Reference(reference) = token else { continue };
        let start = end - reference.spelling.len();
        let before = &formula[..start - reference.tab.map_or(0, |tab| tab.len() + 1)];
        let spans_tabs = before
            .strip_suffix(':')
            .is_some_and(|first| last_reference_end != Some(first.len()) && !first.ends_with(')'));
        last_reference_end = Some(end);
        let corners: Option<Vec<_>> = reference.spelling.split(':').map(Corner::parse).collect();
        let Some(old) = corners else { continue };
        let mut new = old.clone();
        change(&reference, before.ends_with(']') || spans_tabs, &mut new);
        if new != old {
            result += &formula[done..start];
            result += &new.iter().map(Corner::spell).collect::<Vec<_>>().join(":");
            done = end;
        }
    }
    result + &formula[done..]
}

impl Corner {
    /// What lies past the last row or column is a name.
    fn parse(text: &str) -> Option<Self> {
        let (column, row) =
            text.split_at(text.rfind(|c: char| c.is_ascii_alphabetic()).map_or(0, |last| last + 1));
        let read = |text: &str, size, index: fn(&str) -> Option<u32>| {
            if text.is_empty() {
                return Some(None);
            }
            let index = index(text.trim_start_matches('$')).filter(|&index| index < size)?;
            Some(Some(Coordinate { index, fixed: text.starts_with('$') }))
        };
        Some(Self {
            column: read(column, COLUMNS, super::row::column)?,
            row: read(row, ROWS, |digits| digits.parse::<u32>().ok()?.checked_sub(1))?,
        })
    }

    fn spell(&self) -> String {
        let sign = |coordinate: Coordinate| if coordinate.fixed { "$" } else { "" };
        let column = self.column.map(|c| format!("{}{}", sign(c), column_name(c.index)));
        let row = self.row.map(|row| format!("{}{}", sign(row), row.index + 1));
        column.into_iter().chain(row).collect()
    }
}
