//! Counts the HTTP requests of a round of 10 rows by 4 fields on the fake of Microsoft Graph.
//! It times nothing, so `cargo test --bench onedrive` gives the same figures.
#![allow(clippy::unwrap_used)]

#[path = "../tests/it/support/graph/mod.rs"]
mod graph;
#[path = "../tests/it/support/program.rs"]
mod program;
#[path = "../tests/it/support/sheets/mod.rs"]
mod sheets;

use serde_json::json;

use graph::{Graph, WORKBOOK};
use program::{Program, SAVE, keys};
use sheets::Book;

fn main() {
    println!("  rows  apart  requests a round");
    for (rows, apart) in [(100, 1), (2_000, 1), (2_000, 40), (20_000, 400)] {
        let line = |n| format!("\nk{n}{}", if n % apart == 0 { "" } else { "|1|2|3|4" });
        let data = format!("name|a|b|c|d{}", (0..rows).map(line).collect::<String>());
        let fields = "name|auto\na|TRUE\nb|TRUE\nc|TRUE\nd|TRUE";
        let graph = Graph::start(Book::with(&[("data", &data), ("fields", fields)]));
        let mut program = Program::new().with("SHEET_FILLER_SHEET", WORKBOOK);
        for (name, value) in graph.variables() {
            program = program.with(name, &value);
        }
        graph.sign_in(&program.path("home"));
        let server = program.serve();
        let (mut names, mut most) = (server.next(10), 0);
        for _ in 0..3 {
            let values = json!({"a": "w", "b": "x", "c": "y", "d": "z"});
            let objects: Vec<_> =
                names.iter().map(|name| json!({"name": name, "values": values})).collect();
            graph.state().requests.clear();
            names = keys(&server.call(SAVE, json!({"objects": objects, "next": 10}))["next"]);
            most = most.max(graph.state().requests.len());
        }
        assert_eq!(graph.state().book.dump("data").matches("|w|x|y|z").count(), 30);
        println!("{rows:6} {apart:6} {most:9}");
        assert!(most <= 4);
    }
}
