//! One config file on disk: read, backed up, and replaced only if nobody changed it meanwhile.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::NamedTempFile;

use super::syntax::{Document, Edit};
use super::{Host, HostError, Problem};
use crate::store::StoreError;
use crate::store::local::{LocalFile, Stamp};

/// Claude Code keeps history in its file, which reaches tens of megabytes.
const MAX_MEBIBYTES: u64 = 128;

pub(super) struct Config {
    path: PathBuf,
    original: Option<Original>,
    document: Document,
}

struct Original {
    text: String,
    stamp: Stamp,
}

/// A file's new text, already checked to differ from the old in our entry alone.
pub struct Change {
    path: PathBuf,
    original: Option<Original>,
    text: String,
}

impl Config {
    pub fn read(host: &Host, path: PathBuf) -> Result<Self, HostError> {
        let original = Original::read(&path)?;
        let text = original.as_ref().map_or("", |original| &original.text);
        let is_blank = text.trim().is_empty();
        let text = if is_blank && !host.preamble.is_empty() { host.preamble } else { text };
        let document = Document::parse(host.syntax, text).map_err(|problem| problem.at(&path))?;
        Ok(Self { path, original, document })
    }

    pub fn data(&self) -> &Value {
        self.document.data()
    }

    pub fn change(
        self,
        decide: impl FnOnce(&Value) -> Result<Vec<Edit>, Problem>,
    ) -> Result<Option<Change>, HostError> {
        let Self { path, original, document } = self;
        let edits = decide(document.data()).map_err(|problem| problem.at(&path))?;
        if edits.is_empty() {
            return Ok(None);
        }
        let text = document.edit(&edits).ok_or_else(|| Problem::Entangled.at(&path))?;
        Ok(Some(Change { path, original, text }))
    }
}

impl Original {
    fn read(path: &Path) -> Result<Option<Self>, HostError> {
        let local = LocalFile::new(path);
        let (file, stamp) = match local.open() {
            Err(StoreError::Missing(_)) if path.is_symlink() => {
                return Err(Problem::BrokenLink.at(path));
            }
            Err(StoreError::Missing(_)) => return Ok(None),
            opened => opened?,
        };
        let mut bytes = Vec::new();
        let mut limited = file.take((MAX_MEBIBYTES << 20) + 1);
        limited.read_to_end(&mut bytes).map_err(|error| local.failure("read", &error))?;
        if limited.limit() == 0 {
            return Err(Problem::TooLarge(MAX_MEBIBYTES).at(path));
        }
        let text = String::from_utf8(bytes).map_err(|_| Problem::NotUtf8.at(path))?;
        Ok(Some(Self { text, stamp }))
    }
}

impl Change {
    pub fn file(&self) -> &Path {
        &self.path
    }

    /// Returns the path of the backup, unless the file is new.
    pub fn apply(self) -> Result<Option<PathBuf>, HostError> {
        let local = LocalFile::new(&self.path);
        let fail = |error: io::Error| local.failure("save", &error);
        let folder = self.path.parent().unwrap_or(&self.path);
        fs::create_dir_all(folder).map_err(fail)?;
        let backup = self.original.as_ref().map(|original| self.back_up(folder, &original.text));
        let backup = backup.transpose().map_err(|error| local.failure("back up", &error))?;
        let seen = self.original.as_ref().map(|original| &original.stamp);
        match local.replace(seen, |file| self.write(file).map_err(fail)) {
            Err(StoreError::Outdated) => return Err(Problem::Changed.at(&self.path)),
            saved => saved?,
        };
        Ok(backup.map(|mut backup| {
            backup.disable_cleanup(true);
            backup.path().to_owned()
        }))
    }

    /// Owner-only, and beside a link rather than its target, which may be in a public repository.
    fn back_up(&self, folder: &Path, text: &str) -> io::Result<NamedTempFile> {
        let name = self.path.file_name().unwrap_or_default().display();
        let prefix = format!("{name}.{}-", chrono::Local::now().format("%Y%m%d-%H%M%S"));
        let mut backup =
            tempfile::Builder::new().prefix(&prefix).suffix(".bak").tempfile_in(folder)?;
        backup.write_all(text.as_bytes())?;
        backup.as_file().sync_all()?;
        Ok(backup)
    }

    fn write(&self, file: &mut File) -> io::Result<()> {
        // The host will keep tokens in a file that we create.
        #[cfg(unix)]
        if self.original.is_none() {
            file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        }
        file.write_all(self.text.as_bytes())
    }
}
