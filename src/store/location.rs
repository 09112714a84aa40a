//! What a person or an agent may call a spreadsheet.

use std::fmt;
use std::path::{Path, PathBuf};

use super::google::SheetLink;
use super::onedrive::DriveLink;
use crate::table::TabId;

#[derive(Clone, Debug, PartialEq)]
pub enum Location {
    Google(SheetLink),
    OneDrive(DriveLink),
    /// Absolute, with links resolved. It need not exist.
    File(PathBuf),
}

impl Location {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if let Some(link) = DriveLink::parse(text) {
            return link.map(Self::OneDrive);
        }
        let from_url =
            || url::Url::parse(text).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok();
        let in_home = || Some(dirs::home_dir()?.join(text.strip_prefix("~/")?));
        let is_link = text.contains("://") || text.starts_with("docs.google.com/");
        if let Some(path) = from_url().or_else(in_home) {
            Ok(Self::file(&path))
        } else if !is_link
            && !text.is_empty()
            && (Path::new(text).extension().is_some() || Path::new(text).exists())
        {
            Ok(Self::file(Path::new(text)))
        } else {
            SheetLink::parse(text).map(Self::Google).ok_or_else(|| {
                format!(
                    "{} names no spreadsheet. Give a Google Sheets ID, a link that holds \
                     /spreadsheets/d/ID, a OneDrive or SharePoint link, or the path of a file.",
                    crate::rules::quoted(text)
                )
            })
        }
    }

    pub fn file(path: &Path) -> Self {
        Self::File(resolve(path))
    }

    /// Like its display, but keeps the tab.
    pub fn link(&self) -> String {
        match self.tab() {
            Some(tab) => format!("https://docs.google.com/spreadsheets/d/{self}/edit#gid={tab}"),
            None => self.to_string(),
        }
    }

    /// The tab that a link points at.
    pub fn tab(&self) -> Option<TabId> {
        match self {
            Self::Google(link) => link.tab,
            Self::OneDrive(_) | Self::File(_) => None,
        }
    }
}

/// The same for every spelling of one spreadsheet, and read back by [`Location::parse`].
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Google(link) => f.write_str(link.id()),
            Self::OneDrive(link) => link.fmt(f),
            Self::File(path) => path.display().fmt(f),
        }
    }
}

/// Resolves as much of a path as exists.
pub fn resolve(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let existing = path.ancestors().find_map(|ancestor| {
        let rest = path.strip_prefix(ancestor).ok()?;
        Some(ancestor.canonicalize().ok()?.components().chain(rest.components()).collect())
    });
    existing.unwrap_or(path)
}
