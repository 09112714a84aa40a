//! Thousands of rows, and a process that dies between a write and its reply.

use std::collections::{HashMap, HashSet};

use super::{run, start};
use crate::support::program::Program;
use crate::support::sheets::{Book, Fault, Kind, Settings, Sheets, Step};

const ROWS: usize = 5_000;

/// No two agents give the same value, so a second write to a cell would show.
const SIGNED: &str =
    "for row in objects: row['values']['city'] = f\"<{row['name']} {os.urandom(4).hex()}>\"";

#[tokio::test]
async fn eight_workers_killed_midway_write_and_journal_each_cell_once() {
    let sheets = Sheets::start_with(Settings { uncompressed: true, ..Settings::default() });
    let keys: String = (0..ROWS).map(|row| format!("k{row}|\n")).collect();
    let data = format!("name|city\n{keys}");
    let sheet = sheets.host(Book::with(&[("data", &data), ("fields", "name|auto\ncity|TRUE")]));
    sheet.on_every(|call, book| {
        match call.kind == Kind::Write && !book.shown("B2000").is_empty() {
            true => Step::default().and(Fault::Stall),
            false => Step::default(),
        }
    });
    let (program, flags) = (Program::on_google(&sheets, &sheet), "--workers 8 --batch 100");
    let mut first = start(&program, flags, SIGNED);
    tokio::time::timeout(std::time::Duration::from_secs(120), sheet.stalled()).await.unwrap();
    first.kill().unwrap();
    first.wait().unwrap();
    sheet.calm();
    let filled = sheet.book().dump("data").matches('<').count();
    assert!((1_000..ROWS).contains(&filled), "{filled}");
    run(&program, flags, SIGNED).check(0, &[("saved", (ROWS - filled) as u64), ("already_set", 0)]);

    let book = sheet.book();
    let dump = book.dump("data");
    let cells: HashMap<_, _> =
        dump.lines().skip(1).map(|row| row.split_once('|').unwrap()).collect();
    assert!(cells.len() == ROWS && book.hidden_tabs().is_empty());
    assert!(cells.iter().all(|(key, value)| value.starts_with(&format!("<{key} "))));

    let (signed, mut sent) = (regex::Regex::new("<k[0-9]+ [0-9a-f]+>").unwrap(), 0);
    for write in sheet.take_calls().iter().filter(|call| call.kind == Kind::Write) {
        let body = write.body.to_string();
        sent += signed.find_iter(&body).map(|value| value.as_str()).collect::<HashSet<_>>().len();
    }
    assert_eq!(sent, ROWS);

    let journal = program.json(&["log", "--json"]);
    let journal = journal.as_array().unwrap();
    assert!(journal.len() == ROWS && journal.iter().all(|entry| entry["state"] == "written"));
    let journalled =
        journal.iter().map(|it| (it["key"].as_str().unwrap(), it["value"].as_str().unwrap()));
    assert!(journalled.collect::<HashMap<_, _>>() == cells);
}
