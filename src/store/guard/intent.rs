//! The record on disk from which any process can finish a write that another began.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::store::{Result, StoreError};

pub struct IntentFile(PathBuf);

impl IntentFile {
    pub fn new(folder: &Path, spreadsheet: &str) -> Self {
        Self(folder.join(format!("intent-v1-{spreadsheet}.json")))
    }

    pub fn load<T: Default + DeserializeOwned>(&self) -> Result<T> {
        match std::fs::read(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(T::default()),
            Err(error) => Err(self.failure(&error)),
            // Only a power cut can leave it damaged.
            Ok(json) => Ok(serde_json::from_slice(&json).unwrap_or_else(|_| {
                tracing::warn!(path = %self.0.display(), "ignoring a damaged record of a write");
                T::default()
            })),
        }
    }

    pub fn save(&self, intent: &impl Serialize) -> Result<()> {
        let save = || {
            let mut draft =
                tempfile::NamedTempFile::new_in(self.0.parent().unwrap_or(Path::new(".")))?;
            draft.write_all(&serde_json::to_vec(intent)?)?;
            draft.persist(&self.0).map(drop).map_err(|failure| failure.error)
        };
        save().map_err(|error| self.failure(&error))
    }

    fn failure(&self, error: &std::io::Error) -> StoreError {
        let path = self.0.display();
        StoreError::Failed(format!("Writes are recorded in {path}, which cannot be used: {error}."))
    }
}
