//! Whether an empty column parts two tables, or is only a spacer inside one.

use std::collections::HashSet;
use std::ops::Range;

use super::filled;
use super::headings::is_header;
use crate::table::layout::{text_of, zones};
use crate::table::{Area, Grid, Position, Zone, ZoneKind, fold, runs};

/// Each band takes a pass over the tab.
const MOST_BANDS: usize = 32;
/// Titles that may stand above a header.
const LOOKAHEAD: usize = 12;

/// Ranges of columns, which together cover the tab, that each hold tables of their own.
pub fn bands(grid: &Grid) -> Vec<Range<u32>> {
    // For each column, from its first row to its last. A lone title or note bridges nothing.
    let mut extents: Vec<Option<Range<u32>>> = vec![None; grid.width() as usize];
    for row in (0..grid.height()).filter(|&row| grid.row(row).nth(1).is_some()) {
        for (column, value) in grid.row(row) {
            match &mut extents[column as usize] {
                Some(extent) => extent.end = row + 1,
                unseen if !value.is_blank() => *unseen = Some(row..row + 1),
                _ => {}
            }
        }
    }
    let used = (0..).zip(&extents).filter_map(|(column, extent)| extent.as_ref().map(|_| column));
    let mut edges = vec![0];
    let mut left: Option<Side> = None;
    for columns in runs(used).into_iter().take(MOST_BANDS) {
        let extents = extents[columns.start as usize..columns.end as usize].iter().flatten();
        let rows = extents.cloned().reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        let Some(right) = Side::of(grid, Area::new(rows.unwrap_or_default(), columns)) else {
            continue;
        };
        if left.as_ref().is_some_and(|left| left.is_apart_from(&right, grid)) {
            edges.push(right.area.columns.start);
        }
        left = Some(right);
    }
    let declared: Vec<_> = zones(grid, ZoneKind::Table).take(MOST_BANDS).collect();
    for table in &declared {
        let shares_rows =
            |other: &&&Area| Area::rows(table.rows.clone()).intersect(other).is_some();
        let mut neighbours = declared.iter().filter(shares_rows);
        if neighbours.any(|other| other.columns.end <= table.columns.start) {
            edges.push(table.columns.start);
        }
    }
    let cuts_through = |edge: u32| {
        declared.iter().any(|table| table.columns.start < edge && edge < table.columns.end)
    };
    edges.retain(|&edge| !cuts_through(edge));
    edges.push(Area::EDGE);
    edges.sort_unstable();
    edges.dedup();
    edges.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

/// The grid with some of its columns alone, each in its own place.
pub fn cut(grid: &Grid, columns: &Range<u32>) -> Grid {
    let mut part = Grid::default();
    for row in 0..grid.height() {
        for (column, value) in grid.row(row).filter(|(column, _)| columns.contains(column)) {
            let at = Position::new(row, column);
            part.set(at, value);
            part.set_formula(at, grid.formula(at));
        }
    }
    let starts_here = |zone: &&Zone| columns.contains(&zone.area.columns.start);
    part.zones = grid.zones.iter().filter(starts_here).cloned().collect();
    part
}

/// Neighbouring columns that open with a header.
struct Side {
    area: Area,
    header: u32,
    headings: HashSet<String>,
    has_title: bool,
}

impl Side {
    fn of(grid: &Grid, area: Area) -> Option<Self> {
        let cells = |row| filled(grid, row).filter(|(column, _)| area.columns.contains(column));
        let mut rows = area.rows.clone().filter(|&row| cells(row).next().is_some()).take(LOOKAHEAD);
        let header = rows.find(|&row| cells(row).nth(1).is_some())?;
        let line: Vec<_> = cells(header).collect();
        let headings = line.iter().map(|&(_, value)| fold(text_of(value))).collect();
        let has_title = (header.saturating_sub(2)..header).any(|row| cells(row).next().is_some());
        let has_body = header + 1 < area.rows.end;
        (is_header(&line) && has_body).then_some(Self { area, header, headings, has_title })
    }

    fn is_apart_from(&self, right: &Self, grid: &Grid) -> bool {
        let first = |side: &Self| side.area.columns.start;
        let repeats_key =
            right.headings.contains(&fold(&super::wording_at(grid, self.header, first(self))));
        let labels = (right.header + 1..right.area.rows.end)
            .filter(|&row| !grid.get(Position::new(row, first(right))).is_blank());
        // Columns of remarks also stop early, but they have holes.
        let is_solid = labels.count() * 10 >= (right.area.rows.end - right.header - 1) as usize * 9;
        let is_labelled = {
            let value = grid.get(Position::new(right.header + 1, first(right)));
            !text_of(value).is_empty() && !crate::table::layout::is_figure(value)
        };
        let ends_elsewhere = self.area.rows.end != right.area.rows.end;
        self.header != right.header
            || repeats_key
            || (is_solid
                && ends_elsewhere
                && (is_labelled || right.area.rows.end > self.area.rows.end))
            || (is_labelled && self.has_title && right.has_title)
    }
}
