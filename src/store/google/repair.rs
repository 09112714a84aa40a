//! Tells which writes of a batch strayed, and takes them back, each through a guarded batch.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;

use super::backup::Backup;
use super::batch::Batch;
use super::read::Reader;
use super::spill;
use super::write::{Evidence, Writer};
use crate::remote::Kind;
use crate::rules::Content;
use crate::store::guard::{Change, Lookout, MOST_ROUNDS, Sighting, Stray, Write, pasted, search};
use crate::store::{Outcome, Result, Selection, StoreError};
use crate::table::{Grid, Page, Position, Tab, Value};

impl Writer<'_> {
    pub(super) fn judge(
        &mut self,
        batch: &Batch,
        evidence: &Evidence,
        backup: &Backup,
    ) -> Vec<Outcome> {
        let (mut not_undone, mut strays) = (Vec::<Stray>::new(), Vec::new());
        let targets: HashMap<_, _> =
            batch.changes.iter().map(|change| ((change.tab.id, change.at), change)).collect();
        let judge = |change: &Change| {
            let Sighting { copy, mut place, .. } = match batch.sighting(change, &evidence.pages) {
                sighting if change.fits(&sighting) => return Outcome::WRITTEN,
                sighting => sighting,
            };
            not_undone.extend(change.undoes.as_deref().cloned());
            let tab = Arc::clone(&change.tab);
            if let Some((from, copy)) = copy {
                let broken = copy.formula.as_ref().is_some_and(|text| text.contains("#REF!"));
                if broken && from.row < change.at.row {
                    self.remarks.push(format!(
                        "A formula typed at {}!{} during the write was put back with #REF! in \
                         place of a reference far above it. Tell the user to check it.",
                        tab.title, change.at
                    ));
                }
                let left = change.leaves(&copy);
                strays.push(Stray {
                    tab,
                    place,
                    left,
                    remedy: Write::Restore { from, copy, format: None },
                    note: None,
                    heading: change.heading(),
                });
                return Outcome::STALE;
            }
            // The rest of the row says which row of the backup this was.
            let row =
                evidence.pages.get(&tab.id).into_iter().flat_map(|page| page.row(change.at.row));
            let row = row.map(|(column, cell)| (Position::new(change.at.row, column), cell));
            let typed = row.filter(|(at, cell)| {
                cell.formula.is_none() && !targets.contains_key(&(tab.id, *at))
            });
            place.marks.extend(typed.map(|(at, cell)| (at, cell.value.clone())));
            if let Some(covered) = backup.covered(tab.id, &place) {
                let left = change.leaves(&covered);
                let note = change.note.as_ref().map(|_| covered.note.unwrap_or_default());
                let content =
                    covered.formula.map_or(Content::Value(covered.value), Content::Formula);
                strays.push(Stray {
                    tab,
                    place,
                    left,
                    remedy: Write::Content(content),
                    note,
                    heading: change.heading(),
                });
            }
            match evidence.late {
                true => Outcome::Unknown("Rows moved while Google's reply was lost.".into()),
                false => Outcome::STALE,
            }
        };
        let outcomes: Vec<_> = batch.changes.iter().map(judge).collect();
        // The batch may have written on the very cells by which its strays are to be found.
        let stay = batch.changes.iter().zip(&outcomes).filter(|(_, it)| **it == Outcome::WRITTEN);
        let stay = stay.map(|(change, _)| ((change.tab.id, change.at), change)).collect();
        strays.iter_mut().for_each(|stray| stray.update_marks(&targets));
        not_undone.iter_mut().for_each(|stray| stray.update_marks(&stay));
        if batch.changes.iter().any(|change| change.undoes.is_some()) {
            self.intent.strays.pop();
        }
        self.intent
            .strays
            .extend([not_undone, strays].into_iter().filter(|level| !level.is_empty()));
        outcomes
    }

    pub(super) async fn repair(&mut self) -> Result<()> {
        for _ in 0..MOST_ROUNDS {
            let Some(strays) = self.intent.strays.last().cloned() else { return Ok(()) };
            self.reader.api.remote.quota.wait(Kind::Write).await;
            let changes = self.locate(strays).await?;
            let found = changes.iter().filter_map(|change| change.undoes.as_deref().cloned());
            let mut found: Vec<_> = found.collect();
            self.replace_level(found.clone())?;
            if changes.is_empty() {
                continue;
            }
            let outcomes = self.send(changes, None).await?;
            if let (Some(Outcome::Unknown(cause)), Some(_)) = (outcomes.first(), &self.intent.sent)
            {
                return Err(StoreError::Failed(cause.clone()));
            }
            if let Some(index) =
                outcomes.iter().position(|outcome| matches!(outcome, Outcome::Refused(_)))
            {
                self.remarks.extend(found.remove(index).give_up());
                self.replace_level(found)?;
            }
        }
        if self.intent.strays.is_empty() { Ok(()) } else { Err(StoreError::Outdated) }
    }

    fn replace_level(&mut self, strays: Vec<Stray>) -> Result<()> {
        self.intent.strays.pop();
        self.intent.strays.extend((!strays.is_empty()).then_some(strays));
        self.save()
    }

    /// A change for each stray that is still in the sheet. One that a person has typed over or
    /// deleted needs none.
    async fn locate(&mut self, strays: Vec<Stray>) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        let lost = search(self.reader, &strays, |index, page, at| {
            let stray = &strays[index];
            if stray.may_stay(page, at) {
                self.stayed.push(stray.left.clone());
                return false;
            }
            self.undoing(stray, page, at).map(|change| changes.push(change)).is_some()
        });
        for stray in lost.await? {
            self.remarks.extend(stray.give_up());
        }
        Ok(changes)
    }

    fn undoing(&self, stray: &Stray, page: &Page, at: Position) -> Option<Change> {
        let (mut write, mut note) = (stray.remedy.clone(), stray.note.clone());
        if let Write::Restore { from, copy, .. } = &stray.remedy {
            // An array formula's output was copied as a value, and comes back once it has room.
            let output = copy.formula.is_none() && spill::is_blocked_at(page, at);
            // If the scratch tab was deleted, the copy is put back from our record of it.
            if output || self.intent.scratch.is_none() {
                let content = match output {
                    true => Content::Value(Value::Empty),
                    false => pasted(copy, from.row, at.row),
                };
                write = Write::Content(content);
                note = Some(copy.note.clone().unwrap_or_default());
            }
        }
        stray.undoing(page, at, write, note)
    }
}

#[async_trait]
impl Lookout for Reader {
    async fn tabs(&self) -> Result<Vec<Arc<Tab>>> {
        Ok(self.outline().await?.tabs)
    }

    fn height(&self, tab: &Tab) -> u32 {
        tab.height
    }

    async fn grid(&self, tab: &Tab) -> Result<Grid> {
        self.scan(tab).await
    }

    async fn pages(&self, selections: &[Selection]) -> Result<Vec<Page>> {
        self.read(selections).await
    }
}
