//! `filler_google_auth`. Its actions and status texts are mcp-sheet-filler's; the flow is the
//! browser's, since Google's device flow does not allow the Sheets scope.

use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use validator::Validate;

use super::tool::{About, Context, Effect, Tool, compact};
use crate::error::{Code, Error, Result};
use crate::remote::ServiceAccount;
use crate::remote::google_oauth::{Login, Standing};
use crate::store::GoogleAccess;

const SIGNED_IN: &str = "Authenticated to Google Sheets";
const SIGNED_OUT: &str = "Not authenticated. Use start_auth to begin authentication.";
/// How long `complete_auth` waits for a person who is still at Google's page.
const GRACE: Duration = Duration::from_secs(20);

#[derive(Deserialize, JsonSchema, Validate)]
struct Arguments {
    action: Action,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Action {
    Status,
    StartAuth,
    CompleteAuth,
}

pub fn tool() -> Tool {
    let about = About {
        name: "filler_google_auth",
        title: "Sign in to Google",
        effect: Effect::SignsIn,
        description: "Reports the Google sign-in. start_auth gives a link for the user to open.",
    };
    Tool::new(about, |context, Arguments { action }| answer(context, action))
}

async fn answer(context: Context, action: Action) -> Result<String> {
    let access = &context.office.stores.settings().google_access;
    match (access, action) {
        (GoogleAccess::Machine(login), Action::StartAuth) if !context.is_remote => {
            start(login).await
        }
        (_, Action::StartAuth) => Err(Error::invalid(
            "A sign-in cannot be started over HTTP. Reconnect the connector, or, if the server \
             takes a fixed token, run `sheet-filler login` on its machine.",
        )),
        (GoogleAccess::Machine(login), action) => {
            if action == Action::CompleteAuth && !context.is_remote {
                complete(login).await?;
            }
            status(login.standing().await)
        }
        (GoogleAccess::Credential(credential), _) => {
            status(Standing::of(credential.as_ref()).await)
        }
        (GoogleAccess::ServiceAccount(key), _) => status(match ServiceAccount::load(key).await {
            Ok(credential) => Standing::ServiceAccount(credential.account()),
            Err(problem) => Standing::None(problem),
        }),
        (GoogleAccess::None, _) => status(Standing::None(Login::NO_CREDENTIALS.into())),
    }
}

async fn start(login: &Login) -> Result<String> {
    let pending = login.start().await.map_err(not_configured)?;
    compact(&json!({
        "verification_url": pending.link.as_str(),
        "expires_in": pending.deadline.saturating_duration_since(Instant::now()).as_secs(),
        "instructions": "Ask the user to open verification_url in a browser on this machine and \
            allow access. Then call complete_auth; there is no code.",
        "user_id": "default",
    }))
}

async fn complete(login: &Login) -> Result<()> {
    let Some(pending) = login.pending().await else { return Ok(()) };
    let link = pending.link.clone();
    let outcome = tokio::time::timeout(GRACE, pending.outcome()).await;
    let unfinished = |_| Err(format!("The user has not yet allowed access at {link}"));
    outcome.unwrap_or_else(unfinished).map(drop).map_err(not_configured)
}

fn status(standing: Standing) -> Result<String> {
    let (status, key, detail) = match standing {
        Standing::SignedIn(account) => (SIGNED_IN.to_owned(), "account", account),
        Standing::ServiceAccount(account) => {
            (format!("{SIGNED_IN} (service account)"), "account", account)
        }
        Standing::None(problem) => (SIGNED_OUT.to_owned(), "problem", problem),
    };
    compact(&json!({ "status": status, "user_id": "default", key: detail }))
}

fn not_configured(problem: String) -> Error {
    Error::new(Code::BackendNotConfigured, problem)
}
