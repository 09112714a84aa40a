//! The names under which this server answers, and the pages that may call it.
//!
//! A web page can point a name of its own at this machine, so a name must be one that we were told
//! of. An IP address cannot be pointed elsewhere, so any will do.

use std::fmt;
use std::net::IpAddr;

use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName};
use url::Url;

use super::MCP_PATH;
use crate::remote::Endpoint;

/// Where a tunnel or proxy publishes the server. Displays as an origin, with no closing slash.
#[derive(Clone, Debug, PartialEq)]
pub struct PublicUrl {
    origin: String,
    host: String,
}

impl PublicUrl {
    /// Takes the address with or without `/mcp`.
    pub fn parse(address: &str) -> Result<Self, String> {
        let url = Endpoint::check(address, "--public-url")?;
        let origin = url.origin().ascii_serialization();
        match url.as_str().strip_prefix(&origin).map(|rest| rest.trim_end_matches('/')) {
            Some("" | MCP_PATH) => {
                Ok(Self { host: url.host_str().unwrap_or_default().to_owned(), origin })
            }
            _ => Err(format!("--public-url takes a host alone, such as {origin}.")),
        }
    }
}

impl fmt::Display for PublicUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.origin)
    }
}

/// The error gives the cause and the next step.
pub fn check(headers: &HeaderMap, public: Option<&PublicUrl>) -> Result<(), &'static str> {
    let host = only(headers, HOST).and_then(|host| host.parse::<Authority>().ok());
    let host = host.filter(|host| is_ours(host.host(), public)).ok_or(
        "This server does not answer to that host name. To publish it under that name, start it \
         with --public-url.",
    )?;
    let is_own_page = |origin: Url| {
        let origin = origin.origin().ascii_serialization();
        public.is_some_and(|public| public.origin == origin)
            || origin.eq_ignore_ascii_case(&format!("http://{host}"))
    };
    let origin = only(headers, ORIGIN).and_then(|origin| Url::parse(origin).ok());
    if headers.contains_key(ORIGIN) && !origin.is_some_and(is_own_page) {
        return Err("Pages of other origins may not call this server. Use an MCP client.");
    }
    Ok(())
}

fn is_ours(name: &str, public: Option<&PublicUrl>) -> bool {
    name.eq_ignore_ascii_case("localhost")
        || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || public.is_some_and(|public| name.eq_ignore_ascii_case(&public.host))
}

/// A header that is sent twice has no one meaning.
pub fn only(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).into_iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(host: &str, origin: Option<&str>) -> bool {
        let mut headers = HeaderMap::new();
        headers.insert(HOST, host.parse().unwrap());
        headers.extend(origin.map(|origin| (ORIGIN, origin.parse().unwrap())));
        check(&headers, Some(&PublicUrl::parse("https://fill.example").unwrap())).is_ok()
    }

    #[test]
    fn answers_to_its_own_names_only() {
        for host in ["localhost", "LOCALHOST:1", "10.0.0.7:80", "[::1]:8", "Fill.Example:443"] {
            assert!(admits(host, None), "{host}");
        }
        for host in ["", "evil.example", "localhost.evil.example", "127.0.0.1.evil.example:80"] {
            assert!(!admits(host, None), "{host}");
        }
    }

    #[test]
    fn only_its_own_pages_may_call() {
        assert!(admits("localhost:8", Some("http://localhost:8")));
        assert!(admits("localhost:8", Some("https://fill.example:443")));
        for origin in ["null", "", "http://localhost:9", "https://fill.example:8", "http://a.b"] {
            assert!(!admits("localhost:8", Some(origin)), "{origin}");
        }
    }

    #[test]
    fn a_public_url_is_an_origin_however_it_is_typed() {
        for typed in ["https://a.example", "HTTPS://A.example:443/", " https://a.example/mcp/"] {
            assert_eq!(PublicUrl::parse(typed).unwrap().to_string(), "https://a.example");
        }
        for typed in ["a.example", "http://a.example", "https://a.example/x", "https://u@a.example"]
        {
            assert!(PublicUrl::parse(typed).is_err(), "{typed}");
        }
    }
}
