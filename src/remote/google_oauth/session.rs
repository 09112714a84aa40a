//! A signed-in account as a credential: renews its access token, and knows when Google has ended it.

use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use tokio::sync::Mutex;

use super::{Denial, GoogleOAuth, Tokens};
use crate::remote::{Credential, Failure};

pub struct Session {
    oauth: GoogleOAuth,
    email: String,
    /// How this account's owner signs in again.
    remedy: &'static str,
    /// Held during a renewal, so that concurrent requests share one.
    tokens: Mutex<Tokens>,
    expired: AtomicBool,
}

impl Session {
    pub fn new(oauth: GoogleOAuth, email: String, tokens: Tokens, remedy: &'static str) -> Self {
        Self { oauth, email, remedy, tokens: Mutex::new(tokens), expired: AtomicBool::new(false) }
    }

    /// Whether Google has refused the refresh token.
    pub fn has_expired(&self) -> bool {
        self.expired.load(Ordering::Relaxed)
    }

    /// Goes on with the tokens of a new sign-in to the same account.
    pub async fn resume(&self, tokens: Tokens) {
        let mut current = self.tokens.lock().await;
        *current = tokens;
        self.expired.store(false, Ordering::Relaxed);
    }
}

#[async_trait]
impl Credential for Session {
    fn account(&self) -> String {
        self.email.clone()
    }

    async fn token(&self, renew: bool) -> Result<String, Failure> {
        let mut tokens = self.tokens.lock().await;
        if !self.has_expired() && (renew || !tokens.are_fresh()) {
            match self.oauth.refresh(&tokens.refresh_token).await {
                Ok(renewed) => *tokens = renewed,
                Err(Denial::Expired) => self.expired.store(true, Ordering::Relaxed),
                Err(Denial::Unreachable(cause)) => {
                    return Err(Failure::NotSent(format!("no token could be fetched: {cause}")));
                }
                Err(denial) => return Err(Failure::Credential(denial.to_string())),
            }
        }
        if self.has_expired() {
            return Err(Failure::Credential(format!(
                "The Google sign-in of {} has expired or was revoked. {} If this happens every \
                 week, the OAuth app is in Testing, where Google ends a sign-in after 7 days: \
                 publish the app in Google Cloud's console, or make it Internal.",
                self.email, self.remedy
            )));
        }
        Ok(tokens.access_token.clone())
    }
}
