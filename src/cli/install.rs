//! `sheet-filler install` and `sheet-filler uninstall`

use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Context, bail, ensure};
use clap::CommandFactory;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::parser::ValueSource;

use super::Settings;
use super::output::say;
use crate::hosts::{Change, HOSTS, Host, HostError, Launch, Machine};
use crate::store::Location;

/// The settings that an entry repeats when they are given. None may be a secret.
const PLAIN_SETTINGS: [&str; 3] = ["mode", "toolsets", "quota"];
const FOLDER_SETTINGS: [&str; 2] = ["dir", "home"];

#[derive(clap::Args)]
pub struct Args {
    /// The hosts to change [default: those found, after asking]
    #[arg(value_name = "HOST", value_parser = host_parser(), ignore_case = true)]
    hosts: Vec<&'static Host>,
    /// Change every host that is found, without asking
    #[arg(long, short)]
    yes: bool,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn install(args: Args, settings: &Settings) -> anyhow::Result<()> {
    let machine = Machine::current()?;
    let launch = launch(&machine, settings)?;
    let found = HOSTS.iter().filter(|host| host.is_found(&machine));
    let Some(hosts) = args.choose(found.collect(), &machine, "Add sheet-filler to")? else {
        let ids: Vec<_> = HOSTS.iter().map(|host| host.id).collect();
        bail!("No host was found on this machine. Name one of: {}.", ids.join(", "));
    };
    let plan = |host: &Host| host.plan_install(&machine, &launch).transpose().into_iter().collect();
    let outcome = args.carry_out(&hosts, plan, "already up to date");

    say!("\ncommand  {}", launch.command)?;
    launch.flags.iter().try_for_each(|(flag, value)| say!("flag     {flag} {value}"))?;
    launch.env.iter().try_for_each(|(name, value)| say!("variable {name}={value}"))?;
    launch.notes.iter().try_for_each(|note| say!("\n{note}"))?;
    outcome
}

pub fn uninstall(args: Args) -> anyhow::Result<()> {
    let machine = Machine::current()?;
    let plan = |host: &Host| host.plan_uninstall(&machine);
    let found = HOSTS.iter().filter(|host| !plan(host).is_empty());
    match args.choose(found.collect(), &machine, "Remove sheet-filler from")? {
        Some(hosts) => args.carry_out(&hosts, plan, "not installed"),
        None => Ok(say!("No host has an entry for sheet-filler.")?),
    }
}

impl Args {
    /// `None` if no host was named or found.
    fn choose(
        &self,
        found: Vec<&'static Host>,
        machine: &Machine,
        action: &str,
    ) -> anyhow::Result<Option<Vec<&'static Host>>> {
        if !self.hosts.is_empty() {
            return Ok(Some(self.hosts.clone()));
        } else if found.is_empty() {
            return Ok(None);
        } else if self.yes || self.dry_run {
            return Ok(Some(found));
        }
        for host in &found {
            eprintln!("{:15} {}", host.id, host.file(machine)?.display());
        }
        ensure!(
            io::stdin().is_terminal(),
            "There is no terminal to ask on, so nothing was changed. Name the hosts, or pass --yes."
        );
        eprint!("\n{action} all of these? Answer y, n, or the names of some: ");
        let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
        chosen(&answer, found).map(Some)
    }

    /// One host's failure does not stop the others.
    fn carry_out(
        &self,
        hosts: &[&Host],
        plan: impl Fn(&Host) -> Vec<Result<Change, HostError>>,
        no_change: &str,
    ) -> anyhow::Result<()> {
        let mut outcomes = Vec::new();
        let mut needs_restart = false;
        for host in hosts {
            let changes = plan(host);
            if changes.is_empty() {
                outcomes.push((host.title, Ok(no_change.to_owned())));
            }
            for change in changes {
                let outcome = change.and_then(|change| self.apply(change));
                needs_restart |= outcome.is_ok() && !self.dry_run;
                outcomes.push((host.title, outcome));
            }
        }
        let mut failed = Vec::new();
        for (title, outcome) in outcomes {
            match outcome {
                Ok(done) => say!("{title}: {done}")?,
                Err(error) => {
                    eprintln!("{title}: {error}");
                    failed.push(title);
                }
            }
        }
        if needs_restart {
            say!("Restart each changed host.")?;
        }
        ensure!(failed.is_empty(), "Could not change {}.", failed.join(", "));
        Ok(())
    }

    fn apply(&self, change: Change) -> Result<String, HostError> {
        let file = change.file().display().to_string();
        if self.dry_run {
            let verb = if change.file().exists() { "change" } else { "create" };
            return Ok(format!("would {verb} {file}"));
        }
        Ok(match change.apply()? {
            Some(backup) => format!("changed {file}\n  backup: {}", backup.display()),
            None => format!("created {file}"),
        })
    }
}

fn chosen(answer: &str, found: Vec<&'static Host>) -> anyhow::Result<Vec<&'static Host>> {
    let named =
        |id| Host::named(id).with_context(|| format!("{id} is not a host. Nothing was changed."));
    match answer.to_lowercase().trim() {
        "y" | "yes" => Ok(found),
        "" | "n" | "no" => bail!("Nothing was changed."),
        _ => answer.split([',', ' ', '\t']).filter(|id| !id.is_empty()).map(named).collect(),
    }
}

pub fn launch(machine: &Machine, settings: &Settings) -> anyhow::Result<Launch> {
    let mut launch = Launch::new(machine, &std::env::current_exe()?)?;
    if let Some(sheet) = settings.sheet() {
        match Location::parse(&sheet).map_err(anyhow::Error::msg)? {
            Location::File(path) => {
                launch.add_path("--sheet", &path, machine)?;
                if !path.exists() {
                    let path = path.display();
                    launch.notes.push(format!(
                        "{path} does not exist yet. `sheet-filler init` creates it."
                    ));
                }
            }
            _ => launch.add_flag("--sheet", sheet.trim()),
        }
    }
    // `Settings` cannot tell `--mode fill` from the default, and only the first may replace a
    // `--mode read` that is already in the entry.
    let matches = super::Cli::command().get_matches();
    let given = |id| {
        let values = matches.try_get_raw(id).ok().flatten();
        let values = values.filter(|_| matches.value_source(id) != Some(ValueSource::DefaultValue));
        values.into_iter().flatten().filter(|value| !value.is_empty())
    };
    for id in PLAIN_SETTINGS {
        given(id).for_each(|value| launch.add_flag(&format!("--{id}"), &value.to_string_lossy()));
    }
    for id in FOLDER_SETTINGS {
        given(id)
            .try_for_each(|path| launch.add_path(&format!("--{id}"), Path::new(path), machine))?;
    }
    Ok(launch)
}

fn host_parser() -> impl TypedValueParser<Value = &'static Host> {
    let ids = HOSTS.iter().map(|host| PossibleValue::new(host.id));
    PossibleValuesParser::new(ids).try_map(|id| Host::named(&id).ok_or("not a host"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_chooses_all_some_or_none() {
        let ids = |answer| {
            let hosts = chosen(answer, HOSTS.iter().take(2).collect()).ok()?;
            Some(hosts.iter().map(|host| host.id).collect::<Vec<_>>())
        };
        assert_eq!(ids(" Yes"), Some(vec!["claude-code", "claude-desktop"]));
        assert_eq!(ids("Zed, codex"), Some(vec!["zed", "codex"]));
        assert_eq!([ids(""), ids("n"), ids("zed emacs")], [None, None, None]);
    }
}
