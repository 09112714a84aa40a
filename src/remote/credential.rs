//! Where bearer tokens come from.

use async_trait::async_trait;

use super::Failure;

#[async_trait]
pub trait Credential: Send + Sync {
    /// The address that a spreadsheet must be shared with. Quota is counted for each account.
    fn account(&self) -> String;

    /// `renew` says that the service refused the last token.
    async fn token(&self, renew: bool) -> Result<String, Failure>;
}
