//! An address that tokens may be sent to, and the client that reaches it.

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::{Client, ClientBuilder, Method, RequestBuilder};
use url::{Host, Url};

/// Google compresses only for clients that say "gzip" here too.
const USER_AGENT: &str = concat!("sheet-filler/", env!("CARGO_PKG_VERSION"), " (gzip)");

#[derive(Clone, Debug)]
pub struct Endpoint {
    url: Url,
    client: Client,
}

impl Endpoint {
    /// `setting` names where the address came from, for the error.
    pub fn new(address: &str, setting: &str) -> Result<Self, String> {
        static DIRECT: OnceLock<Client> = OnceLock::new();
        static PROXIED: OnceLock<Client> = OnceLock::new();
        let url = Self::check(address, setting)?;
        // Plain http goes only to this machine, so it needs no certificates, and a proxy must not
        // see its tokens.
        let (shared, builder) = match url.scheme() {
            "http" => (&DIRECT, builder().no_proxy().tls_certs_only([])),
            _ => (&PROXIED, builder()),
        };
        let client = match shared.get() {
            Some(client) => client.clone(),
            None => builder.build().map_err(|error| format!("HTTPS cannot be set up: {error}"))?,
        };
        Ok(Self { url, client: shared.get_or_init(|| client).clone() })
    }

    pub fn check(address: &str, setting: &str) -> Result<Url, String> {
        let url = Url::parse(address.trim()).ok();
        url.filter(|url| url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url)))
            .ok_or_else(|| format!("{setting} must be an https URL, or an http URL on loopback."))
    }

    /// What follows the address in a link, if the link leads here.
    pub fn rest_of<'a>(&self, link: &'a str) -> Option<&'a str> {
        link.strip_prefix(self.url.as_str().trim_end_matches('/'))
            .filter(|rest| rest.starts_with('/'))
    }

    /// `rest` is appended to the address as it is, so its parts must be escaped already.
    pub fn request(&self, method: Method, rest: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{rest}", self.url.as_str().trim_end_matches('/')))
    }
}

fn builder() -> ClientBuilder {
    Client::builder()
        .user_agent(USER_AGENT)
        .connect_timeout(Duration::from_secs(10))
        .redirect(reqwest::redirect::Policy::none())
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
