//! Local files through the tools: what an agent may reach, and what it is told.

use super::*;

const FIELDS: &str = "name,auto\ncity,TRUE\n";

#[test]
fn a_csv_reply_says_what_the_format_cannot_do() {
    let program = Program::on_csv("name;city\r\nAlder;\r\nBirch;\r\n", FIELDS);
    let objects =
        json!([{"name": "Alder", "values": {"city": "=2+3"}, "comments": {"city": "Why"}}]);
    assert_mentions(
        &program.serve().call(SAVE, json!({ "objects": objects }))["notices"],
        &["apostrophe", "no notes"],
    );
    assert_eq!(program.read("sheet.csv"), "name;city\r\nAlder;'=2+3\r\nBirch;\r\n");
}

#[test]
fn a_file_that_a_person_saved_meanwhile_is_read_again() {
    let program = Program::on_csv("name,city\nAlder,\nBirch,\n", FIELDS);
    let server = program.serve();
    server.next(2);
    program.write("sheet.csv", "name,city\nBirch,\nAlder,Bergen\n");
    assert_eq!(server.save("Alder", json!({"city": "Oslo"}))["city"], "skipped_already_set");
    program.write(".~lock.sheet.csv#", "");
    let save = json!({"objects": [{"name": "Birch", "values": {"city": "Oslo"}}]});
    assert_mentions(server.refusal(SAVE, save), &["storage_error", "open in LibreOffice"]);
    assert_eq!(program.read("sheet.csv"), "name,city\nBirch,\nAlder,Bergen\n");
}

#[test]
fn processes_with_different_homes_lose_none_of_each_others_saves() {
    let program = Program::on_csv(&(numbered("name,city", 40) + "\n"), FIELDS);
    std::thread::scope(|scope| {
        for home in 0..4 {
            let server = program.serve_with(&["--home", &format!("home{home}")]);
            scope.spawn(move || {
                for row in (home..40).step_by(4) {
                    let save = json!({"objects": [{"name": format!("k{row}"), "values": {"city": "Oslo"}}]});
                    while server.try_call(SAVE, save.clone()).is_err_and(|error| error["details"].is_object()) {}
                }
            });
        }
    });
    assert_eq!(program.read("sheet.csv").matches(",Oslo\n").count(), 40);
}

#[test]
fn an_agent_reaches_only_what_the_user_opened() {
    let program = Program::on_csv("name,city\nAlder,\n", FIELDS);
    for name in ["open/a.csv", "secret.csv", "open/home/a.csv"] {
        program.write(name, "name,city\nAlder,\n");
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink(program.path("secret.csv"), program.path("open/link.csv")).unwrap();
    let server = program.serve_with(&["--dir", "open", "--home", "open/home"]);
    let get = |path: &str| server.try_call("filler_list_fields", json!({ "spreadsheet": path }));
    assert!(get("open/a.csv").is_ok() && get("sheet.csv").is_ok());
    for path in [
        "secret.csv",
        "open/../secret.csv",
        "open/x/../../new.csv",
        "open/link.csv",
        "open/home/a.csv",
        "absent.csv",
    ] {
        assert_mentions(get(path).unwrap_err(), &["--dir"]);
    }
    assert_mentions(
        server.refusal("filler_use_sheet_id", json!({"sheet_id": "secret.csv"})),
        &["--dir"],
    );
}

#[test]
fn a_damaged_state_database_is_named_and_the_sheet_is_left_alone() {
    let program = Program::on_csv("name,city\nAlder,\n", FIELDS);
    program.write(
        "home/state.db",
        "not a database, and long enough to be read as a header".repeat(20),
    );
    let save = json!({"objects": [{"name": "Alder", "values": {"city": "Oslo"}}]});
    assert_mentions(program.serve().refusal(SAVE, save), &["state.db", "Move it away"]);
    assert_eq!(program.read("sheet.csv"), "name,city\nAlder,\n");
}

#[test]
fn the_demo_fills_its_workbook_whatever_the_user_has_configured() {
    let program = Program::new().with("GOOGLE_SHEET_ID", "1Real").with("SHEET_FILLER_MODE", "read");
    let printed = program.run(&["demo"]);
    assert_mentions(
        &printed,
        &["scripted", "skipped_already_set", "rejected_invalid_type", "Saved 28 values"],
    );
    let path = printed.lines().last().unwrap().strip_prefix("Open ").unwrap();
    let mut workbook: calamine::Xlsx<_> = calamine::open_workbook(path).unwrap();
    let data = calamine::Reader::worksheet_range(&mut workbook, "data").unwrap();
    assert_eq!(
        [(1, 1), (1, 2), (4, 1)].map(|at| data[at].to_string()),
        ["Oslo", "+47", "Brasília"]
    );
}
