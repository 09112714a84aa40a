//! 200 clients fill 50 spreadsheets through one HTTP server for a minute: `cargo bench --bench http`.
//!
//! Each client saves 4 fields of a row and takes the next, then thinks for 0.5 to 1.5 s. Our own
//! time is a call's time at the client, less what the Sheets fake spent meanwhile on carrying out
//! requests for that spreadsheet. So it errs upward: loopback, the client, and the fake's parsing
//! and its work for other spreadsheets all count as ours.
#![allow(clippy::unwrap_used)]

#[path = "../tests/it/support/http.rs"]
mod http;
mod meter;
#[path = "../tests/it/support/program.rs"]
mod program;
#[path = "../tests/it/support/sheets/mod.rs"]
mod sheets;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use http::{Client, Listening};
use program::{NEXT, Program, SAVE, keys};
use serde_json::{Value as Json, json};
use sheets::{Book, Settings, Sheets, Spreadsheet, Step};

const CLIENTS: usize = 200;
const SPREADSHEETS: usize = 50;
const ROWS: usize = 1_000;
const LENGTH: Duration = Duration::from_secs(60);
const FIELDS: [&str; 4] = ["website", "city", "sector", "stage"];

/// A spreadsheet, and how long the fake has worked on it.
#[derive(Clone)]
struct Timed {
    sheet: Spreadsheet,
    busy: Arc<Mutex<Duration>>,
}

struct Sample {
    whole: Duration,
    own: Duration,
    outcome: Result<(), String>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let fake = Sheets::start_with(Settings { uncompressed: true, ..Settings::default() });
    let hosted: Vec<_> = (0..SPREADSHEETS).map(|_| host(&fake)).collect();
    let program = Program::on_google(&fake, &hosted[0].sheet);
    let server = Listening::start(&program, &[]);
    let Client { url, token, .. } = &server.client;
    let agents = hosted.iter().cycle().take(CLIENTS).zip(0..);
    let agents = agents
        .map(|(timed, seed)| tokio::spawn(work(Client::new(url, token), timed.clone(), seed)));
    let samples = futures::future::try_join_all(agents).await.unwrap();
    let samples: Vec<_> = samples.into_iter().flatten().collect();

    let errors: Vec<_> =
        samples.iter().filter_map(|sample| sample.outcome.as_ref().err()).collect();
    let filled = |timed: &Timed| timed.sheet.book().dump("data").matches("city of").count();
    let filled: usize = hosted.iter().map(filled).sum();
    println!("{} calls, {} errors, {filled} rows filled", samples.len(), errors.len());
    report("Own time", samples.iter().map(|sample| sample.own));
    report("Whole call", samples.iter().map(|sample| sample.whole));
    println!("Server CPU a call: {:.2?}", meter::cpu(&server.process) / samples.len() as u32);
    println!("Server peak memory: {} MB", meter::memory(&server.process, "VmHWM"));
    assert_eq!(errors.first(), None);
    assert_eq!(filled, samples.len() - CLIENTS, "each save fills one row");
}

fn host(fake: &Sheets) -> Timed {
    let header = ["name", "country"].iter().chain(&FIELDS).map(|name| name.to_string()).collect();
    let rows = (0..ROWS).map(|row| vec![format!("company{row}"), "Norway".to_owned()]);
    let mut book = Book::with(&[]);
    book.add_tab("data", [header].into_iter().chain(rows));
    book.add_tab("fields", [["name", "auto"]].into_iter().chain(FIELDS.map(|name| [name, "TRUE"])));
    let timed = Timed { sheet: fake.host(book), busy: Arc::default() };
    let busy = Arc::clone(&timed.busy);
    timed.sheet.on_every(move |_, _| {
        let (began, busy) = (Instant::now(), Arc::clone(&busy));
        Step::after(move |_| *busy.lock().unwrap() += began.elapsed())
    });
    timed
}

async fn work(client: Client, Timed { sheet, busy }: Timed, seed: u64) -> Vec<Sample> {
    let (mut random, start) = (fastrand::Rng::with_seed(seed), Instant::now());
    let (mut samples, mut row) = (Vec::new(), None::<String>);
    while start.elapsed() < LENGTH {
        tokio::time::sleep(Duration::from_millis(random.u64(500..1500))).await;
        let (began, busy_before) = (Instant::now(), *busy.lock().unwrap());
        let next = step(&client, &sheet.id, row.take()).await;
        let whole = began.elapsed();
        let own = whole.saturating_sub(*busy.lock().unwrap() - busy_before);
        samples.push(Sample { whole, own, outcome: next.map(|key| row = Some(key)) });
        sheet.take_calls();
    }
    samples
}

/// Fills the row, if there is one, and gives the next.
async fn step(client: &Client, spreadsheet: &str, row: Option<String>) -> Result<String, String> {
    let first = |work: &Json| keys(work).pop().ok_or_else(|| work.to_string());
    let Some(key) = row else {
        return first(&client.call(NEXT, json!({"spreadsheet": spreadsheet})).await?);
    };
    let values: Json = FIELDS.into_iter().map(|name| (name, format!("{name} of {key}"))).collect();
    let objects = json!([{"name": key, "values": values}]);
    let save = json!({"spreadsheet": spreadsheet, "objects": objects, "next": 1});
    let reply = client.call(SAVE, save).await?;
    match FIELDS.iter().all(|name| reply["results"][&key][name] == "saved") {
        true => first(&reply["next"]),
        false => Err(reply.to_string()),
    }
}

fn report(measure: &str, times: impl Iterator<Item = Duration>) {
    let mut times: Vec<_> = times.collect();
    times.sort();
    let [median, p90, p99] = [50, 90, 99].map(|percent| times[times.len() * percent / 100]);
    println!("{measure}: median {median:.2?}, 90th percentile {p90:.2?}, 99th {p99:.2?}");
}
