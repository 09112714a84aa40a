//! The one seam of authentication: from a request's bearer token to who is calling.

use std::sync::Arc;

use async_trait::async_trait;
use axum::Router;

use crate::error::Result;
use crate::mcp::Identity;

#[async_trait]
pub trait Gate: Send + Sync + 'static {
    /// `None` is answered with 401. An error is logged and answered with 503, so that a client
    /// keeps a token that could not be checked.
    ///
    /// A caller's [`Identity`] holds its default sheet and its run, so return clones of one.
    async fn identify(&self, token: &str) -> Result<Option<Identity>>;

    /// The `WWW-Authenticate` header of a 401.
    fn challenge(&self, token_was_sent: bool) -> String;

    /// The next step for the person who sees a 401.
    fn remedy(&self) -> &'static str;

    /// Routes that need no token, such as those that hand one out.
    ///
    /// A page with a form must not set `Referrer-Policy: no-referrer`: browsers then post with
    /// `Origin: null`, which is refused.
    fn routes(self: Arc<Self>) -> Router {
        Router::new()
    }

    /// Whether pages of other origins may call this one of its routes.
    fn is_open_to_any_origin(&self, _path: &str) -> bool {
        false
    }

    /// Closes every office that it has handed out.
    async fn close(&self);
}
