//! `sheet-filler init`

use super::Settings;
use super::output::{self, printable, say};
use crate::fill::{Caller, ListFields};

#[derive(clap::Args)]
pub struct Args {
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args, settings: &Settings) -> anyhow::Result<()> {
    settings
        .at_desk(async |desk| {
            let caller = Caller::person("command line");
            let made = desk.init(&caller).await?;
            if args.json {
                return output::json(&made);
            }
            let summary = format!("The data is in \"{}\", with the key \"{}\".", made.data_tab, made.key_field);
            say!("{} is ready. {}", desk.location, printable(&summary))?;
            let mut rows = vec![["field", "type", "auto"].map(str::to_owned).to_vec()];
            let fields = desk.list_fields(&caller, ListFields::default()).await?.fields;
            rows.extend(fields.into_iter().map(|field| vec![field.name, field.kind, field.auto.to_string()]));
            if rows.len() > 1 {
                say!("")?;
                output::table(&rows)?;
            }
            Ok(say!(
                "\nNext, in \"{}\", give each column that agents should fill a row with auto TRUE and instructions.",
                made.fields_tab
            )?)
        })
        .await
}
