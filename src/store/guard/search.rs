//! Finds strays again, reading no more of a long tab than it takes.

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;

use super::{Stray, same_value};
use crate::store::{Result, Selection, StoreError};
use crate::table::{Area, Grid, Page, Position, Tab, runs};

/// A tab of no more rows is read whole.
const SHORT_TAB: u32 = 2_000;
const MOST_CANDIDATES: usize = 500;

/// The reading half of a store.
#[async_trait]
pub trait Lookout: Sync {
    async fn tabs(&self) -> Result<Vec<Arc<Tab>>>;

    /// How many rows a read of the whole tab would bring.
    fn height(&self, tab: &Tab) -> u32;

    async fn grid(&self, tab: &Tab) -> Result<Grid>;

    async fn pages(&self, selections: &[Selection]) -> Result<Vec<Page>>;
}

/// Shows `visit` the cell of each stray, by its index, and gives those that were not found.
/// A cell for which `visit` says true is not taken for another stray's.
pub async fn search<'a>(
    lookout: &impl Lookout,
    strays: &'a [Stray],
    mut visit: impl FnMut(usize, &Page, Position) -> bool,
) -> Result<Vec<&'a Stray>> {
    let mut lost = Vec::new();
    for tab in lookout.tabs().await? {
        let mut wanted: Vec<_> = strays.iter().enumerate().collect();
        wanted.retain(|(_, stray)| stray.tab.id == tab.id);
        let (whole, mut taken) = (lookout.height(&tab) <= SHORT_TAB, HashSet::new());
        // On a long tab, look first where they were left, then wherever a scan suggests.
        for scanning in [false, true, true] {
            if wanted.is_empty() || (whole && scanning) {
                break;
            }
            let grid = if scanning { lookout.grid(&tab).await? } else { Grid::default() };
            let areas = if whole { vec![Area::ALL] } else { likely_areas(&wanted, &grid) };
            let pages = lookout.pages(&[Selection { tab: Arc::clone(&tab), areas }]).await?;
            let page = pages.first().ok_or(StoreError::Outdated)?;
            wanted.retain(|&(index, stray)| {
                let found = stray.find(page, whole || scanning).filter(|at| !taken.contains(at));
                taken.extend(found.filter(|&at| visit(index, page, at)));
                found.is_none()
            });
        }
        lost.extend(wanted.into_iter().map(|(_, stray)| stray));
    }
    Ok(lost)
}

fn likely_areas(strays: &[(usize, &Stray)], grid: &Grid) -> Vec<Area> {
    let mut rows = Vec::new();
    for (_, Stray { place, left, .. }) in strays {
        let likely =
            Some(place.likely_rows(grid, &left.value)).filter(|rows| rows.len() <= MOST_CANDIDATES);
        let holds = |row: &u32| grid.row(*row).any(|(_, value)| same_value(&value, &left.value));
        rows.extend((0..grid.height()).filter(holds).take(2));
        rows.extend(likely.into_iter().flatten().chain(place.header_rows()).chain([place.at.row]));
    }
    runs(rows).into_iter().map(Area::rows).collect()
}
