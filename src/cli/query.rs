//! `sheet-filler query`

use serde_json::Value as Json;

use super::Settings;
use super::output::{self, printable};
use crate::analysis::Asker;
use crate::analysis::query::{Answer, Caveats, Query};

#[derive(clap::Args)]
pub struct Args {
    /// Print an array of row objects
    #[arg(long)]
    json: bool,
    /// One SQLite SELECT. A file's only table goes by its stem, others by stem__tab
    #[arg(allow_hyphen_values = true)]
    sql: String,
    /// Files, folders or links [default: --sheet]
    #[arg(value_name = "FILE")]
    sources: Vec<String>,
}

pub async fn run(args: Args, settings: &Settings) -> anyhow::Result<()> {
    let shelf = settings.office()?.library.load(&args.sources, Asker::Person).await?;
    print(Query::new(&args.sql, Json::Null).run(shelf.into()).await?, args.json)
}

/// The rows go to stdout, and all that is said about them to stderr.
pub fn print(answer: Answer, as_json: bool) -> anyhow::Result<()> {
    warn(&answer.caveats);
    for held in &answer.filtered_columns_hold {
        let values: Vec<_> = held.values.iter().map(Json::to_string).collect();
        let (column, distinct) = (&held.column, held.distinct);
        remark(&format!("{column} holds {distinct} values, such as {}", values.join(", ")));
    }
    answer.more.iter().for_each(|more| remark(more));
    if as_json {
        return output::json(&answer.objects());
    }
    let rows = answer.rows.into_iter().map(|row| row.iter().map(output::plain).collect());
    Ok(output::table(&[answer.columns].into_iter().chain(rows).collect::<Vec<_>>())?)
}

pub fn warn(caveats: &Caveats) {
    for cells in &caveats.cells_left_out {
        let (table, column, examples) = (&cells.table, &cells.column, cells.examples.join(", "));
        remark(&format!("{table}: cells left out of {column}: {} ({examples})", cells.count));
    }
    for left in &caveats.files_left_out {
        remark(&format!("{} is left out: {}", left.file, left.reason));
    }
    caveats.notes.iter().for_each(|note| remark(note));
}

fn remark(text: &str) {
    eprintln!("{}", printable(text));
}
