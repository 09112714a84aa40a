//! What our entry holds, when new and after a reinstall.

use super::*;

#[test]
fn each_host_gets_its_own_spelling() {
    let rest = "command: \"/opt/my tools/sheet-filler\"\n    args: [\"--sheet\",\"/data/a.xlsx\"]\n    env:\n      SHEET_TAB_DATA: \"2024\"\n";
    let goose = rest.replace("command", "cmd").replace("env", "envs");
    for (host, expected) in [
        ("hermes", format!("mcp_servers:\n  sheet-filler:\n    enabled: true\n    {rest}")),
        ("continue", format!("name: Local Config\nversion: 1.0.0\nschema: v1\nmcpServers:\n  - name: \"sheet-filler\"\n    {rest}")),
        ("goose", format!("extensions:\n  sheet-filler:\n    name: \"sheet-filler\"\n    type: \"stdio\"\n    enabled: true\n    timeout: 300\n    {goose}")),
        ("codex", "[mcp_servers.sheet-filler]\ncommand = \"/opt/my tools/sheet-filler\"\nargs = [\"--sheet\", \"/data/a.xlsx\"]\n\n[mcp_servers.sheet-filler.env]\nSHEET_TAB_DATA = \"2024\"\n".into()),
    ] {
        let rig = Rig::new(host);
        rig.install();
        assert_eq!(rig.text(), expected);
    }
    let rig = Rig::new("vscode");
    rig.install();
    let entry = json!({
        "type": "stdio",
        "command": "/opt/my tools/sheet-filler",
        "args": ["--sheet", "/data/a.xlsx"],
        "env": {"SHEET_TAB_DATA": "2024"},
    });
    assert_eq!(
        serde_json::from_str::<Value>(&rig.text()).unwrap(),
        json!({"servers": {NAME: entry}})
    );
}

#[test]
fn a_reinstall_keeps_what_the_user_added() {
    let json = r#"{"mcpServers": {"sheet-filler": {
        "command": "C:\\old\\sheet-filler.exe", // mine
        "args": ["--sheet=old", "--mode", "read"], "enabled": false, "env": {"MINE": "1"}}}}"#;
    let toml = "[mcp_servers.sheet-filler]\ncommand = 'sheet-filler' # mine\nargs = ['--sheet', 'old', '--mode', 'read']\nenabled = false\nenv = { MINE = '1' }\n";
    let yaml = "mcp_servers:\n  sheet-filler:\n    command: sheet-filler # mine\n    args:\n    - --sheet\n    - old\n    - --mode\n    - read\n    enabled: false\n    env:\n      MINE: '1'\n";
    for (host, text) in [("gemini", json), ("codex", toml), ("hermes", yaml)] {
        let rig = Rig::with(host, text);
        rig.install();
        let expected = json!({
            "command": "/opt/my tools/sheet-filler",
            "args": ["--sheet", "/data/a.xlsx", "--mode", "read"],
            "enabled": false,
            "env": {"MINE": "1", "SHEET_TAB_DATA": "2024"},
        });
        assert_eq!(rig.data()[rig.host.shape.section][NAME], expected);
        assert!(rig.text().contains(" mine\n"), "{}", rig.text());
        assert!(!rig.entry().unwrap().is_enabled);
    }
}

#[test]
fn a_reinstall_without_a_sheet_keeps_the_old_one() {
    let mut rig = Rig::new("cursor");
    rig.install();
    rig.launch.flags.clear();
    rig.launch.env.clear();
    assert!(rig.plan().unwrap().is_none());
}

#[test]
fn another_programs_arguments_are_dropped_and_its_variables_kept() {
    let old = json!({"command": "npx", "args": ["-y", "mcp-sheet-filler"], "env": {"A": "1"}});
    let rig = Rig::with("cursor", &json!({"mcpServers": {NAME: old}}).to_string());
    rig.install();
    let entry = &rig.data()["mcpServers"][NAME];
    assert_eq!(entry["args"], json!(["--sheet", "/data/a.xlsx"]));
    assert_eq!(entry["env"]["A"], "1");
}

#[test]
fn the_report_says_whether_the_command_exists() {
    let mut rig = Rig::new("zed");
    assert_eq!(rig.entry(), None);
    rig.launch.command = rig.path("bin/sheet-filler").to_str().unwrap().into();
    rig.install();
    assert!(!rig.entry().unwrap().command_exists);
    rig.put("bin/sheet-filler", "");
    assert!(rig.entry().unwrap().command_exists);

    rig.launch.command = NAME.into();
    rig.install();
    assert!(!rig.entry().unwrap().command_exists);
    rig.set("PATH", rig.path("bin"));
    assert!(rig.entry().unwrap().command_exists);
}

#[test]
fn a_key_is_carried_over_only_as_the_path_of_a_file() {
    const KEY: &str = "GOOGLE_SERVICE_ACCOUNT_KEY";
    let mut rig = Rig::new("cursor");
    let file = rig.put("work/key.json", "{}");
    rig.set(KEY, "./key.json");
    let launch = Launch::new(&rig.machine, Path::new(NAME)).unwrap();
    assert_eq!(launch.env, [(KEY, file.to_str().unwrap().to_owned())]);

    rig.set("GOOGLE_OAUTH_CLIENT_SECRET", "hush");
    rig.set("SHEET_FILLER_TOKEN", "hush");
    for key in [r#"{"private_key": "hush"}"#, "hushAsBase64=="] {
        rig.set(KEY, key);
        let launch = Launch::new(&rig.machine, Path::new(NAME)).unwrap();
        assert!(!format!("{launch:?}").contains("hush"));
        assert_eq!(launch.notes.len(), 2);
    }
}
