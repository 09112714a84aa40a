//! The record on disk from which any process can finish a write that another began.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::batch::{Batch, Stray};
use super::scratch::Litter;
use crate::store::{Result, StoreError};
use crate::table::Tab;

#[derive(Default, Serialize, Deserialize)]
pub struct Intent {
    pub scratch: Option<Tab>,
    /// To be removed by the next batch.
    pub litter: Vec<Litter>,
    /// Tokens taken to make a batch fail if it still arrives. They stay while it could.
    pub fences: Vec<String>,
    /// A batch that may have been sent and has not been judged.
    pub sent: Option<Batch>,
    /// Misplaced writes, batch by batch. The last are taken back first.
    pub strays: Vec<Vec<Stray>>,
}

impl Intent {
    pub fn is_settled(&self) -> bool {
        self.sent.is_none() && self.strays.is_empty()
    }
}

pub struct IntentFile(PathBuf);

impl IntentFile {
    pub fn new(folder: &Path, spreadsheet: &str) -> Self {
        Self(folder.join(format!("intent-v1-{spreadsheet}.json")))
    }

    pub fn load(&self) -> Result<Intent> {
        match std::fs::read(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Intent::default()),
            Err(error) => Err(self.failure(&error)),
            // Only a power cut can leave it damaged, and then the scratch tab still has the copies.
            Ok(json) => Ok(serde_json::from_slice(&json).unwrap_or_else(|_| {
                tracing::warn!(path = %self.0.display(), "ignoring a damaged record of a write");
                Intent::default()
            })),
        }
    }

    pub fn save(&self, intent: &Intent) -> Result<()> {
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
