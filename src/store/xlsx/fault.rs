//! Why a workbook could not be read or changed, in words that follow the file's path.

use std::io;

use super::UNPACKED_LIMIT;
use crate::store::StoreError;

pub type Result<T, E = Fault> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("is not an .xlsx workbook. Open it in a spreadsheet program and save it as one.")]
    NotWorkbook,
    #[error(
        "is encrypted or in the old .xls format. Save it from Excel as .xlsx without a password."
    )]
    Compound,
    #[error(
        "is damaged or cut short ({0}). Restore a copy, or repair it in a spreadsheet program."
    )]
    Damaged(String),
    #[error(
        "unpacks to more than the limit of {} MB. Split it into smaller workbooks.",
        UNPACKED_LIMIT >> 20
    )]
    TooLarge,
    /// The reason is a whole sentence or two.
    #[error("is unchanged. {0}")]
    Refused(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Fault {
    pub fn damaged(detail: impl ToString) -> Self {
        Self::Damaged(detail.to_string())
    }
}

/// All of it comes from unpacking what is already in memory.
impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::damaged(error)
    }
}

impl From<zip::result::ZipError> for Fault {
    fn from(error: zip::result::ZipError) -> Self {
        Self::damaged(error)
    }
}
