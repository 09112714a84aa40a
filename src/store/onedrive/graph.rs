//! Single calls to Microsoft Graph, and what their failures mean for a person.

use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{RequestBuilder, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::remote::{Call, Endpoint, Failure, Kind, Remote};
use crate::store::{Result, StoreError};

/// The pause after a 429 that names none.
pub const USUAL_PAUSE: Duration = Duration::from_secs(5);

pub type Build<'a> = &'a (dyn Fn(&Endpoint) -> RequestBuilder + Sync);

#[derive(Clone)]
pub struct Graph(pub Arc<Remote>);

/// A request, or a part of a batch, that failed.
#[derive(Clone, Debug, Default)]
pub struct Problem {
    pub status: u16,
    /// The inner code, then the outer.
    codes: Vec<String>,
    pub message: String,
}

impl Graph {
    /// For a request that is safe to repeat. Graph's refusal is the inner error.
    pub async fn ask<T: DeserializeOwned>(&self, build: Build<'_>) -> Result<Result<T, Problem>> {
        match self.0.insist(&Call { kind: Kind::Read, build, throttle }).await {
            Ok(reply) => decode(if reply.is_empty() { b"null" } else { &reply[..] }).map(Ok),
            Err(Failure::Rejected { status, body }) => Ok(Err(Problem::of(status.as_u16(), &body))),
            Err(failure) => Err(self.explain(failure)),
        }
    }

    pub async fn get<T: DeserializeOwned>(&self, build: Build<'_>) -> Result<T> {
        self.ask(build).await?.map_err(|problem| self.remedy(&problem))
    }

    pub fn explain(&self, failure: Failure) -> StoreError {
        match failure {
            Failure::Credential(remedy) => StoreError::NotConfigured(remedy),
            Failure::Throttled => {
                StoreError::Throttled { retry_after: self.0.quota.delay(Kind::Read) }
            }
            Failure::NotSent(cause) | Failure::Unknown(cause) => unreachable_error(&cause),
            Failure::Rejected { status, body } => self.remedy(&Problem::of(status.as_u16(), &body)),
        }
    }

    pub fn remedy(&self, problem: &Problem) -> StoreError {
        let (account, Problem { status, message, .. }) = (self.0.credential.account(), problem);
        let held =
            problem.is(&["accessConflict", "invalidSessionAccessConflict", "resourceLocked"]);
        StoreError::Failed(match status {
            _ if held => "Another program has the workbook to itself. Close it there, or turn on \
                AutoSave so that it can be shared, and try again."
                .into(),
            401 => format!(
                "Microsoft does not accept the sign-in of {account}. Sign in again with \
                 `sheet-filler login microsoft`."
            ),
            403 => format!("{account} may not open this file. Share it with {account}."),
            404 => format!(
                "OneDrive has no such file or folder. Check the path or link, and that it is \
                 shared with {account}."
            ),
            500.. => return unreachable_error(&format!("it answered {status}")),
            _ => format!("Microsoft Graph answered {status}: {message}"),
        })
    }
}

impl Problem {
    /// Gateways answer with bodies that are not JSON.
    pub fn of(status: u16, body: &[u8]) -> Self {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Error {
            code: String,
            message: String,
            #[serde(rename = "innerError", alias = "innererror", alias = "error")]
            inner: Option<Box<Error>>,
        }
        let outer = serde_json::from_slice::<Error>(body).ok().and_then(|reply| reply.inner);
        let Error { code, message, inner } = *outer.unwrap_or_default();
        let codes = inner.map(|inner| inner.code).into_iter().chain([code]).collect();
        Self { status, codes, message }
    }

    pub fn is(&self, codes: &[&str]) -> bool {
        self.codes.iter().any(|found| codes.iter().any(|code| found.eq_ignore_ascii_case(code)))
    }

    pub fn ends_session(&self) -> bool {
        self.is(&["invalidSessionReCreatable", "invalidSession"])
            || (matches!(self.status, 502 | 503) && !self.is_passing())
    }

    /// Waiting mends it.
    pub fn is_passing(&self) -> bool {
        self.status == 429 || self.is(&["serviceUnavailableUncategorized", "transientFailure"])
    }

    /// The request may have been carried out all the same.
    pub fn is_undecided(&self) -> bool {
        self.status >= 500 || self.status == 408 || self.is(&["gatewayTimeoutUncategorized"])
    }

    pub fn is_too_large(&self) -> bool {
        self.status == 413
            || self.is(&[
                "rangeExceedsLimit",
                "payloadTooLargeUncategorized",
                "responsePayloadSizeLimitExceeded",
            ])
    }
}

pub fn throttle(status: StatusCode, headers: &HeaderMap, _: &[u8]) -> Option<Duration> {
    let named = headers.get(RETRY_AFTER).and_then(|value| pause(value.to_str().ok()?));
    match status {
        StatusCode::TOO_MANY_REQUESTS => named.or(Some(USUAL_PAUSE)),
        StatusCode::SERVICE_UNAVAILABLE => named,
        _ => None,
    }
}

pub fn pause(retry_after: &str) -> Option<Duration> {
    retry_after.trim().parse::<u32>().ok().map(|seconds| Duration::from_secs(seconds.into()))
}

pub fn unreachable_error(cause: &str) -> StoreError {
    StoreError::Unavailable(format!(
        "OneDrive could not be reached: {cause}. Try again in a minute."
    ))
}

pub fn decode<T: DeserializeOwned>(reply: &[u8]) -> Result<T> {
    serde_json::from_slice(reply).map_err(|_| garbled())
}

pub fn garbled() -> StoreError {
    unreachable_error("its reply is not what Graph sends")
}
