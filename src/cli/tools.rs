//! `sheet-filler tools`

use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::de::DeserializeOwned;

use super::output::{self, printable, say};
use super::{Settings, query};
use crate::analysis::Asker;
use crate::analysis::saved::{Arguments, Definition, Output, SavedTools};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the saved tools (the default)
    List,
    /// Print a tool's definition, in the form that save and edit read
    Show { name: String },
    /// Save the tool that a YAML or JSON file defines; - is stdin
    Save { file: PathBuf },
    /// Replace the parts of a saved tool that a YAML or JSON file gives
    Edit { file: PathBuf },
    /// Run the tool that a YAML or JSON file defines, without saving it
    Test {
        file: PathBuf,
        #[arg(value_name = "NAME=VALUE")]
        arguments: Vec<String>,
    },
    /// Run a saved tool
    Run {
        name: String,
        #[arg(value_name = "NAME=VALUE")]
        arguments: Vec<String>,
    },
    /// Delete a saved tool
    Delete { name: String },
}

pub async fn run(Args { action, json }: Args, settings: &Settings) -> anyhow::Result<()> {
    let office = settings.office()?;
    let saved = SavedTools { asker: Asker::Person, ..office.saved_tools() };
    let done = |verb: &str, tool: Definition| match json {
        true => output::json(&tool),
        false => Ok(say!("{verb} {}.", tool.name)?),
    };
    match action.unwrap_or(Action::List) {
        Action::List if json => output::json(&saved.list()?),
        Action::List => list(&saved.list()?),
        Action::Show { name } if json => output::json(&saved.get(&name)?),
        Action::Show { name } => {
            Ok(say!("{}", serde_norway::to_string(&saved.get(&name)?)?.trim_end())?)
        }
        Action::Save { file } => done("Saved", saved.save(read(&file)?).await?),
        Action::Edit { file } => done("Edited", saved.edit(read(&file)?).await?),
        Action::Delete { name } => done("Deleted", saved.delete(&name)?),
        Action::Test { file, arguments } => {
            print(saved.run(read(&file)?, &parse(&arguments)?).await?, json)
        }
        Action::Run { name, arguments } => {
            print(saved.run(saved.get(&name)?, &parse(&arguments)?).await?, json)
        }
    }
}

fn list(tools: &[Definition]) -> anyhow::Result<()> {
    let row = |tool: &Definition| {
        let names = tool.parameters.iter().map(|each| match each.is_required() {
            true => each.name.clone(),
            false => format!("[{}]", each.name),
        });
        vec![tool.name.clone(), names.collect::<Vec<_>>().join(" "), tool.description.clone()]
    };
    let header = ["name", "parameters", "description"].map(str::to_owned).to_vec();
    Ok(output::table(&[header].into_iter().chain(tools.iter().map(row)).collect::<Vec<_>>())?)
}

fn read<T: DeserializeOwned>(file: &Path) -> anyhow::Result<T> {
    let text = match file.to_str() {
        Some("-") => std::io::read_to_string(std::io::stdin()),
        _ => std::fs::read_to_string(file),
    };
    let text = text.with_context(|| format!("Could not read {}", file.display()))?;
    serde_norway::from_str(&text)
        .with_context(|| format!("{} does not define a tool", file.display()))
}

fn parse(arguments: &[String]) -> anyhow::Result<Arguments> {
    let pair = |argument: &String| {
        let (name, value) = argument
            .split_once('=')
            .with_context(|| format!("Write {argument:?} as NAME=VALUE."))?;
        Ok((name.to_owned(), value.into()))
    };
    arguments.iter().map(pair).collect()
}

fn print(output: Output, as_json: bool) -> anyhow::Result<()> {
    match output {
        Output::Sql(answer) => query::print(answer, as_json),
        Output::Python { result, printed, caveats, .. } => {
            query::warn(&caveats);
            printed.lines().for_each(|line| eprintln!("{}", printable(line)));
            if as_json { output::json(&result) } else { Ok(say!("{result:#}")?) }
        }
    }
}
