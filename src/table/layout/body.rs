//! Where the body ends. A row with a key is an object unless it is shown not to be: an object
//! dropped in silence is worse than a note offered as one.

use std::ops::Range;

use super::notes::{Wording, wording};
use super::{entries, is_among, is_blank_row, is_total, text_at, zones};
use crate::table::{Area, Grid, Position, Value, ZoneKind};

/// The most rows with a key that totals and notes can take up.
const LONGEST_FOOTER: usize = 50;
/// How many of the first keys show what this table's keys are like.
const SAMPLE: usize = 20;

/// The rows from under the header to the last that has a label in `key` and is neither a total
/// nor a note. Totals rows may remain inside; [`is_total`] tells them.
pub fn find_body(grid: &Grid, header: u32, key: u32) -> Range<u32> {
    let start = header + 1;
    let tables = || zones(grid, ZoneKind::Table).filter(|table| table.columns.contains(&key));
    let next_table = tables().map(|table| table.rows.start).filter(|&row| row > start).min();
    let mut limit = next_table.unwrap_or(Area::EDGE).min(grid.height());
    let declared = tables().find(|table| table.rows.start == header).map(|table| table.rows.end);
    if let Some(declared) = declared {
        limit = adjoining_end(grid, declared..limit, key);
    }
    let keyed = |rows: Range<u32>| rows.filter(|&row| has_key(grid, row, key));
    let footer = footer_start(grid, keyed(start..limit), key, declared.unwrap_or(start));
    let last = keyed(start..footer.unwrap_or(limit)).next_back();
    start..last.map_or(start, |row| row + 1)
}

/// A formula counts, since a scan may not know its result. A checkbox does not.
pub(super) fn has_key(grid: &Grid, row: u32, key: u32) -> bool {
    let at = Position::new(row, key);
    grid.is_occupied(at) && !matches!(grid.get(at), Value::Bool(_) | Value::Text("FALSE"))
}

/// Of the `rows` under a declared table, where those end that were typed on as part of it.
pub(super) fn adjoining_end(grid: &Grid, rows: Range<u32>, key: u32) -> u32 {
    let is_gap = |&row: &u32| is_blank_row(grid, row) && !has_key(grid, row, key);
    let end = rows.clone().find(is_gap).unwrap_or(rows.end);
    // Notes strewn over the columns begin on the line above the first that has no key.
    let strays = (rows.start..end).filter(|&row| !has_key(grid, row, key));
    let mut strays = strays.filter_map(|row| Some((row, entries(grid, row).next()?.0)));
    let Some((first, column)) = strays.next() else { return end };
    let tail = first.saturating_sub(1).max(rows.start)..end;
    let keys = tail.clone().filter(|&row| has_key(grid, row, key));
    let scattered = strays.any(|(_, other)| other != column)
        && keys.clone().count() * 2 <= tail.len()
        && keys.into_iter().all(|row| entries(grid, row).count() == 1);
    if scattered { tail.start } else { end }
}

/// The first of the totals and notes with which the `keyed` rows end. Rows above `notes_from`
/// are never notes.
pub(super) fn footer_start(
    grid: &Grid,
    keyed: impl DoubleEndedIterator<Item = u32> + Clone,
    key: u32,
    notes_from: u32,
) -> Option<u32> {
    // Where the keys are questions or titles, reading like a sentence proves nothing.
    let first = keyed.clone().take(SAMPLE).map(|row| wording(text_at(grid, row, key)));
    let first: Vec<_> = first.take_while(|wording| *wording != Wording::Announced).collect();
    let wordy_keys = first[..first.len().div_ceil(2)].iter().any(|found| *found != Wording::Name);

    let (mut footer, mut remark_below, mut object_below) = (None, false, false);
    for row in keyed.rev().take(LONGEST_FOOTER) {
        let (text, cells) = (text_at(grid, row, key), entries(grid, row).count());
        if !object_below && is_total(grid, row, key, true) {
            footer = Some(row);
            continue;
        }
        if row < notes_from || cells > 2 {
            break;
        }
        let opens_block = row > 0 && is_blank_row(grid, row - 1);
        let heads_remark = opens_block && remark_below && !is_blank_row(grid, row + 1);
        if cells == 1 && heads_notes(text, heads_remark) {
            (footer, object_below) = (Some(row), false);
            continue;
        }
        match wording(text) {
            Wording::Announced if !object_below => footer = Some(row),
            Wording::Sentence if !object_below && cells == 1 && !wordy_keys => footer = Some(row),
            // It goes with the footer only if a total or a note stands above it.
            Wording::Sentence | Wording::Phrase if cells == 1 && !wordy_keys => {}
            // Only a heading such as "Notes:" can still claim it.
            _ if opens_block => break,
            _ => object_below = true,
        }
        remark_below = wording(text) != Wording::Name;
    }
    footer
}

/// Without its colon the word could be a name, so then it needs the `setting` of a heading.
fn heads_notes(text: &str, setting: bool) -> bool {
    let words = ["note", "notes", "footnotes", "source", "sources", "legend", "key", "comments"];
    is_among(text.trim_end_matches(':'), &words) && (setting || text.ends_with(':'))
}
