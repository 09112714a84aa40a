//! Which labels hold for the rows under them: merged ones, and those that were merged before the
//! table was saved as text.

use std::collections::HashSet;

use super::{Region, Tab};
use crate::table::layout::{is_figure, text_of};
use crate::table::{Area, Grid, Position, Value};

pub fn find(tab: &Tab, region: &Region) -> Vec<Area> {
    let (Some(&first), Some(&last), Some(&(left, _))) =
        (region.rows.first(), region.rows.last(), region.columns.first())
    else {
        return Vec::new();
    };
    let merges = tab.merges_from(first..last).iter().filter(|merge| merge.rows.len() > 1);
    // An amount that is merged down counts once. In the first column a number is a label.
    let is_label = |merge: &&&Area| {
        merge.columns.start == left || !matches!(tab.grid.get(merge.start()), Value::Number(_))
    };
    let strip = |merge: &&Area| Area::new(merge.rows.clone(), Area::cell(merge.start()).columns);
    let merged: Vec<_> = merges.filter(is_label).map(strip).collect();
    if merged.is_empty() && tab.declared_at(region.header.start).is_none() {
        return outline(tab.grid, region, left).unwrap_or_default();
    }
    merged
}

/// The first column's labels, if it opens with one, never repeats one, is blank under nearly each,
/// and stands beside a full column.
fn outline(grid: &Grid, region: &Region, column: u32) -> Option<Vec<Area>> {
    let value = |row, column| grid.get(Position::new(row, column));
    let &(beside, _) = region.columns.get(1)?;
    let (mut groups, mut seen, mut single) = (Vec::<Area>::new(), HashSet::new(), 0);
    for &row in &region.rows {
        let label = value(row, column);
        if label.is_blank() {
            groups.last_mut().filter(|_| !value(row, beside).is_blank())?.rows.end = row + 1;
            continue;
        }
        single += usize::from(groups.last().is_some_and(|group| group.rows.len() == 1));
        let is_new = !is_figure(label) && !text_of(label).is_empty() && seen.insert(text_of(label));
        if !is_new || single > 2 + groups.len() / 3 {
            return None;
        }
        groups.push(Area::cell(Position::new(row, column)));
    }
    groups.retain(|group| group.rows.len() > 1);
    (groups.len() > 1 && groups.len() * 3 >= seen.len() * 2).then_some(groups)
}
