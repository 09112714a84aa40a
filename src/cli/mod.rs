//! The command line: a file for each command. Reads settings and wires the parts together.

mod completions;
mod connector;
mod demo;
mod doctor;
mod init;
mod install;
mod log;
mod login;
mod lookup;
mod map;
mod output;
mod query;
mod read;
mod review;
mod run;
mod serve;
mod settings;
mod status;
mod token;
mod tools;
mod ui;
mod undo;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::analysis::saved::sandbox;
use settings::Settings;

/// Lets AI agents fill the empty cells of a spreadsheet, and never overwrite what is there.
///
/// With no command, serves MCP over stdio.
#[derive(Parser)]
#[command(version, after_long_help = settings::ENVIRONMENT_HELP)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten, next_help_heading = "Settings")]
    settings: Settings,
}

#[derive(Subcommand)]
enum Command {
    /// Serve MCP to an agent's host (the default)
    Serve(serve::Args),
    /// Open a page for progress, review, undo, files and saved tools
    Ui(ui::Args),
    /// Fill a sample workbook with a scripted client; needs no account
    Demo,
    /// Add a fields tab to a spreadsheet, or create the spreadsheet's file
    Init(init::Args),
    /// Show what is filled and what is missing, field by field
    Status(status::Args),
    /// Check credentials, access, tabs, schema and host entries, and say what to fix
    Doctor(doctor::Args),
    /// Fill the sheet unattended, handing each batch of rows to a fresh agent
    Run(run::Args),
    /// Run one SQL query over files, folders or links
    Query(query::Args),
    /// List, save, edit, test, run or delete saved tools
    Tools(tools::Args),
    #[command(hide = true, name = sandbox::COMMAND)]
    Sandbox,
    /// Show or export the journal of writes
    Log(log::Args),
    /// Add this server to Claude, Cursor and other hosts on this machine
    Install(install::Args),
    /// Remove this server from hosts
    Uninstall(install::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
    /// Clear values that agents wrote, where no person has changed them since
    Undo(undo::Args),
    /// List, approve or reject the changes that wait for a person
    Review(review::Args),
    /// Describe the tables in files or spreadsheets
    Map(map::Args),
    /// Print chosen tabs, records and fields as MTSV
    Read(read::Args),
    /// Find one value, with the cell that holds it
    Lookup(lookup::Args),
    /// Sign in to Google or Microsoft in a browser
    Login(login::Args),
    /// Remove the stored sign-ins, and revoke Google's
    Logout,
    /// Print the bearer token for `serve --http`
    Token(token::Args),
}

pub fn main() -> ExitCode {
    let parsed = Cli::from_arg_matches(&without_blank_variables(Cli::command()).get_matches());
    let Cli { command, settings } = parsed.unwrap_or_else(|error| error.exit());
    let command = command.unwrap_or_else(|| Command::Serve(serve::Args::from_environment()));
    // The page polls, and a line for each request would bury its link.
    let level =
        if matches!(command, Command::Ui(_)) { LevelFilter::WARN } else { LevelFilter::INFO };
    start_logging(matches!(&command, Command::Serve(args) if args.http().is_some()), level);
    let outcome = tokio::runtime::Runtime::new().map_err(anyhow::Error::from).and_then(|runtime| {
        let outcome = runtime.block_on(run(command, settings));
        // A read of stdin cannot be interrupted, and would keep the runtime from ending.
        runtime.shutdown_background();
        outcome
    });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if output::is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("sheet-filler: {error:#}");
            error.downcast_ref().map_or(ExitCode::FAILURE, |exit: &output::Exit| exit.code.into())
        }
    }
}

async fn run(command: Command, settings: Settings) -> anyhow::Result<()> {
    match command {
        Command::Serve(args) => serve::run(args, &settings).await,
        Command::Ui(args) => ui::run(args, &settings).await,
        Command::Demo => demo::run().await,
        Command::Init(args) => init::run(args, &settings).await,
        Command::Doctor(args) => doctor::run(args, &settings).await,
        Command::Status(args) => status::run(args, &settings).await,
        Command::Run(args) => run::run(args, &settings).await,
        Command::Query(args) => query::run(args, &settings).await,
        Command::Tools(args) => tools::run(args, &settings).await,
        Command::Sandbox => Ok(sandbox::serve()?),
        Command::Log(args) => log::run(args, &settings),
        Command::Install(args) => install::install(args, &settings),
        Command::Uninstall(args) => install::uninstall(args),
        Command::Completions(args) => completions::run(args),
        Command::Map(args) => map::run(args, &settings).await,
        Command::Read(args) => read::run(args, &settings).await,
        Command::Lookup(args) => lookup::run(args, &settings).await,
        Command::Undo(args) => undo::run(args, &settings).await,
        Command::Token(args) => token::run(args, &settings),
        Command::Review(args) => review::run(args, &settings).await,
        Command::Login(args) => login::run(args, &settings).await,
        Command::Logout => login::log_out(&settings).await,
    }
}

/// Hosts pass a setting that was left blank in their form as an empty variable.
fn without_blank_variables(command: clap::Command) -> clap::Command {
    let unset = |flag: clap::Arg| match flag.get_env().and_then(std::env::var_os) {
        Some(value) if value.is_empty() => flag.env(None),
        _ => flag,
    };
    command.mut_args(unset).mut_subcommands(without_blank_variables)
}

/// Only our own events: some libraries log tokens.
fn start_logging(as_json: bool, level: LevelFilter) {
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let to_stderr = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_ansi(false);
    let to_stderr = match as_json {
        true => to_stderr.json().flatten_event(true).with_target(false).boxed(),
        false => to_stderr.boxed(),
    };
    tracing_subscriber::registry().with(to_stderr).with(ours).init();
}
