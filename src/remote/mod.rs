//! Outbound HTTP: credentials, quota and retry. Knows nothing of spreadsheets.

mod credential;
mod endpoint;
pub mod google_oauth;
mod microsoft;
mod oauth;
mod quota;
pub mod secret_file;
mod service_account;

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use reqwest::header::HeaderMap;
use reqwest::{RequestBuilder, StatusCode};

pub use credential::Credential;
pub use endpoint::Endpoint;
pub use microsoft::MicrosoftLogin;
pub use quota::{Kind, Quota};
pub use service_account::ServiceAccount;

/// One account's access to one service.
pub struct Remote {
    pub endpoint: Endpoint,
    pub credential: Arc<dyn Credential>,
    pub quota: Quota,
    pub patience: Patience,
}

#[derive(Clone, Copy, Debug)]
pub struct Patience {
    /// How long to wait for the answer to a small request.
    pub timeout: Duration,
    /// The pause after a first failure; each further one doubles it.
    pub backoff: Duration,
    /// How long a request that keeps failing is repeated.
    pub persistence: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(20),
            backoff: Duration::from_millis(500),
            persistence: Duration::from_secs(25),
        }
    }
}

impl Patience {
    pub async fn back_off(&self, failures: u32) {
        let pause = self.backoff * 2u32.pow(failures.min(4));
        tokio::time::sleep(pause.mul_f64(1.0 + fastrand::f64() / 2.0)).await;
    }
}

#[derive(Debug)]
pub enum Failure {
    /// No token can be had until a person acts.
    Credential(String),
    /// The request never left this machine.
    NotSent(String),
    /// A timeout, a dropped reply or a 5xx: the request may have taken effect.
    Unknown(String),
    /// The quota now knows how long to wait.
    Throttled,
    Rejected {
        status: StatusCode,
        body: Bytes,
    },
}

/// Reads a service's own way of saying "slow down", and for how long, from a failed reply.
pub type Throttle = fn(StatusCode, &HeaderMap, &[u8]) -> Option<Duration>;

/// A request that can be built again for each attempt.
pub struct Call<'a> {
    pub kind: Kind,
    pub build: &'a (dyn Fn(&Endpoint) -> RequestBuilder + Sync),
    pub throttle: Throttle,
}

impl Remote {
    /// Sends a request that is safe to repeat until it gets an answer, or patience runs out.
    pub async fn insist(&self, call: &Call<'_>) -> Result<Bytes, Failure> {
        let (start, mut failures) = (Instant::now(), 0);
        loop {
            self.quota.wait(call.kind).await;
            match self.send(call).await {
                Err(Failure::Throttled) if failures < 3 => {}
                // Waiting does not mend a wrong address or a machine that is offline.
                Err(Failure::NotSent(_)) if failures < 2 => self.patience.back_off(failures).await,
                Err(Failure::Unknown(_)) if start.elapsed() < self.patience.persistence => {
                    self.patience.back_off(failures).await;
                }
                answer => return answer,
            }
            failures += 1;
        }
    }

    /// Sends a request at most once, and never after a wait, which would outdate what it rests on.
    pub async fn send(&self, call: &Call<'_>) -> Result<Bytes, Failure> {
        match self.exchange(call, false).await {
            Err(Failure::Rejected { status: StatusCode::UNAUTHORIZED, .. }) => {
                self.exchange(call, true).await
            }
            answer => answer,
        }
    }

    async fn exchange(&self, call: &Call<'_>, renew_token: bool) -> Result<Bytes, Failure> {
        let token = self.credential.token(renew_token).await?;
        let (client, request) = (call.build)(&self.endpoint).bearer_auth(token).build_split();
        let mut request = request.map_err(transport_failure)?;
        request.timeout_mut().get_or_insert(self.patience.timeout);
        if !self.quota.spend(call.kind) {
            return Err(Failure::Throttled);
        }
        let response = client.execute(request).await.map_err(transport_failure)?;
        let (status, headers) = (response.status(), response.headers().clone());
        let body = response.bytes().await.map_err(transport_failure)?;
        if status.is_success() {
            Ok(body)
        } else if let Some(pause) = (call.throttle)(status, &headers, &body) {
            self.quota.block(call.kind, pause);
            Err(Failure::Throttled)
        } else if status.is_server_error() || status == StatusCode::REQUEST_TIMEOUT {
            Err(Failure::Unknown(format!("it answered {status}")))
        } else {
            Err(Failure::Rejected { status, body })
        }
    }
}

pub fn transport_failure(error: reqwest::Error) -> Failure {
    let not_sent = error.is_connect() || error.is_builder();
    let cause = cause_of(error);
    if not_sent { Failure::NotSent(cause) } else { Failure::Unknown(cause) }
}

pub fn cause_of(error: reqwest::Error) -> String {
    format!("{:#}", anyhow::Error::new(error.without_url()))
}
