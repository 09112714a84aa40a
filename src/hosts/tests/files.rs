//! Config files as people and hosts really save them.

use super::*;

/// Each text is also tried with CRLF, with a byte order mark and without its last line end.
fn check(host: &str, texts: &[&str]) {
    for text in texts {
        let variants = [
            text.to_string(),
            text.replace('\n', "\r\n"),
            format!("\u{feff}{text}"),
            text.trim_end().into(),
        ];
        for variant in variants {
            Rig::with(host, &variant).check_round_trip();
        }
    }
}

#[test]
fn json_keeps_everything_else() {
    check(
        "gemini",
        &[
            "",
            "{}\n",
            "// nothing yet\n",
            "{\"mcpServers\": { /* none yet */ }}\n",
            "{\"mcpServers\": null}\n",
            "{\"mcpServers\": [], \"theme\": \"dark\"}\n",
            "{\n  \"mcpServers\": {\n    // \"old\": {}\n  }\n}\n",
            "{\"mcpServers\":{\"a\":{\"command\":\"a\"}},\"z\":1.50,\"big\":12345678901234567890123}",
            "// head\n{\n\t\"z\": \"\\u00e9\", /* why */\n\t\"mcpServers\": {\n\t\t\"a\": {}, // mine\n\t},\n}\n",
            "{\n  \"mcpServers\": {\n    \"a\": {} // mine\n    // later\n  }\n}\n",
            // JavaScript writes half an emoji like this when it cuts text short.
            "{\"history\": [\"cut \\ud83d\"]}\n",
        ],
    );
}

#[test]
fn toml_keeps_everything_else() {
    check(
        "codex",
        &[
            "",
            "# nothing yet\n",
            "model = 'o3' # fast\nwhen = 2024-01-01\n\n[[profiles]]\nname = \"\"\"\n# a\nb\"\"\"\n",
            "[mcp_servers] # none\n",
            "mcp_servers = {} # none\n",
            "mcp_servers = []\n",
            "mcp_servers = { a = { command = 'a' } }\nz = 1\n",
            "mcp_servers.a.command = 'a'\n[tui]\nx = 1\n",
            "[mcp_servers]\na = { command = 'a' } # mine\n",
            "[mcp_servers.a]\ncommand = 'a'\n# args = []\n\n[projects.\"/x y\"]\nt = 1\n[mcp_servers.b]\n# end\n",
        ],
    );
}

#[test]
fn yaml_maps_keep_everything_else() {
    check(
        "hermes",
        &[
            "",
            "# nothing yet\n",
            "---\n",
            "{}\n",
            "---\nmodel: x # fast\nlimit: .inf\n123: yes\n",
            "mcp_servers:\n",
            "mcp_servers: null\nz: 1\n",
            "mcp_servers: ~ # none\nz: 1\n",
            "mcp_servers: {} # none\nz: 1\n",
            "mcp_servers: []\n",
            "mcp_servers:\n  # old:\n  #   command: a\n\n# Next\nz: 1\n",
            "mcp_servers: {a: {command: a, args: [x]}}\nz: 1\n",
            "{mcp_servers: {a: {command: a},}, z: 1}\n",
            "mcp_servers:\n    a:\n        args:\n        - x # mine\n\n# Next\nz: |\n    text\n",
            "base: &base\n  timeout: 5\nmcp_servers:\n  a:\n    <<: *base\n    note: >\n      long\n      text\n",
            "prompt: 'folded by\n  the host'\nlist:\n- a\n- b\n...\n",
        ],
    );
}

#[test]
fn yaml_lists_keep_everything_else() {
    check(
        "continue",
        &[
            "name: Mine\nmodels:\n  - uses: a/b\n    with:\n      KEY: ${{ secrets.KEY }}\n",
            "name: Mine\nmcpServers:\nrules: []\n",
            "name: Mine\nmcpServers: []\n",
            "name: Mine\nmcpServers: {}\n",
            "mcpServers:\n- name: a\n  command: a # mine\n\n# Next\nz: 1\n",
            "mcpServers:\n    -   uses: a/b\n",
            "mcpServers: [{name: a, command: a}]\n",
        ],
    );
}

#[test]
fn install_then_uninstall_restores_a_tidy_file_exactly() {
    for (host, text) in [
        ("cursor", "{\r\n    \"mcpServers\": {\n        \"a\": {}\r\n    }\n}\n"),
        ("codex", "model = \"x\"\n\n[mcp_servers.a]\ncommand = \"a\"\n\n# Look\n[tui]\n"),
        ("goose", "extensions:\n  a:\n    enabled: true\n\n# Model\nGOOSE_MODEL: x\n"),
        ("continue", "name: a\nmcpServers:\n  - name: a\n    command: a\nrules: []\n"),
    ] {
        let rig = Rig::with(host, text);
        rig.install();
        rig.uninstall();
        assert_eq!(rig.text(), text);
    }
}

#[test]
fn comments_around_a_removed_entry_stay() {
    for (host, text) in [
        ("cursor", "{\"mcpServers\": {\n// above\n\"sheet-filler\": {},\n// below\n\"b\": {}}}"),
        ("codex", "a = 1\n# above\n[mcp_servers.sheet-filler]\nb = 1\n# below\n[tui]\n"),
        ("hermes", "mcp_servers:\n  # above\n  sheet-filler:\n    b: 1\n# below\nz: 1\n"),
        ("continue", "mcpServers:\n  # above\n  - name: sheet-filler\n  # below\n  - name: b\n"),
    ] {
        let rig = Rig::with(host, text);
        rig.uninstall();
        let text = rig.text();
        assert!(text.contains("above") && text.contains("below") && !text.contains(NAME), "{text}");
    }
}

#[test]
fn a_file_that_is_not_understood_is_refused_with_its_line() {
    let invalid = |syntax, line| Problem::Invalid { syntax, line };
    let unexpected = |what: &str, expected| Problem::Unexpected { what: what.into(), expected };
    for (host, text, problem) in [
        ("cursor", "{\n\"a\": 1\n\"b\": 2}", invalid("JSON", 2)),
        ("cursor", &"[".repeat(100_000), invalid("JSON", 1)),
        ("codex", "a = 1\nb = secret\n", invalid("TOML", 2)),
        ("goose", "a: 1\nb: c: d\n", invalid("YAML", 2)),
        ("goose", "z: 1\ny:\n  a: 1\n  a: 2\n", invalid("YAML", 3)),
        ("cursor", "[1]", unexpected("its top level", "map of settings")),
        ("cursor", r#"{"mcpServers": [{}]}"#, unexpected("`mcpServers`", "map of servers")),
        ("continue", "mcpServers: {a: 1}", unexpected("`mcpServers`", "list of servers")),
        ("cursor", r#"{"mcpServers": {"a": 1}, "mcpServers": {"b": 1}}"#, Problem::Entangled),
        ("hermes", "mcp_servers: &all\n  a: 1\ncopy: *all\n", Problem::Entangled),
        ("cursor", r#"{"mcpServers": {"sheet-filler": {"url": "x"}}}"#, Problem::Remote),
    ] {
        assert_eq!(Rig::with(host, text).refusal(), problem, "{text}");
    }
    let rig = Rig::new("cursor");
    rig.put(rig.file(), b"\xff\xfe{\0}\0");
    assert_eq!(rig.refusal(), Problem::NotUtf8);
}
