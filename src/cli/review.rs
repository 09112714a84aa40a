//! `sheet-filler review`

use super::Settings;
use super::output::{self, printable, say};
use crate::fill::{Caller, Decided, Pending};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show what is waiting (the default)
    List,
    /// Make changes, each if its cell is still as it was
    Approve(Choice),
    /// Drop changes; a rejected value's cell goes back in the queue
    Reject {
        #[command(flatten)]
        choice: Choice,
        /// Shown to the next agent that gets the cell
        #[arg(long, default_value = "", hide_default_value = true)]
        reason: String,
    },
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Choice {
    /// As `review list` shows them
    ids: Vec<i64>,
    /// Everything that is waiting
    #[arg(long)]
    all: bool,
}

impl Choice {
    fn ids(&self) -> Option<&[i64]> {
        (!self.all).then_some(&self.ids)
    }
}

pub async fn run(Args { action, json }: Args, settings: &Settings) -> anyhow::Result<()> {
    let caller = Caller::person("command line");
    settings
        .at_desk(async |desk| match action.unwrap_or(Action::List) {
            Action::List if json => output::json(&desk.pending(&caller).await?),
            Action::List => list(&desk.pending(&caller).await?),
            Action::Approve(choice) => {
                report("Approved", &desk.approve(&caller, choice.ids()).await?, json)
            }
            Action::Reject { choice, reason } => {
                report("Rejected", &desk.reject(&caller, choice.ids(), &reason).await?, json)
            }
        })
        .await
}

/// Nothing is shortened, since a person approves what they see here.
fn list(pending: &[Pending]) -> anyhow::Result<()> {
    for Pending { id, action, key, field, before, value, formula, note, .. } in pending {
        let place =
            [key.as_str(), field].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>();
        let before = before.as_ref().map(|before| format!("{before:?} -> ")).unwrap_or_default();
        let value = match (formula, *action) {
            (true, _) => format!(": {before}formula {value}"),
            (_, "add_object" | "init") => String::new(),
            _ => format!(": {before}{value:?}"),
        };
        say!("{id:>4}  {}", printable(&format!("{action} {}{value}", place.join(", "))))?;
        note.iter()
            .flat_map(|note| note.lines())
            .try_for_each(|line| say!("        {}", printable(line)))?;
    }
    Ok(match pending.len() {
        0 => say!("Nothing is waiting for review."),
        count => say!(
            "\n{count} waiting. Decide with: sheet-filler review approve|reject ID... (or --all)"
        ),
    }?)
}

fn report(verb: &str, decided: &Decided, json: bool) -> anyhow::Result<()> {
    if json {
        output::json(decided)?;
    } else {
        say!("{verb} {}.", decided.done.len())?;
        for problem in &decided.problems {
            let fate = if problem.still_waiting { "still waiting" } else { "dropped" };
            say!("{:>4}  {fate}: {}", problem.id, printable(&problem.reason))?;
        }
    }
    let waiting = decided.problems.iter().filter(|problem| problem.still_waiting).count();
    anyhow::ensure!(waiting == 0, "{waiting} could not be made and are still waiting.");
    Ok(())
}
