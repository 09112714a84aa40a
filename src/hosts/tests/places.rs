//! Which file each host gets.

use super::*;

#[test]
fn every_host_has_its_file_on_every_platform() {
    let same = |path| [path; 3];
    let claude = [
        ".config/Claude/claude_desktop_config.json",
        "Library/Application Support/Claude/claude_desktop_config.json",
        "AppData/Roaming/Claude/claude_desktop_config.json",
    ];
    let code = [
        ".config/Code/User/mcp.json",
        "Library/Application Support/Code/User/mcp.json",
        "AppData/Roaming/Code/User/mcp.json",
    ];
    let split = |unix, windows| [unix, unix, windows];
    let expected = [
        same(".claude.json"),
        claude,
        same(".cursor/mcp.json"),
        split(".config/devin/mcp_config.json", "AppData/Roaming/devin/mcp_config.json"),
        same(".gemini/settings.json"),
        same(".codex/config.toml"),
        code,
        same(".cline/data/settings/cline_mcp_settings.json"),
        same(".continue/config.yaml"),
        split(".config/goose/config.yaml", "AppData/Roaming/Block/goose/config/config.yaml"),
        split(".config/zed/settings.json", "AppData/Roaming/Zed/settings.json"),
        split(".hermes/config.yaml", "AppData/Local/hermes/config.yaml"),
    ];
    assert_eq!(HOSTS.len(), expected.len());
    for (host, files) in HOSTS.iter().zip(expected) {
        let platforms = [Platform::Linux, Platform::MacOs, Platform::Windows];
        for (platform, file) in platforms.into_iter().zip(files) {
            let mut rig = Rig::new(host.id);
            rig.machine.platform = platform;
            assert!(!host.is_found(&rig.machine));
            assert_eq!(rig.install(), None);
            assert!(rig.path(file).is_file(), "{file} on {platform:?}");
            let found: Vec<_> = HOSTS.iter().filter(|host| host.is_found(&rig.machine)).collect();
            assert_eq!(found.iter().map(|host| host.id).collect::<Vec<_>>(), [host.id]);
        }
    }
}

#[test]
fn variables_move_the_file_even_when_the_usual_one_exists() {
    use Platform::{Linux, Windows};
    for (host, platform, variable, file) in [
        ("claude-code", Linux, "CLAUDE_CONFIG_DIR", "x/.claude.json"),
        ("gemini", Linux, "GEMINI_CLI_HOME", "x/.gemini/settings.json"),
        ("codex", Windows, "CODEX_HOME", "x/config.toml"),
        ("vscode", Linux, "VSCODE_PORTABLE", "x/user-data/User/mcp.json"),
        ("vscode", Windows, "APPDATA", "x/Code/User/mcp.json"),
        ("cline", Linux, "CLINE_MCP_SETTINGS_PATH", "x"),
        ("cline", Linux, "CLINE_DIR", "x/data/settings/cline_mcp_settings.json"),
        ("continue", Linux, "CONTINUE_GLOBAL_DIR", "x/config.yaml"),
        ("goose", Linux, "GOOSE_PATH_ROOT", "x/config/config.yaml"),
        ("zed", Linux, "XDG_CONFIG_HOME", "x/zed/settings.json"),
        ("hermes", Linux, "HERMES_HOME", "x/config.yaml"),
        ("hermes", Windows, "LOCALAPPDATA", "x/hermes/config.yaml"),
    ] {
        let mut rig = Rig::new(host);
        rig.machine.platform = platform;
        let usual = rig.put(rig.file(), "");
        rig.set(variable, "");
        assert_eq!(rig.file(), usual);
        rig.set(variable, "~/x");
        assert_eq!(rig.file(), rig.path(file));
    }
}

#[test]
fn an_older_file_is_used_until_the_newer_exists_and_both_are_uninstalled() {
    let cline =
        ".config/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json";
    for (host, older) in [("windsurf", ".codeium/windsurf/mcp_config.json"), ("cline", cline)] {
        let rig = Rig::new(host);
        let newer = rig.file();
        let older = rig.put(older, "{}");
        rig.install();
        assert_eq!(rig.file(), older);
        rig.put(&newer, rig.text());
        assert_eq!(rig.file(), newer);
        rig.uninstall();
        assert!(
            [older, newer].iter().all(|file| !fs::read_to_string(file).unwrap().contains(NAME))
        );
    }
}

#[test]
fn the_packaged_claude_desktop_wins_on_windows() {
    let mut rig = Rig::new("claude-desktop");
    rig.machine.platform = Platform::Windows;
    rig.put("AppData/Roaming/Claude/claude_desktop_config.json", "{}");
    let package = "AppData/Local/Packages/Claude_abc123/LocalCache/Roaming/Claude";
    let packaged = rig.put(format!("{package}/claude_desktop_config.json"), "{}");
    assert_eq!(rig.file(), packaged);
}

#[test]
fn an_older_continue_config_is_not_hidden() {
    let rig = Rig::new("continue");
    rig.put(".continue/config.json", r#"{"models": [1]}"#);
    assert_eq!(rig.refusal(), Problem::WouldHide("config.json"));
}
