//! Why a host's file was left alone. No message quotes the file, which holds others' secrets.

use std::path::{Path, PathBuf};

use crate::store::StoreError;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum HostError {
    #[error("{} was left alone: {problem}", .file.display())]
    Refused { file: PathBuf, problem: Problem },
    #[error(transparent)]
    Disk(#[from] StoreError),
    #[error("Your home folder is unknown. Set HOME and try again.")]
    NoHome,
    #[error("{} cannot go in a config file, because it is not Unicode. Rename it.", .0.display())]
    NotUnicode(PathBuf),
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Problem {
    #[error("it is not valid {syntax} at line {line}. Correct it and try again.")]
    Invalid { syntax: &'static str, line: usize },
    #[error("it is not UTF-8 text. Save it as UTF-8 and try again.")]
    NotUtf8,
    #[error("it is larger than {0} MiB. Add or remove the entry in the host itself.")]
    TooLarge(u64),
    #[error("it is a link to a file that does not exist. Repair the link and try again.")]
    BrokenLink,
    #[error("{what} should be a {expected}. Correct it and try again.")]
    Unexpected { what: String, expected: &'static str },
    #[error("its sheet-filler entry is a remote server. Uninstall that first to replace it.")]
    Remote,
    #[error("creating it would make the host ignore your {0}. Convert that in the host first.")]
    WouldHide(&'static str),
    #[error(
        "the entry could not be changed without touching something else, such as a repeated key \
         or a YAML alias. Edit it by hand."
    )]
    Entangled,
    #[error("another program changed it meanwhile. Try again.")]
    Changed,
}

impl Problem {
    pub(super) fn at(self, file: &Path) -> HostError {
        HostError::Refused { file: file.to_owned(), problem: self }
    }
}
