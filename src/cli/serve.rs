//! `sheet-filler serve`

use std::sync::Arc;

use super::Settings;
use crate::mcp::Server;

#[derive(Default, clap::Args)]
pub struct Args {}

pub async fn run(Args {}: Args, settings: &Settings) -> anyhow::Result<()> {
    let office = settings.office()?;
    let served = tokio::select! {
        served = Server::new(Arc::clone(&office)).serve_stdio() => served,
        () = stop_signal() => Ok(()),
    };
    office.close().await;
    served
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
