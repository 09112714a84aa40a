//! `sheet-filler doctor`, on the real binary.

use serde_json::Value as Json;

use crate::support::program::Program;
use crate::support::sheets::{Access, Book, Fault, Kind, ROBOT, Sheets, Spreadsheet, Step};

const DATA: &str = "name,city\nAlder,\n";
const FIELDS: &str = "name,auto,type\ncity,TRUE,string\n";

/// Each check as `verdict name: message`. The exit code must agree with them.
fn examine(program: &Program, flags: &[&str]) -> Vec<String> {
    let output = program.command(&[&["doctor", "--json"], flags].concat()).output().unwrap();
    let report: Json = serde_json::from_slice(&output.stdout).unwrap();
    let line = |check: &Json| {
        let [verdict, name, message] =
            ["verdict", "name", "message"].map(|key| check[key].as_str().unwrap());
        format!("{verdict} {name}: {message}")
    };
    let lines: Vec<_> = report["checks"].as_array().unwrap().iter().map(line).collect();
    let is_well = !lines.iter().any(|line| line.starts_with("failed"));
    assert_eq!((output.status.success(), &report["ok"]), (is_well, &is_well.into()), "{lines:#?}");
    lines
}

#[track_caller]
fn fails_once(program: &Program, flags: &[&str], name: &str, remedy: &str) {
    let mut lines = examine(program, flags);
    lines.retain(|line| line.starts_with("failed"));
    let is_it = |line: &str| line.starts_with(&format!("failed {name}:")) && line.contains(remedy);
    assert!(matches!(&lines[..], [line] if is_it(line)), "{lines:#?}");
}

fn on_google() -> (Sheets, Spreadsheet, Program) {
    let sheets = Sheets::start();
    let tabs = [("data", "name | city \n Alder |"), ("fields", "name | auto \n city | TRUE")];
    let sheet = sheets.host(Book::with(&tabs));
    let program = Program::on_google(&sheets, &sheet);
    (sheets, sheet, program)
}

#[track_caller]
fn assert_untouched(sheet: &Spreadsheet, before: &Book) {
    let book = sheet.book();
    assert_eq!((book.sheets.len(), book.named_ranges.len()), (2, 0));
    assert_eq!(book.dump("data"), before.dump("data"));
}

#[test]
fn a_sound_setup_passes_and_is_not_changed() {
    let (_sheets, sheet, program) = on_google();
    let before = sheet.book();
    let lines = examine(&program, &[]);
    let heads: Vec<_> = lines.iter().filter_map(|line| line.split(':').next()).collect();
    let passed = ["home", "state", "credentials", "read", "write", "tabs", "schema"];
    assert_eq!(heads[..7], passed.map(|name| format!("ok {name}")));
    assert!(sheet.take_calls().iter().all(|call| call.kind == Kind::Read || call.status == 400));
    assert_untouched(&sheet, &before);

    let local = Program::on_csv(DATA, FIELDS);
    assert!(local.run(&["doctor"]).contains("1 objects in"));
    assert_eq!(local.read("sheet.csv"), DATA);
}

#[test]
fn names_what_keeps_google_from_working() {
    let (sheets, sheet, program) = on_google();
    sheet.share("someone@else.example", Access::Edit);
    fails_once(&program, &[], "read", &format!("Share it with {ROBOT}"));
    sheet.share(ROBOT, Access::View);
    fails_once(&program, &["--probe"], "write", "as an Editor");
    assert!(program.run(&["doctor", "--mode", "read"]).contains("opens"));
    sheets.configure(|settings| settings.api_disabled = true);
    fails_once(&program, &[], "read", "Enable it");
    fails_once(&program.with("GOOGLE_SERVICE_ACCOUNT_KEY", ""), &[], "credentials", "login");
}

#[test]
fn names_faults_of_the_file_and_its_schema() {
    let program = Program::on_csv(DATA, "name,auto,type\ncity,TRUE,colour\n");
    fails_once(&program, &[], "schema", "colour");
    fails_once(&program, &["--sheet", "absent.csv"], "read", "absent.csv");
    fails_once(&program, &["--sheet", "no sheet"], "spreadsheet", "Give a Google Sheets ID");
    program.write("bare.csv", DATA);
    fails_once(&program, &["--sheet", "bare.csv"], "schema", "init");
    assert!(program.fail(&["doctor", "--probe"]).contains("for Google Sheets"));
}

#[test]
fn names_a_home_that_cannot_keep_state() {
    let program = Program::on_csv(DATA, FIELDS);
    fails_once(&program, &["--home", "sheet.csv"], "home", "SHEET_FILLER_HOME");
    program.write("home/state.db", "not a database, though long enough to be taken for one");
    fails_once(&program, &[], "state", "state.db");
}

#[test]
fn names_a_host_whose_program_is_gone() {
    let program = Program::on_csv(DATA, FIELDS);
    let entry = r#"{"mcpServers": {"sheet-filler": {"command": "/gone/sheet-filler"}}}"#;
    program.write(".cursor/mcp.json", entry);
    fails_once(&program, &[], "hosts", "sheet-filler install cursor");
    program.run(&["install", "cursor"]);
    assert!(examine(&program, &[]).last().unwrap().starts_with("ok hosts: Cursor starts"));
}

#[test]
fn the_probe_finds_every_assumption_true_and_leaves_nothing() {
    let (_sheets, sheet, program) = on_google();
    let before = sheet.book();
    let lines = examine(&program, &["--probe"]);
    assert_eq!(lines.iter().filter(|line| line.starts_with("ok probe")).count(), 14, "{lines:#?}");
    assert_untouched(&sheet, &before);
}

#[test]
fn the_probe_notices_a_service_that_parses_text() {
    let (_sheets, sheet, program) = on_google();
    sheet.on_every(|call, _| match call.body.to_string().contains("\"007\"") {
        true => Step::after(|book| {
            let title = book.hidden_tabs()[0].title.clone();
            book.type_in(&format!("'{title}'!B3"), "007");
        }),
        false => Step::default(),
    });
    fails_once(&program, &["--probe"], "probe", "Not true here: Text that looks like");
}

#[test]
fn the_probe_removes_tabs_whose_making_was_never_confirmed() {
    let (_sheets, sheet, program) = on_google();
    let before = sheet.book();
    sheet.on_next(Kind::Write, Step::default());
    sheet.fail_next(Kind::Write, Fault::DropReply);
    fails_once(&program, &["--probe"], "probe", "Not tried: A hidden tab");
    assert_untouched(&sheet, &before);
}

#[cfg(unix)]
#[test]
fn an_interrupted_probe_removes_its_tabs() {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;

    let (_sheets, sheet, program) = on_google();
    let before = sheet.book();
    sheet.on_next(Kind::Write, Step::default());
    let hold = crate::support::http::Hold::next_write(&sheet);
    let mut command = program.command(&["doctor", "--probe"]);
    let mut doctor = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(doctor.stderr.take().unwrap()).lines();
    hold.during(|| {
        crate::support::http::signal(&doctor, "INT");
        assert!(said.next().unwrap().unwrap().starts_with("Removing"));
    });
    assert!(!doctor.wait().unwrap().success());
    assert!(said.next().unwrap().unwrap().contains("Interrupted"));
    assert_untouched(&sheet, &before);
}
