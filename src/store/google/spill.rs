//! How far an array formula's output reaches.
//!
//! Google marks output cells that show something, but a blank one looks like any empty cell, and
//! filling it breaks the formula. So the extent is worked out from the formula, erring large.

use std::iter::Peekable;

use crate::table::formula::{self, Token};
use crate::table::{Area, Page, Position, Zone, ZoneKind};

const DEEPEST: u32 = 64;

/// The outputs of the formulas on a page, each without the formula's own cell.
pub fn zones(page: &Page) -> Vec<Zone> {
    let mut areas = Vec::new();
    for (&at, formula) in
        page.cells.iter().filter_map(|(at, cell)| Some((at, cell.formula.as_ref()?)))
    {
        let shape = Shape::of(formula);
        if shape == Shape::CELL {
            continue;
        }
        let reach = at.row.saturating_add(shape.rows);
        let below = page.cells.range(at..Position::new(reach, 0)).skip(1);
        // Output cannot pass a cell that someone typed in.
        let mut typed = below.clone().filter(|(_, cell)| cell.is_occupied() && !cell.spilled);
        let bottom =
            typed.find(|(other, _)| other.column == at.column).map_or(reach, |(stop, _)| stop.row);
        let mut right = at.column.saturating_add(shape.columns);
        let shows_output = |column| {
            let mut cells = below.clone().take_while(|(other, _)| other.row < bottom);
            cells.any(|(other, cell)| other.column == column && cell.spilled)
        };
        while shape.may_be_wider && shows_output(right) {
            right += 1;
        }
        let mut beside =
            page.row(at.row).filter(|&(column, cell)| column > at.column && !cell.spilled);
        right =
            beside.find(|(_, cell)| cell.is_occupied()).map_or(right, |(stop, _)| right.min(stop));
        areas.push(Area::new(at.row + 1..bottom, at.column..right));
        areas.push(Area::new(at.row..at.row + 1, at.column + 1..right));
    }
    areas.retain(|area| !area.rows.is_empty() && !area.columns.is_empty());
    areas.into_iter().map(|area| Zone { area, kind: ZoneKind::Spill }).collect()
}

/// Whether the cell is in the way of a formula that fails for want of room.
pub fn is_blocked_at(page: &Page, at: Position) -> bool {
    let failing = page.cells.range(..at).filter(|(_, cell)| cell.text() == "#REF!");
    failing.into_iter().any(|(anchor, cell)| {
        let shape = cell.formula.as_deref().map_or(Shape::CELL, Shape::of);
        let across = at.column.checked_sub(anchor.column);
        at.row - anchor.row < shape.rows
            && across.is_some_and(|across| across < shape.columns || shape.may_be_wider)
    })
}

pub fn may_reach_down(formula: &str) -> bool {
    Shape::of(formula).rows > 1
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Shape {
    rows: u32,
    columns: u32,
    /// The width depends on the data, and has to be seen from the output.
    may_be_wider: bool,
}

impl Shape {
    const CELL: Self = Self { rows: 1, columns: 1, may_be_wider: false };
    const UNKNOWN: Self = Self { rows: Area::EDGE, columns: 1, may_be_wider: true };

    fn of(formula: &str) -> Self {
        let mut tokens = formula::tokens(formula).map(|(token, _)| token).peekable();
        expression(&mut tokens, false, 0).0
    }

    fn of_area(area: &Area) -> Self {
        let length = |span: &std::ops::Range<u32>| match span.end {
            Area::EDGE => Area::EDGE,
            end => end - span.start,
        };
        Self { rows: length(&area.rows), columns: length(&area.columns), may_be_wider: false }
    }

    fn widest(self, other: Self) -> Self {
        Self {
            rows: self.rows.max(other.rows),
            columns: self.columns.max(other.columns),
            may_be_wider: self.may_be_wider || other.may_be_wider,
        }
    }
}

/// Reads up to a separator or a closing bracket. A range stands for all its cells only where
/// arrays are on. Also gives the last quoted text, for functions that take a range as text.
fn expression<'a>(
    tokens: &mut Peekable<impl Iterator<Item = Token<'a>>>,
    arrays: bool,
    depth: u32,
) -> (Shape, &'a str) {
    if depth > DEEPEST {
        tokens.for_each(drop);
        return (Shape::UNKNOWN, "");
    }
    let (mut shape, mut text) = (Shape::CELL, "");
    while let Some(token) =
        tokens.next_if(|t| !matches!(t, Token::Symbol(',' | ';' | '\\' | ')' | '}')))
    {
        shape = shape.widest(match token {
            Token::Reference(reference) if arrays => Shape::of_area(&reference.area),
            Token::Call(name) => call(&name.to_ascii_uppercase(), tokens, arrays, depth + 1),
            Token::Symbol('(') => call("", tokens, arrays, depth + 1),
            Token::Symbol('{') => literal(tokens, depth + 1),
            Token::Text(quoted) => {
                text = quoted;
                Shape::CELL
            }
            _ => Shape::CELL,
        });
    }
    (shape, text)
}

fn call<'a>(
    name: &str,
    tokens: &mut Peekable<impl Iterator<Item = Token<'a>>>,
    arrays: bool,
    depth: u32,
) -> Shape {
    let arrays = arrays
        || matches!(
            name,
            "ARRAYFORMULA"
                | "INDEX"
                | "FILTER"
                | "SORT"
                | "SORTN"
                | "UNIQUE"
                | "MAP"
                | "BYROW"
                | "BYCOL"
                | "SCAN"
                | "TRANSPOSE"
                | "HSTACK"
        );
    let mut arguments = Vec::new();
    loop {
        arguments.push(expression(tokens, arrays, depth));
        if matches!(tokens.next(), None | Some(Token::Symbol(')'))) {
            break;
        }
    }
    let argument = |index: usize| arguments.get(index).map_or(Shape::CELL, |found| found.0);
    let shapes = arguments.iter().map(|found| found.0);
    let first = argument(0);
    match name {
        "SUM" | "SUMIFS" | "SUMPRODUCT" | "COUNT" | "COUNTA" | "COUNTUNIQUE" | "AVERAGE"
        | "MEDIAN" | "MIN" | "MAX" | "AND" | "OR" | "JOIN" | "TEXTJOIN" | "CONCATENATE"
        | "ROWS" | "COLUMNS" | "REDUCE" | "SPARKLINE" => Shape::CELL,
        "INDEX" if arguments.len() > 1 => Shape::CELL,
        "VLOOKUP" | "HLOOKUP" => first.widest(argument(2)),
        "XLOOKUP" | "LOOKUP" | "MATCH" | "XMATCH" => first,
        "FILTER" | "SORT" | "SORTN" | "UNIQUE" | "ARRAY_CONSTRAIN" => first,
        "COUNTIF" | "COUNTIFS" | "SUMIF" | "SCAN" => argument(1),
        "MAP" => Shape { may_be_wider: true, ..first },
        "BYROW" | "SPLIT" => Shape { rows: first.rows, ..Shape::UNKNOWN },
        "BYCOL" => Shape { rows: 1, ..first },
        "TRANSPOSE" if first.rows != Area::EDGE && !first.may_be_wider => {
            Shape { rows: first.columns, columns: first.rows, may_be_wider: false }
        }
        "TRANSPOSE" if first.columns == 1 && !first.may_be_wider => {
            Shape { rows: 1, ..Shape::UNKNOWN }
        }
        "HSTACK" => shapes.reduce(side_by_side).unwrap_or(first),
        "IMPORTRANGE" => {
            let range =
                arguments.get(1).and_then(|(_, text)| Area::parse(text.rsplit('!').next()?));
            range.as_ref().map_or(Shape::UNKNOWN, Shape::of_area)
        }
        "QUERY" | "TRANSPOSE" | "SEQUENCE" | "MAKEARRAY" | "FLATTEN" | "TOCOL" | "VSTACK"
        | "MMULT" | "CHOOSECOLS" | "CHOOSEROWS" | "WRAPROWS" | "WRAPCOLS" | "IMPORTDATA"
        | "IMPORTHTML" | "IMPORTFEED" => Shape::UNKNOWN,
        "INDIRECT" | "OFFSET" if arrays => Shape::UNKNOWN,
        _ => shapes.fold(Shape::CELL, Shape::widest),
    }
}

/// `{a, b; c, d}`; some locales put `\` between columns.
fn literal<'a>(tokens: &mut Peekable<impl Iterator<Item = Token<'a>>>, depth: u32) -> Shape {
    let (mut rows, mut row) = (Vec::new(), None);
    loop {
        let item = expression(tokens, true, depth).0;
        row = Some(row.map_or(item, |left| side_by_side(left, item)));
        match tokens.next() {
            Some(Token::Symbol(',' | '\\')) => {}
            Some(Token::Symbol(';')) => rows.extend(row.take()),
            _ => break,
        }
    }
    let stacked = |top: Shape, next: Shape| Shape {
        rows: top.rows.saturating_add(next.rows),
        ..top.widest(next)
    };
    rows.into_iter().chain(row).reduce(stacked).unwrap_or(Shape::CELL)
}

fn side_by_side(left: Shape, right: Shape) -> Shape {
    Shape { columns: left.columns.saturating_add(right.columns), ..left.widest(right) }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OPEN: u32 = Area::EDGE;

    #[test]
    fn a_formula_gives_the_size_of_its_output() {
        let cases = [
            (r#"=IF(A2="","",B2*2)"#, (1, 1)),
            ("=SUM(FILTER(A:A, B:B>1))", (1, 1)),
            ("=ARRAYFORMULA(SUM(A2:A9*B2:B9))", (1, 1)),
            ("=INDEX(A:C, MATCH(D2, A:A, 0), 2)", (1, 1)),
            ("=VLOOKUP(A2, other!A:F, 3, 0)", (1, 1)),
            ("=ARRAYFORMULA(A2:A10*2)", (9, 1)),
            (r#"=arrayformula(IF(A2:A="";"";VLOOKUP(A2:A;x!A:F;2;0)))"#, (OPEN, 1)),
            ("=ARRAYFORMULA(IFERROR(VLOOKUP(A2:A, x!A:F, {2,3}, 0)))", (OPEN, 2)),
            (r#"={"city"; ARRAYFORMULA(UPPER(A2:A5))}"#, (5, 1)),
            (r#"=IMPORTRANGE("url", "'a!b'!A1:C")"#, (OPEN, 3)),
            ("=IFERROR(SORT(x!B2:D20, 1, TRUE))", (19, 3)),
            (r#"="ARRAYFORMULA(A:A)""#, (1, 1)),
        ];
        for (formula, size) in cases {
            let shape = Shape::of(formula);
            assert_eq!((shape.rows, shape.columns), size, "{formula}");
        }
    }

    #[test]
    fn any_text_gives_a_shape_of_at_least_one_cell() {
        let parts = ["(", ")", "{", "}", ",", ";", "A1:B", "INDEX(", "SPLIT(", "\"", "'", "é", "1"];
        let mut random = fastrand::Rng::with_seed(1);
        for length in (0..2_000).map(|n| n % 200) {
            let formula: String = (0..length).map(|_| parts[random.usize(..parts.len())]).collect();
            let shape = Shape::of(&formula);
            assert!(shape.rows >= 1 && shape.columns >= 1, "{formula}");
        }
        assert_eq!(Shape::of(&"(".repeat(50_000)), Shape::UNKNOWN);
    }
}
