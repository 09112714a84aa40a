//! Connects the product's Google store to an API, real or fake.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use sheet_filler::remote::{Endpoint, Patience, Quota, Remote, ServiceAccount};
use sheet_filler::store::google::{self, SheetLink};

use super::sheets::Sheets;

/// Retries at once, and gives up on a service that keeps failing within the second.
pub const HASTE: Patience = Patience {
    timeout: Duration::from_secs(60),
    backoff: Duration::from_micros(100),
    persistence: Duration::from_millis(500),
};

pub async fn remote(url: &str, key: &str, quota: Quota, patience: Patience) -> Arc<Remote> {
    let endpoint = Endpoint::new(url, "the API's URL").unwrap();
    let credential = ServiceAccount::load(key).await.unwrap().into();
    Arc::new(Remote { endpoint, credential, quota, patience })
}

pub async fn fake_remote(sheets: &Sheets, folder: &Path) -> Arc<Remote> {
    let quota = Quota::new(u32::MAX, folder, "fake");
    remote(sheets.url(), &sheets.service_account(), quota, HASTE).await
}

/// A store as a new process would have it, knowing only what `folder` holds.
pub fn store(remote: &Arc<Remote>, spreadsheet: &str, folder: &Path) -> google::Sheets {
    google::Sheets::new(Arc::clone(remote), &SheetLink::parse(spreadsheet).unwrap(), folder)
}
