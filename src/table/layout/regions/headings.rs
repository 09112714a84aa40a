//! Which rows make up a header, if any does, and the heading that they give each column.

use std::collections::HashSet;
use std::ops::Range;

use super::{Tab, filled, wording_at};
use crate::table::layout::header::{is_heading, period_count};
use crate::table::layout::{is_figure, is_placeholder, is_usual_heading, text_of};
use crate::table::{Grid, Position, Value};

/// How many rows show what a column holds.
const SAMPLE: usize = 20;
const MOST_TIERS: usize = 3;

/// Whether the cells could head a table: words or periods, and mostly different ones.
pub fn is_header(cells: &[(u32, Value<&str>)]) -> bool {
    let texts = cells.iter().map(|&(_, value)| text_of(value));
    let words: Vec<_> = texts.filter(|text| is_heading(text) && !is_placeholder(text)).collect();
    let periods = period_count(cells);
    let distinct = words.iter().collect::<HashSet<_>>().len();
    words.len() + if periods > 1 { periods } else { 0 } == cells.len()
        && distinct * 3 >= words.len()
}

/// Whether the first entries of a column are mostly numbers or dates.
pub fn holds_figures(grid: &Grid, rows: Range<u32>, column: u32) -> bool {
    let values = rows.take(SAMPLE).map(|row| grid.get(Position::new(row, column)));
    let values = values.filter(|&value| !value.is_blank() && !is_placeholder(text_of(value)));
    values.map(|value| if is_figure(value) { 1 } else { -1 }).sum::<i32>() > 0
}

/// The header's rows, given the likeliest among `rows`. Empty where that is a row of data.
pub fn extent(tab: &Tab, likeliest: u32, rows: Range<u32>) -> Range<u32> {
    if tab.declared_at(likeliest).is_some() {
        return likeliest..likeliest + 1;
    }
    if is_data(tab.grid, likeliest, rows.end) {
        let is_as_wide = |&row: &u32| filled(tab.grid, row).any(|(_, value)| is_figure(value));
        let first = (rows.start..likeliest).rev().take_while(is_as_wide).last();
        return first.unwrap_or(likeliest)..first.unwrap_or(likeliest);
    }
    let mut header = likeliest..likeliest + 1;
    while header.len() < MOST_TIERS && header.end + 1 < rows.end && groups(tab, header.end - 1) {
        header.end += 1;
    }
    while header.len() < MOST_TIERS && header.start > rows.start && groups(tab, header.start - 1) {
        header.start -= 1;
    }
    header
}

/// Each column's words from all rows of the header. A group's label goes to all its columns.
pub fn of_columns(tab: &Tab, header: &Range<u32>, columns: &[u32]) -> Vec<(u32, String)> {
    let mut headings: Vec<_> = columns.iter().map(|&column| (column, String::new())).collect();
    for row in header.clone() {
        let merges = tab.merges_from(row..row + 1);
        let mut carried = String::new();
        for (column, heading) in &mut headings {
            let own = wording_at(tab.grid, row, *column);
            let merge = merges.iter().find(|merge| merge.columns.contains(column));
            let heads_more =
                row + 1 < header.end && !tab.grid.get(Position::new(row + 1, *column)).is_blank();
            if !own.is_empty() || !(merge.is_some() || (merges.is_empty() && heads_more)) {
                carried = own;
            }
            if !carried.is_empty() && *heading != carried {
                *heading = format!("{heading} {carried}").trim_start().to_owned();
            }
        }
    }
    headings
}

/// Figures stand where the rows below have figures, and they are not periods or a count.
fn is_data(grid: &Grid, row: u32, end: u32) -> bool {
    let cells: Vec<_> = filled(grid, row).collect();
    let figures: Vec<_> = cells.iter().copied().filter(|&(_, value)| is_figure(value)).collect();
    let numbers = figures.iter().filter_map(|(_, value)| value.to_string().parse::<i64>().ok());
    let steps: Vec<_> =
        numbers.collect::<Vec<_>>().windows(2).map(|n| n[1].abs_diff(n[0])).collect();
    let has_corner = figures.len() < cells.len();
    let counts = has_corner && steps.len() > 1 && steps.iter().all(|&step| step == 1);
    let periods = period_count(&cells) == figures.len()
        && (figures.len() > 1 || {
            let below = |column| [(column, grid.get(Position::new(row + 1, column)))];
            figures.iter().all(|&(column, _)| period_count(&below(column)) == 0)
        });
    let named = cells.iter().any(|&(column, value)| {
        let text = text_of(value);
        is_usual_heading(text)
            || (is_heading(text)
                && !is_placeholder(text)
                && holds_figures(grid, row + 1..end, column))
    });
    let blank_corner =
        filled(grid, row + 1).next().zip(cells.first()).is_some_and(|(a, b)| a.0 < b.0);
    !(figures.is_empty() || counts || periods || named || blank_corner)
}

/// Whether a row holds labels for groups of the headings in the next.
fn groups(tab: &Tab, row: u32) -> bool {
    let grid = tab.grid;
    let (upper, lower): (Vec<_>, Vec<_>) =
        (filled(grid, row).collect(), filled(grid, row + 1).collect());
    let (Some(&(first, opening)), [(left, _), _, ..]) = (upper.first(), &lower[..]) else {
        return false;
    };
    let is_title = upper.len() == 1 && first <= *left;
    let labels =
        upper.iter().all(|cell| is_heading(text_of(cell.1)) || period_count(&[*cell]) == 1);
    let is_lower_case =
        |&(_, value): &(u32, Value<&str>)| text_of(value).starts_with(char::is_lowercase);
    let is_remark = upper.iter().any(is_lower_case) && !lower.iter().any(is_lower_case);
    if is_title || is_remark || !labels || text_of(opening).ends_with(':') || !is_header(&lower) {
        return false;
    }
    let under = |columns: &Range<u32>| lower.iter().filter(|c| columns.contains(&c.0)).count();
    let mut merges = tab.merges_from(row..row + 1).iter();
    if merges.any(|merge| merge.rows.len() == 1 && under(&merge.columns) > 1) {
        return true;
    }
    // Without merges, as in a CSV file: each label is followed by a hole over a further heading.
    let is_hole = |column| grid.get(Position::new(row, column)).is_blank();
    let spread = upper.iter().filter(|c| is_hole(c.0 + 1) && under(&(c.0..c.0 + 2)) == 2).count();
    let spellings: HashSet<_> = lower.iter().map(|(_, value)| value.to_string()).collect();
    let completes = upper.iter().any(|&(column, _)| under(&(column..column + 1)) == 0);
    let over_figures = lower.iter().any(|c| holds_figures(grid, row + 2..grid.height(), c.0));
    spread > 0 && over_figures && (spread > 1 || completes || spellings.len() < lower.len())
}
