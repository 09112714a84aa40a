//! `sheet_query`

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value as Json;
use validator::Validate;

use super::tool::{About, Effect, Tool, compact};
use crate::analysis::Asker;
use crate::analysis::query::Query;

#[derive(Deserialize, JsonSchema, Validate)]
#[serde(deny_unknown_fields)]
struct Arguments {
    sql: String,
    /// Files, folders or links. Default: the current spreadsheet.
    #[serde(default)]
    sources: Vec<String>,
    /// Up to 10000. Default: as many as fit in 36 kB.
    max_rows: Option<usize>,
}

pub fn all() -> Vec<Tool> {
    let about = About {
        name: "sheet_query",
        title: "Query with SQL",
        effect: Effect::Reads,
        description: "Runs one SQLite SELECT to filter, group, join or total. A file's only table \
            goes by its stem, others by stem__tab. folder__tab (or folder) stacks a folder's files, \
            with a source column. Totals rows are not data; dates are ISO text. Also has median, \
            percentile, stdev, sqrt and regexp.",
    };
    vec![Tool::new(about, |context, Arguments { sql, sources, max_rows }| async move {
        let shelf = context.office.library.load(&sources, Asker::Agent).await?;
        compact(&Query::new(&sql, Json::Null).run(shelf.into()).await?.for_a_model(max_rows))
    })]
}
