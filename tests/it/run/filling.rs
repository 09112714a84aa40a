//! What is asked, what is accepted, and what is asked again.

use serde_json::json;

use super::{FIELDS, FILLED, ROWS, asked, run, start};
use crate::support::program::{Program, keys};

const CHAIN: &str = "name,auto,type,instructions,depends_on\ncity,TRUE,string,,\nstaff,TRUE,integer,,\n\
    mayor,TRUE,string,Mayor of {{city}},\nparty,TRUE,string,,mayor\n";
const CHAINED_ROWS: &str =
    "name,secret,city,staff,mayor,party\nAlder,a,,,,\nBirch,b,,,,\nCedar,c,,,,\n";

#[test]
fn fills_the_sheet_and_prints_a_command_that_undoes_it() {
    let program = Program::on_csv(ROWS, FIELDS);
    let prose = "print('Found them [1]:\\n```json'); import atexit; atexit.register(print, '```')";
    let output = start(&program, "--batch 2", prose).wait_with_output().unwrap();
    let summary = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success() && summary.contains("saved 6 cells of 3 rows"), "{summary}");
    assert_eq!(program.read("sheet.csv"), FILLED);
    let batches = asked(&program);
    assert_eq!(batches.len(), 2);
    for batch in batches {
        assert_eq!(batch["objects"][0]["missing"][0]["instructions"], "Find the city");
    }
    run(&program, "", "sys.exit(1)").check(0, &[("rows", 0)]);

    let undo = summary.split_once("To take it back: sheet-filler ").unwrap().1;
    program.run(&undo.split_whitespace().chain(["--yes"]).collect::<Vec<_>>());
    assert_eq!(program.read("sheet.csv"), ROWS);
}

#[test]
fn answers_that_nobody_asked_for_are_not_saved() {
    let rows = "name,city,staff,owner\nAlder,,,\nBirch,,,\n";
    let program = Program::on_csv(rows, &format!("{FIELDS}owner,FALSE,string,\n"));
    let more = "objects[0]['values']['owner'] = 'Eve'\nobjects.append({'name': 'Birch', 'values': {'city': 'Rome'}})";
    run(&program, "--limit 1", more).check(0, &[("saved", 2), ("ignored", 2)]);
    assert_eq!(program.read("sheet.csv"), "name,city,staff,owner\nAlder,Oslo,7,\nBirch,,,\n");
}

#[test]
fn a_rejected_value_goes_back_with_the_reason_and_its_description() {
    let program = Program::on_csv(ROWS, FIELDS);
    let wrong = "if not again: objects[1]['values']['staff'] = 'many'";
    run(&program, "", wrong).check(0, &[("saved", 6), ("rejected", 0), ("agent_failures", 0)]);
    let second = &asked(&program)[1];
    assert_eq!(keys(second), ["Birch"]);
    let missing = second["objects"][0]["missing"].as_array().unwrap();
    assert_eq!((missing.len(), &missing[0]["instructions"]), (1, &json!("Count them")));
    assert!(missing[0]["rejected"].as_str().unwrap().contains("a whole number"));
}

#[test]
fn a_value_rejected_twice_is_reported_and_set_aside_until_asked_for() {
    let program = Program::on_csv(ROWS, FIELDS);
    let ended = run(&program, "", "objects[-1]['values']['staff'] = 'many'");
    ended.check(3, &[("saved", 5), ("rejected", 1)]);
    assert_eq!((asked(&program).len(), &ended.summary["gaps"][0]["key"]), (2, &json!("Cedar")));
    let ended = run(&program, "", "");
    ended.check(0, &[("rows", 0)]);
    assert_eq!(ended.summary["left"]["not_found"], 1);
    run(&program, "--retry-not-found", "").check(0, &[("saved", 1)]);
    assert_eq!(program.read("sheet.csv"), FILLED);
}

#[test]
fn what_stays_unanswered_is_asked_twice_and_left_for_the_next_run() {
    let program = Program::on_csv(ROWS, FIELDS);
    let ended = run(&program, "--batch 1", "for row in objects: del row['values']['staff']");
    ended.check(3, &[("saved", 3), ("unanswered", 3), ("not_found", 0)]);
    assert_eq!((asked(&program).len(), &ended.summary["left"]["missing"]), (6, &json!(3)));
    run(&program, "", "").check(0, &[("saved", 3)]);
}

#[test]
fn fields_are_filled_as_their_inputs_are() {
    let silent_on_staff = "for row in objects: row['values'].pop('staff', None)";
    let cases = [
        ("--batch 2", "", 0, 12),
        ("--batch 1 --limit 2", "", 0, 8),
        ("--batch 2 --workers 1", silent_on_staff, 3, 9),
    ];
    for (flags, own_lines, code, saved) in cases {
        let program = Program::on_csv(CHAINED_ROWS, CHAIN);
        let ended = run(&program, flags, own_lines);
        ended.check(code, &[("saved", saved), ("already_set", 0)]);
        if own_lines.is_empty() {
            let batches = asked(&program);
            let mut tasks = batches.iter().flat_map(|batch| batch["objects"].as_array().unwrap());
            let mayor = tasks.find(|task| task["missing"][0]["name"] == "mayor").unwrap();
            assert_eq!(mayor["object"]["values"], json!({"city": "Oslo"}));
        }
    }
}

#[test]
fn held_and_not_found_cells_are_not_counted_as_saved() {
    let program = Program::on_csv(ROWS, FIELDS);
    let unknown = "for row in objects: row['values']['staff'] = None; row['not_found'] = {'staff': 'Unpublished'}";
    let ended = run(&program, "--mode review", unknown);
    ended.check(0, &[("saved", 0), ("held_for_review", 3), ("not_found", 3)]);
    assert_eq!((program.read("sheet.csv").as_str(), &ended.summary["undo"]), (ROWS, &json!(null)));
}

#[test]
fn a_batch_larger_than_one_save_is_sent_in_parts() {
    let lines = |count, line: fn(u32) -> String| (0..count).map(line).collect::<String>();
    let header = lines(51, |n| format!(",f{n}"));
    let rows = lines(100, |n| format!("k{n}{}\n", ",".repeat(51)));
    let fields = lines(51, |n| format!("f{n},TRUE\n"));
    let program =
        Program::on_csv(&format!("name{header}\n{rows}"), &format!("name,auto\n{fields}"));
    run(&program, "--batch 100", "").check(0, &[("saved", 5_100)]);
}

#[test]
fn the_agent_gets_text_only_on_stdin_and_none_of_our_secrets() {
    let program = Program::on_csv("name,city,staff\n$(touch made),,\n", FIELDS)
        .with("GOOGLE_SERVICE_ACCOUNT_KEY", "hush")
        .with("GOOGLE_OAUTH_CLIENT_SECRET", "hush")
        .with("SHEET_FILLER_TOKEN", "hush")
        .with("SHEET_FILLER_API_KEY", "hush")
        .with("SEARCH_KEY", "theirs");
    let tell = "json.dump([sys.argv, dict(os.environ)], open('seen', 'w'))";
    run(&program, "", tell).check(0, &[("saved", 2)]);
    let seen = program.read("seen");
    assert!(seen.contains("theirs") && !seen.contains("hush") && !seen.contains("touch"), "{seen}");
    assert!(!program.path("made").exists());
}

#[test]
fn a_run_that_cannot_work_says_why_before_it_starts_an_agent() {
    let program = Program::on_csv(ROWS, "name,auto\ncity,FALSE\n");
    assert!(program.fail(&["run"]).contains("--agent"));
    assert!(program.fail(&["run", "--", "false"]).contains("No field has auto"));
    assert!(program.fail(&["run", "--mode", "read", "--", "false"]).contains("--mode read"));
}
