//! Local files that were read, kept in memory and given out only while provably unchanged.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use indexmap::IndexMap;

use super::Book;
use crate::store::local::{LocalFile, Stamp};
use crate::store::{Result, formats};

/// Past either, the files unused for longest are dropped, but never the last one read.
const MOST_BYTES: usize = 256 << 20;
const MOST_FILES: usize = 2000;

/// The most recently used comes last.
#[derive(Default)]
pub struct Cache(Mutex<IndexMap<PathBuf, Kept>>);

struct Kept {
    book: Arc<Book>,
    stamp: Stamp,
    size: usize,
}

impl Cache {
    /// Blocks. The lock is held throughout, so that calls made at once read a file only once.
    pub fn read(&self, path: &Path) -> Result<Arc<Book>> {
        let mut files = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let file = LocalFile::new(path);
        let kept = files
            .shift_remove(path)
            .and_then(|mut kept| file.is_unchanged(&mut kept.stamp).then_some(kept));
        if let Some(kept) = kept.filter(|_| formats::is_self_contained(path)) {
            let book = Arc::clone(&kept.book);
            files.insert(path.to_owned(), kept);
            return Ok(book);
        }
        let (_, stamp) = file.open()?;
        let book = Arc::new(Book::new(path.display().to_string(), formats::read(path)?));
        if formats::is_self_contained(path) {
            files.insert(
                path.to_owned(),
                Kept { size: book.size(), book: Arc::clone(&book), stamp },
            );
        }
        let mut size: usize = files.values().map(|kept| kept.size).sum();
        while files.len() > 1 && (size > MOST_BYTES || files.len() > MOST_FILES) {
            size -= files.shift_remove_index(0).map_or(0, |(_, kept)| kept.size);
        }
        Ok(book)
    }
}
