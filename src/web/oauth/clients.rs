//! Who a client says it is, by registering or by a document at its ID, and where it may be answered.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::{Connector, Refusal, now};
use crate::remote::Endpoint;
use crate::state::Client;
use crate::web::random_secret;

const MOST_REDIRECTS: usize = 20;
pub const LONGEST_URL: usize = 512;
const LONGEST_NAME: usize = 80;
/// How long a fetched document is used before it is fetched again.
const DOCUMENT_LIFE: Duration = Duration::from_secs(600);

/// What we use of a registration or a document. Grant types that we lack are no obstacle.
#[derive(Deserialize)]
struct Metadata {
    client_id: Option<String>,
    client_name: Option<String>,
    redirect_uris: Vec<String>,
    token_endpoint_auth_method: Option<String>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

/// The reply says what was registered, which may be less than was asked for.
pub async fn register(
    State(connector): State<Arc<Connector>>,
    body: Bytes,
) -> Result<(StatusCode, Json<Value>), Refusal> {
    let client = Metadata::read(&body)?.into_client(random_secret()?)?;
    connector.users.state().put_client(&client)?;
    let reply = json!({
        "client_id": client.id,
        "client_id_issued_at": client.time / 1000,
        "client_name": client.name,
        "redirect_uris": client.redirect_uris,
        "token_endpoint_auth_method": "none",
        "grant_types": super::token::GRANT_TYPES,
        "response_types": ["code"],
    });
    Ok((StatusCode::CREATED, Json(reply)))
}

impl Connector {
    /// A document that cannot be had now is replaced by its last good copy.
    pub(super) async fn client(&self, id: &str) -> Result<Client, Refusal> {
        let state = self.users.state();
        let known = state.client(id)?;
        let is_fresh = |client: &Client| now() - client.time < DOCUMENT_LIFE.as_millis() as i64;
        if !id.contains("://") || known.as_ref().is_some_and(is_fresh) {
            let unknown =
                "This server does not know the app. Remove the connector and add it again.";
            return known.ok_or_else(|| Refusal::new("invalid_client", unknown));
        }
        let fetched = self.documents.fetch(id).await.and_then(|body| document(id, &body));
        match fetched {
            Ok(client) => {
                state.put_client(&client)?;
                Ok(Client { approved: known.is_some_and(|known| known.approved), ..client })
            }
            Err(cause) => {
                tracing::warn!(cause, "a client's document could not be used");
                let problem = format!("The app's description cannot be used. {cause}");
                known.ok_or_else(|| Refusal::new("invalid_client", problem))
            }
        }
    }
}

fn document(id: &str, body: &[u8]) -> Result<Client, String> {
    let metadata = Metadata::read(body).map_err(|_| "It is not a client's metadata document.")?;
    // ChatGPT prefers private_key_jwt, and lists `none` only among those it supports.
    let methods = metadata.token_endpoint_auth_methods_supported.iter().flatten();
    let preferred = metadata.token_endpoint_auth_method.as_deref().unwrap_or("none");
    if metadata.client_id.as_deref() != Some(id) {
        return Err("Its client_id is not its own address.".into());
    } else if !methods.map(String::as_str).chain([preferred]).any(|method| method == "none") {
        return Err("It does not allow the token endpoint method \"none\".".into());
    }
    metadata.into_client(id.to_owned()).map_err(|refusal| refusal.description)
}

impl Metadata {
    fn read(json: &[u8]) -> Result<Self, Refusal> {
        serde_json::from_slice(json).map_err(|error| {
            let problem = format!("Send a JSON object with redirect_uris: {error}.");
            Refusal::new("invalid_client_metadata", problem)
        })
    }

    /// Cursor lists a `cursor://` address beside those that are safe, so the rest are dropped.
    fn into_client(mut self, id: String) -> Result<Client, Refusal> {
        self.redirect_uris.retain(|uri| safe_redirect(uri).is_some());
        if !(1..=MOST_REDIRECTS).contains(&self.redirect_uris.len()) {
            let problem = format!(
                "redirect_uris needs 1 to {MOST_REDIRECTS} addresses that are https, or http on \
                 loopback, with no fragment and at most {LONGEST_URL} characters."
            );
            return Err(Refusal::new("invalid_redirect_uri", problem));
        }
        // Leaves out what could reorder or hide the text around the name.
        let is_plain = |c: &char| c.is_alphanumeric() || c.is_ascii_graphic() || *c == ' ';
        let name = self.client_name.unwrap_or_default();
        let name: String = name.trim().chars().filter(is_plain).take(LONGEST_NAME).collect();
        let name = if name.is_empty() { "An unnamed app".to_owned() } else { name };
        Ok(Client { id, name, redirect_uris: self.redirect_uris, time: now(), approved: false })
    }
}

/// The address, if it is exactly one of the client's. On loopback the port may differ.
pub fn redirect_of(client: &Client, asked: &str) -> Option<Url> {
    let portless = |uri: &str| {
        let mut url = safe_redirect(uri).filter(is_loopback)?;
        url.set_port(None).ok().map(|()| url)
    };
    let local = portless(asked);
    let matches = |uri: &String| uri == asked || (local.is_some() && portless(uri) == local);
    safe_redirect(asked).filter(|_| client.redirect_uris.iter().any(matches))
}

/// Among safe addresses, only those on loopback are plain http.
pub fn is_loopback(redirect: &Url) -> bool {
    redirect.scheme() == "http"
}

fn safe_redirect(uri: &str) -> Option<Url> {
    Endpoint::check(uri, "redirect_uri").ok().filter(|url| is_bare(url) && uri.len() <= LONGEST_URL)
}

/// Without a fragment, and without a user name, which can pass for a host.
pub fn is_bare(url: &Url) -> bool {
    url.fragment().is_none() && url.username().is_empty() && url.password().is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    const ID: &str = "https://app.example/client.json";

    fn read(mut extra: Value) -> Result<Client, String> {
        let fields = extra.as_object_mut().unwrap();
        fields.entry("client_id").or_insert(ID.into());
        let redirects = json!(["https://app.example/back", "http://localhost/callback", "app://x"]);
        fields.entry("redirect_uris").or_insert(redirects);
        document(ID, extra.to_string().as_bytes())
    }

    #[test]
    fn a_document_names_itself_and_allows_a_public_client() {
        let mut signs = json!({"token_endpoint_auth_method": "private_key_jwt"});
        assert!(read(signs.clone()).is_err());
        signs["token_endpoint_auth_methods_supported"] = json!(["none", "private_key_jwt"]);
        assert!(read(signs).is_ok());
        assert!(
            read(json!({"grant_types": ["urn:ietf:params:oauth:grant-type:jwt-bearer"]})).is_ok()
        );
        assert!(read(json!({"client_id": "https://other.example/client.json"})).is_err());
        assert!(read(json!({"redirect_uris": ["http://app.example/", "https://a@b.c/"]})).is_err());
        assert_eq!(read(json!({"client_name": " Cl\u{202e}aude\n"})).unwrap().name, "Claude");
    }

    #[test]
    fn a_redirect_matches_exactly_but_for_a_loopback_port() {
        let client = read(json!({})).unwrap();
        assert!(redirect_of(&client, "http://localhost:5151/callback").is_some());
        for other in ["https://app.example:8/back", "http://127.0.0.1/callback", "app://x"] {
            assert!(redirect_of(&client, other).is_none(), "{other}");
        }
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..5_000 {
            let registered = &client.redirect_uris[random.usize(..2)];
            let mut asked = registered.clone();
            for _ in 0..random.usize(..3) {
                let sign = char::from(random.choice(*b"@#?/\\.:1a% ").unwrap());
                asked.insert(random.usize(..=asked.len()), sign);
            }
            if let Some(mut url) = redirect_of(&client, &asked) {
                assert!(asked == *registered || is_loopback(&url), "{asked}");
                url.set_port(None).unwrap();
                assert_eq!(url.as_str(), registered);
            }
        }
    }
}
