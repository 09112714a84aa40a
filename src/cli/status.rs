//! `sheet-filler status`

use super::Settings;
use super::output::{self, printable, say};
use crate::fill::{Caller, FieldStatus};

#[derive(clap::Args)]
pub struct Args {
    /// Print the status as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args, settings: &Settings) -> anyhow::Result<()> {
    let status = settings
        .at_desk(async |desk| Ok(desk.status(&Caller::person("command line")).await?))
        .await?;
    if args.json {
        return output::json(&status);
    }
    let (tab, key) = (printable(&status.data_tab), printable(&status.key_field));
    let (objects, header, last) = (status.objects, status.header_row, status.last_row);
    say!(
        "{objects} objects in \"{tab}\", keyed by \"{key}\" (header in row {header}, last row {last})\n"
    )?;
    let header = [
        "field",
        "auto",
        "filled",
        "missing",
        "claimed",
        "not found",
        "blocked",
        "waiting",
        "held",
        "stale",
    ];
    let row = |field: &FieldStatus| {
        let FieldStatus {
            filled, missing, claimed, not_found, blocked, waiting, held, stale, ..
        } = field;
        let counts = [filled, missing, claimed, not_found, blocked, waiting, held, stale]
            .map(usize::to_string);
        [field.name.clone(), if field.auto { "yes" } else { "no" }.to_owned()]
            .into_iter()
            .chain(counts)
            .collect()
    };
    let rows: Vec<_> = [header.map(str::to_owned).to_vec()]
        .into_iter()
        .chain(status.fields.iter().map(row))
        .collect();
    output::table(&rows)?;
    if status.awaiting_review > 0 {
        say!("\n{} changes await review: sheet-filler review list", status.awaiting_review)?;
    }
    status.faults.iter().try_for_each(|fault| say!("\n{}", printable(fault)))?;
    Ok(())
}
