//! `sheet-filler undo`

use super::Settings;
use super::output::{self, printable, say};
use crate::fill::{Caller, Undo, Undone, UndoneCell};

/// Of the cells that are cleared; all that are kept are listed.
const LISTED_CELLS: usize = 20;

/// A cell must match all that is given. With nothing given, the last run is undone.
#[derive(clap::Args)]
pub struct Args {
    /// The latest run that wrote
    #[arg(long, conflicts_with = "run")]
    last: bool,
    /// One run, by the ID that `log` shows
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// Only this field
    #[arg(long)]
    field: Option<String>,
    /// Only the row with this key
    #[arg(long)]
    key: Option<String>,
    /// Only values whose inputs or instructions have changed
    #[arg(long)]
    stale: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    /// Only show what would be cleared
    #[arg(long)]
    dry_run: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args, settings: &Settings) -> anyhow::Result<()> {
    let Args { last, run, field, key, stale, yes, dry_run, json } = args;
    let mut request = Undo { key, field, last, run, stale, dry_run };
    let print = |undone: &Undone| if json { output::json(undone) } else { print(undone) };
    settings
        .at_desk(async |desk| {
            let caller = Caller::person("command line");
            if !yes && !dry_run {
                let preview = desk.undo(&caller, Undo { dry_run: true, ..request.clone() }).await?;
                print(&preview)?;
                if preview.cleared == 0 || !output::confirm("Undo these?").await? {
                    return Ok(());
                }
                // Another run may have become the last while the question stood.
                (request.last, request.run) = (false, preview.run);
            }
            print(&desk.undo(&caller, request).await?)
        })
        .await
}

fn print(undone: &Undone) -> anyhow::Result<()> {
    let verb = if undone.dry_run { "Would clear" } else { "Cleared" };
    let run =
        undone.run.as_ref().map(|run| format!(" of run {}", printable(run))).unwrap_or_default();
    say!("{verb} {} cells{run}, keeping {}.", undone.cleared, undone.kept.len())?;
    if undone.dry_run {
        list("To clear", &undone.cells[..undone.cells.len().min(LISTED_CELLS)])?;
        if let Some(more @ 1..) = undone.cells.len().checked_sub(LISTED_CELLS) {
            say!("and {more} more; --json lists them all")?;
        }
    }
    list("Kept", &undone.kept)?;
    Ok(undone.notices.iter().try_for_each(|notice| say!("\n{}", printable(notice)))?)
}

fn list(title: &str, cells: &[UndoneCell]) -> std::io::Result<()> {
    if cells.is_empty() {
        return Ok(());
    }
    say!("\n{title}:")?;
    let row = |cell: &UndoneCell| {
        vec![
            cell.key.clone(),
            cell.field.clone(),
            cell.value.clone(),
            cell.reason.clone().unwrap_or_default(),
        ]
    };
    output::table(&cells.iter().map(row).collect::<Vec<_>>())
}
