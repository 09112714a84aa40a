use serde_json::json;

use super::*;
use crate::table::{Cell, Clock, Page, Position, Value};

fn accept(field: Field, sent: serde_json::Value) -> Result<Value, String> {
    Rule::new(field).accept(&sent, &Cell::default(), Clock::parse("Europe/Oslo").unwrap(), 50)
}

fn typed(kind: &str) -> Field {
    Field { kind: kind.into(), ..Field::named("f") }
}

#[test]
fn each_type_takes_its_own_spelling_and_nothing_else() {
    type Case<'a> = (&'a str, &'a [(&'a str, &'a str)], &'a [&'a str]);
    let cases: [Case; 10] = [
        ("string", &[(" 00417 ", "00417"), ("=2+3", "=2+3")], &["", " \u{a0}\u{200b}"]),
        (
            " Number",
            &[
                ("-3.125", "-3.125"),
                ("1e3", "1000"),
                ("123456789012345", "123456789012345"),
                ("0.000", "0"),
            ],
            &[
                "Infinity",
                "NaN",
                "0x10",
                "1,5",
                "1 000",
                "9007199254740993",
                "0.1234567890123456",
                "1e400",
                "1e-400",
                "5%",
            ],
        ),
        ("INTEGER", &[("12.0", "12")], &["1.5", "1.0000000000000001"]),
        ("boolean", &[("True", "TRUE"), ("no", "FALSE")], &["maybe", "2"]),
        (
            "date",
            &[("2024-02-29", "2024-02-29")],
            &["2023-02-30", "03/04/2026", "26-3-4", "2026-03-04T10:00", "0000-01-01"],
        ),
        (
            "date time",
            &[
                ("2026-03-04T10:30:00Z", "2026-03-04T11:30:00"),
                ("2026-07-04 10:30-04:00", "2026-07-04T16:30:00"),
                ("2026-03-04T10:30:00.5", "2026-03-04T10:30:00.500"),
            ],
            &[
                "foo 1",
                "2026-03-04T25:00",
                "2026-02-30T10:00Z",
                "2026-03-04T10:00+99:00",
                "2026-03-04é",
            ],
        ),
        (
            "url",
            &[("HTTPS://a.example/a?b=1", "HTTPS://a.example/a?b=1")],
            &[
                "note: none",
                "javascript:x",
                "ftp://a.example",
                "https:a.example",
                "https://a b",
                "https://",
            ],
        ),
        (
            "email",
            &[("post@alder.example", "post@alder.example")],
            &["post@", "a b@a.example", "a@localhost", "A <a@a.example>"],
        ),
        ("json", &[("{\"a\": [1]}", "{\"a\": [1]}")], &["{a:1}", "1 2"]),
        (
            "Enum : Open| Closed",
            &[("Closed", "Closed"), ("open", "Open")],
            &["Maybe", "Open|Closed"],
        ),
    ];
    for (kind, good, bad) in cases {
        for (sent, stored) in good {
            assert_eq!(
                accept(typed(kind), json!(sent)).map(|value| value.to_string()).as_deref(),
                Ok(*stored),
                "{kind}"
            );
        }
        for sent in bad {
            assert!(
                accept(typed(kind), json!(sent)).is_err_and(|problem| problem.contains("Send")),
                "{kind} took {sent}"
            );
        }
    }
}

#[test]
fn json_values_are_taken_as_what_they_spell() {
    assert_eq!(accept(typed("number"), json!(0)), Ok(Value::Number(0.0)));
    assert_eq!(
        accept(typed("string"), json!(12345678901234567890_u64)),
        Ok(Value::Text("12345678901234567890".into()))
    );
    assert_eq!(accept(typed("json"), json!({"a": 1})), Ok(Value::Text("{\"a\":1}".into())));
    for (kind, sent) in [
        ("string", json!(1.2345678901234568e22)),
        ("string", json!([1])),
        ("string", json!(null)),
        ("number", json!(true)),
    ] {
        assert!(accept(typed(kind), sent).is_err());
    }
}

#[test]
fn length_is_counted_as_a_cell_counts_it() {
    assert!(accept(typed("string"), json!("😀".repeat(25))).is_ok());
    assert!(accept(typed("string"), json!("😀".repeat(26))).is_err());
}

#[test]
fn bounds_and_patterns_hold_for_the_whole_value() {
    let bounded =
        |kind, min: &str, max: &str| Field { min: min.into(), max: max.into(), ..typed(kind) };
    let patterned = Field { pattern: "[A-Z]{2}|x".into(), ..typed("string") };
    let cases = [
        (bounded("number", "0", "10"), "10", "10.5"),
        (bounded("date", "2020-01-01", ""), "2020-01-01", "2019-12-31"),
        (bounded("string", "", "3"), "æøå", "four"),
        (patterned, "NO", "NOR"),
    ];
    for (field, good, bad) in cases {
        assert!(
            accept(field.clone(), json!(good)).is_ok() && accept(field, json!(bad)).is_err(),
            "{good}"
        );
    }
    for faulty in [
        bounded("number", "ten", ""),
        bounded("number", "2", "1"),
        Field { pattern: "a)(b".into(), ..typed("") },
        typed("enum"),
    ] {
        assert!(Rule::new(faulty).fault().is_some());
    }
}

#[test]
fn a_number_that_is_accepted_comes_back_with_the_same_digits() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..5_000 {
        let digits: String = (0..random.usize(1..20)).map(|_| random.char('1'..='9')).collect();
        let (whole, fraction) = digits.split_at(random.usize(1..=digits.len()));
        let text =
            if fraction.is_empty() { whole.to_owned() } else { format!("{whole}.{fraction}") };
        let stored = accept(typed("number"), json!(text)).ok().map(|value| value.to_string());
        assert_eq!(stored, (digits.len() <= 15).then_some(text));
    }
}

#[test]
fn conditions_compare_as_a_person_would() {
    let row = |column: &str| match column {
        "country" => Value::Text("Trinidad and Tobago"),
        "staff count" => Value::Text("30"),
        "since" => Value::Number(46_085.5),
        "open" => Value::Bool(true),
        _ => Value::Empty,
    };
    let cases = [
        ("country = trinidad and tobago", true),
        ("country = Norway|Trinidad and Tobago AND staff count > 9", true),
        ("country != \"Trinidad and Tobago\" or open = yes", true),
        ("country contains dad and remark is not empty", false),
        ("{{staff count}} >= 30.0 and remark is empty", true),
        ("since <= 2026-03-04 and since = 2026-03-04", true),
        ("country > 5 or remark < 5", false),
        ("remark <> done", true),
    ];
    for (text, expected) in cases {
        assert_eq!(Condition::parse(text).unwrap().holds(row), expected, "{text}");
    }
    for text in ["country", "= Norway", "country =", "staff => 3"] {
        assert!(Condition::parse(text).is_err(), "{text}");
    }
}

#[test]
fn any_text_is_a_condition_or_an_error_and_a_value_or_a_refusal() {
    let parts = [
        "a",
        " and ",
        " or ",
        "=",
        "<",
        "\"",
        " is empty",
        "|",
        "é",
        "2026-03-04",
        "T10:30",
        "+",
        " ",
    ];
    let mut random = fastrand::Rng::with_seed(5);
    let mut parsed = 0;
    for _ in 0..3_000 {
        let text: String =
            (0..random.usize(..9)).map(|_| parts[random.usize(..parts.len())]).collect();
        if let Ok(condition) = Condition::parse(&text) {
            assert!(condition.columns().all(|column| !column.is_empty() && text.contains(column)));
            condition.holds(|_| Value::Text(&text));
            parsed += 1;
        }
        if let Ok(value) = Kind::DateTime.read(&text, Clock::Machine) {
            assert!(is_same(Value::Text(&value.to_string()), value.borrowed()), "{text}");
        }
    }
    assert!(parsed > 100);
}

#[test]
fn only_a_cell_that_is_empty_and_open_can_be_filled() {
    let cases = [
        (Cell::holding(Value::Text(" \n".into())), true),
        (Cell::holding(Value::Number(0.0)), false),
        (Cell::holding(Value::Bool(false)), false),
        (Cell { formula: Some("=\"\"".into()), ..Cell::default() }, false),
        (Cell { spilled: true, ..Cell::default() }, false),
        (Cell { lock: Some(crate::table::Lock::Covered), ..Cell::default() }, false),
    ];
    for (cell, fillable) in cases {
        let page = Page { cells: [(Position::default(), cell)].into(), ..Page::default() };
        assert_eq!(
            Edit::fill(&page, Position::default(), Value::Bool(true), &[]).is_ok(),
            fillable,
            "{page:?}"
        );
    }
}

#[test]
fn taking_a_comment_out_leaves_the_rest_of_the_note() {
    for (note, left) in [
        ("ours", ""),
        ("theirs\n\nours", "theirs"),
        ("ours\nlater", "later"),
        ("a\n\nours\nb", "a\nb"),
    ] {
        let cell = Cell { note: Some(note.into()), ..Cell::default() };
        let page = Page { cells: [(Position::default(), cell)].into(), ..Page::default() };
        let edit = Edit::replace(&page, Position::default(), Content::default(), &[]).unwrap();
        assert_eq!(edit.without_comment("ours").note.as_deref(), Some(left));
    }
}
