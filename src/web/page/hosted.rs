//! Who may use a connector's page: a browser that has signed in with Google, known by a cookie.

use std::sync::Arc;

use async_trait::async_trait;
use axum::extract::{Request, State};
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, HeaderValue};
use axum::middleware::Next;
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::json;

use super::api::Failure;
use crate::error::Result;
use crate::mcp::Identity;
use crate::web::Gate;
use crate::web::oauth::Connector;

/// Another site can make a browser send our cookie, but not this header with it.
const PROOF_OF_PAGE: &str = "x-sheet-filler-page";

pub struct Sessions(pub Arc<Connector>);

#[async_trait]
impl Gate for Sessions {
    async fn identify(&self, token: &str) -> Result<Option<Identity>> {
        self.0.session(token)
    }

    /// By this the page knows to offer Google's sign-in.
    fn challenge(&self, _: bool) -> String {
        r#"Cookie realm="sheet-filler""#.to_owned()
    }

    fn remedy(&self) -> &'static str {
        "Open this server's page in a browser, and sign in with Google."
    }

    /// The connector is the listener's own gate too.
    async fn close(&self) {}
}

/// Shows the guards the session in place of whatever token was sent.
pub async fn cookie_only(
    State(connector): State<Arc<Connector>>,
    mut request: Request,
    next: Next,
) -> Response {
    let headers = request.headers_mut();
    let session = connector.session_cookie(headers).filter(|_| headers.contains_key(PROOF_OF_PAGE));
    match session.and_then(|session| HeaderValue::try_from(format!("Bearer {session}")).ok()) {
        Some(session) => headers.insert(AUTHORIZATION, session),
        None => headers.remove(AUTHORIZATION),
    };
    next.run(request).await
}

pub fn sign_in(connector: Arc<Connector>) -> Router {
    let depart =
        async move |headers: HeaderMap| connector.begin_session(&headers).map_err(Failure::from);
    Router::new().route("/sign-in", get(depart))
}

pub fn sign_out(connector: Arc<Connector>) -> Router {
    let end = async move |headers: HeaderMap| {
        connector
            .end_session(&headers)
            .map(|cookie| (cookie, Json(json!({}))))
            .map_err(Failure::from)
    };
    Router::new().route("/api/sign-out", post(end))
}
