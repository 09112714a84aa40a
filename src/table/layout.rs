//! Finds the header and the body of a table on a tab as people keep it: with a title above,
//! blank rows inside, and totals or notes below.

use std::collections::HashSet;
use std::ops::Range;

use super::formula::{self, Token};
use super::{Grid, Position, Value, ZoneKind, fold, trim};

/// How many rows that hold anything are considered for the header.
const CANDIDATES: usize = 40;
const LONGEST_HEADING: usize = 60;
const USUAL_HEADINGS: [&str; 16] = [
    "name",
    "id",
    "key",
    "title",
    "company",
    "item",
    "product",
    "code",
    "sku",
    "url",
    "email",
    "date",
    "status",
    "city",
    "country",
    "description",
];
const TOTAL_WORDS: [&str; 22] = [
    "total",
    "totals",
    "subtotal",
    "grandtotal",
    "sum",
    "average",
    "mean",
    "count",
    "overall",
    "summe",
    "gesamt",
    "gesamtsumme",
    "totalt",
    "totale",
    "totaal",
    "totalgénéral",
    "razem",
    "итого",
    "всего",
    "合計",
    "合计",
    "총계",
];
const NOTE_WORDS: [&str; 12] = [
    "note",
    "notes",
    "source",
    "sources",
    "updated",
    "last",
    "legend",
    "nb",
    "quelle",
    "stand",
    "hinweis",
    "generated",
];
const AGGREGATES: [&str; 11] = [
    "SUM",
    "SUBTOTAL",
    "AVERAGE",
    "COUNT",
    "COUNTA",
    "COUNTIF",
    "SUMIF",
    "MIN",
    "MAX",
    "MEDIAN",
    "SUMPRODUCT",
];

/// The row among `rows` that looks most like a header. `known` holds folded names expected in it.
pub fn find_header(grid: &Grid, rows: Range<u32>, known: &HashSet<String>) -> Option<u32> {
    let rows = rows.start..rows.end.min(grid.height());
    let counts = rows.map(|row| (row, filled(grid, row).count())).filter(|&(_, count)| count > 0);
    let counts: Vec<_> = counts.take(CANDIDATES).collect();
    let width = counts.iter().map(|&(_, count)| count).max()?;
    let (mut best, mut table_rows_above) = (None, 0.0);
    for (place, &(row, count)) in counts.iter().enumerate() {
        let share = count as f64 / width as f64;
        let opens_block = place == 0 || counts[place - 1].0 + 1 < row;
        let gap_below = counts.get(place + 1).is_some_and(|next| next.0 > row + 1);
        let merged_title = count == 1 && is_merged_across(grid, row);
        let stands_alone = (gap_below || merged_title) && (count == 1 || share <= 0.5);
        let score = 2.0 * share
            + heading_score(grid, row, known, share)
            + 0.5 * f64::from(opens_block)
            + 6.0 * f64::from(declared_end(grid, row).is_some())
            - 1.5 * f64::from(stands_alone)
            - 0.75 * table_rows_above;
        if best.is_none_or(|(_, highest)| score > highest) {
            best = Some((row, score));
        }
        let labels_a_value = count == 2 && filled(grid, row).any(|(_, value)| is_label(value));
        table_rows_above += f64::from(share > 0.5 && !stands_alone && !labels_a_value);
    }
    best.map(|(row, _)| row)
}

pub fn is_usual_heading(text: &str) -> bool {
    USUAL_HEADINGS.contains(&fold(text).as_str())
}

fn heading_score(grid: &Grid, row: u32, known: &HashSet<String>, share: f64) -> f64 {
    let headings = filled(grid, row).filter_map(|(_, value)| match value {
        Value::Text(text) if is_heading(text) || known.contains(&fold(text)) => Some(fold(text)),
        _ => None,
    });
    let headings: HashSet<String> = headings.collect();
    let expected = headings.intersection(known).count().min(3) as f64;
    let usual = USUAL_HEADINGS.iter().any(|&word| headings.contains(word));
    // Years and months head columns too, so a row that rises from left to right is let off.
    let periods = period_count(grid, row);
    2.0 * (headings.len() + periods) as f64 / filled(grid, row).count() as f64
        + 2.5 * expected
        + 2.5 * share * f64::from(usual)
}

fn period_count(grid: &Grid, row: u32) -> usize {
    let numbers = filled(grid, row).filter_map(|(_, value)| value.to_string().parse::<u16>().ok());
    let years: Vec<_> = numbers.collect();
    let steps = years.windows(2).all(|pair| pair[1].abs_diff(pair[0]) == 1);
    let dates = filled(grid, row).filter(|(_, value)| matches!(value, Value::Date(_))).count();
    if steps && years.iter().all(|year| (1900..2200).contains(year)) && years.len() > 1 {
        years.len()
    } else if dates > 2 {
        dates
    } else {
        0
    }
}

fn is_heading(text: &str) -> bool {
    let text = trim(text);
    !is_figure(Value::Text(text))
        && !is_label(Value::Text(text))
        && text.chars().count() <= LONGEST_HEADING
        && !text.contains("://")
        && !text.contains('@')
}

fn is_label(value: Value<&str>) -> bool {
    matches!(value, Value::Text(text) if trim(text).ends_with(':'))
}

/// A number or date, also one spelt as text, as all are in a CSV file.
fn is_figure(value: Value<&str>) -> bool {
    match value {
        Value::Text(text) => {
            text.contains(|c: char| c.is_ascii_digit()) && !text.contains(char::is_alphabetic)
        }
        Value::Number(_) | Value::Date(_) | Value::DateTime(_) | Value::Time(_) => true,
        _ => false,
    }
}

fn is_merged_across(grid: &Grid, row: u32) -> bool {
    let merges = grid.zones.iter().filter(|zone| zone.kind == ZoneKind::Merge);
    merges.into_iter().any(|zone| zone.area.rows.start == row && zone.area.columns.len() > 1)
}

fn filled(grid: &Grid, row: u32) -> impl Iterator<Item = (u32, Value<&str>)> {
    grid.row(row).filter(move |&(column, _)| grid.is_occupied(Position::new(row, column)))
}

/// Where a table that the spreadsheet declares with this header row ends.
fn declared_end(grid: &Grid, header: u32) -> Option<u32> {
    let tables = grid.zones.iter().filter(|zone| zone.kind == ZoneKind::Table);
    tables.filter(|zone| zone.area.rows.start == header).map(|zone| zone.area.rows.end).max()
}

/// The rows from under the header to the last that has a label in `key` and is neither a total
/// nor a note. Totals rows may remain inside; [`is_total`] tells them.
pub fn find_body(grid: &Grid, header: u32, key: u32) -> Range<u32> {
    let start = header + 1;
    let has_key = |row: u32| {
        let at = Position::new(row, key);
        grid.is_occupied(at) && !matches!(grid.get(at), Value::Bool(_))
    };
    // Notes come after a blank row, a total or the end of a declared table.
    let declared = declared_end(grid, header);
    let mut end = start;
    let mut apart = false;
    let mut wordiest_key = 0;
    for row in start..grid.height() {
        let mut cells = filled(grid, row).filter(|(_, value)| *value != Value::Bool(false));
        if cells.next().is_none() || is_total(grid, row, key, true) {
            apart |= end > start;
            if !is_total(grid, row, key, false) && has_key(row) && is_among_rows(grid, row, key) {
                end = row + 1;
            }
            continue;
        }
        let (alone, outside) = (cells.next().is_none(), declared.is_some_and(|end| row >= end));
        let text = grid.get(Position::new(row, key)).to_string();
        if outside && (apart || !has_key(row) || reads_as_prose(&text, wordiest_key)) {
            break;
        }
        if has_key(row) && !(alone && is_note(&text, apart, wordiest_key) && end > start) {
            (end, apart) = (row + 1, false);
            wordiest_key = wordiest_key.max(text.split_whitespace().count());
        }
    }
    start..end
}

/// Whether an ordinary row follows at once, as one would after a company called Total.
fn is_among_rows(grid: &Grid, row: u32, key: u32) -> bool {
    let next = grid.get(Position::new(row + 1, key));
    !next.is_blank() && !is_total(grid, row + 1, key, true) && !is_note(&next.to_string(), true, 0)
}

/// Whether a row sums up those above it. A formula that does so is proof. A label such as
/// "Total" beside a figure counts only where the caller would `trust_label`: at a table's end.
pub fn is_total(grid: &Grid, row: u32, key: u32, trust_label: bool) -> bool {
    let labelled = |trusted: &dyn Fn(&str) -> bool| match grid.get(Position::new(row, key)) {
        Value::Text(text) if text.len() < 40 => trusted(text.trim_matches([':', ' ', '*'])),
        _ => false,
    };
    let beside = || {
        let mut others = filled(grid, row).filter(|&(column, _)| column != key);
        others.any(|(_, value)| is_figure(value) || value.is_blank())
    };
    let total_word = |label: &str| {
        let mut words = label.split_whitespace().chain([label]);
        words.any(|word| word.len() <= 16 && TOTAL_WORDS.contains(&fold(word).as_str()))
    };
    grid.formulas(row..row + 1).any(|(at, formula)| sums_above(at, formula))
        || (labelled(&|label| trust_label && total_word(label) || is_subtotal(label)) && beside())
}

fn is_subtotal(label: &str) -> bool {
    ["subtotal", "sub-total", "grand total"].iter().any(|word| label.eq_ignore_ascii_case(word))
}

/// A running total reaches its own row or another column; a totals row does neither.
fn sums_above(at: Position, formula: &str) -> bool {
    let mut aggregating = false;
    formula::tokens(formula).any(|(token, _)| match token {
        Token::Call(name) => {
            aggregating = AGGREGATES.iter().any(|known| known.eq_ignore_ascii_case(name));
            false
        }
        Token::Reference(range) => {
            let own_column =
                range.tab.is_none() && range.area.columns == (at.column..at.column + 1);
            let whole_formula = formula.trim_end().ends_with(&format!("{})", range.spelling));
            let above = range.area.rows.end <= at.row && range.spelling.contains(':');
            aggregating && own_column && above && (whole_formula || !range.spelling.contains('$'))
        }
        _ => false,
    })
}

fn is_note(text: &str, apart: bool, wordiest_key: usize) -> bool {
    let text = trim(text);
    let opening = text.split([' ', ':', '.']).next().unwrap_or_default();
    let announced = NOTE_WORDS.contains(&fold(opening).as_str());
    let marked = text.starts_with(['*', '†', '‡', '¹', '©']) || text.starts_with("# ");
    (announced && text.contains(':'))
        || (marked && text.contains(' '))
        || (apart && (reads_as_prose(text, wordiest_key) || (announced && opening.len() > 4)))
}

/// A sentence, told from a long name by its lower-case words and by the keys above it.
fn reads_as_prose(text: &str, wordiest_key: usize) -> bool {
    let words = text.split_whitespace().count();
    let lower = text.split_whitespace().filter(|word| word.starts_with(char::is_lowercase)).count();
    let stopped = text.ends_with(['.', '!', '?', ':']) || text.contains(": ");
    words > wordiest_key + 1 && lower * 2 >= words && (words >= 5 || stopped)
}
