//! All of a workbook's values, with nothing kept that only a save would need.

use std::path::Path;
use std::sync::Arc;

use super::Workbook;
use crate::store::{Contents, Result, Snapshot};
use crate::table::ZoneKind;

/// A chart sheet is an empty tab, so that tabs are counted as a person sees them.
pub fn snapshot(path: &Path) -> Result<Snapshot> {
    let tabs = Workbook::new(path).inspect(|book| {
        let mut tabs = Vec::new();
        for place in 0..book.entries.len() {
            let tab = Arc::clone(&book.entries[place].tab);
            let mut grid = Arc::default();
            if book.entries[place].has_cells() {
                let sheet = book.sheet(place)?;
                grid = std::mem::take(&mut sheet.grid);
                let headless = sheet.tables.iter().filter(|t| !t.is_header_row(t.area.rows.start));
                for area in headless.map(|table| table.without_totals()) {
                    let zones = &mut Arc::make_mut(&mut grid).zones;
                    zones.retain(|zone| zone.kind != ZoneKind::Table || zone.area != area);
                }
            }
            tabs.push(Contents { hidden: tab.hidden, ..Contents::new(&tab.title, grid) });
        }
        Ok(tabs)
    })?;
    Ok(Snapshot { tabs, ..Snapshot::default() })
}
