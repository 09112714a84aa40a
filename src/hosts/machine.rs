//! Turns the table's paths into real ones. Everything it knows of the machine is handed to it.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::Host;

#[derive(Clone)]
pub struct Machine {
    pub platform: Platform,
    pub home: Option<PathBuf>,
    pub working_folder: PathBuf,
    pub variables: HashMap<OsString, OsString>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Platform {
    Linux,
    MacOs,
    Windows,
}

/// A path of the table, and the platforms on which it holds.
#[derive(Debug)]
pub(super) struct Place {
    platforms: &'static [Platform],
    file: &'static str,
    sign: Option<&'static str>,
}

pub(super) struct Location {
    pub file: PathBuf,
    /// A folder that shows that the host is here before it has written the file.
    pub sign: PathBuf,
}

impl Machine {
    pub fn current() -> io::Result<Self> {
        let platform = match env::consts::OS {
            "macos" => Platform::MacOs,
            "windows" => Platform::Windows,
            _ => Platform::Linux,
        };
        // Windows ignores the case of names, and spells one of them `Path`.
        let spell = |name: OsString| if cfg!(windows) { name.to_ascii_uppercase() } else { name };
        let variables = env::vars_os().map(|(name, value)| (spell(name), value)).collect();
        Ok(Self { platform, home: env::home_dir(), working_folder: env::current_dir()?, variables })
    }

    /// An empty variable counts as unset.
    pub(super) fn variable(&self, name: &str) -> Option<&OsStr> {
        self.variables.get(OsStr::new(name)).map(|value| &**value).filter(|value| !value.is_empty())
    }

    /// A path that means the same from whichever folder a host starts us in.
    pub fn absolute(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = match (path.as_ref().strip_prefix("~"), &self.home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.working_folder.join(path),
        };
        path.components().collect()
    }

    /// The files that a bare command name could mean, in the order of `PATH`.
    pub(super) fn on_path(&self, command: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
        let folders = env::split_paths(self.variable("PATH").unwrap_or_default());
        folders.filter(|folder| folder.is_absolute()).map(move |folder| folder.join(&command))
    }

    pub(super) fn locate(&self, host: &Host) -> Vec<Location> {
        let location = |file, sign: Option<&str>| {
            let file = self.expand(file)?;
            let sign = sign.map_or(file.parent().map(Path::to_owned), |sign| self.expand(sign))?;
            Some(Location { file, sign })
        };
        if let Some(only) = host.overrides.iter().find_map(|file| location(file, None)) {
            return vec![only];
        }
        let places = host.places.iter().filter(|place| place.platforms.contains(&self.platform));
        places.filter_map(|place| location(place.file, place.sign)).collect()
    }

    /// `None` if its variable is unset, or if no folder matches a part that ends in `*`.
    fn expand(&self, template: &str) -> Option<PathBuf> {
        let mut parts = template.split('/');
        let start = self.base(parts.next()?)?;
        parts.try_fold(start, |folder, part| match part.strip_suffix('*') {
            None => Some(folder.join(part)),
            Some(prefix) => (fs::read_dir(folder).ok()?.flatten())
                .filter(|child| child.file_name().to_string_lossy().starts_with(prefix))
                .map(|child| child.path())
                .min(),
        })
    }

    /// `APP` is where desktop programs keep settings and `CONFIG` where terminal programs do.
    fn base(&self, name: &str) -> Option<PathBuf> {
        let either = |variable, usual| self.base(variable).or_else(|| self.expand(usual));
        match (name, self.platform) {
            ("~", _) => self.home.clone(),
            ("LOCAL", _) => either("$LOCALAPPDATA", "~/AppData/Local"),
            ("APP" | "CONFIG", Platform::Windows) => either("$APPDATA", "~/AppData/Roaming"),
            ("APP" | "CONFIG", Platform::Linux) => either("$XDG_CONFIG_HOME", "~/.config"),
            ("APP", Platform::MacOs) => self.expand("~/Library/Application Support"),
            ("CONFIG", Platform::MacOs) => self.expand("~/.config"),
            _ => self.variable(name.strip_prefix('$')?).map(|value| self.absolute(value)),
        }
    }
}

impl Place {
    pub const fn anywhere(file: &'static str) -> Self {
        Self { platforms: &[Platform::Linux, Platform::MacOs, Platform::Windows], file, sign: None }
    }

    pub const fn unix(file: &'static str) -> Self {
        Self { platforms: &[Platform::Linux, Platform::MacOs], file, sign: None }
    }

    pub const fn windows(file: &'static str) -> Self {
        Self { platforms: &[Platform::Windows], file, sign: None }
    }

    /// For a file whose own folder says nothing about the host.
    pub const fn found_by(self, sign: &'static str) -> Self {
        Self { sign: Some(sign), ..self }
    }
}
