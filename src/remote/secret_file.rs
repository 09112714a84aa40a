//! A file that holds a secret: owner-only from its first byte, and seen whole or not at all.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use tempfile::NamedTempFile;

pub fn replace(path: &Path, secret: &[u8]) -> io::Result<()> {
    draft(path, secret)?.persist(path).map(drop).map_err(|failure| failure.error)
}

/// Leaves a file that is there already, even if another process has only just made it.
pub fn create(path: &Path, secret: &[u8]) -> io::Result<()> {
    if path.exists() {
        return Ok(());
    }
    match draft(path, secret)?.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(failure.error),
        _ => Ok(()),
    }
}

fn draft(path: &Path, secret: &[u8]) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(secret)?;
    draft.as_file().sync_all().map(|()| draft)
}
