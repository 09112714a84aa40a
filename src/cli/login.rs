//! `sheet-filler login` and `sheet-filler logout`

use anyhow::Error;

use super::Settings;
use super::output::{printable, say};

#[derive(clap::Args)]
pub struct Args {
    /// Where to sign in
    #[arg(default_value = "google", ignore_case = true)]
    provider: Provider,
    /// Print the link without opening a browser
    #[arg(long)]
    no_open: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Provider {
    Google,
    Microsoft,
}

pub async fn run(args: Args, settings: &Settings) -> anyhow::Result<()> {
    let account = match args.provider {
        Provider::Google => google(&args, settings).await?,
        Provider::Microsoft => microsoft(settings).await?,
    };
    Ok(say!("Signed in as {}. Running servers use this account from now on.", printable(&account))?)
}

async fn microsoft(settings: &Settings) -> anyhow::Result<String> {
    let show = |link: &str, code: &str| {
        let (link, code) = (printable(link), printable(code));
        let _ = say!("To sign in, open {link} on any device and enter the code {code}");
    };
    settings.microsoft_login()?.sign_in(show).await.map_err(Error::msg)
}

async fn google(args: &Args, settings: &Settings) -> anyhow::Result<String> {
    let pending = settings.login()?.start().await.map_err(Error::msg)?;
    say!("To sign in, open this link in a browser on this machine:\n\n{}\n", pending.link)?;
    if !args.no_open && open::that_detached(pending.link.as_str()).is_err() {
        eprintln!("No browser could be started, so please open the link yourself.");
    }
    pending.outcome().await.map_err(Error::msg)
}

pub async fn log_out(settings: &Settings) -> anyhow::Result<()> {
    let mut report = settings.login()?.end().await.map_err(Error::msg)?;
    report.extend(settings.microsoft_login()?.sign_out().map_err(Error::msg)?);
    match report.as_slice() {
        [] => Ok(say!("No one is signed in.")?),
        report => Ok(say!("{}", report.join("\n"))?),
    }
}
