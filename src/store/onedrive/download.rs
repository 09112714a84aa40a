//! A file that the workbook API does not open: downloaded whenever it has changed, never written.

use std::sync::Arc;

use tokio::sync::Mutex;

use super::DriveLink;
use super::drive::Drive;
use crate::store::xlsx::{COLUMNS, ROWS};
use crate::store::{Result, Selection, StoreError};
use crate::table::{Grid, Page, Tab};

type Tabs = Vec<(Arc<Tab>, Arc<Grid>)>;

pub struct Download {
    drive: Drive,
    link: DriveLink,
    reason: String,
    /// With the tag of the content that they were read from.
    tabs: Mutex<(Option<String>, Tabs)>,
}

impl Download {
    pub fn new(drive: Drive, link: DriveLink, reason: String) -> Self {
        Self { drive, link, reason, tabs: Mutex::default() }
    }

    pub fn refusal(&self) -> StoreError {
        StoreError::Failed(format!("This file can be read but not written: {}.", self.reason))
    }

    pub async fn tabs(&self) -> Result<Tabs> {
        let mut known = self.tabs.lock().await;
        let item = self.drive.item(&self.link).await?;
        if item.c_tag.is_none() || item.c_tag != known.0 {
            let tabs = self.drive.download(&item).await?.tabs.into_iter().map(|contents| {
                let title = if contents.title.is_empty() { item.stem() } else { contents.title };
                let id = crc32fast::hash(title.as_bytes()).into();
                let tab = Tab { id, title, hidden: contents.hidden, height: ROWS, width: COLUMNS };
                (Arc::new(tab), contents.grid)
            });
            *known = (item.c_tag.clone(), tabs.collect());
        }
        Ok(known.1.clone())
    }

    pub async fn scan(&self, tab: &Tab) -> Result<Arc<Grid>> {
        Ok(Arc::clone(&find(&self.tabs().await?, tab)?.1))
    }

    pub async fn read(&self, selections: &[Selection]) -> Result<Vec<Page>> {
        let tabs = self.tabs().await?;
        let page = |selection: &Selection| {
            let (tab, grid) = find(&tabs, &selection.tab)?;
            Ok(Page { tab: Arc::clone(tab), ..grid.page(&selection.areas) })
        };
        selections.iter().map(page).collect()
    }
}

fn find<'a>(tabs: &'a Tabs, wanted: &Tab) -> Result<&'a (Arc<Tab>, Arc<Grid>)> {
    tabs.iter().find(|(tab, _)| tab.id == wanted.id).ok_or(StoreError::Outdated)
}
