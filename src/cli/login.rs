//! `sheet-filler login` and `sheet-filler logout`

use anyhow::Error;

use super::Settings;
use super::output::{printable, say};

#[derive(clap::Args)]
pub struct Args {
    /// Print the link without opening a browser
    #[arg(long)]
    no_open: bool,
}

pub async fn run(args: Args, settings: &Settings) -> anyhow::Result<()> {
    let pending = settings.login()?.start().await.map_err(Error::msg)?;
    say!("To sign in, open this link in a browser on this machine:\n\n{}\n", pending.link)?;
    if !args.no_open && open::that_detached(pending.link.as_str()).is_err() {
        eprintln!("No browser could be started, so please open the link yourself.");
    }
    let email = pending.outcome().await.map_err(Error::msg)?;
    Ok(say!("Signed in as {}. Running servers use this account from now on.", printable(&email))?)
}

pub async fn log_out(settings: &Settings) -> anyhow::Result<()> {
    match settings.login()?.end().await.map_err(Error::msg)?.as_slice() {
        [] => Ok(say!("No one is signed in.")?),
        report => Ok(say!("{}", report.join("\n"))?),
    }
}
