//! Takes back what agents wrote, but only from cells that still hold it.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use validator::Validate;

use super::MOST_CELLS;
use super::desk::{Caller, Desk, Turn};
use super::survey::MOST_ATTEMPTS;
use super::view::{View, Wanted};
use crate::error::{Error, Result};
use crate::rules::{Content, Edit, quoted};
use crate::state::{Action, Author, Entry, EntryFilter, EntryState, Written};
use crate::store::{Outcome, StoreError};
use crate::table::{Page, Position, trim};

/// A cell must match all that is given.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Validate)]
#[serde(default)]
pub struct Undo {
    /// Only this row.
    pub key: Option<String>,
    /// Only this field.
    pub field: Option<String>,
    /// The latest run that wrote.
    pub last: bool,
    /// A run's ID.
    pub run: Option<String>,
    /// Only values whose inputs or instructions have changed.
    pub stale: bool,
    /// Only report what would be cleared.
    pub dry_run: bool,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Undone {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    pub dry_run: bool,
    pub cleared: usize,
    pub cells: Vec<UndoneCell>,
    /// Cells that were left as they are.
    pub kept: Vec<UndoneCell>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct UndoneCell {
    pub key: String,
    pub field: String,
    /// What was written.
    pub value: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Undone {
    /// Lists at most so many cells of each kind, and says so.
    pub fn shortened(mut self, most: usize) -> Self {
        if self.cells.len().max(self.kept.len()) > most {
            let kept = self.kept.len();
            self.notices
                .push(format!("{kept} cells were kept. At most {most} of each kind are listed."));
            self.cells.truncate(most);
            self.kept.truncate(most);
        }
        self
    }
}

impl Desk {
    /// With nothing chosen, an agent undoes its own run and a person the last.
    pub async fn undo(self: &Arc<Self>, caller: &Caller, request: Undo) -> Result<Undone> {
        self.refuse_if_read_only()?;
        if self.holds_back(caller) {
            return Err(Error::invalid("In review mode only a person can undo."));
        } else if request.last && request.run.is_some() {
            return Err(Error::invalid("Give either last or run, not both."));
        }
        self.check_access(caller).await?;
        let (author, is_person) = (caller.author.clone(), caller.is_person);
        self.alone(caller, !request.dry_run, move |mut turn| async move {
            let (run, entries) = turn.entries_to_undo(&author, is_person, &request).await?;
            let mut undoing = Undoing {
                author,
                report: Undone { run, dry_run: request.dry_run, ..Undone::default() },
                unsure: HashSet::new(),
            };
            let (approved, mut entries): (Vec<_>, Vec<_>) =
                entries.into_iter().partition(|entry| entry.written.approved && !is_person);
            approved.iter().for_each(|entry| {
                undoing.keep(entry, "A person approved it, so only a person can undo it.".into())
            });
            // Newest first, so that a cell that was filled and then edited ends up empty.
            entries.sort_by_key(|entry| (entry.action != Action::Edit, -entry.id));
            for alike in entries.chunk_by(|one, other| one.action == other.action) {
                for chunk in alike.chunks(MOST_CELLS) {
                    undoing.take_back(&mut turn, chunk.iter().collect()).await?;
                }
            }
            let mut report = undoing.report;
            report.cells.reverse();
            report.kept.reverse();
            report.notices.append(&mut turn.memory.notices);
            Ok(Undone { cleared: report.cells.len(), ..report })
        })
        .await
    }
}

impl Turn {
    async fn entries_to_undo(
        &mut self,
        author: &Author,
        is_person: bool,
        request: &Undo,
    ) -> Result<(Option<String>, Vec<Entry>)> {
        let (state, spreadsheet) = (Arc::clone(&self.desk.state), self.desk.location.to_string());
        let narrowed = request.key.is_some() || request.field.is_some() || request.stale;
        let run = match &request.run {
            Some(run) => Some(run.clone()),
            None if request.last || (!narrowed && is_person) => {
                match state.last_run(&spreadsheet)? {
                    None => return Ok((None, Vec::new())),
                    run => run,
                }
            }
            None => (!narrowed).then(|| author.run.clone()),
        };
        let key = request.key.as_deref().map(|key| trim(key).to_owned());
        let filter = EntryFilter {
            spreadsheet: Some(spreadsheet),
            run: run.clone(),
            key,
            field: request.field.clone(),
            ..Default::default()
        };
        let mut entries = state.entries(&filter)?;
        if let (Some(run), true) = (&request.run, entries.is_empty() && !narrowed) {
            return Err(Error::invalid(format!(
                "The run {} wrote nothing in this spreadsheet.",
                quoted(run)
            )));
        }
        entries.retain(|entry| {
            matches!(entry.action, Action::Fill | Action::Edit)
                && matches!(entry.state, EntryState::Written | EntryState::Unconfirmed)
        });
        if request.stale {
            let survey = self.survey().await?;
            entries.retain(|entry| survey.is_stale(entry));
            self.memory.index = Some(survey.index);
        }
        Ok((run, entries))
    }
}

struct Undoing {
    author: Author,
    report: Undone,
    /// Entries whose undoing had an unknown outcome.
    unsure: HashSet<i64>,
}

/// Where an entry's cell is now, with its anchors, or why it cannot be found.
type Place = Result<(Arc<Page>, Position, Vec<Position>), String>;

impl Undoing {
    /// The entries are all fills or all edits.
    async fn take_back(&mut self, turn: &mut Turn, mut open: Vec<&Entry>) -> Result<()> {
        for attempt in 0..MOST_ATTEMPTS {
            if open.is_empty() {
                return Ok(());
            } else if attempt > 0 {
                turn.retry(attempt).await?;
            }
            let (mut view, places) = match places(turn, &open).await {
                Err(error) if error.is_outdated() => continue,
                found => found?,
            };
            let (mut changes, mut planned, mut later, mut taken) =
                (Vec::new(), Vec::new(), Vec::new(), HashSet::new());
            for (entry, place) in open.into_iter().zip(places) {
                // An older edit of a cell waits until the newer one is undone.
                if place.as_ref().is_ok_and(|(page, at, _)| !taken.insert((page.tab.id, *at)))
                    && !self.report.dry_run
                {
                    later.push(entry);
                } else if let Some(edit) = self.plan(entry, place) {
                    let written = Written {
                        content: edit.content.clone(),
                        before: Some(entry.written.content.clone()),
                        origin: Some(entry.id),
                        spot: entry.written.spot.clone(),
                        ..Written::default()
                    };
                    changes.push((
                        edit,
                        Entry::new(
                            entry.scope.clone(),
                            &self.author,
                            Action::Undo,
                            (&entry.key, &entry.field),
                            written,
                        ),
                    ));
                    planned.push(entry);
                }
            }
            let outcomes = if self.report.dry_run {
                vec![Outcome::WRITTEN; planned.len()]
            } else {
                turn.commit(view.as_mut(), changes).await?
            };
            open = Vec::new();
            for (entry, outcome) in planned.into_iter().zip(outcomes) {
                match outcome {
                    Outcome::Written { .. } => self.report.cells.push(cell(entry, None)),
                    Outcome::Refused(reason) | Outcome::Unfit(reason) => self.keep(entry, reason),
                    Outcome::Unknown(_) | Outcome::Stale { .. } => {
                        self.unsure
                            .extend(matches!(outcome, Outcome::Unknown(_)).then_some(entry.id));
                        open.push(entry);
                    }
                }
            }
            open.extend(later);
            match view {
                Some(mut view) => {
                    view.refresh(&turn.desk.state)?;
                    turn.keep(view);
                }
                None => turn.memory.index = None,
            }
        }
        open.iter().for_each(|entry| self.keep(entry, StoreError::Outdated.to_string()));
        Ok(())
    }

    /// `None` if there is nothing to write, in which case the report says why.
    fn plan(&mut self, entry: &Entry, place: Place) -> Option<Edit> {
        let (written, original) =
            (&entry.written, entry.written.before.clone().unwrap_or_default());
        let edit = place.and_then(|(page, at, anchors)| {
            let now = page.cell(at);
            if self.unsure.contains(&entry.id) && original.is_in(&now) {
                return Ok(None);
            } else if !written.content.is_in(&now) {
                let now = Content::of(&now).to_string();
                return Err(if now.is_empty() {
                    "A person has emptied it.".into()
                } else {
                    format!("A person has changed it to {}.", quoted(&now))
                });
            } else if matches!(original, Content::Formula(_))
                && written.spot.as_ref().is_some_and(|spot| spot.at != at)
            {
                return Err(format!(
                    "The cell has moved, so its old formula may be wrong: {original}"
                ));
            }
            let edit = Edit::replace(&page, at, original, &anchors)
                .map_err(|refusal| format!("{refusal}."))?;
            Ok(Some(written.note.iter().fold(edit, |edit, note| edit.without_comment(note))))
        });
        match edit {
            Ok(None) => self.report.cells.push(cell(entry, None)),
            Ok(edit) => return edit,
            Err(reason) => self.keep(entry, reason),
        }
        None
    }

    fn keep(&mut self, entry: &Entry, reason: String) {
        self.report.kept.push(cell(entry, Some(reason)));
    }
}

async fn places(turn: &mut Turn, entries: &[&Entry]) -> Result<(Option<View>, Vec<Place>)> {
    let spots: Vec<_> = entries.iter().filter_map(|entry| entry.written.spot.as_ref()).collect();
    if !spots.is_empty() {
        let found = turn.desk.find_spots(&spots).await?.into_iter();
        let place = |found: Option<super::spots::Found>| {
            found
                .map(|found| (found.page, found.at, found.anchors))
                .ok_or("The cell can no longer be found.".into())
        };
        return Ok((None, found.map(place).collect()));
    }
    let keys: Vec<_> = entries.iter().map(|entry| entry.key.clone()).collect();
    let view = turn.look(&Wanted::keys(&keys, Instant::now())).await?;
    let page = Arc::new(view.page.clone());
    let place = |entry: &&Entry| match view.position(&entry.key, &entry.field) {
        _ if entry.scope != view.index.scope => {
            Err("It is in another tab; name that in SHEET_TAB_DATA.".into())
        }
        Some(at) => Ok((Arc::clone(&page), at, view.index.table.anchors(at))),
        None if view.index.row_of(&entry.key).is_none() => {
            Err(view.index.absence(&entry.key).message)
        }
        None => Err("Its column is gone, or its header is a duplicate.".into()),
    };
    let places = entries.iter().map(place).collect();
    Ok((Some(view), places))
}

fn cell(entry: &Entry, reason: Option<String>) -> UndoneCell {
    UndoneCell {
        key: entry.key.clone(),
        field: entry.field.clone(),
        value: entry.written.content.to_string(),
        reason,
    }
}
