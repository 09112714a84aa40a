//! Receives the browser on a port of this machine when it comes back from Google.

use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::Query;
use axum::http::{StatusCode, header};
use axum::routing::get;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot, watch};
use url::Url;

use super::{Account, Callback, GoogleOAuth};

const TIME_LIMIT: Duration = Duration::from_secs(600);

/// A sign-in that goes on in the background until it ends or runs out of time.
#[derive(Clone)]
pub struct Pending {
    /// For the person to open, in a browser on this machine.
    pub link: Url,
    pub deadline: Instant,
    outcome: watch::Receiver<Option<Outcome>>,
}

/// The account's address, or what went wrong.
type Outcome = Result<String, String>;
type Visit = (Callback, oneshot::Sender<Outcome>);

impl Pending {
    /// `keep` stores the account before the browser is told that all went well.
    pub(super) async fn start(
        oauth: GoogleOAuth,
        keep: impl FnOnce(Account) -> Outcome + Send + 'static,
    ) -> Result<Self, String> {
        let failure = |error| format!("No port could be opened for the sign-in: {error}.");
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(failure)?;
        let address = listener.local_addr().map_err(failure)?;
        let redirect = Url::parse(&format!("http://{address}/"));
        let attempt = oauth.begin(redirect.map_err(|error| error.to_string())?);
        let (link, deadline) = (attempt.link.clone(), Instant::now() + TIME_LIMIT);
        let (report, outcome) = watch::channel(None);
        let (visitors, mut visits) = mpsc::channel(1);
        let (stop, stopped) = oneshot::channel::<()>();
        let server = axum::serve(listener, reception(attempt.state.clone(), visitors));
        let server = server.with_graceful_shutdown(async { drop(stopped.await) });
        let server = tokio::spawn(server.into_future());
        tokio::spawn(async move {
            let outcome = match tokio::time::timeout_at(deadline.into(), visits.recv()).await {
                Ok(Some((callback, browser))) => {
                    let outcome = oauth.finish(attempt, callback).await.and_then(keep);
                    let _ = browser.send(outcome.clone());
                    outcome
                }
                _ => Err("The sign-in was not finished within 10 minutes. Start again.".into()),
            };
            drop((visits, stop));
            // The browser gets its page before a command that waits for the outcome exits.
            let _ = tokio::time::timeout(Duration::from_millis(500), server).await;
            report.send_replace(Some(outcome));
        });
        Ok(Self { link, deadline, outcome })
    }

    pub fn is_over(&self) -> bool {
        self.outcome.borrow().is_some()
    }

    pub async fn outcome(mut self) -> Outcome {
        let outcome = self.outcome.wait_for(Option::is_some).await;
        let outcome = outcome.ok().and_then(|outcome| outcome.clone());
        outcome.unwrap_or_else(|| Err("The sign-in was interrupted. Start again.".into()))
    }
}

/// Any page or program can reach the port, so a request without the state changes nothing.
fn reception(state: String, visitors: mpsc::Sender<Visit>) -> Router {
    let receive = move |Query(callback): Query<Callback>| async move {
        let (reply, outcome) = oneshot::channel();
        let (given, state) = (callback.state.as_bytes(), state.as_bytes());
        if aws_lc_rs::constant_time::verify_slices_are_equal(given, state).is_ok() {
            let _ = visitors.send((callback, reply)).await;
        } else {
            drop(reply);
        }
        let (status, text) = match outcome.await {
            Ok(Ok(email)) => (
                StatusCode::OK,
                format!("sheet-filler is signed in as {email}. You can close this tab."),
            ),
            Ok(Err(problem)) => (StatusCode::BAD_REQUEST, problem),
            Err(_) => (StatusCode::BAD_REQUEST, "This is not the sign-in in progress.".into()),
        };
        (status, [(header::X_CONTENT_TYPE_OPTIONS, "nosniff")], text)
    };
    Router::new().route("/", get(receive))
}
