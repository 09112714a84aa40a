//! `--agent`, with stand-ins that record how they were started.

use std::os::unix::fs::PermissionsExt;

use super::{Ended, FIELDS};
use crate::support::program::Program;

const STAND_IN: &str = r#"#!/bin/sh
cat >"$HOME/prompt"
echo "$@" >"$HOME/arguments"
ls -A >"$HOME/files"
pwd >"$HOME/folder"
for word; do case $word in *.toml) cat "$word" >"$HOME/policy";; esac; done
printf '%s\n' 'I found it.' '```json' '{"objects": [{"name": "a \u0040b", "values": {"city": "Oslo", "staff": 7},
  "evidence": {"city": {"url": "https://a.example/", "quote": "In Oslo"}}}]}' '```'
"#;

#[test]
fn each_assistant_starts_in_an_empty_folder_with_only_web_search() {
    let cases = [
        ("claude", ["--print", "--tools WebSearch --", "--strict-mcp-config"]),
        ("codex", ["--sandbox read-only", "--disable shell_tool", "--ignore-user-config"]),
        ("gemini", ["--admin-policy", "--extensions none", "--allowed-mcp-server-names"]),
    ];
    for (assistant, flags) in cases {
        let program = Program::on_csv("name,city,staff\na @b,,\n", FIELDS);
        let stand_in = program.write(&format!("bin/{assistant}"), STAND_IN);
        std::fs::set_permissions(stand_in, PermissionsExt::from_mode(0o755)).unwrap();
        let path = format!("{}:/usr/bin:/bin", program.path("bin").display());
        let program = program.with("PATH", &path);
        let mut command = program.command(&["run", "--json", "--agent", assistant, "--model", "m"]);
        Ended::from(command.output().unwrap()).check(0, &[("saved", 2)]);

        let arguments = program.read("arguments");
        assert!(
            flags.iter().chain(&["--model=m"]).all(|flag| arguments.contains(flag)),
            "{arguments}"
        );
        let prompt = program.read("prompt");
        assert!(prompt.contains("Find the city") && !arguments.contains("city"));
        assert!(prompt.contains(r"a \u0040b") && !prompt.contains('@'));
        assert_eq!(program.read("files"), "");
        assert!(!std::path::Path::new(program.read("folder").trim()).exists());
        if assistant == "gemini" {
            assert!(program.read("policy").contains("toolName = \"*\"\ndecision = \"deny\""));
        }
        let entry = &program.json(&["log", "--json", "--field", "city"])[0];
        assert!(entry["cited"] == true && entry["client"] == format!("run ({assistant} m)"));
    }
}
