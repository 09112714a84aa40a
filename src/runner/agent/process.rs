//! An agent that is a program. It gets the sheet's text on stdin only, and none of our secrets.
//!
//! It runs in a process group of its own, so the terminal's Ctrl-C does not cut its answer short,
//! and it can be killed together with all that it has started.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value as Json, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use super::{Agent, MOST_BYTES, Setback, excerpt};
use crate::fill::Work;
use crate::runner::answers::find_objects;

/// Variables whose names start so are withheld.
const OUR_VARIABLES: [&str; 5] = [
    "SHEET_FILLER_",
    "GOOGLE_SERVICE_ACCOUNT_",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "GOOGLE_OAUTH_",
    "GOOGLE_SHEET",
];
const KEPT_STDERR_BYTES: usize = 16 << 10;
/// How long the pipes may stay open after the agent has ended, held by something that it started.
const LINGERING: Duration = Duration::from_secs(1);

/// The user's own command, run in the current folder.
pub struct Script {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    pub timeout: Duration,
}

#[async_trait]
impl Agent for Script {
    fn name(&self) -> String {
        Path::new(&self.program).file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    async fn answer(&self, work: &Work) -> Result<Vec<Json>, Setback> {
        let mut command = Command::new(&self.program);
        consult(command.args(&self.arguments), &format!("{}\n", json!(work)), self.timeout).await
    }
}

pub(super) async fn consult(
    command: &mut Command,
    input: &str,
    timeout: Duration,
) -> Result<Vec<Json>, Setback> {
    let mut family = Family::start(command).map_err(|error| {
        let program = command.as_std().get_program().display();
        let message = format!("{program} cannot be started: {error}.");
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied => {
                Setback::Lasting(message + " Check that it is installed, executable and on PATH.")
            }
            _ => Setback::Passing(message),
        }
    })?;
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let ended = tokio::time::timeout(timeout, family.converse(input, &mut stdout, &mut stderr));
    let ended = ended.await;
    let (stdout, stderr) = (String::from_utf8_lossy(&stdout), String::from_utf8_lossy(&stderr));
    let cause = match ended {
        Ok(Ok(status)) if status.success() => match find_objects(&stdout) {
            Some(objects) => return Ok(objects),
            None => "The agent printed no JSON of the form {\"objects\": […]}.".into(),
        },
        Ok(Ok(status)) => format!("The agent ended with {status}."),
        Ok(Err(error)) if error.kind() == io::ErrorKind::FileTooLarge => {
            return Err(Setback::flood());
        }
        Ok(Err(error)) => format!("The agent's output cannot be read: {error}."),
        Err(_) => format!(
            "The agent gave no answer in {} s and was killed. Raise --timeout or lower --batch.",
            timeout.as_secs()
        ),
    };
    Err(Setback::Passing(format!("{cause} It said: {}", excerpt(&format!("{stdout}\n{stderr}")))))
}

/// A process and its descendants, killed on drop unless they were seen to end.
struct Family {
    child: Child,
    group: Option<u32>,
}

impl Family {
    fn start(command: &mut Command) -> io::Result<Self> {
        for (name, _) in std::env::vars_os() {
            let spelt = name.to_string_lossy().to_uppercase();
            if OUR_VARIABLES.iter().any(|ours| spelt.starts_with(ours)) {
                command.env_remove(name);
            }
        }
        #[cfg(unix)]
        command.process_group(0);
        #[cfg(windows)]
        command.creation_flags(0x200); // CREATE_NEW_PROCESS_GROUP
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.spawn().map(|child| Self { group: child.id(), child })
    }

    async fn converse(
        &mut self,
        input: &str,
        stdout: &mut Vec<u8>,
        stderr: &mut Vec<u8>,
    ) -> io::Result<std::process::ExitStatus> {
        let child = &mut self.child;
        let (Some(mut feed), Some(mut answer), Some(mut chatter)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let write = async move {
            // An agent that stops reading will say why, or answer all the same.
            let _ = feed.write_all(input.as_bytes()).await;
            Ok(())
        };
        let read = async {
            while answer.read_buf(stdout).await? > 0 {
                if stdout.len() > MOST_BYTES {
                    return Err(io::ErrorKind::FileTooLarge.into());
                }
            }
            io::Result::Ok(())
        };
        let listen = async {
            while chatter.read_buf(stderr).await? > 0 {
                stderr.drain(..stderr.len().saturating_sub(KEPT_STDERR_BYTES));
            }
            Ok(())
        };
        let outstay = async {
            let _ = child.wait().await;
            tokio::time::sleep(LINGERING).await;
        };
        let closed = tokio::select! {
            biased;
            piped = async { tokio::try_join!(write, read, listen) } => piped.map(|_| true)?,
            () = outstay => false,
        };
        let status = child.wait().await?;
        self.group.take_if(|_| closed);
        Ok(status)
    }
}

impl Drop for Family {
    /// The standard library can signal one process only, so the system's own tool does it.
    fn drop(&mut self) {
        let Some(group) = self.group else { return };
        let (program, arguments) = match cfg!(windows) {
            true => ("taskkill", ["/F", "/T", "/PID"]),
            false => ("/bin/sh", ["-c", "kill -s KILL -- \"-$1\"", "sh"]),
        };
        let _ = std::process::Command::new(program).args(arguments).arg(group.to_string()).output();
        let _ = self.child.start_kill();
    }
}
