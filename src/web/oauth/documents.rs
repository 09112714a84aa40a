//! Fetches the document at a client's ID. A stranger chooses that address, so it must be public.
//!
//! The check is in the resolver, so the addresses that pass it are the ones that are dialled.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Client, ClientBuilder, StatusCode};
use tokio::sync::{OnceCell, Semaphore};
use url::Url;

use super::clients::{LONGEST_URL, is_bare};

const MOST_BYTES: usize = 16 << 10;
const TIME_LIMIT: Duration = Duration::from_secs(5);
const MOST_AT_ONCE: usize = 16;

/// Networks that are not the internet, each with the length of its prefix.
const RESERVED_V4: [([u8; 4], u32); 14] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 88, 99, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

#[derive(Default)]
pub struct Documents(OnceCell<(Client, Semaphore)>);

impl Documents {
    /// The error tells nothing of our network: a private name and an absent one read the same.
    pub async fn fetch(&self, id: &str) -> Result<Vec<u8>, String> {
        let url = address(id).ok_or("Its address must be https, with a host name and a path.")?;
        let start = || async {
            let client = builder().https_only(true).dns_resolver(Arc::new(PublicOnly)).build();
            client.map(|client| (client, Semaphore::new(MOST_AT_ONCE)))
        };
        let (client, turns) = self.0.get_or_try_init(start).await.map_err(unreachable)?;
        let _turn = turns.try_acquire().map_err(|_| "The server is busy. Try again.")?;
        download(client, url).await
    }
}

/// An IP address in place of a name would bypass the resolver.
fn address(id: &str) -> Option<Url> {
    let url = Url::parse(id).ok().filter(|url| url.as_str() == id && id.len() <= LONGEST_URL)?;
    (url.scheme() == "https" && url.domain().is_some() && url.path() != "/" && is_bare(&url))
        .then_some(url)
}

/// A proxy would resolve the name itself.
fn builder() -> ClientBuilder {
    Client::builder()
        .user_agent(concat!("sheet-filler/", env!("CARGO_PKG_VERSION")))
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .pool_max_idle_per_host(0)
        .timeout(TIME_LIMIT)
}

async fn download(client: &Client, url: Url) -> Result<Vec<u8>, String> {
    let request = client.get(url).header(reqwest::header::ACCEPT, "application/json");
    let mut reply = request.send().await.map_err(unreachable)?;
    if reply.status() != StatusCode::OK {
        return Err(format!("Its address answered {}.", reply.status()));
    }
    let mut body = Vec::new();
    while let Some(chunk) = reply.chunk().await.map_err(unreachable)? {
        if body.len() + chunk.len() > MOST_BYTES {
            return Err(format!("It is over {} KiB.", MOST_BYTES >> 10));
        }
        body.extend(chunk);
    }
    Ok(body)
}

fn unreachable(error: reqwest::Error) -> String {
    tracing::warn!(cause = crate::remote::cause_of(error), "a fetch failed");
    "It could not be fetched from a public address. Try again in a minute.".into()
}

struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let public: Vec<SocketAddr> = found.filter(|found| is_public(found.ip())).collect();
            match public.is_empty() {
                true => Err("the name has no public address".into()),
                false => Ok(Box::new(public.into_iter()) as Addrs),
            }
        })
    }
}

fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => RESERVED_V4.iter().all(|&(network, length)| {
            (address.to_bits() ^ u32::from_be_bytes(network)) >> (32 - length) != 0
        }),
        // Global unicast, less the ranges for documents and those that wrap an IPv4 address.
        IpAddr::V6(address) => match address.segments() {
            [0x2001, ..0x200 | 0xdb8, ..] | [0x2002 | 0x3fff, ..] => false,
            [first, ..] => first >> 13 == 1,
        },
    }
}

#[cfg(test)]
mod tests {
    use axum::response::Redirect;
    use axum::routing::get;

    use super::*;

    #[test]
    fn only_the_internet_is_public() {
        let public = "1.1.1.1 100.128.0.1 172.32.0.1 223.255.255.255 2606:4700::1 2001:4860::8";
        let other = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.2 169.254.1.1 172.31.0.1 192.168.0.1 \
            198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 ::ffff:10.0.0.1 64:ff9b::a00:1 fd00::1 \
            fe80::1 ff02::1 2001::1 2001:db8::1 2002:a00:1::";
        for (addresses, expected) in [(public, true), (other, false)] {
            for address in addresses.split(' ') {
                assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
            }
        }
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..100_000 {
            let ip = std::net::Ipv4Addr::from_bits(random.u32(..));
            let local = ip.is_private() || ip.is_loopback() || ip.is_link_local();
            assert!(!(is_public(ip.into()) && (local || ip.is_multicast())), "{ip}");
        }
    }

    #[test]
    fn an_id_is_a_plain_https_address_with_a_name() {
        assert!(address("https://app.example/oauth/client.json").is_some());
        let hosts = ["192.0.2.1", "3221225985", "[2001:db8::1]", "u@app.example"];
        let rest = ["http://app.example/c", "https://app.example/", "https://app.example/a/../c"];
        for id in
            hosts.map(|host| format!("https://{host}/c")).iter().map(String::as_str).chain(rest)
        {
            assert!(address(id).is_none(), "{id}");
        }
    }

    #[tokio::test]
    async fn a_download_is_small_and_follows_no_redirect() {
        let app = axum::Router::new()
            .route("/good", get(async || "{}"))
            .route("/moved", get(async || Redirect::to("/good")))
            .route("/large", get(async || " ".repeat(MOST_BYTES + 1)));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = Url::parse(&format!("http://{}", listener.local_addr().unwrap())).unwrap();
        tokio::spawn(axum::serve(listener, app).into_future());
        let client = builder().tls_certs_only([]).build().unwrap();
        let get = |path| download(&client, origin.join(path).unwrap());
        assert_eq!(get("good").await.unwrap(), b"{}");
        assert!(get("moved").await.unwrap_err().contains("303"));
        assert!(get("large").await.unwrap_err().contains("16 KiB"));
    }
}
