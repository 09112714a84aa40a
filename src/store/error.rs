//! The failures of every store. Each message names the cause and the remedy.

use std::time::Duration;

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum StoreError {
    /// A local file that is not there yet. Adding a tab creates it.
    #[error("{0} does not exist. Check the path, or create it with filler_init.")]
    Missing(String),
    /// What the caller knew of the spreadsheet no longer fits: start again from its outline.
    #[error("The spreadsheet keeps changing. Nothing was overwritten; try again.")]
    Outdated,
    #[error("The request quota is used up. Try again in {} s.", .retry_after.as_secs() + 1)]
    Throttled { retry_after: Duration },
    /// The service is down or out of reach, which time may mend.
    #[error("{0}")]
    Unavailable(String),
    #[error("{0}")]
    NotConfigured(String),
    #[error("{0}")]
    Failed(String),
}
