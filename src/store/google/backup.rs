//! What stands in for the copies that Google refuses to make.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::batch::Batch;
use super::read::Reader;
use crate::store::guard::{Change, Landmarks, same_entry, same_value};
use crate::store::{Result, Selection};
use crate::table::{Area, Cell, Grid, Position, TabId, Value, runs};

/// For cells that Google will not copy: their tabs, read just before the write.
#[derive(Default, Serialize, Deserialize)]
pub struct Backup(HashMap<TabId, Saved>);

#[derive(Serialize, Deserialize)]
struct Saved {
    #[serde(serialize_with = "write_grid", deserialize_with = "read_grid")]
    grid: Grid,
    /// Of the columns that get notes.
    notes: Vec<(Position, String)>,
}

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
            let notes = notes.cells.into_iter().filter_map(|(at, cell)| Some((at, cell.note?)));
            backup.0.insert(tab.id, Saved { grid, notes: notes.collect() });
        }
        Ok(Some(backup))
    }

    pub fn grid(&self, tab: TabId) -> Option<&Grid> {
        self.0.get(&tab).map(|saved| &saved.grid)
    }

    /// What the cell with these landmarks held. A row or column that is new held nothing.
    pub fn covered(&self, tab: TabId, place: &Landmarks) -> Option<Cell> {
        let Saved { grid, notes } = self.0.get(&tab)?;
        // What was typed beside the cell since the backup says nothing of where it was.
        let mut place = place.clone();
        let mut cells = (0..grid.height()).flat_map(|row| grid.row(row));
        let mut new: Vec<_> = place
            .marks
            .iter()
            .filter(|(at, value)| at.row == place.at.row && !value.is_blank())
            .cloned()
            .collect();
        while let (false, Some((_, held))) = (new.is_empty(), cells.next()) {
            new.retain(|(_, value)| !same_value(&held, value));
        }
        place.marks.retain(|mark| !new.contains(mark));

        let rows = place.likely_rows(grid, &Value::Empty).into_iter().chain(place.header_rows());
        let page = grid.page(
            &runs(rows.chain([place.at.row])).into_iter().map(Area::rows).collect::<Vec<_>>(),
        );
        // With nothing else in the row, a header from another column shows that only columns moved.
        let in_moved_column = || {
            let (header, heading) = place
                .marks
                .iter()
                .find(|(at, value)| at.row != place.at.row && !value.is_blank())?;
            let (column, _) = grid.row(header.row).find(|(_, value)| same_value(value, heading))?;
            (column != place.at.column && new.is_empty())
                .then(|| Position::new(place.at.row, column))
        };
        let found =
            if place.tell_the_row() { place.find(&page, |_| true) } else { in_moved_column() };
        let note_at =
            |at| notes.iter().find(|(noted, _)| *noted == at).map(|(_, note)| note.clone());
        Some(found.map(|at| Cell { note: note_at(at), ..page.cell(at) }).unwrap_or_default())
    }
}

fn write_grid<S: Serializer>(grid: &Grid, to: S) -> Result<S::Ok, S::Error> {
    let row = |row| {
        grid.row(row).map(move |(column, value)| {
            (row, column, value, grid.formula(Position::new(row, column)))
        })
    };
    to.collect_seq((0..grid.height()).flat_map(row))
}

fn read_grid<'de, D: Deserializer<'de>>(from: D) -> Result<Grid, D::Error> {
    let mut grid = Grid::default();
    for (row, column, value, formula) in
        Vec::<(u32, u32, Value, Option<String>)>::deserialize(from)?
    {
        grid.set(Position::new(row, column), value.borrowed());
        grid.set_formula(Position::new(row, column), formula.as_deref());
    }
    Ok(grid)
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
