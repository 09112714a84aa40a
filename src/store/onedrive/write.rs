//! Sends guarded batches, finds out what became of each, and takes back what strayed.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::batch::{Batch, Queued};
use super::graph::Problem;
use super::range::within_calendar;
use super::read::Reader;
use super::session::Session;
use super::verdict::{self, Attempt, Fate};
use crate::remote::{Failure, Kind};
use crate::rules::{Content, Plan};
use crate::store::guard::{Change, IntentFile, MOST_ROUNDS, Stray, Write, search};
use crate::store::{Outcome, Result, StoreError};
use crate::table::Cell;

/// What a process needs to finish a write that another began.
#[derive(Default, Serialize, Deserialize)]
struct Intent {
    /// A batch that may have been sent, and whose doubts are not settled.
    sent: Vec<Attempt>,
    /// The session in which a write without an answer could still arrive.
    unanswered: Option<Session>,
    /// Misplaced writes, batch by batch. The last are taken back first.
    strays: Vec<Vec<Stray>>,
}

pub struct Writer<'a> {
    reader: &'a Reader,
    file: &'a IntentFile,
    intent: Intent,
    /// Content of a person's that could not be put back.
    remarks: &'a mut Vec<String>,
    /// Cells of new rows that seemed to have strayed, and turned out to be where they belong.
    stayed: Vec<Cell>,
}

impl<'a> Writer<'a> {
    pub fn new(
        reader: &'a Reader,
        file: &'a IntentFile,
        remarks: &'a mut Vec<String>,
    ) -> Result<Self> {
        Ok(Self { reader, file, intent: file.load()?, remarks, stayed: Vec::new() })
    }

    pub async fn apply(&mut self, plan: &Plan) -> Result<Vec<Outcome>> {
        if !self.intent.sent.is_empty() || !self.intent.strays.is_empty() {
            self.recover().await?;
            return Err(StoreError::Outdated);
        }
        for tab in &plan.new_tabs {
            super::new_tab::add(self.reader, tab).await?;
        }
        let (epoch, mut changes, mut reworded) =
            (self.reader.epoch().await?, Vec::new(), Vec::new());
        for edit in &plan.edits {
            let (content, remark) = within_calendar(&edit.content, epoch).unzip();
            let write = Write::Content(content.unwrap_or_else(|| edit.content.clone()));
            changes.push(Change { write, note: None, ..Change::of(edit, plan.new_rows.as_ref()) });
            reworded.push(remark);
        }
        let new_rows = plan.new_rows.as_ref().map(|new| new.at..new.at + new.count);
        let mut outcomes = self.run(changes, new_rows).await?;
        // A value that strayed is still in the sheet until the repair is done.
        let unfinished = if self.intent.sent.is_empty() { self.repair().await.err() } else { None };
        for ((outcome, edit), remark) in outcomes.iter_mut().zip(&plan.edits).zip(reworded) {
            *outcome = match (&*outcome, &unfinished) {
                (Outcome::Written { .. }, _) => Outcome::Written { remark },
                (Outcome::Stale { .. }, Some(error)) => Outcome::Unknown(error.to_string()),
                (Outcome::Stale { .. }, _) if self.has_stayed(&edit.content) => Outcome::WRITTEN,
                (Outcome::Stale { .. }, _) => Outcome::Stale { remark: self.remarks.pop() },
                _ => continue,
            };
        }
        Ok(outcomes)
    }

    /// Finishes whatever this or another process left unfinished.
    pub async fn recover(&mut self) -> Result<()> {
        if !self.intent.sent.is_empty() {
            self.settle().await?;
        }
        self.repair().await
    }

    fn has_stayed(&self, content: &Content) -> bool {
        self.stayed.iter().any(|cell| content.is_in(cell))
    }

    /// Sends batch after batch, until one shows that the sheet has changed.
    async fn run(
        &mut self,
        changes: Vec<Change>,
        mut new_rows: Option<Range<u32>>,
    ) -> Result<Vec<Outcome>> {
        let mut outcomes = vec![Outcome::STALE; changes.len()];
        let queued = |(index, change)| Queued { index, change, alone: false };
        let mut queue: Vec<_> = changes.into_iter().enumerate().map(queued).collect();
        queue.sort_by_key(|queued| (queued.change.tab.id, queued.change.at));
        let mut queue = VecDeque::from(queue);
        while !queue.is_empty() {
            match self.send(&mut queue, new_rows.take(), &mut outcomes).await {
                Ok(true) => {}
                Err(error) if outcomes.iter().all(|it| *it == Outcome::STALE) => return Err(error),
                _ => break,
            }
        }
        Ok(outcomes)
    }

    /// Sends the front of the queue. Says whether the rest still rests on what is true.
    async fn send(
        &mut self,
        queue: &mut VecDeque<Queued>,
        new_rows: Option<Range<u32>>,
        outcomes: &mut [Outcome],
    ) -> Result<bool> {
        let Some(first) = queue.front() else { return Ok(false) };
        let (workbook, epoch) = (&self.reader.workbook, self.reader.epoch().await?);
        let (sheet, width) = self.reader.sheet(first.change.tab.id).await?;
        let session = workbook.writing_session().await?;
        let batch = Batch::take(queue, new_rows, width, epoch);
        let mut attempts: Vec<_> = batch.changes().map(Attempt::unanswered).collect();
        verdict::update_marks(&mut attempts);
        (self.intent.sent, self.intent.unanswered) = (attempts, Some(session.clone()));
        self.save().inspect_err(|_| self.intent.sent.clear())?;

        // The failure that stopped the batch, and the changes of the block that Excel refused.
        let (mut failure, mut refused) = (None::<Problem>, None);
        match workbook.write(&session, &batch.parts(&sheet)).await {
            Ok(answers) => {
                let mut attempts = Vec::new();
                batch.review(&answers, |block, images| {
                    if images.tried && images.written.as_ref().is_err_and(|it| is_refusal(it)) {
                        refused = Some(attempts.len()..attempts.len() + block.len());
                    }
                    attempts.extend(block.iter().map(|Queued { change, .. }| {
                        Attempt::answered(
                            change,
                            &images,
                            batch.entry(change).format.is_some(),
                            epoch,
                        )
                    }));
                });
                verdict::update_marks(&mut attempts);
                self.intent.sent = attempts;
                failure = answers.iter().find_map(|answer| answer.as_ref().err()).cloned();
                self.intent
                    .unanswered
                    .take_if(|_| !failure.as_ref().is_some_and(Problem::is_undecided));
                if let Some(problem) = batch.failed_insertion(&answers).filter(|it| is_refusal(it))
                {
                    outcomes.fill(refusal(problem));
                }
            }
            Err(Failure::Unknown(cause)) => tracing::info!("a write got no answer: {cause}"),
            Err(failure) => {
                (self.intent.sent, self.intent.unanswered) = (Vec::new(), None);
                self.save()?;
                return match failure {
                    Failure::Throttled => Ok(false),
                    failure => Err(workbook.graph.explain(failure)),
                };
            }
        }

        let doubted = self.intent.sent.iter().any(|it| matches!(it.fate, Fate::Doubtful(_)));
        let settled = self.settle().await;
        let (attempts, mut calm) = (settled.as_ref().unwrap_or(&self.intent.sent), !doubted);
        let mut again = Vec::new();
        for (place, (mut queued, attempt)) in
            batch.blocks.into_iter().flatten().zip(attempts).enumerate()
        {
            let outcome = &mut outcomes[queued.index];
            match (&attempt.fate, &settled, refused.as_ref().zip(failure.as_ref())) {
                (Fate::Placed, ..) => *outcome = Outcome::WRITTEN,
                (Fate::Absent, _, Some((block, problem))) if *block == (place..place + 1) => {
                    *outcome = refusal(problem);
                }
                (Fate::Absent, _, Some((block, _))) => {
                    queued.alone |= block.contains(&place);
                    again.push(queued);
                }
                (Fate::Absent, ..) => calm = false,
                (_, Err(error), _) => *outcome = Outcome::Unknown(error.to_string()),
                (Fate::Altered(_), ..) => {
                    *outcome = Outcome::Unfit("Excel would not keep this as text.".into());
                }
                _ => calm = false,
            }
        }
        again.into_iter().rev().for_each(|queued| queue.push_front(queued));
        match failure.filter(|_| settled.is_ok() && refused.is_none()) {
            Some(problem) if is_fatal(&problem) => Err(workbook.graph.remedy(&problem)),
            _ => Ok(calm && settled.is_ok()),
        }
    }

    /// Settles the doubts of the batch that was sent, and notes what it leaves to be taken back.
    async fn settle(&mut self) -> Result<Vec<Attempt>> {
        if self.intent.sent.iter().any(|attempt| matches!(attempt.fate, Fate::Doubtful(_))) {
            self.save()?;
            if let Some(session) = &self.intent.unanswered {
                self.reader.workbook.close(session).await?;
            }
            self.remarks.extend(verdict::resolve(self.reader, &mut self.intent.sent).await?);
        }
        let attempts = std::mem::take(&mut self.intent.sent);
        let placed = attempts.iter().filter(|attempt| matches!(attempt.fate, Fate::Placed));
        let placed: HashMap<_, _> =
            placed.map(|it| ((it.change.tab.id, it.change.at), &it.change)).collect();
        if let Some(level) = self.intent.strays.last_mut() {
            level.retain(|stray| !placed.contains_key(&(stray.tab.id, stray.place.at)));
            level.iter_mut().for_each(|stray| stray.update_marks(&placed));
        }
        let strays = attempts.iter().filter_map(|attempt| match &attempt.fate {
            Fate::Strayed(stray) | Fate::Altered(stray) => Some(Stray::clone(stray)),
            _ => None,
        });
        self.intent.strays.push(strays.collect());
        self.intent.strays.retain(|level| !level.is_empty());
        self.intent.unanswered = None;
        // If this fails, the batch is judged again on next use.
        if let Err(error) = self.save() {
            tracing::warn!(%error);
        }
        Ok(attempts)
    }

    /// A batch is not all-or-nothing, so a stray stays on record until its own cell is restored.
    async fn repair(&mut self) -> Result<()> {
        let mut setbacks = 0;
        while let Some(strays) = self.intent.strays.last().cloned() {
            if setbacks == MOST_ROUNDS {
                return Err(StoreError::Outdated);
            }
            self.reader.workbook.graph.0.quota.wait(Kind::Write).await;
            let mut changes = Vec::new();
            let lost = search(self.reader, &strays, |index, page, at| {
                let stray = &strays[index];
                if stray.may_stay(page, at) {
                    self.stayed.push(stray.left.clone());
                    return false;
                }
                let change = stray.undoing(page, at, stray.remedy.clone(), None);
                change.map(|change| changes.push(change)).is_some()
            });
            let lost = lost.await?;
            self.remarks.extend(lost.into_iter().filter_map(Stray::give_up));
            let found: Vec<_> =
                changes.iter().filter_map(|it| it.undoes.as_deref().cloned()).collect();
            self.intent.strays.pop();
            self.intent.strays.extend((!found.is_empty()).then(|| found.clone()));
            self.save()?;

            let (outcomes, mut refused) = (self.run(changes, None).await?, HashSet::new());
            setbacks += usize::from(!outcomes.is_empty() && !outcomes.contains(&Outcome::WRITTEN));
            for (stray, outcome) in found.iter().zip(outcomes) {
                match outcome {
                    Outcome::Unknown(cause) => return Err(StoreError::Unavailable(cause)),
                    Outcome::Refused(_) => {
                        self.remarks.extend(stray.give_up());
                        refused.insert((stray.tab.id, stray.place.at));
                    }
                    _ => {}
                }
            }
            for level in &mut self.intent.strays {
                level.retain(|stray| !refused.contains(&(stray.tab.id, stray.place.at)));
            }
            self.intent.strays.retain(|level| !level.is_empty());
            self.save()?;
        }
        Ok(())
    }

    fn save(&self) -> Result<()> {
        self.file.save(&self.intent)
    }
}

/// Excel will not make this very change, now or later.
fn is_refusal(problem: &Problem) -> bool {
    let of_the_cells = ["accessDenied", "filteredRangeConflict", "insertDeleteConflict"];
    !problem.ends_session()
        && (problem.is(&of_the_cells) || problem.is_too_large() || problem.status == 400)
}

/// No other change would fare better.
fn is_fatal(problem: &Problem) -> bool {
    let passing = problem.ends_session() || problem.is_passing() || problem.is_undecided();
    !passing && problem.status != 404
}

fn refusal(problem: &Problem) -> Outcome {
    Outcome::Refused(match problem.is(&["accessDenied"]) {
        true => {
            "The cell is locked on a protected sheet; the workbook's owner can lift that.".into()
        }
        false => format!("Excel refused it: {}", problem.message),
    })
}
