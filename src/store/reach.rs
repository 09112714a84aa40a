//! Which local files an agent may name: only what the user opened.

use std::path::{Component, Path, PathBuf};

use super::location::resolve;

#[derive(Clone, Debug, Default)]
pub struct Reach {
    open: Vec<PathBuf>,
    closed: Vec<PathBuf>,
}

impl Reach {
    /// Opens a file, or a folder with all that is in it.
    pub fn open(&mut self, path: &Path) {
        self.open.push(resolve(path));
    }

    /// Closes a file or folder even inside an open one. A folder opened inside it stays open.
    pub fn close(&mut self, path: &Path) {
        self.closed.push(resolve(path));
    }

    /// The answer does not depend on whether the file exists, so it tells nothing of the disk.
    pub fn admit(&self, path: &Path) -> Result<(), String> {
        let real = resolve(path);
        let deepest = |roots: &[PathBuf]| {
            roots
                .iter()
                .filter(|root| real.starts_with(root))
                .map(|root| root.components().count())
                .max()
        };
        // What does not exist was not resolved, and could still climb out.
        let climbs =
            real.components().any(|part| part == Component::ParentDir) || real.is_symlink();
        if !climbs && deepest(&self.open) > deepest(&self.closed) {
            return Ok(());
        }
        Err(format!(
            "{} is outside what the user opened. They can start sheet-filler with --dir FOLDER \
             to open a folder.",
            path.display()
        ))
    }
}
