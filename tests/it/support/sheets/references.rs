//! Rewrites the references in a formula when it is pasted, or when rows and columns move.
//! Shares no parser with the product, whose handling of formulas it has to judge.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use regex::{Captures, Regex};
use sheet_filler::table::{Area, column_name};

use super::book::unquote;
use super::cell::Cell;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let (column, row) = (r"\$?[A-Z]{1,3}", r"\$?[0-9]+");
    let cells = format!("{column}(?:{row})?:{column}(?:{row})?|{row}:{row}|{column}{row}");
    let tab = "'(?:[^']|'')+'|[A-Za-z0-9_]+";
    let word = "[A-Za-z0-9_.]+";
    Regex::new(&format!(r#""[^"]*"|{word}\(|(?:({tab})!)?({cells})(?-u:\b)|{word}"#)).unwrap()
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Axis {
    Rows,
    Columns,
}

/// One or two corners, each with its index on either axis and whether `$` fixes that.
pub struct Reference {
    pub tab: Option<String>,
    corners: Vec<[Option<(u32, bool)>; 2]>,
}

impl Reference {
    /// Gives the span on one axis to `change`; `None` breaks the reference.
    pub fn respan(
        &mut self,
        axis: Axis,
        change: impl Fn(Range<u32>) -> Option<Range<u32>>,
    ) -> Option<()> {
        let (axis, last) = (axis as usize, self.corners.len() - 1);
        let Some((start, _)) = self.corners[0][axis] else { return Some(()) };
        let span = change(start..self.corners[last][axis].map_or(Area::EDGE, |(end, _)| end + 1))?;
        for (corner, index) in [(last, span.end - 1), (0, span.start)] {
            self.corners[corner][axis].iter_mut().for_each(|part| part.0 = index);
        }
        Some(())
    }

    fn parse(tab: Option<&str>, cells: &str) -> Self {
        let corner = |text: &str| {
            let letters = text.rfind(char::is_alphabetic).map_or(0, |last| last + 1);
            let (column, row) = text.split_at(letters);
            let index = |part: &str, spelt: String, pick: fn(Area) -> u32| {
                Some((pick(Area::parse(&spelt)?), part.starts_with('$')))
            };
            [
                index(row, format!("{row}:{row}"), |area| area.rows.start),
                index(column, format!("{column}:{column}"), |area| area.columns.start),
            ]
        };
        Self { tab: tab.map(str::to_owned), corners: cells.split(':').map(corner).collect() }
    }

    pub fn title(&self) -> Option<String> {
        unquote(self.tab.as_ref()?)
    }

    fn spell(&self) -> String {
        let part = |part: Option<(u32, bool)>, name: fn(u32) -> String| match part {
            Some((index, true)) => format!("${}", name(index)),
            Some((index, false)) => name(index),
            None => String::new(),
        };
        let corner = |&[row, column]: &[_; 2]| {
            part(column, column_name) + &part(row, |row| (row + 1).to_string())
        };
        let cells = self.corners.iter().map(corner).collect::<Vec<_>>().join(":");
        self.tab.as_ref().map_or(cells.clone(), |tab| format!("{tab}!{cells}"))
    }
}

/// Passes each reference of the cell's formula to `change`; `None` turns it into `#REF!`.
pub fn rewrite(cell: &mut Cell, change: impl Fn(&mut Reference) -> Option<()>) {
    let Some(formula) = &mut cell.formula else { return };
    let text = TOKEN.replace_all(&formula.text, |token: &Captures| {
        let Some(cells) = token.get(2) else { return token[0].to_owned() };
        let mut reference = Reference::parse(token.get(1).map(|tab| tab.as_str()), cells.as_str());
        change(&mut reference).map_or("#REF!".into(), |()| reference.spell())
    });
    Arc::make_mut(formula).text = text.into_owned();
}

/// The cell as it is when pasted that far away.
pub fn shifted(cell: &Cell, rows: i64, columns: i64) -> Cell {
    let mut cell = cell.clone();
    rewrite(&mut cell, |reference| {
        for corner in &mut reference.corners {
            for (part, by) in corner.iter_mut().zip([rows, columns]) {
                if let Some((index, false)) = part {
                    *index = u32::try_from(i64::from(*index) + by).ok()?;
                }
            }
        }
        Some(())
    });
    cell
}
