//! `sheet-filler run`, on the real binary, with small scripts as its agents.

mod assistants;
mod faults;
mod filling;
mod model;
mod scale;

use std::process::{Child, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value as Json;

use crate::support::program::Program;

const ROWS: &str = "name,city,staff\nAlder,,\nBirch,,\nCedar,,\n";
const FIELDS: &str =
    "name,auto,type,instructions\ncity,TRUE,string,Find the city\nstaff,TRUE,integer,Count them\n";
const FILLED: &str = "name,city,staff\nAlder,Oslo,7\nBirch,Oslo,7\nCedar,Oslo,7\n";

/// Logs what it is asked, runs the test's own lines, and prints `objects`.
const AGENT: &str = r#"
import json, os, sys, time
work = json.load(sys.stdin)
with open("asked.jsonl", "a") as log:
    log.write(json.dumps(work) + "\n")
keys = [task["object"]["name"] for task in work["objects"]]
usual = {"staff": 7}
objects = [
    {"name": key, "values": {cell["name"]: usual.get(cell["name"], "Oslo") for cell in task["missing"]}}
    for key, task in zip(keys, work["objects"])
]
again = any("rejected" in cell for task in work["objects"] for cell in task["missing"])
OWN_LINES
print(json.dumps({"objects": objects}))
"#;

fn start(program: &Program, flags: &str, own_lines: &str) -> Child {
    program.write("agent.py", AGENT.replace("OWN_LINES", own_lines));
    let mut command = program.command(&["run"]);
    command.args(flags.split_whitespace()).args(["--", "python3", "-S", "agent.py"]);
    // As a shell does, so that a signal to the group is what a terminal sends.
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

struct Ended {
    code: i32,
    summary: Json,
    stderr: String,
}

impl From<Output> for Ended {
    #[track_caller]
    fn from(output: Output) -> Self {
        let stderr = String::from_utf8(output.stderr).unwrap();
        let summary = serde_json::from_slice(&output.stdout).expect(&stderr);
        Self { code: output.status.code().unwrap(), summary, stderr }
    }
}

impl Ended {
    #[track_caller]
    fn check(&self, code: i32, counts: &[(&str, u64)]) {
        assert_eq!(self.code, code, "{} {}", self.summary, self.stderr);
        for (name, count) in counts {
            assert_eq!(self.summary[name], *count, "{name} in {}", self.summary);
        }
    }
}

#[track_caller]
fn run(program: &Program, flags: &str, own_lines: &str) -> Ended {
    start(program, &format!("--json {flags}"), own_lines).wait_with_output().unwrap().into()
}

/// What each agent was given.
fn asked(program: &Program) -> Vec<Json> {
    program.read("asked.jsonl").lines().map(|line| line.parse().unwrap()).collect()
}

#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}
