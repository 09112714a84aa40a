//! `sheet-filler read`

use std::io::{IsTerminal, Write};

use super::{Settings, output};
use crate::analysis::{Asker, Read};
use crate::store::formats::mtsv;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    read: Read,
    /// Print MTSV's JSON form
    #[arg(long)]
    json: bool,
}

pub async fn run(Args { read, json }: Args, settings: &Settings) -> anyhow::Result<()> {
    let shelf = settings.office()?.library.load(read.pathname.as_slice(), Asker::Person).await?;
    let sheets = read.run(&shelf, usize::MAX)?;
    if json {
        return output::json(&sheets);
    }
    let (mut text, mut out) = (mtsv::write(&sheets), std::io::stdout());
    if out.is_terminal() {
        text = text
            .replace('\u{c}', "\n")
            .replace(|c: char| c.is_control() && !matches!(c, '\t' | '\n'), " ");
    }
    Ok(out.write_all(text.as_bytes())?)
}
