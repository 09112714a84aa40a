//! Finds out where unguarded writes are now, after their reply was lost. There are no copies to
//! judge them by, and rows may have moved again since.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::batch::Batch;
use super::read::Reader;
use crate::store::guard::{Change, Landmarks, same_entry, same_value};
use crate::store::{Result, Selection, StoreError};
use crate::table::{Area, Cell, Grid, Page, Position, Tab, TabId, runs};

/// A longer tab is scanned, and only so many of its rows are read in full.
const MOST_ROWS: usize = 2_000;

/// Points each unguarded change at the cell that now holds it, and adds the page that shows it,
/// so that the batch can be judged as if its reply had just come.
pub async fn follow(
    reader: &Reader,
    batch: &mut Batch,
    pages: &mut HashMap<TabId, Page>,
) -> Result<()> {
    let backup = Arc::clone(&batch.backup);
    for (id, page) in pages {
        let Some(before) = backup.grid(*id) else { continue };
        let mut changes: Vec<_> =
            batch.changes.iter_mut().filter(|change| change.tab.id == *id).collect();
        *page = look(reader, &page.tab, &changes).await?;
        let mut claimed = HashSet::new();
        changes.retain_mut(|change| {
            let intended = Landmarks::among(change.at, &change.anchors, |mark| mark.value.clone());
            let arrived =
                intended.find(page, |cell| shows(change, cell)).filter(|_| intended.are_telling());
            claimed.extend(arrived);
            if let (Some(at), false) = (arrived, change.guarded) {
                (change.at, change.anchors) = (at, Vec::new());
            }
            arrived.is_none() && !change.guarded
        });
        for change in changes {
            let is_ours = |&(at, cell): &(&Position, &Cell)| {
                shows(change, cell) && !claimed.contains(at) && !was_there(before, page, *at)
            };
            let found: Vec<_> = page.cells.iter().filter(is_ours).map(|(at, _)| *at).collect();
            // Among several, it is judged where it was sent, since any other would be a guess.
            if let [at] = found[..] {
                aim(change, at);
            }
            claimed.insert(change.at);
        }
    }
    Ok(())
}

async fn look(reader: &Reader, tab: &Arc<Tab>, changes: &[&mut Change]) -> Result<Page> {
    let mut areas = vec![Area::ALL];
    if tab.height as usize > MOST_ROWS {
        let (grid, mut rows) = (reader.scan(tab).await?, Vec::new());
        for change in changes {
            let place = Landmarks::among(change.at, &change.anchors, |mark| mark.value.clone());
            rows.extend(place.header_rows().chain([change.at.row]));
        }
        let written: Vec<_> =
            changes.iter().map(|change| change.leaves(&Cell::default()).value).collect();
        let holds = |&row: &u32| {
            grid.row(row).any(|(_, value)| written.iter().any(|ours| same_value(&value, ours)))
        };
        rows.extend((0..grid.height()).filter(holds).take(MOST_ROWS));
        areas = runs(rows).into_iter().map(Area::rows).collect();
    }
    let pages = reader.read(&[Selection { tab: Arc::clone(tab), areas }]).await?;
    pages.into_iter().next().ok_or(StoreError::Outdated)
}

/// Whether the cell has the change's value, or its note under a value typed since.
fn shows(change: &Change, cell: &Cell) -> bool {
    let left = change.leaves(&Cell::default());
    (left.is_occupied() && same_entry(cell, &left))
        || (change.note.is_some() && left.note.is_some() && cell.note == left.note)
}

/// Whether the cell's row, known by its first other value, held the same before the write.
fn was_there(before: &Grid, page: &Page, at: Position) -> bool {
    let value = page.cell(at).value;
    let mut others =
        page.row(at.row).filter(|(column, cell)| *column != at.column && !cell.value.is_blank());
    let label = others.next().map(|(_, cell)| &cell.value);
    let has = |row, wanted| before.row(row).any(|(_, held)| same_value(&held, wanted));
    (0..before.height()).any(|row| has(row, &value) && label.is_none_or(|label| has(row, label)))
}

/// The anchors keep what they expect, so the change is judged to have strayed.
fn aim(change: &mut Change, at: Position) {
    for mark in &mut change.anchors {
        mark.copied = false;
        mark.at = match mark.at.row == change.at.row {
            true => Position::new(at.row, mark.at.column),
            false => Position::new(mark.at.row, at.column),
        };
    }
    change.anchors.retain(|mark| mark.at != at);
    change.at = at;
}
