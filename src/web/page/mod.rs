//! The page for a person, and the JSON API under it. A handler converts and calls one operation.
//!
//! The API has a gate of its own, so that what lets a client call `/mcp` does not let it approve.

mod api;
mod assets;
mod files;
mod hosted;
mod local;
mod setup;
mod sheets;
mod tools;
mod uploads;

use std::sync::Arc;

use axum::middleware::{from_fn_with_state, map_response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::json;

use super::oauth::Connector;
use super::{Limits, Site};
pub use local::Keys;
pub use setup::Setup;

/// Room for the framing of a multipart form.
const FORM_BYTES: usize = 64 << 10;

impl Site {
    /// The whole page, for the person at this machine.
    pub fn with_local_page(self, keys: Arc<Keys>, setup: Setup) -> Self {
        let api = sheets::routes().merge(files::routes()).merge(tools::routes());
        let api = api.merge(setup::routes(setup));
        let limits = Limits { caller_bytes: uploads::MOST_BYTES + FORM_BYTES, ..Limits::default() };
        let entrance = Router::new().route("/api/session", post(local::redeem));
        let api = self.behind(Arc::clone(&keys) as _, limits, api);
        self.with_page(entrance.with_state(keys), api)
    }

    /// Sheet, Review and Activity, for the users of a connector.
    pub fn with_hosted_page(self, connector: Arc<Connector>) -> Self {
        let gate = Arc::new(hosted::Sessions(Arc::clone(&connector)));
        let api = sheets::routes().merge(hosted::sign_out(Arc::clone(&connector)));
        let api = self.behind(gate, Limits::default(), api);
        let api = api.layer(from_fn_with_state(Arc::clone(&connector), hosted::cookie_only));
        self.with_page(hosted::sign_in(connector), api.reset_fallback())
    }

    fn with_page(self, entrance: Router, api: Router) -> Self {
        let health = async || Json(json!({ "status": "ok" }));
        let open = assets::routes().merge(entrance).route("/api/health", get(health));
        let site = self.for_anyone(open.layer(map_response(assets::protect)).reset_fallback());
        let api = api.layer(map_response(assets::protect)).reset_fallback();
        Self { routes: site.routes.merge(api), ..site }
    }
}
