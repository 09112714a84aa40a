//! `sheet-filler log`, on the real binary.

use serde_json::{Value as Json, json};

use crate::support::program::{Program, SAVE};

/// Two runs: one fills Alder with evidence, and the other Birch with text that looks like a formula.
fn filled() -> Program {
    let fields = "name,auto,type\ncity,TRUE,string\nstaff,TRUE,number\n";
    let program = Program::on_csv("name,city,staff\nAlder,,\n@Birch,,\n", fields);
    let evidence = json!({
        "city": {"url": "https://alder.example/", "quote": "Based in Oslo", "confidence": "high"},
        "staff": {"quote": "A dozen"},
    });
    let alder =
        json!({"name": "Alder", "values": {"city": "Oslo", "staff": -12}, "evidence": evidence});
    program.serve().call(SAVE, json!({"objects": [alder]}));
    let birch = json!({"name": "@Birch", "values": {"city": "=1+1;=2"}, "comments": {"city": "-a\u{1b}[2J\nb"}});
    program.serve().call(SAVE, json!({"objects": [birch]}));
    program
}

fn column(program: &Program, flags: &[&str], name: &str) -> Json {
    let records = program.json(&[&["log", "--json"], flags].concat());
    records.as_array().unwrap().iter().map(|record| record[name].clone()).collect()
}

#[test]
fn shows_what_was_cited_and_never_calls_it_verified() {
    let program = filled();
    let text = program.run(&["log"]);
    for expected in [
        "by tests",
        "fill  written  Alder, city: \"Oslo\" (cited, the quote holds the value)",
        "Source: https://alder.example/",
        "\"-12\" (uncited, the quote does not hold the value)",
    ] {
        assert!(text.contains(expected), "{text}");
    }
    assert!(!text.contains("verified") && !text.contains('\u{1b}'));
    assert_eq!(column(&program, &[], "cited"), json!([true, false, false]));
    assert_eq!(column(&program, &[], "quote_holds_value"), json!([true, false, null]));
}

#[test]
fn every_filter_narrows_it() {
    let program = filled();
    let runs = column(&program, &["--runs"], "run");
    let cases: [(&[&str], _); 8] = [
        (&["--run", runs[0].as_str().unwrap()], json!(["Oslo", -12])),
        (&["--key", "@Birch"], json!(["=1+1;=2"])),
        (&["--key", "Alder", "--field", "CITY"], json!(["Oslo"])),
        (&["--limit", "2"], json!([-12, "=1+1;=2"])),
        (&["--since", "2020-01-01"], json!(["Oslo", -12, "=1+1;=2"])),
        (&["--since", "2999-01-01 10:30"], json!([])),
        (&["--since", "2999-01-01T10:30:00+02:00"], json!([])),
        (&["--sheet", "other.csv"], json!([])),
    ];
    for (flags, expected) in cases {
        assert_eq!(column(&program, flags, "value"), expected, "{flags:?}");
    }
    assert_eq!(column(&program, &["--sheet", ""], "key").as_array().unwrap().len(), 3);
    assert!(program.fail(&["log", "--since", "1/2/2026"]).contains("2026-05-17"));
    assert!(program.run(&["log", "--key", "Cedar"]).contains("Nothing"));
}

#[test]
fn runs_are_listed_with_what_has_been_undone() {
    let program = filled();
    program.run(&["undo", "--key", "Alder", "--field", "staff", "--yes"]);
    assert_eq!(column(&program, &["--runs"], "cells"), json!([2, 1, 0]));
    assert_eq!(column(&program, &["--runs"], "undone"), json!([1, 0, 0]));
    assert_eq!(column(&program, &["--runs", "--limit", "1"], "client"), json!(["command line"]));
    assert_eq!(column(&program, &["--field", "staff"], "state"), json!(["undone", "written"]));
    assert_eq!(program.run(&["log", "--runs"]).lines().count(), 4);
}

#[test]
fn exported_text_cannot_become_a_formula() {
    let export = filled().run(&["log", "--csv"]);
    let records: Vec<std::collections::HashMap<String, String>> =
        ::csv::Reader::from_reader(export.as_bytes()).deserialize().map(Result::unwrap).collect();
    assert_eq!(records[1]["value"], "-12");
    let guarded = ["key", "value", "note"].map(|name| records[2][name].as_str());
    assert_eq!(guarded, ["'@Birch", "'=1+1;=2", "'-a\u{1b}[2J\nb"]);
    assert!(export.contains("\"'=1+1;=2\""));
}
