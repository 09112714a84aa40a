//! A write that landed in the wrong place: where it is now, and what takes it back.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Change, Landmarks, Mark, Write, can_copy, same_entry, same_value};
use crate::rules::Content;
use crate::table::{Area, Cell, Page, Position, Tab, TabId, Value};

const MOST_BYSTANDERS: u32 = 16;

/// A write of ours that landed where it should not have.
#[derive(Clone, Serialize, Deserialize)]
pub struct Stray {
    pub tab: Arc<Tab>,
    pub place: Landmarks,
    /// What we left there.
    pub left: Cell,
    pub remedy: Write,
    /// The note to put back, where the remedy does not bring it.
    pub note: Option<String>,
    /// The header that it was meant to be under, if it is in a row that we inserted.
    #[serde(default)]
    pub heading: Option<Value>,
}

impl Stray {
    /// Where the cell is now, whatever it holds. Only a `searched` page can show that it moved.
    pub fn find(&self, page: &Page, searched: bool) -> Option<Position> {
        let (place, left) = (&self.place, &self.left);
        let ours = |cell: &Cell| same_entry(cell, left);
        let trusted = searched || place.in_place(page);
        // Someone who has inserted a row goes on to type its key.
        let named_since = || {
            let mut holders = page.cells.iter().filter(|(_, cell)| ours(cell)).map(|(at, _)| *at);
            let only = holders.next().filter(|_| holders.next().is_none());
            only.filter(|&at| searched && at == place.at && place.only_filled_in(page))
        };
        let typed_over = || {
            let has_our_note = |cell: &Cell| cell.note.is_some() && cell.note == left.note;
            place.find(page, |cell| place.are_telling() || has_our_note(cell))
        };
        place.find(page, ours).or_else(named_since).or_else(typed_over).filter(|_| trusted)
    }

    pub fn update_marks(&mut self, changes: &HashMap<(TabId, Position), &Change>) {
        for (at, value) in self.place.marks.iter_mut().chain(&mut self.place.company) {
            if let Some(change) = changes.get(&(self.tab.id, *at)) {
                *value = change.leaves(&Cell::holding(value.clone())).value;
            }
        }
        self.place.company.retain(|(_, value)| !value.is_blank());
    }

    /// A cell of a new row is as good in one row as in another, if it is under its header.
    pub fn may_stay(&self, page: &Page, at: Position) -> bool {
        let mut above = page.cells.range(..at).filter(|(other, _)| other.column == at.column);
        let heading = self.heading.as_ref();
        heading.is_some_and(|heading| above.any(|(_, cell)| same_value(&cell.value, heading)))
    }

    /// The change that takes back the stray found at `at`. `None` if a person has replaced all
    /// that we left.
    pub fn undoing(
        &self,
        page: &Page,
        at: Position,
        mut write: Write,
        mut note: Option<String>,
    ) -> Option<Change> {
        let now = page.cell(at);
        if !same_entry(&now, &self.left) {
            let earlier = self.covered_note()?;
            if now.note != self.left.note || now.note.as_deref().unwrap_or("") == earlier {
                return None;
            }
            (write, note) = (Write::Nothing, Some(earlier.to_owned()));
        } else if now.note != self.left.note {
            note = Some(now.note.clone().unwrap_or_default());
        }
        let anchors = anchors_at(&self.place, page, at);
        let place = Landmarks::among(at, &anchors, |mark| mark.value.clone());
        Some(Change {
            tab: Arc::clone(&page.tab),
            at,
            anchors,
            write,
            note,
            guarded: can_copy(&now),
            expected: Some(now),
            undoes: Some(Box::new(Stray { place, ..self.clone() })),
        })
    }

    /// What to tell a person of a stray that cannot be taken back, unless it changed nothing.
    pub fn give_up(&self) -> Option<String> {
        let covered = match &self.remedy {
            Write::Restore { copy, .. } => {
                copy.formula.clone().unwrap_or_else(|| copy.value.to_string())
            }
            Write::Content(Content::Value(value)) => value.to_string(),
            Write::Content(Content::Formula(formula)) => formula.clone(),
            Write::Nothing => String::new(),
        };
        let (title, at, left) = (&self.tab.title, self.place.at, &self.left.value);
        let note = self.left.note.as_deref().unwrap_or("");
        if covered == left.to_string() && self.covered_note().is_none_or(|earlier| earlier == note)
        {
            return None;
        }
        let remark = format!(
            "While the sheet was being edited, {left:?} was written over {covered:?} at {title}!{at}, \
             and that cell has since been moved, changed or deleted. Tell the user to check it.",
            left = left.to_string()
        );
        tracing::warn!("{remark}");
        Some(remark)
    }

    /// Empty if the cell had no note, and `None` if we left its note alone.
    fn covered_note(&self) -> Option<&str> {
        match &self.remedy {
            Write::Restore { copy, .. } => Some(copy.note.as_deref().unwrap_or("")),
            _ => self.note.as_deref(),
        }
    }
}

/// The marks of the cell found at `at`, and the rest of its row apart from what is computed.
fn anchors_at(place: &Landmarks, page: &Page, at: Position) -> Vec<Mark> {
    let marks = place.moved_to(page, at);
    let width = page.cells.keys().map(|at| at.column + 1).max().unwrap_or(0).min(MOST_BYSTANDERS);
    let row = Area::new(at.row..at.row + 1, 0..width).positions();
    let others = row.filter(|other| *other != at && !marks.contains(other));
    let bystanders = others.filter_map(|other| {
        let cell = page.cell(other);
        let steady = cell.formula.is_none() && !cell.spilled && can_copy(&cell);
        steady.then(|| Mark { bystander: true, ..Mark::of(other, &cell) })
    });
    marks.iter().map(|&mark| Mark::of(mark, &page.cell(mark))).chain(bystanders).collect()
}
