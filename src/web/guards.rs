//! What a request passes before a handler sees it: name, token, rate, size and time.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Json;
use axum::body::{Body, HttpBody};
use axum::extract::{ConnectInfo, MatchedPath, Request, State};
use axum::http::header::{AUTHORIZATION, ORIGIN, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::rate::{Limiter, Rate};
use super::{Gate, MCP_PATH, PublicUrl, names};
use crate::mcp::Identity;

pub struct Guards {
    pub(super) gate: Arc<dyn Gate>,
    pub(super) limits: Limits,
    pub(super) public_url: Option<PublicUrl>,
    callers: Limiter<Arc<str>>,
    strangers: Limiter<IpAddr>,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub caller_rate: Rate,
    /// For each address: wrong tokens, and routes that need none.
    pub stranger_rate: Rate,
    pub caller_bytes: usize,
    pub stranger_bytes: usize,
    /// Also how long an idle connection is kept.
    pub header_time: Duration,
    pub body_time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            // Ten calls a second from each of 200 agents that share a token.
            caller_rate: Rate { per_second: 2_000, burst: 4_000 },
            stranger_rate: Rate { per_second: 10, burst: 200 },
            // As over stdio: 5,000 cells of 3 kB each, evidence included.
            caller_bytes: 16 << 20,
            stranger_bytes: 64 << 10,
            header_time: Duration::from_secs(30),
            body_time: Duration::from_secs(60),
        }
    }
}

impl Guards {
    pub(super) fn new(gate: Arc<dyn Gate>, public_url: Option<PublicUrl>, limits: Limits) -> Self {
        let (callers, strangers) =
            (Limiter::new(limits.caller_rate), Limiter::new(limits.stranger_rate));
        Self { gate, limits, public_url, callers, strangers }
    }

    /// The token is checked before a stranger's rate, so that a flood locks no caller out.
    async fn identify(&self, token: Option<&str>, sender: IpAddr) -> Result<Identity, Response> {
        let found = match token {
            Some(token) => self.gate.identify(token).await,
            None => Ok(None),
        };
        if let Ok(Some(identity)) = found {
            let name = Arc::clone(&identity.name);
            return self.callers.admit(name, Instant::now()).map(|()| identity).map_err(too_many);
        }
        self.strangers.admit(sender, Instant::now()).map_err(too_many)?;
        if let Err(error) = found {
            tracing::error!(%error, "a token could not be checked");
            let message = "The token could not be checked. The server's log says why.";
            return Err(refusal(StatusCode::SERVICE_UNAVAILABLE, message));
        }
        let cause = if token.is_some() { "The token is not valid." } else { "A token is needed." };
        let message = format!("{cause} {}", self.gate.remedy());
        let challenge = [(WWW_AUTHENTICATE, self.gate.challenge(token.is_some()))];
        Err((challenge, refusal(StatusCode::UNAUTHORIZED, &message)).into_response())
    }

    /// Runs the handler once the whole body has come.
    async fn receive(&self, most: usize, request: Request, next: Next) -> Response {
        let (parts, body) = request.into_parts();
        let too_large = || {
            let message = format!("The request is over {} KiB. Send it in parts.", most >> 10);
            refusal(StatusCode::PAYLOAD_TOO_LARGE, &message)
        };
        if body.size_hint().lower() > most as u64 {
            return too_large();
        }
        match tokio::time::timeout(self.limits.body_time, axum::body::to_bytes(body, most)).await {
            Ok(Ok(bytes)) => next.run(Request::from_parts(parts, Body::from(bytes))).await,
            Ok(Err(error)) => match error.into_inner().is::<http_body_util::LengthLimitError>() {
                true => too_large(),
                false => refusal(StatusCode::BAD_REQUEST, "The body broke off. Send it again."),
            },
            Err(_) => {
                refusal(StatusCode::REQUEST_TIMEOUT, "The body came too slowly. Send it again.")
            }
        }
    }

    /// Behind a tunnel every connection comes from the tunnel, which appends the real address.
    fn sender(&self, peer: SocketAddr, headers: &HeaderMap) -> IpAddr {
        let peer = peer.ip().to_canonical();
        let is_near = match peer {
            IpAddr::V4(peer) => peer.is_loopback() || peer.is_private() || peer.is_link_local(),
            IpAddr::V6(peer) => peer.is_loopback() || peer.is_unique_local(),
        };
        let forwarded = || {
            let list = headers.get_all("x-forwarded-for").into_iter().next_back()?.to_str().ok()?;
            list.rsplit(',').next()?.trim().parse::<IpAddr>().ok()
        };
        let proxied = (is_near && self.public_url.is_some()).then(forwarded).flatten();
        match proxied.unwrap_or(peer).to_canonical() {
            // One subscriber has a whole /64.
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        }
    }
}

pub(super) async fn callers_only(
    State(guards): State<Arc<Guards>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    mut request: Request,
    next: Next,
) -> Response {
    let headers = request.headers();
    let identity = match guards.identify(bearer_token(headers), guards.sender(peer, headers)).await
    {
        Ok(identity) => identity,
        Err(refusal) => return refusal,
    };
    request.extensions_mut().insert(identity.clone());
    let mut response = guards.receive(guards.limits.caller_bytes, request, next).await;
    response.extensions_mut().insert(identity);
    response
}

pub(super) async fn anyone(
    State(guards): State<Arc<Guards>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Response {
    match guards.strangers.admit(guards.sender(peer, request.headers()), Instant::now()) {
        Ok(()) => guards.receive(guards.limits.stranger_bytes, request, next).await,
        Err(wait) => too_many(wait),
    }
}

pub(super) async fn own_names_only(
    State(guards): State<Arc<Guards>>,
    mut request: Request,
    next: Next,
) -> Response {
    if guards.gate.is_open_to_any_origin(request.uri().path()) {
        request.headers_mut().remove(ORIGIN);
    }
    match names::check(request.headers(), guards.public_url.as_ref()) {
        Ok(()) => next.run(request).await,
        Err(message) => refusal(StatusCode::FORBIDDEN, message),
    }
}

/// Logs the route's pattern and not the path, which, like the query, could hold a secret.
pub(super) async fn log(request: Request, next: Next) -> Response {
    let (start, method) = (Instant::now(), request.method().clone());
    let route = request.extensions().get::<MatchedPath>().cloned();
    let response = next.run(request).await;
    tracing::info!(
        method = method.as_str(),
        route = route.as_ref().map(MatchedPath::as_str),
        status = response.status().as_u16(),
        caller = response.extensions().get::<Identity>().map(|identity| &*identity.name),
        ms = start.elapsed().as_micros() as f64 / 1e3,
        "request"
    );
    response
}

pub(super) async fn not_found() -> Response {
    refusal(StatusCode::NOT_FOUND, &format!("Nothing is here. MCP is served at {MCP_PATH}."))
}

/// In the shape of an OAuth error, which clients show to their user.
pub fn refusal(status: StatusCode, message: &str) -> Response {
    let error = status.canonical_reason().unwrap_or_default().to_lowercase().replace(' ', "_");
    (status, Json(json!({ "error": error, "error_description": message }))).into_response()
}

fn too_many(wait: Duration) -> Response {
    let seconds = wait.as_secs() + 1;
    let message = format!("Too many requests. Retry in {seconds} s.");
    ([(RETRY_AFTER, seconds)], refusal(StatusCode::TOO_MANY_REQUESTS, &message)).into_response()
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = names::only(headers, AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}
