//! What stands in for the copies that Google refuses to make.

use std::collections::HashMap;
use std::sync::Arc;

use super::batch::{Batch, Change, same_entry};
use super::landmarks::{Landmarks, same_value};
use super::read::Reader;
use crate::store::{Result, Selection};
use crate::table::{Area, Cell, Grid, Page, TabId, Value, runs};

/// For cells that Google will not copy: their tabs, read just before the write.
#[derive(Default)]
pub struct Backup(HashMap<TabId, (Grid, Page)>);

impl Backup {
    /// `None` if the backup itself shows that the batch is out of date.
    pub async fn take(reader: &Reader, batch: &Batch) -> Result<Option<Self>> {
        let mut backup = Self::default();
        for tab in batch.tabs() {
            let exposed = |change: &&Change| {
                change.tab.id == tab.id && !change.guarded && change.expected.is_some()
            };
            let changes: Vec<_> = batch.changes.iter().filter(exposed).collect();
            if changes.is_empty() {
                continue;
            }
            let noted = changes
                .iter()
                .filter(|change| change.note.is_some())
                .map(|change| change.at.column);
            let areas: Vec<_> =
                runs(noted).into_iter().map(|columns| Area::new(0..Area::EDGE, columns)).collect();
            let selection = (!areas.is_empty()).then(|| Selection { tab: Arc::clone(tab), areas });
            let notes = reader.read(selection.as_slice()).await?.pop().unwrap_or_default();
            let grid = reader.scan(tab).await?;
            if !changes.iter().all(|change| still_fits(change, &grid)) {
                return Ok(None);
            }
            backup.0.insert(tab.id, (grid, notes));
        }
        Ok(Some(backup))
    }

    /// What the cell with these landmarks held. A row or column that is new held nothing.
    pub fn covered(&self, tab: TabId, place: &Landmarks) -> Option<Cell> {
        let (grid, notes) = self.0.get(&tab)?;
        let rows = place.likely_rows(grid, &Value::Empty).into_iter().chain(place.header_rows());
        let page = grid.page(&runs(rows).into_iter().map(Area::rows).collect::<Vec<_>>());
        let found = place.find(&page, |_| true).filter(|_| place.tell_the_row());
        Some(
            found.map(|at| Cell { note: notes.cell(at).note, ..page.cell(at) }).unwrap_or_default(),
        )
    }
}

fn still_fits(change: &Change, grid: &Grid) -> bool {
    let formula = grid.formula(change.at).map(str::to_owned);
    let now = Cell { formula, ..Cell::holding(grid.get(change.at).owned()) };
    // A scan cannot tell the text `=1+1` from the formula, so either may match.
    let as_text = now.formula.clone().map(|text| Cell::holding(Value::Text(text)));
    let unchanged =
        |expected| [&now].into_iter().chain(&as_text).any(|now| same_entry(expected, now));
    change.expected.as_ref().is_none_or(unchanged)
        && change.anchors.iter().all(|anchor| {
            matches!(anchor.value, Value::Error(_))
                || same_value(&grid.get(anchor.at), &anchor.value)
        })
}
