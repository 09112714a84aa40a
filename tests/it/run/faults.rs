//! Agents that fail, stores that fail, and Ctrl-C.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command};

use super::{Ended, FIELDS, FILLED, ROWS, asked, run, start, wait_until};
use crate::support::program::Program;
use crate::support::sheets::{Book, Fault, Kind, Sheets};

/// Starts a child that holds a lock for as long as it lives.
const WITH_CHILD: &str = r#"
import fcntl, subprocess
lock = open("lock", "w")
fcntl.flock(lock, fcntl.LOCK_SH)
subprocess.Popen(["sleep", "300"], pass_fds=[lock.fileno()])
open("started", "w")
"#;

fn wait_for_children_to_end(program: &Program) {
    wait_until(|| std::fs::File::open(program.path("lock")).unwrap().try_lock().is_ok());
}

/// Returns once the run has taken note.
fn press_ctrl_c(child: &mut Child) {
    let signal = ["-c", "kill -s INT -- -$0", &child.id().to_string()];
    assert!(Command::new("sh").args(signal).status().unwrap().success());
    let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines();
    lines.find(|line| line.as_ref().unwrap().contains("Ctrl-C again"));
}

#[test]
fn a_batch_whose_agent_failed_is_tried_again() {
    let program = Program::on_csv(ROWS, FIELDS);
    let once = "if not os.path.exists('failed'): open('failed', 'w'); sys.exit('Overloaded')";
    run(&program, "", once).check(0, &[("saved", 6), ("agent_failures", 1)]);
}

#[test]
fn repeated_failures_stop_the_run_with_the_last_error() {
    let rows: String = (0..50).map(|n| format!("k{n},,\n")).collect();
    let program = Program::on_csv(&format!("name,city,staff\n{rows}"), FIELDS);
    let ended = run(&program, "--workers 1 --batch 1", "sys.exit('\\x1b[2JPlease sign in')");
    ended.check(1, &[("saved", 0), ("agent_failures", 5)]);
    assert!(ended.stderr.contains("Please sign in") && !ended.stderr.contains('\x1b'));
    assert_eq!(asked(&program).len(), 5);
    run(&program, "", "").check(0, &[("saved", 100)]);
}

#[test]
fn an_answer_of_no_use_is_a_failure_that_names_its_cause() {
    let cases = [
        ("print('I cannot help'); sys.exit()", "I cannot help"),
        ("while True: print('x' * 100000)", "over 16 MB"),
        ("for row in objects: row['name'] += ' Ltd'", "exactly as it was sent"),
    ];
    for (own_lines, cause) in cases {
        let ended = run(&Program::on_csv(ROWS, FIELDS), "", own_lines);
        ended.check(3, &[("unanswered", 6), ("agent_failures", 2)]);
        assert!(ended.summary["last_error"].as_str().unwrap().contains(cause), "{}", ended.summary);
    }
    let absent = Program::on_csv(ROWS, FIELDS).fail(&["run", "--", "./no-such-agent"]);
    assert!(absent.contains("./no-such-agent cannot be started"), "{absent}");
}

#[test]
fn a_hung_agent_is_killed_with_its_children() {
    let program = Program::on_csv(ROWS, FIELDS);
    let hang = "sleep 300 & echo $! >>children; echo Searching >&2; wait";
    let arguments = ["run", "--json", "--timeout", "1", "--", "sh", "-c", hang];
    let ended = Ended::from(program.command(&arguments).output().unwrap());
    ended.check(3, &[("unanswered", 6)]);
    let error = ended.summary["last_error"].as_str().unwrap();
    assert!(error.contains("--timeout") && error.contains("Searching"), "{error}");
    for child in program.read("children").lines() {
        let state = || Command::new("ps").args(["-o", "stat=", "-p", child]).output().unwrap();
        wait_until(|| matches!(state().stdout.trim_ascii().first(), None | Some(b'Z')));
    }
}

#[test]
fn a_child_that_keeps_the_pipes_open_does_not_hold_up_the_answer() {
    let program = Program::on_csv(ROWS, FIELDS);
    run(&program, "", WITH_CHILD).check(0, &[("saved", 6)]);
    wait_for_children_to_end(&program);
}

#[test]
fn ctrl_c_saves_the_answer_in_progress_and_a_restart_does_the_rest() {
    let program = Program::on_csv(ROWS, FIELDS);
    let slow = "open('started', 'w')\nwhile not os.path.exists('go'): time.sleep(0.01)";
    let mut child = start(&program, "--json --workers 1 --batch 1", slow);
    wait_until(|| program.path("started").exists());
    press_ctrl_c(&mut child);
    program.write("go", "");
    Ended::from(child.wait_with_output().unwrap()).check(130, &[("saved", 2), ("rows", 1)]);
    run(&program, "", "").check(0, &[("saved", 4)]);
    assert_eq!(program.read("sheet.csv"), FILLED);
}

#[test]
fn a_second_ctrl_c_leaves_and_takes_the_agents_along() {
    let program = Program::on_csv(ROWS, FIELDS);
    let mut child = start(&program, "--json", &format!("{WITH_CHILD}time.sleep(300)"));
    wait_until(|| program.path("started").exists());
    press_ctrl_c(&mut child);
    press_ctrl_c(&mut child);
    Ended::from(child.wait_with_output().unwrap()).check(130, &[("saved", 0)]);
    wait_for_children_to_end(&program);
}

#[test]
fn throttling_and_lost_replies_cost_no_answer_and_are_not_the_agents_failures() {
    let sheets = Sheets::start();
    let tabs = [("data", "name|city\nAlder|\nBirch|"), ("fields", "name|auto\ncity|TRUE")];
    let sheet = sheets.host(Book::with(&tabs));
    for fault in [Fault::Throttle(1), Fault::FailBefore(503), Fault::DropReply] {
        sheet.fail_next(Kind::Write, fault);
    }
    let program = Program::on_google(&sheets, &sheet);
    run(&program, "", "").check(0, &[("saved", 2), ("agent_failures", 0)]);
    assert_eq!(sheet.book().dump("data"), "name|city\nAlder|Oslo\nBirch|Oslo");
    assert_eq!(asked(&program).len(), 1);
}

#[test]
fn a_persons_changes_during_a_batch_are_kept() {
    let program = Program::on_csv(ROWS, FIELDS);
    let edit = "open('sheet.csv', 'w').write('name,city,staff\\nCedar,Rome,\\nAlder,,\\n')";
    run(&program, "--workers 1", edit)
        .check(3, &[("saved", 3), ("already_set", 1), ("unanswered", 2)]);
    assert_eq!(program.read("sheet.csv"), "name,city,staff\nCedar,Rome,7\nAlder,Oslo,7\n");
}
