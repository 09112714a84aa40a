//! The command-line assistants, and the flags that leave each with web search and nothing else.
//!
//! Cells and web pages can hold instructions, so an assistant must have no tool with which
//! following them would reach the user's machine. A version that lacks a flag refuses to start.

use std::io;
use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value as Json, json};
use tokio::process::Command;

use super::process::consult;
use super::{Agent, Setback};
use crate::fill::Work;

const PROMPT: &str = include_str!("research.md");

const CLAUDE: &str = "--print --safe-mode --strict-mcp-config --disable-slash-commands --no-chrome \
    --no-session-persistence --tools WebSearch --allowedTools WebSearch --permission-mode dontAsk";

/// Its patch tool has no switch, and is stopped by the read-only sandbox.
const CODEX: &str = "exec --skip-git-repo-check --ephemeral --ignore-user-config --ignore-rules \
    --sandbox read-only --color never --config web_search=live \
    --disable shell_tool --disable unified_exec --disable view_image --disable apps \
    --disable plugins --disable hooks --disable multi_agent --disable image_generation \
    --disable browser_use --disable browser_use_external --disable computer_use";

/// An empty list of servers would allow all of them, so it names one that does not exist.
const GEMINI: &str = "--skip-trust --approval-mode default --output-format text --extensions none \
    --allowed-mcp-server-names sheet-filler-allows-none";

const GEMINI_POLICY: &str = r#"[[rule]]
toolName = "*"
decision = "deny"
priority = 998

[[rule]]
toolName = "google_web_search"
decision = "allow"
priority = 999
"#;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Assistant {
    Claude,
    Codex,
    Gemini,
}

pub struct Headless {
    pub assistant: Assistant,
    /// Instead of the assistant's default.
    pub model: Option<String>,
    pub timeout: Duration,
}

#[async_trait]
impl Agent for Headless {
    fn name(&self) -> String {
        let (program, _) = self.invocation();
        self.model.as_ref().map_or(program.into(), |model| format!("{program} {model}"))
    }

    async fn answer(&self, work: &Work) -> Result<Vec<Json>, Setback> {
        let failed = |error| Setback::Lasting(format!("No temporary folder can be made: {error}."));
        let scratch = tempfile::Builder::new().prefix("sheet-filler-").tempdir().map_err(failed)?;
        let mut command = self.command(scratch.path()).map_err(failed)?;
        // Assistants attach the file that an @ in a prompt names, without any tool. In JSON it can
        // only be inside a string, where the escape means the same.
        let rows = json!(work).to_string().replace('@', "\\u0040");
        consult(&mut command, &format!("{PROMPT}\n{rows}\n"), self.timeout).await
    }
}

impl Headless {
    fn invocation(&self) -> (&'static str, &'static str) {
        match self.assistant {
            Assistant::Claude => ("claude", CLAUDE),
            Assistant::Codex => ("codex", CODEX),
            Assistant::Gemini => ("gemini", GEMINI),
        }
    }

    fn command(&self, scratch: &Path) -> io::Result<Command> {
        let (program, flags) = self.invocation();
        // On Windows npm installs a batch file, which is found only by its full name.
        let shim = format!("{program}.cmd");
        let path = std::env::var_os("PATH").unwrap_or_default();
        let is_shim =
            cfg!(windows) && std::env::split_paths(&path).any(|it| it.join(&shim).exists());
        let mut command = Command::new(if is_shim { &shim } else { program });
        command.args(flags.split_whitespace());
        command.args(self.model.iter().map(|model| format!("--model={model}")));
        if self.assistant == Assistant::Gemini {
            let policy = scratch.join("policy.toml");
            std::fs::write(&policy, GEMINI_POLICY)?;
            // The first outranks the user's settings, but is ignored where the system has policies.
            command.arg("--admin-policy").arg(&policy).arg("--policy").arg(&policy);
        }
        let empty = scratch.join("work");
        std::fs::create_dir(&empty)?;
        command.current_dir(&empty).env("PWD", &empty);
        Ok(command)
    }
}
