//! A local .xlsx or .xlsm file.

use std::path::Path;
use std::sync::Arc;

use super::local::{Document, LocalFile};
use super::{Outcome, Outline, Profile, Result, Selection, StoreError};
use crate::rules::Plan;
use crate::table::{Grid, Page, Tab};

pub struct Workbook {
    file: LocalFile,
}

impl Workbook {
    pub fn new(path: &Path) -> Self {
        Self { file: LocalFile::new(path) }
    }

    fn unsupported<T>(&self) -> Result<T> {
        let path = self.file.path().display();
        Err(StoreError::Failed(format!("{path} is a workbook, which this build cannot open.")))
    }
}

impl Document for Workbook {
    const PROFILE: Profile = Profile { longest_text: 32_767, has_notes: true };

    fn outline(&mut self) -> Result<Outline> {
        self.unsupported()
    }

    fn scan(&mut self, _: &Tab) -> Result<Arc<Grid>> {
        self.unsupported()
    }

    fn read(&mut self, _: &Selection) -> Result<Page> {
        self.unsupported()
    }

    fn apply(&mut self, _: &Plan) -> Result<Vec<Outcome>> {
        self.unsupported()
    }
}
