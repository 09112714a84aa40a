//! Permission to write. Stores accept nothing but a [`Plan`], and only these constructors make
//! its edits, so every way in passes the same checks.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::table::{Cell, Lock, Page, Position, Tab, Value, fold};

/// Carried out in this order: new tabs, new rows, edits.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub new_tabs: Vec<NewTab>,
    pub new_rows: Option<NewRows>,
    /// Each names another cell, at its position once the new rows are in.
    pub edits: Vec<Edit>,
}

#[derive(Clone, Debug)]
pub struct NewTab {
    pub title: String,
    /// Shown bold and frozen, over columns wide enough to read.
    pub header: Vec<String>,
    pub rows: Vec<Vec<Value>>,
}

/// Empty rows, dressed like the row above. What was at `at` and below moves down.
#[derive(Clone, Debug)]
pub struct NewRows {
    pub tab: Arc<Tab>,
    pub at: u32,
    pub count: u32,
}

/// A change to one cell, valid only while the cell and its anchors are as they were seen.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Edit {
    pub tab: Arc<Tab>,
    pub at: Position,
    pub before: Cell,
    /// The row's key cells and the column's header, which say what the position means.
    pub anchors: Vec<Anchor>,
    pub content: Content,
    /// The cell's whole new note. Empty removes it; `None` leaves it alone.
    pub note: Option<String>,
    /// The cell becomes the header of a new column.
    pub heading: bool,
}

#[derive(Clone, Debug)]
pub struct Anchor {
    pub at: Position,
    pub cell: Cell,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    /// Text stays text, whatever it looks like. `Empty` clears the cell.
    Value(Value),
    /// With its leading `=`. Only ever from an edit that a person approved.
    Formula(String),
}

impl Content {
    pub fn of(cell: &Cell) -> Self {
        cell.formula.clone().map_or_else(|| Self::Value(cell.value.clone()), Self::Formula)
    }

    /// Whether the cell holds this.
    pub fn is_in(&self, cell: &Cell) -> bool {
        match (self, &cell.formula) {
            (Self::Value(value), None) => super::is_same(cell.value.borrowed(), value.borrowed()),
            (Self::Formula(ours), Some(found)) => fold(ours) == fold(found),
            _ => false,
        }
    }
}

impl Default for Content {
    fn default() -> Self {
        Self::Value(Value::Empty)
    }
}

impl std::fmt::Display for Content {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Value(value) => value.fmt(f),
            Self::Formula(formula) => f.write_str(formula),
        }
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("{0} already holds a value")]
    Occupied(Position),
    #[error("{0} holds a formula")]
    Formula(Position),
    #[error("{0} is in the output of an array formula")]
    Spilled(Position),
    #[error("{0} is covered by a merged cell; a person can unmerge it")]
    Covered(Position),
    #[error("{0} is protected; the sheet's owner can lift that")]
    Protected(Position),
}

impl Refusal {
    /// Why an agent may not fill this cell, if it may not.
    pub fn to_fill(at: Position, cell: &Cell) -> Option<Self> {
        if cell.formula.is_some() {
            Some(Self::Formula(at))
        } else if !cell.spilled && cell.is_occupied() {
            Some(Self::Occupied(at))
        } else {
            Self::to_change(at, cell)
        }
    }

    fn to_change(at: Position, cell: &Cell) -> Option<Self> {
        match cell.lock {
            _ if cell.spilled => Some(Self::Spilled(at)),
            Some(Lock::Covered) => Some(Self::Covered(at)),
            Some(Lock::Protected) => Some(Self::Protected(at)),
            None => None,
        }
    }
}

impl Edit {
    /// Puts a value in an empty cell.
    pub fn fill(
        page: &Page,
        at: Position,
        value: Value,
        anchors: &[Position],
    ) -> Result<Self, Refusal> {
        let edit = Self::unchecked(page, at, Content::Value(value), anchors);
        Refusal::to_fill(at, &edit.before).map_or(Ok(edit), Err)
    }

    /// Heads a new column in an empty cell.
    pub fn heading(
        page: &Page,
        at: Position,
        name: &str,
        anchors: &[Position],
    ) -> Result<Self, Refusal> {
        let edit = Self::fill(page, at, Value::Text(name.to_owned()), anchors)?;
        Ok(Self { heading: true, ..edit })
    }

    /// Changes a cell that may be occupied: to take back a value of ours, or because a person
    /// approved. The caller has compared the cell with what that decision was about.
    pub fn replace(
        page: &Page,
        at: Position,
        content: Content,
        anchors: &[Position],
    ) -> Result<Self, Refusal> {
        let edit = Self::unchecked(page, at, content, anchors);
        Refusal::to_change(at, &edit.before).map_or(Ok(edit), Err)
    }

    /// Adds a comment below whatever note the cell has.
    pub fn with_comment(mut self, comment: &str) -> Self {
        self.note = Some(match self.before.note.as_deref() {
            Some(note) if !note.is_empty() => format!("{note}\n\n{comment}"),
            _ => comment.to_owned(),
        });
        self
    }

    /// Takes a comment of ours out of the cell's note, and leaves the rest.
    pub fn without_comment(mut self, comment: &str) -> Self {
        let note = self.before.note.as_deref().unwrap_or_default();
        if let Some((above, below)) = note.rsplit_once(comment) {
            self.note = Some(match above.strip_suffix("\n\n") {
                Some(above) => format!("{above}{below}"),
                None => format!("{above}{}", below.trim_start_matches('\n')),
            });
        }
        self
    }

    /// Whether the edit still means what it meant, given the cells as they are now.
    pub fn holds(&self, cell_at: impl Fn(Position) -> Cell) -> bool {
        let now = cell_at(self.at);
        now.same_entry(&self.before)
            && now.spilled <= self.before.spilled
            && now.lock.is_none()
            && (self.note.is_none() || now.note == self.before.note)
            && self.anchors.iter().all(|anchor| cell_at(anchor.at).value == anchor.cell.value)
    }

    fn unchecked(page: &Page, at: Position, content: Content, anchors: &[Position]) -> Self {
        Self {
            tab: Arc::clone(&page.tab),
            at,
            before: page.cell(at),
            anchors: anchors.iter().map(|&at| Anchor { at, cell: page.cell(at) }).collect(),
            content,
            note: None,
            heading: false,
        }
    }
}
