//! What a run has asked for, and what became of each cell.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use serde::Serialize;

use super::batch::Batch;
use crate::fill::{FieldStatus, Task};

const MOST_GAPS: usize = 100;
const MOST_NOTICES: usize = 20;

/// Each cell that was settled counts once.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Tally {
    pub outcome: Outcome,
    /// Rows taken from the queue.
    pub rows: usize,
    pub saved: usize,
    pub held_for_review: usize,
    pub not_found: usize,
    /// Filled by someone else while the agent worked.
    pub already_set: usize,
    /// Turned down twice, and recorded as not found with the reason.
    pub rejected: usize,
    /// Left in the queue for another run.
    pub unanswered: usize,
    /// Answers for rows or fields that the agent was not given.
    pub ignored: usize,
    pub agent_failures: usize,
    pub last_error: Option<String>,
    /// The first of the rejected and unanswered cells.
    pub gaps: Vec<Gap>,
    /// What the sheet showed once the queue was empty.
    pub left: Option<Left>,
    pub notices: IndexSet<String>,
    /// How many cells the run may come to, for showing progress.
    #[serde(skip)]
    pub expected: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Finished,
    /// The queue is empty, but some cells got no acceptable answer, or others have claimed them.
    Incomplete,
    Failed,
    /// Holds until the run comes to an end of its own.
    #[default]
    Interrupted,
}

#[derive(Clone, Debug, Serialize)]
pub struct Gap {
    pub key: String,
    pub field: String,
    pub reason: String,
}

/// Empty cells of auto fields.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Left {
    pub missing: usize,
    pub waiting: usize,
    pub blocked: usize,
    pub not_found: usize,
    pub held: usize,
}

impl Tally {
    pub fn settled(&self) -> usize {
        let answered = self.saved + self.held_for_review + self.not_found + self.already_set;
        answered + self.rejected + self.unanswered
    }

    pub(super) fn note_gap(&mut self, key: &str, field: &str, reason: &str) {
        if self.gaps.len() < MOST_GAPS {
            self.gaps.push(Gap { key: key.into(), field: field.into(), reason: reason.into() });
        }
    }

    pub(super) fn note(&mut self, notices: Vec<String>) {
        for notice in notices {
            match self.notices.len() {
                ..MOST_NOTICES => self.notices.insert(notice),
                _ if self.notices.contains(&notice) => false,
                _ => self.notices.insert("Further notices are left out.".into()),
            };
        }
    }

    pub(super) fn conclude<'a>(
        &mut self,
        fields: impl Iterator<Item = &'a FieldStatus>,
        limited: bool,
    ) {
        let mut left = Left::default();
        for field in fields {
            left.missing += field.missing + field.claimed;
            left.waiting += field.waiting;
            left.blocked += field.blocked;
            left.not_found += field.not_found;
            left.held += field.held;
        }
        let complete = self.rejected + self.unanswered == 0 && (limited || left.missing == 0);
        self.outcome = if complete { Outcome::Finished } else { Outcome::Incomplete };
        self.left = Some(left);
    }
}

/// What the workers share.
pub(super) struct Ledger {
    pub tally: Tally,
    /// Failures since an answer was last accepted.
    pub streak: u32,
    /// Rows that may still be taken.
    allowance: u32,
    /// The fields of each row that have been in a batch. None gets into another, so a run ends.
    asked: HashMap<String, HashSet<String>>,
}

impl Ledger {
    pub fn new(limit: Option<u32>) -> Self {
        let allowance = limit.unwrap_or(u32::MAX);
        Self { tally: Tally::default(), streak: 0, allowance, asked: HashMap::new() }
    }

    /// How many rows a worker may ask for, to be accounted for with [`Self::admit`].
    pub fn reserve(&mut self, wanted: u32) -> u32 {
        let granted = wanted.min(self.allowance);
        self.allowance -= granted;
        granted
    }

    /// A batch of the cells that are new to this run. Only new rows use up what was reserved.
    pub fn admit(&mut self, reserved: u32, tasks: Vec<Task>) -> Batch {
        let mut batch = Batch::new(tasks);
        batch.retain(|key, missing| {
            self.asked.entry(key.to_owned()).or_default().insert(missing.name.clone())
        });
        self.allowance += reserved.saturating_sub((self.asked.len() - self.tally.rows) as u32);
        self.tally.rows = self.asked.len();
        batch
    }
}
