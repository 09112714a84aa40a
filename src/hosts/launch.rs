//! How a host should start us, and which of this shell's settings may be written down for it.

use std::path::{Path, PathBuf};

use super::{HostError, Machine};

/// Only what is listed is copied, so a secret that is added later cannot leak by default.
const PLAIN_VARIABLES: [&str; 3] = ["SHEET_TAB_DATA", "SHEET_TAB_FIELDS", "OBJECT_KEY_FIELD"];
const KEYS: [&str; 2] = ["GOOGLE_SERVICE_ACCOUNT_KEY", "GOOGLE_APPLICATION_CREDENTIALS"];
const CLIENT_SECRET: &str = "GOOGLE_OAUTH_CLIENT_SECRET";

#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub command: String,
    /// Each flag with its value. A flag may repeat.
    pub flags: Vec<(String, String)>,
    pub env: Vec<(&'static str, String)>,
    /// What was not carried over, and what to do instead.
    pub notes: Vec<String>,
}

impl Launch {
    /// Desktop hosts do not inherit the shell's `PATH` or variables, so both are spelled out.
    pub fn new(machine: &Machine, program: &Path) -> Result<Self, HostError> {
        let mut launch = Self { command: text(lasting_path(machine, program))?, ..Self::default() };
        for name in PLAIN_VARIABLES {
            if let Some(value) = machine.variable(name).and_then(|value| value.to_str()) {
                launch.env.push((name, value.to_owned()));
            }
        }
        for name in KEYS {
            // Anything but the name of a real file could be the key itself, in whatever encoding.
            match machine.variable(name).map(|key| machine.absolute(key)) {
                Some(file) if file.is_file() => launch.env.push((name, text(file)?)),
                Some(_) => launch.notes.push(format!(
                    "{name} is not the path of a file, so it was not copied. Save the key in a \
                     file that only you can read, set {name} to its path and install again."
                )),
                None => {}
            }
        }
        if machine.variable(CLIENT_SECRET).is_some() {
            launch.notes.push(format!(
                "{CLIENT_SECRET} is a secret, so it was not copied. Run `sheet-filler login` in \
                 this shell; the host then uses that sign-in."
            ));
        }
        Ok(launch)
    }

    pub fn add_flag(&mut self, flag: &str, value: &str) {
        self.flags.push((flag.to_owned(), value.to_owned()));
    }

    pub fn add_path(
        &mut self,
        flag: &str,
        path: &Path,
        machine: &Machine,
    ) -> Result<(), HostError> {
        self.add_flag(flag, &text(machine.absolute(path))?);
        Ok(())
    }
}

/// A package manager's link on `PATH` outlives the versioned file that it points to.
fn lasting_path(machine: &Machine, program: &Path) -> PathBuf {
    let program = machine.absolute(program);
    let Ok(real) = program.canonicalize() else { return program };
    let mut links = machine.on_path(real.file_name().unwrap_or_default());
    links.find(|link| link.canonicalize().is_ok_and(|target| target == real)).unwrap_or(program)
}

fn text(path: PathBuf) -> Result<String, HostError> {
    path.into_os_string().into_string().map_err(|path| HostError::NotUnicode(path.into()))
}
