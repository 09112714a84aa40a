//! Tiny sheets, with `/` between rows and `|` between cells. Each is tried as text alone, as a
//! CSV file gives it, and typed; and at the tab's corner as well as further in.

use std::collections::HashSet;

use super::*;
use crate::table::{Zone, fold};

pub(super) fn grid(sheet: &str, typed: bool, corner: Position) -> Grid {
    let mut grid = Grid::default();
    for (line, row) in sheet.split('/').zip(corner.row..) {
        for (text, column) in line.split('|').map(str::trim).zip(corner.column..) {
            let at = Position::new(row, column);
            match (text.parse(), text.parse()) {
                _ if text.is_empty() => {}
                _ if text.starts_with('=') => grid.set_formula(at, Some(text)),
                _ if typed && ["TRUE", "FALSE"].contains(&text) => {
                    grid.set(at, Value::Bool(text == "TRUE"));
                }
                (Ok(number), _) if typed => grid.set(at, Value::Number(number)),
                (_, Ok(date)) if typed => grid.set(at, Value::Date(date)),
                _ => grid.set(at, Value::Text(text)),
            }
        }
    }
    grid
}

/// The header's row and the objects' keys, as the callers put them together.
fn table(grid: &Grid, key: u32, known: &[&str]) -> (u32, String) {
    let known = known.iter().map(|name| fold(name)).collect();
    let header = find_header(grid, 0..Area::EDGE, &known).unwrap();
    let rows = find_body(grid, header, key).filter(|&row| !is_total(grid, row, key, false));
    let keys = rows.map(|row| Position::new(row, key)).filter(|&at| grid.is_occupied(at));
    let keys = keys.map(|at| grid.formula(at).map_or(grid.get(at).to_string(), |_| "=".into()));
    (header, keys.collect::<Vec<_>>().join(", "))
}

/// Reports every sheet that is misread, since a change of weights tends to move several.
#[track_caller]
fn check<T: PartialEq<E> + std::fmt::Debug, E: std::fmt::Debug>(
    cases: &[(&str, E)],
    pick: impl Fn(u32, String) -> T,
) {
    let mut faults = Vec::new();
    for (sheet, expected) in cases {
        let moved = Position::new(1, 2);
        let corners = [Some(Position::default()), (!sheet.contains('=')).then_some(moved)];
        let ways = corners.into_iter().flatten().flat_map(|at| [(at, false), (at, true)]);
        let mut found = ways.map(|(corner, typed)| {
            let (header, keys) = table(&grid(sheet, typed, corner), corner.column, &[]);
            pick(header - corner.row, keys)
        });
        let wrong = found.find(|found| found != expected);
        faults.extend(wrong.map(|found| format!("{sheet}\n    {found:?}, not {expected:?}")));
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[track_caller]
fn headers(cases: &[(&str, u32)]) {
    check(cases, |header, _| header);
}

#[track_caller]
fn objects(cases: &[(&str, &str)]) {
    check(cases, |_, keys| keys);
}

fn zoned(sheet: &str, kind: ZoneKind, areas: &[&str]) -> (u32, String) {
    let mut grid = grid(sheet, true, Position::default());
    let zone = |area: &&str| Zone { area: Area::parse(area).unwrap(), kind: kind.clone() };
    grid.zones.extend(areas.iter().map(zone));
    table(&grid, 0, &[])
}

#[test]
fn the_first_row_is_the_header_unless_shown_otherwise() {
    headers(&[
        ("name", 0),
        ("ID|URL / 007 / 7", 0),
        ("Species / Alder / Birch", 0),
        ("Tree species / Alder / Birch|felled", 0),
        ("Species|Site / Alder|Oslo / Birch|Bergen", 0),
        ("Species|Channel / Alder|Email", 0),
        ("Name:|City: / Alder|Oslo", 0),
        ("name||city / Alder|x|Oslo", 0),
        ("Species||Site / Alder|x|Oslo", 0),
        ("|Height|Age / Alder|Tall|Old", 0),
        ("Species|Site|Site / Alder|Oslo|Bergen", 0),
        ("Species|Done|Paid / Alder|FALSE|FALSE / Birch|TRUE|FALSE", 0),
        ("name|type|auto / name|string / city|string|TRUE / email|email|TRUE", 0),
    ]);
}

#[test]
fn data_may_be_wider_than_the_header() {
    headers(&[
        ("name / Alder|a remark", 0),
        ("Tree / Alder|a remark / Birch", 0),
        ("Tree species / Red alder / Silver birch|felled / Wych elm", 0),
        ("name / Alder|Oslo|Norway", 0),
        ("Species|Site / Alder|Oslo|Tall / Birch|Bergen|Short", 0),
        ("name|city / Alder|Oslo|Tall|Old|Wet / Birch|Bergen|Short|Young|Dry", 0),
        ("Tree / Alder / Birch / Cedar / Elm|Tall|Old", 0),
        ("name / Alder / / Birch|Tall|Old", 0),
        ("name|Colour / Alder|red / / Birch|white|a remark", 0),
    ]);
}

#[test]
fn a_blank_row_may_follow_the_header() {
    headers(&[
        ("name / / Alder / Birch", 0),
        ("Species / / Alder / Birch", 0),
        ("Company name / / Acme / Bolt", 0),
        ("Species|Site / / Alder|Oslo", 0),
        ("Tree survey / / Species|Site / / Alder|Oslo / Birch", 2),
    ]);
}

#[test]
fn titles_and_labelled_values_are_passed_over() {
    headers(&[
        ("Tree survey / / name|City / Alder / / Birch", 2),
        ("Tree survey / name|city / Alder", 1),
        ("Trees / Species|Site / Alder", 1),
        ("Tree survey / name / Alder", 1),
        ("Tree survey / / Species / Alder / Birch", 2),
        ("Tree survey / Species|height in m / Alder", 1),
        ("Acme Ltd / Tree survey / Spring 2026 / Species|Site / Alder|Oslo", 3),
        ("Tree survey|||2026-03-01 / Species|Site|Height|Age / Alder", 1),
        ("Owner: Ann / Date: 2026-03-01 / Species|Site / Alder", 2),
        ("Owner:|Ann / Region:|North / Species|Site / Alder|Oslo", 2),
        ("Name:|Ann|Date:|2026-03-01 / Species|Site|Height|Age / Alder", 1),
        ("Exported|2026-03-01 / Species|Site / Alder", 1),
        ("Company|Acme / Date|2026-03-01 / / Species|Site|Height / Alder", 3),
        ("Client|Acme / Surveyor|Ann / / Species|Site|Height / Alder|Oslo|3", 3),
    ]);
    assert_eq!(zoned("Trees / Species / Alder", ZoneKind::Merge, &["A1:C1"]).0, 1);
}

#[test]
fn labels_over_groups_of_columns_are_passed_over() {
    headers(&[
        ("|Contact||Address / name|email|phone|street|city / Alder", 1),
        ("Tree|Size||Site / Species|Height|Girth|Town|Plot / Alder", 1),
        ("Details||Values / Species|Site|Height / Alder / Birch|Oslo|12", 1),
        ("|2025||2026 / Region|Plan|Actual|Plan|Actual / North|1|2|3|4", 1),
    ]);
    assert_eq!(zoned("Tree|Size / Species|Height|Girth / Alder", ZoneKind::Merge, &["B1:C1"]).0, 1);
}

#[test]
fn years_and_dates_head_columns() {
    headers(&[
        ("Region|2024|2025|2026 / North / South|low|high|flat", 0),
        ("Sales / Region|2000|2010|2020 / North|1|2|3", 1),
        ("|2025|2024 / North|5|6", 0),
        ("Region|2026 / North / South", 0),
        ("Rota / / Person|2026-01-05|2026-01-12 / Ann|early|late", 2),
    ]);
}

#[test]
fn known_names_decide_what_shape_cannot() {
    let grid = grid("Client|Acme / Species|Site / Alder", false, Position::default());
    assert_eq!(table(&grid, 0, &["site"]), (1, "Alder".into()));
    assert_eq!(find_header(&grid, 2..9, &HashSet::new()), Some(2));
    assert_eq!(find_header(&grid, 3..9, &HashSet::new()), None);
}

#[test]
fn totals_are_not_objects() {
    objects(&[
        ("name|n / A|1 / B|2 / Total|3", "A, B"),
        ("name|2026 / A|1 / B / C|2 / TOTAL|3 / Average|1.5", "A, B, C"),
        ("name|n / A|$1,200.50 / B|$800 / Total sales|$2,000.50", "A, B"),
        ("name|n / A|1.200,5 / B|0,5 / Gesamt|1.201,0", "A, B"),
        ("name|n / A / B / Total:|17", "A, B"),
        ("name|n / A / B / Total|2", "A, B"),
        ("name|n / A|4 / B|5 / Total|8", "A, B"),
        ("name|n / A / B / / Total|17", "A, B"),
        ("name|n / A / B / / Total", "A, B"),
        ("name|n / A|1 / B|2 / |3", "A, B"),
        ("name|n / A / B / All trees|=SUM(B2:B3)", "A, B"),
        ("name|n / A / B / =COUNTA(A2:A3)", "A, B"),
        ("name|n / A / B / / All|=ROUND(sum($B$2:$B$4),1) / Each|=AVERAGE(B2:B4)", "A, B"),
        ("name|n / A / B / Total|=B2+B3", "A, B"),
        ("name|n / A / B / Total|=SUBTOTAL(109,Trees[n])", "A, B"),
        ("name|n / A|1 / B|2 / Total|3 / Cedar", "A, B, Cedar"),
    ]);
}

#[test]
fn subtotals_inside_are_not_objects() {
    objects(&[
        ("name|n / A|1 / Subtotal|1 / B|2 / C|3 / Subtotal|5 / Grand Total|6", "A, B, C"),
        ("name|n / A|1 / B|3 / North Total|4 / / C|2 / South Total|2 / Total|6", "A, B, C"),
        ("name|n / A / B / North|=SUM(B2:B3) / C / South|=SUM(B5:B5) / All|=SUM(B2:B6)", "A, B, C"),
    ]);
}

#[test]
fn names_that_sound_like_totals_are_objects() {
    objects(&[
        ("name|n / Shell / Total / BP", "Shell, Total, BP"),
        ("name|n / Shell / Total", "Shell, Total"),
        ("name|n / Shell|380 / BP|210 / Total|237", "Shell, BP, Total"),
        ("name|n / Shell|5 / BP|7 / Total|7 / Eni|1", "Shell, BP, Total, Eni"),
        ("name|n / Shell|5 / Eni / BP|7 / Total|7", "Shell, Eni, BP, Total"),
        ("name|age / Ann|30 / / Max|30", "Ann, Max"),
        ("name|type|example / city / subtotal|number|12", "city, subtotal"),
        ("name|city / Shell / / Total|Paris", "Shell, Total"),
        ("name|n / Shell|1 / BP|2 / Total Energies|3", "Shell, BP, Total Energies"),
        ("name|n / Ella|1917 / / Count Basie|1904", "Ella, Count Basie"),
        ("name|n / Acme|1 / / Sum Ltd|1", "Acme, Sum Ltd"),
        ("name|n / Acme / Total|=Prices!B2*2", "Acme, Total"),
    ]);
}

#[test]
fn formulas_filled_down_are_not_totals() {
    objects(&[
        ("name|n|run / A|1|=SUM(B$2:B2) / B|2|=SUM(B$2:B3) / C|3|=SUM(B$2:B4)", "A, B, C"),
        ("name|n|run / A|1|=B2 / B|2|=C2+B3 / Total|9|=C3+B4", "A, B, Total"),
        ("name|n|run / A|1|1 / B|2|=B3+SUM(C$2:C2)", "A, B"),
        ("name|no / A|1 / B|=MAX(B$2:B2)+1", "A, B"),
        ("name|n / A|1 / B|2 / C|=AVERAGE(B2:B3) / D|=AVERAGE(B3:B4)", "A, B, C, D"),
        ("id|name / =COUNTA(A$1:A1)|x / =COUNTA(A$1:A2)|y", "=, ="),
    ]);
}

#[test]
fn notes_below_are_not_objects() {
    let notes = [
        "Source: city records",
        "Source:|city records",
        "* felled in May",
        "```",
        "Last updated 3 March",
        "Prepared by Ann Berg",
        "Heights were measured at noon.",
        "Note: in metres / rounded to the nearest one",
        "Notes: / Ask Ann / Bring boots",
        "Total|3 / heights are rounded to whole metres",
        "Total|3 / / Source: city records / Updated 2026-03-01",
        "|a remark in another column",
    ];
    for gap in ["", " /"] {
        let sheets = notes.map(|note| format!("name|n / A|1 / B|2 /{gap} {note}"));
        objects(&sheets.each_ref().map(|sheet| (sheet.as_str(), "A, B")));
    }
    objects(&[
        ("name|n / A / B / / Notes / heights are in whole metres", "A, B"),
        ("name|n / / Source: city records", ""),
    ]);
}

#[test]
fn long_keys_and_names_that_sound_like_notes_are_objects() {
    let keys = [
        "The curious incident of the dog in the night-time",
        "What is the tallest tree in Norway?",
        "All the light we cannot see",
        "Sapiens: a brief history of humankind",
        "Smith and sons of the north Ltd.",
        "Notes from Underground",
        "Source Code",
        "Last Christmas",
        "Legend",
        "Notes",
        "*NSYNC",
    ];
    for key in keys {
        objects(&[
            (&format!("name|n / Emma / / {key}"), &format!("Emma, {key}")),
            (&format!("name|n / Emma / / {key} / Dune"), &format!("Emma, {key}, Dune")),
            (&format!("name|n / Emma / / {key} / / Source: a shop"), &format!("Emma, {key}")),
        ]);
    }
    objects(&[(
        "Claim|Verdict / The moon is made of rock. / / Bats are all quite blind.",
        "The moon is made of rock., Bats are all quite blind.",
    )]);
}

#[test]
fn unused_rows_are_not_objects() {
    for unused in ["|FALSE", "|=IF(A3=\"\",\"\",1)", "FALSE"] {
        let sheet = format!("name|done / A|FALSE / {unused} / {unused}");
        for typed in [false, true] {
            assert_eq!(find_body(&grid(&sheet, typed, Position::default()), 0, 0), 1..2);
        }
    }
    objects(&[("name|n / =Other!A2 / =Other!A3", "=, =")]);
}

#[test]
fn a_declared_table_takes_in_rows_typed_under_it_but_not_strewn_notes() {
    let keys = |below: &str| {
        let sheet = format!("some|words|up|here / Tree|n|m / A / Note: B / {below}");
        let (header, keys) = zoned(&sheet, ZoneKind::Table, &["A2:C4", "A9:C10"]);
        assert_eq!(header, 1);
        keys.strip_prefix("A, Note: B").unwrap().to_owned()
    };
    assert_eq!(keys("C / D|1"), ", C, D");
    assert_eq!(keys("C / |a remark / D"), ", C, D");
    assert_eq!(keys("C / / Summary|3"), ", C");
    assert_eq!(keys("C / D / E / F / Site|n / Oslo"), ", C, D, E, F");
    assert_eq!(keys("Some / |more words / ||down|here"), "");
    assert_eq!(keys("This / |was good, but / we stop / ||now"), "");
}

#[test]
fn any_sheet_has_a_body_within_it_that_ends_on_a_key() {
    let cells = ["", "", "A", "name", "Total", "Notes:", "3", "FALSE", "* x y", "=SUM(A1:B2)"];
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..3000 {
        let rows = (0..rng.usize(..8)).map(|_| [(); 3].map(|()| rng.choice(cells).unwrap()));
        let sheet = rows.map(|row| row.join("|")).collect::<Vec<_>>().join("/");
        let mut grid = grid(&sheet, rng.bool(), Position::default());
        let area = Area::new(rng.u32(..3)..rng.u32(3..12), 0..2);
        grid.zones.extend(rng.bool().then_some(Zone { area, kind: ZoneKind::Table }));
        let Some(header) = find_header(&grid, 0..Area::EDGE, &HashSet::new()) else { continue };
        let body = find_body(&grid, header, 0);
        assert!(body.start == header + 1 && body.end <= grid.height(), "{sheet}");
        assert!(body.is_empty() || grid.is_occupied(Position::new(body.end - 1, 0)), "{sheet}");
    }
}
