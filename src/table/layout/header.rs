//! Which row is the header. Each of the first rows earns points for reading like one, and loses
//! some for each row above it that could be part of a table.

use std::collections::HashSet;
use std::ops::Range;

use super::{is_among, is_figure, text_of, zones};
use crate::table::{Grid, Position, Value, ZoneKind, fold, trim};

/// How many rows that hold anything are considered.
const CANDIDATES: usize = 40;
const LONGEST_HEADING: usize = 60;
#[rustfmt::skip]
const USUAL_HEADINGS: [&str; 22] = [
    "name", "id", "key", "title", "company", "item", "product", "code", "sku", "url", "email",
    "date", "status", "city", "country", "description", "website", "phone", "price", "nom",
    "nombre", "nome",
];

type Cells<'a> = [(u32, Value<&'a str>)];

/// The row among `rows` that looks most like a header. `known` holds folded names expected in it.
pub fn find_header(grid: &Grid, rows: Range<u32>, known: &HashSet<String>) -> Option<u32> {
    let rows = (rows.start..rows.end.min(grid.height())).map(|row| {
        let filled = grid.row(row).filter(|&(c, _)| grid.is_occupied(Position::new(row, c)));
        Line { row, cells: filled.collect() }
    });
    let lines: Vec<_> = rows.filter(|line| line.width() > 0).take(CANDIDATES).collect();
    let widest = lines.iter().map(Line::width).max()?;
    let asides: Vec<_> = (0..lines.len()).map(|place| is_aside(grid, &lines, place)).collect();

    let score = |place: usize| {
        let line = &lines[place];
        let opens_block = place == 0 || !line.follows(&lines[place - 1]);
        let declared = zones(grid, ZoneKind::Table).any(|table| table.rows.start == line.row);
        let above = lines[..place].iter().zip(&asides).map(|(above, aside)| match above.width() {
            _ if *aside => 0.1,
            width if width >= line.width() => 1.4,
            width if width * 2 > line.width() => 0.75,
            _ => 0.3,
        });
        2.0 * share(line.width(), widest)
            + wording_score(&line.cells, known)
            + 0.5 * f64::from(opens_block)
            + 6.0 * f64::from(declared)
            - 1.5 * f64::from(asides[place])
            - above.sum::<f64>()
    };
    let scores = (0..lines.len()).rev().map(|place| (lines[place].row, score(place)));
    scores.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(row, _)| row)
}

/// A word that heads columns far more often than it fills them.
pub fn is_usual_heading(text: &str) -> bool {
    let text = trim(text);
    let last_word = text.rsplit([' ', '_']).next().unwrap_or(text);
    is_among(text, &USUAL_HEADINGS) || is_among(last_word, &["name", "id", "url"])
}

/// A row that holds something.
struct Line<'a> {
    row: u32,
    cells: Vec<(u32, Value<&'a str>)>,
}

impl Line<'_> {
    fn width(&self) -> usize {
        self.cells.len()
    }

    fn follows(&self, above: &Self) -> bool {
        self.row == above.row + 1
    }

    fn could_be_title(&self) -> bool {
        self.width() == 1 && self.text(0).contains(' ')
    }

    fn text(&self, place: usize) -> &str {
        self.cells.get(place).map_or("", |&(_, value)| text_of(value))
    }
}

/// Whether a line has the shape of what stands above a table: a title, a labelled value, or
/// labels for groups of columns.
fn is_aside(grid: &Grid, lines: &[Line], place: usize) -> bool {
    let line = &lines[place];
    let Some(next) = lines.get(place + 1) else { return false };
    if line.cells.iter().all(|&(_, value)| is_usual_heading(text_of(value))) {
        return false;
    }
    let (alone, wider_below) = (line.width() == 1, next.width() > line.width());
    let merged = zones(grid, ZoneKind::Merge)
        .any(|merge| merge.rows.start == line.row && merge.columns.len() > 1);
    let has_holes = line.cells.windows(2).any(|pair| pair[1].0 > pair[0].0 + 1);

    let title = line.could_be_title()
        && (wider_below || !next.follows(line) || is_in_title_stack(&lines[place..]));
    let is_year = |value| period(value).is_some_and(|period| period.len() == 4);
    let labelled = (alone && line.text(0).contains(": "))
        || (!alone && line.text(0).ends_with(':') && !line.text(1).ends_with(':'))
        || matches!(line.cells[..], [_, (_, value)] if is_figure(value) && !is_year(value));
    let groups = (merged && (alone || wider_below))
        || (has_holes
            && wider_below
            && next.follows(line)
            && (next.width() > line.width() + 1 || heads_figures(&lines[place + 1..])));
    title || labelled || groups || is_in_cover_block(&lines[place..])
}

/// Whether the first line has a word over a column that holds figures and nothing else.
fn heads_figures(lines: &[Line]) -> bool {
    let Some((first, below)) = lines.split_first() else { return false };
    first.cells.iter().filter(|&&(_, value)| is_heading(text_of(value))).any(|&(column, _)| {
        let mut cells = below.iter().flat_map(|line| &line.cells).filter(|cell| cell.0 == column);
        cells.clone().next().is_some() && cells.all(|&(_, value)| is_figure(value))
    })
}

/// Whether a few titles lead to lines that stay wide, as keys with the odd remark would not.
fn is_in_title_stack(lines: &[Line]) -> bool {
    let titles = lines.iter().take_while(|line| line.could_be_title()).count();
    let below = lines.get(titles..titles + 2);
    titles <= 4 && below.is_some_and(|below| below.iter().all(|line| line.width() > 1))
}

/// Whether narrow lines run from the first to a blank row, under which a wider one follows.
fn is_in_cover_block(lines: &[Line]) -> bool {
    let mut blocks = lines.chunk_by(|above, line| line.follows(above));
    let (Some(block), Some([next, ..])) = (blocks.next(), blocks.next()) else { return false };
    block.len() <= 8 && next.width() > 2 && block.iter().all(|line| line.width() <= 2)
}

fn wording_score(cells: &Cells, known: &HashSet<String>) -> f64 {
    let texts = || cells.iter().map(|&(_, value)| text_of(value));
    let capitalised = texts().next().is_some_and(|first| first.starts_with(char::is_uppercase));
    let is_remark =
        |text: &str| capitalised && text.starts_with(char::is_lowercase) && !is_usual_heading(text);
    let headings = texts().filter(|text| is_heading(text) && !is_remark(text));
    let headings = headings.map(fold).collect::<HashSet<_>>().len() + period_count(cells);
    let names: HashSet<_> = cells.iter().map(|(_, value)| fold(&value.to_string())).collect();
    let expected = names.intersection(known).count().min(3);
    let usual = texts().filter(|text| is_usual_heading(text)).count();
    2.0 * share(headings, cells.len())
        + 2.5 * expected as f64
        + f64::from(usual > 0)
        + share(usual, cells.len())
}

pub(super) fn is_heading(text: &str) -> bool {
    !text.is_empty()
        && !is_figure(Value::Text(text))
        && !is_among(text, &["true", "false"])
        && text.chars().count() <= LONGEST_HEADING
        && !text.contains("://")
        && !text.contains('@')
}

/// Years and dates head columns too, and then they are in order.
pub(super) fn period_count(cells: &Cells) -> usize {
    let periods: Vec<_> = cells.iter().filter_map(|&(_, value)| period(value)).collect();
    let ordered = periods.is_sorted_by(|a, b| a < b) || periods.is_sorted_by(|a, b| a > b);
    if ordered { periods.len() } else { 0 }
}

/// A year, or a date that opens with its year, spelt so that it sorts.
fn period(value: Value<&str>) -> Option<String> {
    let text = trim(&value.to_string()).to_owned();
    let year: u16 = text.split('-').next()?.parse().ok()?;
    (is_figure(value) && (1900..2200).contains(&year)).then_some(text)
}

fn share(part: usize, whole: usize) -> f64 {
    part as f64 / whole as f64
}
