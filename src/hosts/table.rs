//! What is known about each host. Adding a host is one row.
//!
//! A path starts with `~`, an environment variable, or a folder that [`super::Machine`] names.

use super::Host;
use super::entry::{Extra, Shape};
use super::machine::Place;
use super::syntax::Syntax;

const PLAIN: Shape =
    Shape { section: "mcpServers", is_list: false, command: "command", env: "env", extras: &[] };
const STDIO: (&str, Extra) = ("type", Extra::Text("stdio"));
const NAMED: (&str, Extra) = ("name", Extra::Text(super::NAME));
const ENABLED: (&str, Extra) = ("enabled", Extra::True);

const USUAL: Host = Host {
    id: "",
    title: "",
    overrides: &[],
    places: &[],
    supersedes: None,
    syntax: Syntax::Json,
    preamble: "",
    shape: PLAIN,
};

pub static HOSTS: &[Host] = &[
    Host {
        id: "claude-code",
        title: "Claude Code",
        overrides: &["$CLAUDE_CONFIG_DIR/.claude.json"],
        places: &[Place::anywhere("~/.claude.json").found_by("~/.claude")],
        shape: Shape { extras: &[STDIO], ..PLAIN },
        ..USUAL
    },
    Host {
        id: "claude-desktop",
        title: "Claude Desktop",
        places: &[
            // The MSIX build sees this folder in place of the one below.
            Place::windows(
                "LOCAL/Packages/Claude_*/LocalCache/Roaming/Claude/claude_desktop_config.json",
            ),
            Place::anywhere("APP/Claude/claude_desktop_config.json"),
        ],
        ..USUAL
    },
    Host {
        id: "cursor",
        title: "Cursor",
        places: &[Place::anywhere("~/.cursor/mcp.json")],
        shape: Shape { extras: &[STDIO], ..PLAIN },
        ..USUAL
    },
    Host {
        id: "windsurf",
        title: "Windsurf",
        places: &[
            Place::anywhere("CONFIG/devin/mcp_config.json"),
            Place::anywhere("~/.codeium/windsurf/mcp_config.json"),
        ],
        ..USUAL
    },
    Host {
        id: "gemini",
        title: "Gemini CLI",
        overrides: &["$GEMINI_CLI_HOME/.gemini/settings.json"],
        places: &[Place::anywhere("~/.gemini/settings.json")],
        ..USUAL
    },
    Host {
        id: "codex",
        title: "Codex",
        overrides: &["$CODEX_HOME/config.toml"],
        places: &[Place::anywhere("~/.codex/config.toml")],
        syntax: Syntax::Toml,
        shape: Shape { section: "mcp_servers", ..PLAIN },
        ..USUAL
    },
    Host {
        id: "vscode",
        title: "VS Code",
        overrides: &[
            "$VSCODE_PORTABLE/user-data/User/mcp.json",
            "$VSCODE_APPDATA/Code/User/mcp.json",
        ],
        places: &[Place::anywhere("APP/Code/User/mcp.json")],
        shape: Shape { section: "servers", extras: &[STDIO], ..PLAIN },
        ..USUAL
    },
    Host {
        id: "cline",
        title: "Cline",
        overrides: &[
            "$CLINE_MCP_SETTINGS_PATH",
            "$CLINE_DATA_DIR/settings/cline_mcp_settings.json",
            "$CLINE_DIR/data/settings/cline_mcp_settings.json",
        ],
        places: &[
            Place::anywhere("~/.cline/data/settings/cline_mcp_settings.json").found_by("~/.cline"),
            Place::anywhere(
                "APP/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
            ),
        ],
        ..USUAL
    },
    Host {
        id: "continue",
        title: "Continue",
        overrides: &["$CONTINUE_GLOBAL_DIR/config.yaml"],
        places: &[Place::anywhere("~/.continue/config.yaml")],
        supersedes: Some("config.json"),
        syntax: Syntax::Yaml,
        preamble: "name: Local Config\nversion: 1.0.0\nschema: v1\n",
        shape: Shape { is_list: true, extras: &[NAMED], ..PLAIN },
    },
    Host {
        id: "goose",
        title: "Goose",
        overrides: &["$GOOSE_PATH_ROOT/config/config.yaml"],
        places: &[
            Place::unix("CONFIG/goose/config.yaml"),
            Place::windows("APP/Block/goose/config/config.yaml"),
        ],
        syntax: Syntax::Yaml,
        shape: Shape {
            section: "extensions",
            command: "cmd",
            env: "envs",
            extras: &[NAMED, STDIO, ENABLED, ("timeout", Extra::Number(300))],
            ..PLAIN
        },
        ..USUAL
    },
    Host {
        id: "zed",
        title: "Zed",
        places: &[Place::unix("CONFIG/zed/settings.json"), Place::windows("APP/Zed/settings.json")],
        shape: Shape { section: "context_servers", ..PLAIN },
        ..USUAL
    },
    Host {
        id: "hermes",
        title: "Hermes",
        overrides: &["$HERMES_HOME/config.yaml"],
        places: &[
            Place::windows("LOCAL/hermes/config.yaml"),
            Place::anywhere("~/.hermes/config.yaml"),
        ],
        syntax: Syntax::Yaml,
        shape: Shape { section: "mcp_servers", extras: &[ENABLED], ..PLAIN },
        ..USUAL
    },
];
