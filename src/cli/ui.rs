//! `sheet-filler ui`

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::Context;
use tokio::net::TcpListener;

use super::Settings;
use super::output::say;
use crate::hosts::Machine;
use crate::mcp::Server;
use crate::web::page::{Keys, Setup};
use crate::web::{Bearer, Limits, Site};

#[derive(clap::Args)]
pub struct Args {
    /// The port of 127.0.0.1 to listen at; 0 takes any that is free
    #[arg(long, env = "SHEET_FILLER_PORT", default_value_t = 8765)]
    port: u16,
    /// Print the link without opening a browser
    #[arg(long)]
    no_open: bool,
}

pub async fn run(Args { port, no_open }: Args, settings: &Settings) -> anyhow::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
    let listener = listener
        .with_context(|| format!("Cannot listen at port {port}. Choose another with --port"))?;
    let (origin, office) = (format!("http://{}", listener.local_addr()?), settings.office()?);
    let token = Arc::new(Bearer::new(super::token::current(settings)?, Arc::clone(&office)));
    let keys = Arc::new(Keys::new(Arc::clone(&token), Arc::clone(&office))?);
    let (machine, own) = (Machine::current()?, settings.clone());
    let setup = Setup {
        login: Arc::new(settings.login()?),
        launch: super::install::launch(&machine, settings).map_err(|error| format!("{error:#}")),
        machine,
        doctor: Box::new(move || {
            let settings = own.clone();
            Box::pin(async move {
                let checked = super::doctor::check(&settings).await;
                checked.map(|(_, checks)| checks).map_err(|error| format!("{error:#}"))
            })
        }),
    };
    say!("The page is at {}\nThe link works once. Ctrl-C stops the page.", keys.link(&origin)?)?;
    if !no_open && open::that_detached(keys.link(&origin)?).is_err() {
        eprintln!("No browser could be started, so please open the link yourself.");
    }
    let site = Site::new(Server::new(office), token, None, Limits::default());
    site.with_local_page(keys, setup).serve(listener, super::serve::stop_signal()).await;
    Ok(())
}
