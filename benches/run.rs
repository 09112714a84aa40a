//! The sustained rate of `sheet-filler run` on the Sheets fake, with an instant agent, 0.3 s a
//! request and a quota of 60 that the fake enforces.
//!
//! `cargo bench --bench run [-- FLAGS]`, where FLAGS go to `run`, such as `--workers 8`.
#![allow(clippy::unwrap_used)]

#[path = "../tests/it/support/program.rs"]
mod program;
#[path = "../tests/it/support/sheets/mod.rs"]
mod sheets;

use std::process::{ExitCode, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use program::Program;
use sheets::{Book, Kind, Settings, Sheets};

const TARGET: f64 = 20_000.0;
const ROWS: usize = 40_000;
const FIELDS: [&str; 5] = ["city", "country", "sector", "owner", "slogan"];
/// Two whole windows of the quota, so that the waits for it are counted in full.
const SPAN: Duration = Duration::from_secs(122);

fn main() -> ExitCode {
    let flags: Vec<_> = std::env::args().skip(1).filter(|flag| flag != "--bench").collect();
    if flags == ["agent"] {
        answer();
        return ExitCode::SUCCESS;
    }
    let latency = Duration::from_millis(300);
    let sheets = Sheets::start_with(Settings { quota: Some(60), latency, ..Settings::default() });
    let keys: String = (0..ROWS).map(|row| format!("Company {row}\n")).collect();
    let data = format!("name|{}\n{keys}", FIELDS.join("|"));
    let fields = format!("name|auto\n{}", FIELDS.map(|field| format!("{field}|TRUE\n")).concat());
    let sheet = sheets.host(Book::with(&[("data", &data), ("fields", &fields)]));
    let program = Program::on_google(&sheets, &sheet).with("SHEET_FILLER_QUOTA", "60");

    let mut command = program.command(&["run"]);
    command.args(&flags).arg("--").arg(std::env::current_exe().unwrap()).arg("agent");
    let started = Instant::now();
    let mut run = command.stdout(Stdio::null()).spawn().unwrap();
    while started.elapsed() < SPAN && run.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(50));
    }
    let (book, calls, seconds) =
        (sheet.book(), sheet.take_calls(), started.elapsed().as_secs_f64());
    let _ = run.kill();
    run.wait().unwrap();

    let cells = book.dump("data").matches("found for").count();
    let rate = cells as f64 * 60.0 / seconds;
    let count = |kind| calls.iter().filter(|call| call.kind == kind).count();
    let (reads, writes) = (count(Kind::Read), count(Kind::Write));
    let throttled = calls.iter().filter(|call| call.status == 429).count();
    println!(
        "{cells} cells in the sheet after {seconds:.0} s: {rate:.0} a minute (target {TARGET})"
    );
    println!("{reads} reads and {writes} writes, of which {throttled} were over the quota");
    if rate >= TARGET && seconds > 60.0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// This same program is the agent.
fn answer() {
    let work: Json = serde_json::from_reader(std::io::stdin().lock()).unwrap();
    let object = |key: String| {
        let values = FIELDS.map(|field| (field, format!("{field} found for {key}")));
        json!({"name": key, "values": Json::from_iter(values)})
    };
    let objects: Vec<_> = program::keys(&work).into_iter().map(object).collect();
    println!("{}", json!({"objects": objects}));
}
