//! A person's decisions on what was held. No tool reaches these operations.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use serde::Serialize;

use super::desk::{Caller, Desk, Turn};
use super::pending::Pending;
use super::save::Saving;
use super::survey::MOST_ATTEMPTS;
use super::view::Wanted;
use super::{Added, Addition, MOST_CELLS, ObjectResult, SaveStatus};
use crate::error::{Code, Error, Result};
use crate::rules::{Content, Edit};
use crate::state::{Action, Entry, Proposal, Proposed, Verdict, Written};
use crate::store::{Outcome, StoreError};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Decided {
    pub done: Vec<i64>,
    pub problems: Vec<Undecided>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Undecided {
    pub id: i64,
    pub reason: String,
    /// False if it was dropped because the sheet has changed.
    pub still_waiting: bool,
}

/// What became of one approval.
enum Fate {
    Applied,
    Outdated(String),
    Waiting(String),
}

impl Desk {
    pub async fn pending(self: &Arc<Self>, caller: &Caller) -> Result<Vec<Pending>> {
        Ok(self.chosen(caller, None).await?.iter().map(Pending::from).collect())
    }

    /// `None` means all. `reason` is shown to the next agent that gets the cell.
    pub async fn reject(
        self: &Arc<Self>,
        caller: &Caller,
        ids: Option<&[i64]>,
        reason: &str,
    ) -> Result<Decided> {
        let proposals = self.chosen(caller, ids).await?;
        let told = |proposal: &Proposal| {
            let value = crate::rules::quoted(&Pending::from(proposal).value);
            format!("A person rejected {value}. {reason}").trim_end().to_owned()
        };
        self.state.decide(
            Verdict::Rejected,
            &proposals.iter().map(|proposal| (proposal, told(proposal))).collect::<Vec<_>>(),
        )?;
        Ok(Decided {
            done: proposals.iter().map(|proposal| proposal.id).collect(),
            problems: Vec::new(),
        })
    }

    /// `None` means all. Each change is made only if its cell is still as it was.
    pub async fn approve(
        self: &Arc<Self>,
        caller: &Caller,
        ids: Option<&[i64]>,
    ) -> Result<Decided> {
        self.refuse_if_read_only()?;
        let proposals = Arc::new(self.chosen(caller, ids).await?);
        let mut fates = HashMap::new();
        // Structure first, since values may be for the new rows and columns.
        let shared = Arc::clone(&proposals);
        fates.extend(
            self.alone(caller, true, move |mut turn| async move {
                turn.approve_structure(&shared).await
            })
            .await?,
        );
        self.approve_values(caller, &proposals, &mut fates).await?;
        let shared = Arc::clone(&proposals);
        fates.extend(
            self.alone(
                caller,
                true,
                move |mut turn| async move { turn.approve_edits(&shared).await },
            )
            .await?,
        );

        let (mut decided, mut applied, mut outdated) = (Decided::default(), Vec::new(), Vec::new());
        for proposal in proposals.iter() {
            let (id, undecided) = (proposal.id, Fate::Waiting(StoreError::Outdated.to_string()));
            match fates.remove(&id).unwrap_or(undecided) {
                Fate::Applied => {
                    applied.push((proposal, String::new()));
                    decided.done.push(id);
                }
                Fate::Outdated(reason) => {
                    outdated.push((proposal, String::new()));
                    decided.problems.push(Undecided { id, reason, still_waiting: false });
                }
                Fate::Waiting(reason) => {
                    decided.problems.push(Undecided { id, reason, still_waiting: true })
                }
            }
        }
        self.state.decide(Verdict::Approved, &applied)?;
        self.state.decide(Verdict::Outdated, &outdated).map(|()| decided)
    }

    /// Only for a caller who can open the spreadsheet, since proposals hold its content.
    async fn chosen(
        self: &Arc<Self>,
        caller: &Caller,
        ids: Option<&[i64]>,
    ) -> Result<Vec<Proposal>> {
        self.check_access(caller).await?;
        let mut proposals = self.state.waiting(&self.location.to_string())?;
        if let Some(ids) = ids {
            let mut wanted: HashSet<_> = ids.iter().collect();
            proposals.retain(|proposal| wanted.remove(&proposal.id));
            if let Some(id) = wanted.into_iter().min() {
                return Err(Error::invalid(format!(
                    "Nothing with the id {id} is waiting for review in this spreadsheet."
                )));
            }
        }
        Ok(proposals)
    }

    /// Fails unless this account can open the spreadsheet now.
    pub async fn check_access(self: &Arc<Self>, caller: &Caller) -> Result<()> {
        self.alone(caller, false, |turn| async move {
            match turn.desk.store.outline().await {
                Ok(_) | Err(StoreError::Missing(_)) => Ok(()),
                Err(error) => Err(error.into()),
            }
        })
        .await
    }

    async fn approve_values(
        self: &Arc<Self>,
        caller: &Caller,
        proposals: &[Proposal],
        fates: &mut HashMap<i64, Fate>,
    ) -> Result<()> {
        let values = proposals.iter().filter_map(|proposal| match &proposal.change {
            Proposed::Fill { key, field, written } if !fates.contains_key(&proposal.id) => {
                Some((proposal, key, field, written))
            }
            _ => None,
        });
        let values: Vec<_> = values.collect();
        for chunk in values.chunks(MOST_CELLS) {
            let mut saving = Saving::default();
            for &(proposal, key, field, written) in chunk {
                saving.approve(
                    key,
                    field,
                    Written { origin: Some(proposal.id), ..written.clone() },
                    proposal.author.clone(),
                );
            }
            let saved = self.join_round(caller, saving, None).await?;
            for &(proposal, key, field, _) in chunk {
                let problem = || {
                    saved
                        .problems
                        .get(key)
                        .and_then(|problems| problems.get(field))
                        .cloned()
                        .unwrap_or_default()
                };
                let fate = match saved.results.get(key) {
                    Some(ObjectResult::Fields(statuses)) => match statuses.get(field) {
                        Some(SaveStatus::Saved) => Fate::Applied,
                        Some(SaveStatus::SkippedAlreadySet) => Fate::Outdated(problem()),
                        _ => Fate::Waiting(problem()),
                    },
                    Some(ObjectResult::Failed(failure)) => Fate::Waiting(failure.error.clone()),
                    None => continue,
                };
                fates.insert(proposal.id, fate);
            }
        }
        Ok(())
    }
}

impl Turn {
    /// Also holds back whatever was proposed for another table than the one now configured.
    async fn approve_structure(&mut self, proposals: &[Proposal]) -> Result<HashMap<i64, Fate>> {
        let mut fates = HashMap::new();
        for proposal in
            proposals.iter().filter(|proposal| matches!(proposal.change, Proposed::Init))
        {
            let fate = match self.init(&proposal.author, false).await {
                Ok(_) => Fate::Applied,
                Err(error) if error.code == Code::FieldAlreadyExists => {
                    Fate::Outdated(error.message)
                }
                Err(error) => return Err(error),
            };
            fates.insert(proposal.id, fate);
        }
        let of_table = proposals
            .iter()
            .filter(|proposal| !matches!(proposal.change, Proposed::Init | Proposed::Edit { .. }));
        let mut of_table: Vec<_> = of_table.collect();
        if of_table.is_empty() {
            return Ok(fates);
        }
        let view = self.look(&Wanted::keys(&[], Instant::now())).await?;
        let elsewhere = of_table.extract_if(.., |proposal| proposal.scope != view.index.scope);
        fates.extend(elsewhere.map(|proposal| {
            (
                proposal.id,
                Fate::Waiting("It is for another tab; name that in SHEET_TAB_DATA.".into()),
            )
        }));
        self.keep(view);

        for run in of_table.chunk_by(|one, other| one.author == other.author) {
            let (mut fields, mut objects) = (Vec::new(), Vec::new());
            for proposal in run {
                match &proposal.change {
                    Proposed::AddField(field) => {
                        fields.push((proposal.id, field.name.clone(), field.clone()))
                    }
                    Proposed::AddObject(name) => objects.push((proposal.id, name.clone())),
                    _ => {}
                }
            }
            let added = self
                .add_fields(
                    &run[0].author,
                    fields.iter().map(|(.., field)| field.clone()).collect(),
                    false,
                )
                .await?;
            fates.extend(fields.iter().map(|(id, name, _)| (*id, fate_of(&added, name))));
            let added = self
                .add_objects(
                    &run[0].author,
                    objects.iter().map(|(_, name)| name.clone()).collect(),
                    false,
                )
                .await?;
            fates.extend(objects.iter().map(|(id, name)| (*id, fate_of(&added, name))));
        }
        Ok(fates)
    }

    async fn approve_edits(&mut self, proposals: &[Proposal]) -> Result<HashMap<i64, Fate>> {
        let mut fates = HashMap::new();
        let edits = proposals.iter().filter_map(|proposal| match &proposal.change {
            Proposed::Edit { written, .. } => Some((proposal, written, written.spot.as_ref()?)),
            _ => None,
        });
        let (mut open, mut unsure): (Vec<_>, _) = (edits.collect(), HashSet::new());
        for attempt in 0..MOST_ATTEMPTS {
            open.retain(|(proposal, ..)| !fates.contains_key(&proposal.id));
            if open.is_empty() {
                break;
            }
            self.retry(attempt).await?;
            let found = match self
                .desk
                .find_spots(&open.iter().map(|(.., spot)| *spot).collect::<Vec<_>>())
                .await
            {
                Err(error) if error.is_outdated() => continue,
                found => found?,
            };
            let (mut changes, mut ids, mut taken) = (Vec::new(), Vec::new(), HashSet::new());
            for (&(proposal, written, spot), found) in open.iter().zip(found) {
                let outdated =
                    |reason: &str| Fate::Outdated(format!("{}!{} {reason}.", spot.title, spot.at));
                let fate = match found.as_ref().map(|found| (found, found.page.cell(found.at))) {
                    None => outdated("can no longer be found"),
                    Some((_, cell))
                        if unsure.contains(&proposal.id) && written.content.is_in(&cell) =>
                    {
                        Fate::Applied
                    }
                    Some((_, cell)) if Some(Content::of(&cell)) != written.before => {
                        outdated("has changed since the edit was proposed")
                    }
                    Some((found, _))
                        if found.at != spot.at
                            && matches!(written.content, Content::Formula(_)) =>
                    {
                        outdated("has moved, so the formula may be wrong")
                    }
                    Some((found, _)) if !taken.insert((spot.tab, found.at)) => continue,
                    Some((found, _)) => match Edit::replace(
                        &found.page,
                        found.at,
                        written.content.clone(),
                        &found.anchors,
                    ) {
                        Err(refusal) => Fate::Waiting(format!("{refusal}.")),
                        Ok(edit) => {
                            let spot = crate::state::Spot { at: found.at, ..spot.clone() };
                            let cell = (spot.title.clone(), spot.at.to_string());
                            let written = Written {
                                approved: true,
                                origin: Some(proposal.id),
                                spot: Some(spot),
                                ..written.clone()
                            };
                            changes.push((
                                edit,
                                Entry::new(
                                    proposal.scope.clone(),
                                    &proposal.author,
                                    Action::Edit,
                                    (&cell.0, &cell.1),
                                    written,
                                ),
                            ));
                            ids.push(proposal.id);
                            continue;
                        }
                    },
                };
                fates.insert(proposal.id, fate);
            }
            self.memory.index = None;
            for (id, outcome) in ids.into_iter().zip(self.commit(None, changes).await?) {
                match outcome {
                    Outcome::Written { .. } => drop(fates.insert(id, Fate::Applied)),
                    Outcome::Refused(reason) | Outcome::Unfit(reason) => {
                        drop(fates.insert(id, Fate::Waiting(reason)))
                    }
                    Outcome::Unknown(_) => drop(unsure.insert(id)),
                    Outcome::Stale { .. } => {}
                }
            }
        }
        Ok(fates)
    }
}

fn fate_of(added: &Added, name: &str) -> Fate {
    match added.results.get(name) {
        Some(Addition::Failed(failure))
            if matches!(failure.code, Code::FieldAlreadyExists | Code::ObjectAlreadyExists) =>
        {
            Fate::Outdated(failure.error.clone())
        }
        Some(Addition::Failed(failure)) => Fate::Waiting(failure.error.clone()),
        _ => Fate::Applied,
    }
}
