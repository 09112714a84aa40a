//! `sheet-filler serve`

use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use tokio::net::TcpListener;

use super::Settings;
use super::output::say;
use crate::fill::Office;
use crate::mcp::Server;
use crate::web::{Bearer, Gate, Limits, MCP_PATH, PublicUrl, Site};

/// For a server that other machines can reach.
const SHORTEST_TOKEN: usize = 16;

#[derive(clap::Parser)]
pub struct Args {
    /// Serve HTTP instead of stdio, at ADDRESS:PORT, or at a PORT of 127.0.0.1
    #[arg(long, env = "SHEET_FILLER_HTTP", value_name = "ADDRESS")]
    http: Option<String>,
    /// The https URL at which a tunnel or proxy publishes this server
    #[arg(long, env = "SHEET_FILLER_PUBLIC_URL", value_name = "URL")]
    public_url: Option<String>,
}

impl Args {
    /// For a start with no command.
    pub fn from_environment() -> Self {
        clap::Parser::parse_from(["serve"])
    }

    pub fn http(&self) -> Option<&str> {
        given(&self.http)
    }
}

pub async fn run(args: Args, settings: &Settings) -> anyhow::Result<()> {
    let public_url = given(&args.public_url).map(PublicUrl::parse).transpose();
    match (args.http(), public_url.map_err(anyhow::Error::msg)?) {
        (Some(address), public_url) => over_http(address, public_url, settings).await,
        (None, Some(_)) => bail!("--public-url needs --http, such as --http 127.0.0.1:8080."),
        (None, None) => over_stdio(settings).await,
    }
}

async fn over_stdio(settings: &Settings) -> anyhow::Result<()> {
    let office = settings.office()?;
    let served = tokio::select! {
        served = Server::new(Arc::clone(&office)).serve_stdio() => served,
        () = stop_signal() => Ok(()),
    };
    office.close().await;
    served
}

async fn over_http(
    address: &str,
    public_url: Option<PublicUrl>,
    settings: &Settings,
) -> anyhow::Result<()> {
    let listener = listen(address).await?;
    let local = listener.local_addr()?;
    let office = settings.office()?;
    let is_exposed = public_url.is_some() || !local.ip().is_loopback();
    let gate = bearer_gate(Arc::clone(&office), is_exposed, settings)?;
    let url = format!("http://{local}{MCP_PATH}");
    let public = public_url.as_ref().map(|public| format!("{public}{MCP_PATH}"));
    tracing::info!(url, public, version = env!("CARGO_PKG_VERSION"), "listening");
    say!("Serving MCP at {url}\n{}", gate.remedy())?;
    let site = Site::new(Server::new(office), gate, public_url, Limits::default());
    site.serve(listener, stop_signal()).await;
    Ok(())
}

pub async fn listen(address: &str) -> anyhow::Result<TcpListener> {
    let listener = match address.parse::<u16>() {
        Ok(port) => TcpListener::bind(("127.0.0.1", port)).await,
        Err(_) => TcpListener::bind(address).await,
    };
    listener.with_context(|| {
        format!("Cannot listen at {address}. Give a free address, such as 127.0.0.1:8080")
    })
}

fn bearer_gate(
    office: Arc<Office>,
    is_exposed: bool,
    settings: &Settings,
) -> anyhow::Result<Arc<dyn Gate>> {
    let token = super::token::current(settings)?;
    let length = token.reveal()?.len();
    ensure!(
        length >= SHORTEST_TOKEN || !is_exposed,
        "The token could be guessed. Give SHEET_FILLER_TOKEN at least {SHORTEST_TOKEN} characters, \
         or unset it to have one made."
    );
    Ok(Arc::new(Bearer::new(token, office)))
}

/// A variable that is set to nothing is not set.
fn given(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().map(str::trim).filter(|setting| !setting.is_empty())
}

/// Ctrl-C, or a request to terminate.
pub async fn stop_signal() {
    #[cfg(unix)]
    if let Ok(mut terminate) =
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())
    {
        tokio::select! {
            _ = terminate.recv() => return,
            _ = tokio::signal::ctrl_c() => return,
        }
    }
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}
