//! Sends guarded batches, and finds out what became of each before anything else is done.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use tokio::sync::MutexGuard;

use super::api::{BatchFailure, unreachable_error};
use super::backup::Backup;
use super::batch::Batch;
use super::intent::Intent;
use super::read::Reader;
use super::requests::{self, Request, grid_range};
use super::scratch::{self, Litter};
use super::trace;
use crate::rules::{NewRows, NewTab, Plan};
use crate::store::guard::{Change, IntentFile};
use crate::store::{Outcome, Result, StoreError};
use crate::table::{Area, Cell, Page, Position, TabId};

/// Under the 2 MB that Google advises.
const HEAVIEST_BATCH: usize = 1_800_000;
/// Google cuts a request off after 180 s, so no batch can arrive later than this.
const FENCE_LIFE: Duration = Duration::from_secs(300);
const SCRATCH_RETRY: Duration = Duration::from_secs(300);

/// What went wrong lately, which decides how the next batch is sent.
#[derive(Default)]
pub struct Setbacks {
    /// Batches refused in a row. After one, cells are written singly, so that Google names the
    /// one at fault; after two, without the guard, in case that is what it refuses.
    refusals: u32,
    /// Batches in a row that got no answer and turned out not to have landed.
    failures: u32,
    scratch_refused: Option<Instant>,
}

pub struct Writer<'a> {
    pub(super) reader: &'a Reader,
    pub(super) intent: Intent,
    file: &'a IntentFile,
    setbacks: MutexGuard<'a, Setbacks>,
    /// Content of a person's that could not be put back.
    pub(super) remarks: Vec<String>,
    /// Cells of new rows that seemed to have strayed, and turned out to be where they belong.
    pub(super) stayed: Vec<Cell>,
}

/// What a batch's reply, or a later read, shows.
pub(super) struct Evidence {
    pub pages: HashMap<TabId, Page>,
    /// Read after the batch, when cells that were not copied may have moved again.
    pub late: bool,
}

impl<'a> Writer<'a> {
    pub fn new(
        reader: &'a Reader,
        file: &'a IntentFile,
        setbacks: MutexGuard<'a, Setbacks>,
    ) -> Result<Self> {
        Ok(Self {
            reader,
            intent: file.load()?,
            file,
            setbacks,
            remarks: Vec::new(),
            stayed: Vec::new(),
        })
    }

    pub async fn apply(&mut self, plan: &Plan) -> Result<Vec<Outcome>> {
        if !self.intent.is_settled() {
            self.settle().await?;
            return Err(StoreError::Outdated);
        }
        self.add_tabs(&plan.new_tabs).await?;
        let mut new_rows = plan.new_rows.as_ref();
        let mut outcomes = Vec::new();
        for mut batch in batches(plan) {
            if outcomes.iter().any(|outcome| *outcome != Outcome::WRITTEN) {
                break;
            }
            if new_rows.is_none() {
                // An earlier batch inserted these rows, and a person may have typed there since.
                for change in &mut batch {
                    change.expected.get_or_insert_default();
                }
            }
            match self.send(batch, new_rows.take()).await {
                Ok(more) => outcomes.extend(more),
                Err(error) if outcomes.is_empty() => return Err(error),
                Err(_) => break,
            }
        }
        // A value that strayed is still in the sheet until the repair is done.
        let unfinished = match self.intent.sent {
            None => self.repair().await.err(),
            Some(_) => None,
        };
        let judged = outcomes.iter_mut().zip(&plan.edits);
        for (outcome, edit) in judged.filter(|(outcome, _)| **outcome == Outcome::STALE) {
            *outcome = match &unfinished {
                Some(error) => Outcome::Unknown(error.to_string()),
                None if self.stayed.iter().any(|cell| edit.content.is_in(cell)) => Outcome::WRITTEN,
                None => Outcome::Stale { remark: self.remarks.pop() },
            };
        }
        outcomes.resize(plan.edits.len(), Outcome::STALE);
        Ok(outcomes)
    }

    pub async fn recover(&mut self) -> Result<Vec<String>> {
        if !self.intent.is_settled() {
            self.settle().await?;
            // This process may never write, and then would never clear the copies.
            self.tidy().await;
        }
        Ok(std::mem::take(&mut self.remarks))
    }

    /// Removes the scratch tab and the tokens, unless a repair still needs them.
    pub async fn tidy(&mut self) {
        if !self.intent.is_settled() {
            return;
        }
        self.intent.litter.extend(self.intent.scratch.take().map(|tab| Litter::Tab(tab.id)));
        self.expire_fences();
        while !self.intent.litter.is_empty() && self.save().is_ok() {
            let removals: Vec<_> = self.intent.litter.iter().map(Litter::removal).collect();
            match self.reader.api.update(&removals, &[]).await {
                Ok(_) => self.intent.litter.clear(),
                Err(BatchFailure::Invalid { request: Some(index), .. })
                    if index < removals.len() =>
                {
                    self.intent.litter.remove(index);
                }
                Err(_) => return,
            }
        }
        let _ = self.save();
    }

    /// Sends one batch and judges it. Whatever strayed is left in the intent for [`Self::repair`].
    pub(super) async fn send(
        &mut self,
        changes: Vec<Change>,
        new_rows: Option<&NewRows>,
    ) -> Result<Vec<Outcome>> {
        let stale = vec![Outcome::STALE; changes.len()];
        let repairing = changes.iter().any(|change| change.undoes.is_some());
        let guard = self.setbacks.refusals < 2;
        if guard && !repairing && !self.ensure_scratch().await? {
            return Ok(stale);
        }
        let reach =
            changes.iter().map(|change| self.reader.reach(change.tab.id)).max().unwrap_or(0);
        let scratch = self.intent.scratch.clone().filter(|_| guard || repairing);
        let mut batch = Batch::new(changes, scratch, guard, repairing, reach);
        let Some(backup) = Backup::take(self.reader, &batch).await? else { return Ok(stale) };
        batch.backup = backup.into();

        self.expire_fences();
        let mut requests: Vec<_> = self.intent.litter.iter().map(Litter::removal).collect();
        requests.push(token_request(&batch, &Area::ALL));
        if let Some(scratch) = &batch.scratch {
            // New rows on top and a cut below them leave nothing of the last batch's copies.
            requests.extend(
                (!repairing).then(|| requests::insert_rows(scratch.id, 0..scratch.height, false)),
            );
            requests.push(requests::resize(scratch));
        }
        let own_requests = requests.len();
        requests.extend(batch.make_room(new_rows).into_iter().chain(batch.copies()));
        let mut writers = vec![None; requests.len()];
        for (change, request) in batch.writes(self.setbacks.refusals > 0) {
            writers.push(Some(change));
            requests.push(request);
        }
        let evidence = batch.evidence();
        let ranges = evidence.iter().flat_map(|selection| {
            selection.areas.iter().map(|area| requests::a1_rows(&selection.tab.title, &area.rows))
        });
        let ranges: Vec<_> = ranges.collect();

        self.intent.sent = Some(batch.clone());
        self.save().inspect_err(|_| self.intent.sent = None)?;
        let failure = match self.reader.api.update(&requests, &ranges).await {
            Ok(book) if book.sheets.len() >= evidence.len() => {
                let pages = book.sheets.into_iter().map(|sheet| (sheet.id(), sheet.into_page().0));
                return Ok(self.landed(&batch, &Evidence { pages: pages.collect(), late: false }));
            }
            Ok(_) => BatchFailure::Unknown("its reply lacks the copies".into()),
            Err(failure) => failure,
        };
        let verdict = match failure {
            BatchFailure::Unknown(cause) => {
                return self.after_silence(&batch, &cause).await;
            }
            BatchFailure::Deferred => Ok(stale),
            BatchFailure::Fatal(error) => Err(error),
            BatchFailure::Invalid { request: Some(index), .. }
                if index < self.intent.litter.len() =>
            {
                self.intent.litter.remove(index);
                Ok(stale)
            }
            BatchFailure::Invalid { request, message } => {
                let of_scratch = request
                    .is_some_and(|index| index > self.intent.litter.len() && index < own_requests);
                let change = request.and_then(|index| *writers.get(index)?);
                self.after_refusal(stale, change, of_scratch, message)
            }
        };
        self.intent.sent = None;
        self.save()?;
        verdict
    }

    fn after_refusal(
        &mut self,
        mut outcomes: Vec<Outcome>,
        change: Option<usize>,
        of_scratch: bool,
        message: String,
    ) -> Result<Vec<Outcome>> {
        if of_scratch {
            // Deleted, protected or too large: the next batch makes a new one.
            let gone = message.contains("No grid with id");
            let scratch = self.intent.scratch.take().filter(|_| !gone);
            self.intent.litter.extend(scratch.map(|tab| Litter::Tab(tab.id)));
            if gone {
                return Ok(outcomes);
            }
        }
        match (self.setbacks.refusals, change.and_then(|index| outcomes.get_mut(index))) {
            (1.., Some(outcome)) => {
                *outcome = Outcome::Refused(format!("Google refused it: {message}"))
            }
            (2.., None) => {
                self.setbacks.refusals = 0;
                return Err(StoreError::Failed(format!("Google refused the write: {message}")));
            }
            _ => self.setbacks.refusals += 1,
        }
        Ok(outcomes)
    }

    async fn after_silence(&mut self, batch: &Batch, cause: &str) -> Result<Vec<Outcome>> {
        let all = |outcome| Ok(vec![outcome; batch.changes.len()]);
        match self.resolve(batch).await {
            Ok(Some(outcomes)) => Ok(outcomes),
            Err(error) => all(Outcome::Unknown(error.to_string())),
            Ok(None) if self.setbacks.failures >= 4 => {
                self.setbacks.failures = 0;
                Err(unreachable_error(cause))
            }
            Ok(None) => {
                self.reader.api.remote.patience.back_off(self.setbacks.failures).await;
                self.setbacks.failures += 1;
                all(Outcome::STALE)
            }
        }
    }

    /// Finishes whatever this or another process left unfinished.
    async fn settle(&mut self) -> Result<()> {
        if let Some(batch) = self.intent.sent.clone() {
            self.resolve(&batch).await?;
        }
        self.repair().await
    }

    /// Judges a batch whose reply never came; `None` if it did not land, and now never will.
    ///
    /// Taking the batch's token either fails, as the batch has it, or makes a late batch fail.
    /// Ours names a single cell, to be told from the batch's if this reply is lost too.
    async fn resolve(&mut self, batch: &Batch) -> Result<Option<Vec<Outcome>>> {
        let fence = token_request(batch, &Area::cell(Position::default()));
        let fenced = match self.reader.api.insist(&[fence]).await {
            Ok(()) => true,
            Err(BatchFailure::Invalid { .. }) => false,
            Err(BatchFailure::Fatal(error)) => return Err(error),
            Err(BatchFailure::Unknown(cause)) => return Err(unreachable_error(&cause)),
            Err(BatchFailure::Deferred) => return Err(unreachable_error("its quota is used up")),
        };
        let book = if fenced { Default::default() } else { self.reader.api.outline().await? };
        let token =
            book.named_ranges.iter().find(|named| named.name.as_ref() == Some(&batch.token));
        let size = token.and_then(|token| token.range.as_ref()).map(super::wire::area);
        if size.is_none_or(|area| area.rows.len() == 1 && area.columns.len() == 1) {
            self.intent.fences.push(batch.token.clone());
            self.intent.sent = None;
            return self.save().map(|()| None);
        }
        let mut selections = batch.evidence();
        let wanted = selections.len();
        selections.retain_mut(|selection| {
            let now = book.sheets.iter().find(|sheet| sheet.id() == selection.tab.id);
            now.map(|sheet| selection.tab = sheet.tab().into()).is_some()
        });
        if selections.len() < wanted {
            self.record_landing(batch);
            self.save()?;
            let lost = Outcome::Unknown("A tab was deleted during the write.".into());
            return Ok(Some(vec![lost; batch.changes.len()]));
        }
        let pages =
            self.reader.read(&selections).await?.into_iter().map(|page| (page.tab.id, page));
        let (mut batch, mut pages) = (batch.clone(), pages.collect());
        trace::follow(self.reader, &mut batch, &mut pages).await?;
        Ok(Some(self.landed(&batch, &Evidence { pages, late: true })))
    }

    fn landed(&mut self, batch: &Batch, evidence: &Evidence) -> Vec<Outcome> {
        self.record_landing(batch);
        if let Some(scratch) = &mut self.intent.scratch
            && let Some(page) = evidence.pages.get(&scratch.id)
        {
            scratch.title.clone_from(&page.tab.title);
        }
        let outcomes = self.judge(batch, evidence, &batch.backup);
        // If this fails, the batch is judged again on next use, with the same result.
        if let Err(error) = self.save() {
            tracing::warn!(%error);
        }
        outcomes
    }

    fn record_landing(&mut self, batch: &Batch) {
        (self.setbacks.refusals, self.setbacks.failures) = (0, 0);
        self.intent.sent = None;
        self.intent.litter = vec![Litter::Token(batch.token.clone())];
        if batch.scratch.is_some() {
            self.intent.scratch.clone_from(&batch.scratch);
        }
    }

    /// Makes the scratch tab in a batch of its own, so that Google can refuse it alone, and so
    /// that its title is known by the time a reply is asked for by it. False means "not now".
    async fn ensure_scratch(&mut self) -> Result<bool> {
        let refused =
            self.setbacks.scratch_refused.is_some_and(|when| when.elapsed() < SCRATCH_RETRY);
        if self.intent.scratch.is_some() || refused {
            return Ok(true);
        }
        let tab = scratch::new_tab();
        let requests = [requests::add_sheet(&tab, 0)];
        self.intent.scratch = Some(tab);
        self.intent.litter.extend(self.reader.take_litter());
        self.save()?;
        let ready = match self.reader.api.update(&requests, &[]).await {
            Ok(_) => return Ok(true),
            Err(BatchFailure::Unknown(_)) => {
                // Once it exists, a late arrival cannot add it. If not, the next batch says so.
                let _ = self.reader.api.insist(&requests).await;
                return Ok(false);
            }
            Err(BatchFailure::Deferred) => Ok(false),
            Err(BatchFailure::Fatal(error)) => Err(error),
            Err(BatchFailure::Invalid { .. }) => {
                self.setbacks.scratch_refused = Some(Instant::now());
                Ok(true)
            }
        };
        self.intent.scratch = None;
        self.save().and(ready)
    }

    /// A tab's id is ours to choose, so a batch that is repeated cannot add it twice.
    async fn add_tabs(&mut self, tabs: &[NewTab]) -> Result<()> {
        let ids: Vec<_> = tabs.iter().map(|_| scratch::new_tab_id()).collect();
        let Some(&first) = ids.first() else { return Ok(()) };
        let requests: Vec<_> =
            ids.iter().zip(tabs).flat_map(|(&id, tab)| requests::new_tab(id, tab)).collect();
        match self.reader.api.insist(&requests).await {
            Ok(()) => Ok(()),
            Err(BatchFailure::Invalid { message, .. }) => {
                if self.reader.outline().await?.tabs.iter().any(|tab| tab.id == first) {
                    Ok(())
                } else if message.contains("already exists") {
                    Err(StoreError::Outdated)
                } else {
                    Err(StoreError::Failed(format!("Google refused the new tab: {message}")))
                }
            }
            Err(BatchFailure::Fatal(error)) => Err(error),
            Err(BatchFailure::Unknown(cause)) => Err(unreachable_error(&cause)),
            Err(BatchFailure::Deferred) => Err(StoreError::Outdated),
        }
    }

    fn expire_fences(&mut self) {
        let old = |name: &mut String| scratch::age(name).is_none_or(|age| age > FENCE_LIFE);
        self.intent.litter.extend(self.intent.fences.extract_if(.., old).map(Litter::Token));
    }

    pub(super) fn save(&self) -> Result<()> {
        self.file.save(&self.intent)
    }
}

fn batches(plan: &Plan) -> Vec<Vec<Change>> {
    let (mut batches, mut weight) = (Vec::<Vec<Change>>::new(), 0);
    for change in plan.edits.iter().map(|edit| Change::of(edit, plan.new_rows.as_ref())) {
        let added = change.weight();
        weight += added;
        match batches.last_mut() {
            Some(batch) if weight <= HEAVIEST_BATCH => batch.push(change),
            _ => {
                weight = added;
                batches.push(vec![change]);
            }
        }
    }
    batches
}

/// On a tab that is written to, which outlives the scratch tab.
fn token_request(batch: &Batch, area: &Area) -> Request {
    let tab = batch.changes.first().map_or(0, |change| change.tab.id);
    requests::add_named_range(&batch.token, grid_range(tab, area))
}
