//! Finds a cell again after rows or columns moved, by what was beside and above it.

use serde::{Deserialize, Serialize};

use super::Mark;
use crate::table::{Cell, Epoch, Grid, Page, Position, Value};

/// How far a header may have moved down and still be found.
const HEADER_SLACK: u32 = 50;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Landmarks {
    /// Where the cell was.
    pub at: Position,
    /// Cells of its row and of its column at that moment.
    pub marks: Vec<(Position, Value)>,
    /// What else was seen in its row. It decides between cells that the marks fit alike.
    #[serde(default)]
    pub company: Vec<(Position, Value)>,
}

impl Landmarks {
    pub fn among(at: Position, anchors: &[Mark], value_of: impl Fn(&Mark) -> Value) -> Self {
        let (company, marks): (Vec<_>, Vec<_>) = anchors.iter().partition(|mark| mark.bystander);
        let seen = |mark: &Mark| (mark.at, value_of(mark));
        let company = company.into_iter().map(seen).filter(|(_, value)| !value.is_blank());
        Self { at, marks: marks.into_iter().map(seen).collect(), company: company.collect() }
    }
    /// The rows that [`Self::find`] needs besides the cell's own: where its header may be.
    pub fn header_rows(&self) -> std::ops::Range<u32> {
        let header = self.in_column().map(|(at, _)| at.row).max().unwrap_or(0);
        header.saturating_sub(HEADER_SLACK)..header + HEADER_SLACK
    }

    /// Whether the marks are all where they were.
    pub fn in_place(&self, page: &Page) -> bool {
        self.marks.iter().all(|(at, value)| same_value(&page.cell(*at).value, value))
    }

    /// Whether the marks can tell one row and one column from the others.
    pub fn are_telling(&self) -> bool {
        self.tell_the_row() && self.in_column().any(|(_, value)| !value.is_blank())
    }

    pub fn tell_the_row(&self) -> bool {
        self.in_row().any(|(_, value)| !value.is_blank())
    }

    /// The rows of a whole tab that are worth reading in full.
    pub fn likely_rows(&self, grid: &Grid, holding: &Value) -> Vec<u32> {
        let marks = self.in_row().map(|(_, value)| value).chain([holding]);
        let marks: Vec<_> = marks.filter(|value| !value.is_blank()).collect();
        let has = |row, mark| grid.row(row).any(|(_, value)| same_value(&value, mark));
        let rows = (0..grid.height()).filter(|&row| marks.iter().all(|&mark| has(row, mark)));
        if marks.is_empty() { Vec::new() } else { rows.collect() }
    }

    /// The one cell of the page that fits the marks and `accept`. Never a guess among several.
    pub fn find(&self, page: &Page, accept: impl Fn(&Cell) -> bool) -> Option<Position> {
        let unmoved = self.in_place(page) && accept(&page.cell(self.at));
        if unmoved && self.kinship(page, self.at.row) == self.company.len() {
            return Some(self.at);
        }
        let mut rows: Vec<_> = page.cells.keys().map(|at| at.row).collect();
        rows.dedup();
        let width = page.cells.keys().map(|at| at.column + 1).max()?.max(self.at.column + 1);
        let columns: Vec<_> = (0..width).filter(|&column| self.fits_column(page, column)).collect();
        let rows = rows.into_iter().filter(|&row| self.fits_row(page, row));
        let cells =
            rows.flat_map(|row| columns.iter().map(move |&column| Position::new(row, column)));
        let mut found: Vec<_> = cells.filter(|&at| accept(&page.cell(at))).collect();
        // Once columns have moved, there is no telling where a blank mark went.
        let strict = found.iter().any(|&at| self.fits_blanks(page, at));
        found.retain(|&at| self.fits_blanks(page, at) || (!strict && at.column != self.at.column));
        let rank = |at: Position| {
            let stayed = unmoved && at == self.at;
            (
                self.kinship(page, at.row),
                stayed,
                self.alignment(page, at),
                at.column == self.at.column,
            )
        };
        let best = found.iter().map(|&at| rank(at)).max()?;
        found.retain(|&at| rank(at) == best);
        (found.len() == 1).then(|| found[0])
    }

    /// Whether the marks are where they were, but for blank ones that have been filled in.
    pub fn only_filled_in(&self, page: &Page) -> bool {
        let mut marks = self.marks.iter().filter(|(_, value)| !value.is_blank());
        marks.all(|(at, value)| same_value(&page.cell(*at).value, value))
    }

    /// The marks of the cell found at `at`, as they are on the page now.
    pub fn moved_to(&self, page: &Page, at: Position) -> Vec<Position> {
        let now = |(mark, value): &(Position, Value)| {
            let beside = mark.row == self.at.row;
            let unmoved = if beside {
                Position::new(at.row, mark.column)
            } else {
                Position::new(mark.row, at.column)
            };
            let in_line = |other: &Position| {
                if beside { other.row == at.row } else { other.column == at.column }
            };
            let elsewhere = page
                .cells
                .iter()
                .filter(|(other, cell)| in_line(other) && same_value(&cell.value, value));
            let moved = !value.is_blank() && !same_value(&page.cell(unmoved).value, value);
            elsewhere
                .map(|(other, _)| *other)
                .find(|other| moved && *other != at)
                .unwrap_or(unmoved)
        };
        self.marks.iter().map(now).filter(|&mark| mark != at).collect()
    }

    fn kinship(&self, page: &Page, row: u32) -> usize {
        let has = |seen: &Value| page.row(row).any(|(_, cell)| same_value(&cell.value, seen));
        self.company.iter().filter(|(_, seen)| has(seen)).count()
    }

    /// How many cells of the row are as far from `at` as they were from the cell.
    fn alignment(&self, page: &Page, at: Position) -> usize {
        let aligned = |(mark, value): &&(Position, Value)| {
            let column = (mark.column + at.column).checked_sub(self.at.column);
            let cell = column.and_then(|column| page.cells.get(&Position::new(at.row, column)));
            !value.is_blank() && cell.is_some_and(|cell| same_value(&cell.value, value))
        };
        self.in_row().chain(&self.company).filter(aligned).count()
    }

    fn fits_row(&self, page: &Page, row: u32) -> bool {
        let has = |mark: &Value| page.row(row).any(|(_, cell)| same_value(&cell.value, mark));
        self.in_row().all(|(_, mark)| mark.is_blank() || has(mark))
    }

    fn fits_column(&self, page: &Page, column: u32) -> bool {
        let has = |mark: &Value| {
            let mut cells =
                self.header_rows().filter_map(|row| page.cells.get(&Position::new(row, column)));
            cells.any(|cell| same_value(&cell.value, mark))
        };
        self.in_column().all(|(_, mark)| mark.is_blank() || has(mark))
    }

    /// A blank key must still be blank: in its own column, or as far from the cell as it was.
    fn fits_blanks(&self, page: &Page, at: Position) -> bool {
        self.in_row().filter(|(_, mark)| mark.is_blank()).all(|(mark, _)| {
            let shifted = (mark.column + at.column).checked_sub(self.at.column);
            let mut columns = shifted.into_iter().chain([mark.column]);
            columns.any(|column| page.cell(Position::new(at.row, column)).value.is_blank())
        })
    }

    fn in_row(&self) -> impl Iterator<Item = &(Position, Value)> {
        self.marks.iter().filter(|(at, _)| at.row == self.at.row)
    }

    fn in_column(&self) -> impl Iterator<Item = &(Position, Value)> {
        self.marks.iter().filter(|(at, _)| at.row != self.at.row)
    }
}

/// A copy of a date comes back as a bare number, and one of `""` as nothing.
pub fn same_value(one: &Value<impl AsRef<str>>, other: &Value) -> bool {
    match (one.borrowed(), other.borrowed()) {
        (Value::Number(one), Value::Number(other)) => one == other,
        (Value::Empty | Value::Text(""), Value::Empty | Value::Text("")) => true,
        (Value::Error(_), Value::Error(_)) => true,
        (one, other) => match (one.serial(Epoch::Google), other.serial(Epoch::Google)) {
            (Some(one), Some(other)) => (one - other).abs() < 1e-7,
            _ => one == other,
        },
    }
}
