//! Changes that wait for a person.

use chrono::{DateTime, Utc};
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::{
    Author, Mark, MarkKind, Scope, State, Written, from_json, marks, stored_as_text, to_json,
};
use crate::error::Result;
use crate::rules::Field;

#[derive(Clone, Debug)]
pub struct Proposal {
    pub id: i64,
    pub scope: Scope,
    pub time: DateTime<Utc>,
    pub author: Author,
    pub change: Proposed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proposed {
    Fill {
        key: String,
        field: String,
        written: Written,
    },
    /// `written` has the spot, and what was there.
    Edit {
        written: Written,
        reason: Option<String>,
    },
    AddObject(String),
    AddField(Field),
    Init,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Approved,
    Rejected,
    /// The cell changed before anyone decided.
    Outdated,
}
stored_as_text!(Verdict { Approved = "approved", Rejected = "rejected", Outdated = "outdated" });

impl State {
    /// Gives each change's id. One that is already waiting is not added again.
    pub fn propose(&self, author: &Author, changes: &[(Scope, Proposed)]) -> Result<Vec<i64>> {
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        self.write(|db| {
            let mut insert = db.prepare_cached(
                "INSERT INTO proposals VALUES (NULL, ?, ?, ?, ?, ?, ?, 'waiting')
                 ON CONFLICT DO UPDATE SET time = time RETURNING id",
            )?;
            let now = Utc::now().timestamp_millis();
            let propose = |(scope, change): &(Scope, Proposed)| {
                if let Proposed::Fill { key, field, .. } = change {
                    marks::put(db, scope, &[Mark::new(key, field, MarkKind::Held, "")])?;
                }
                let values = params![
                    scope.spreadsheet,
                    scope.tab,
                    now,
                    author.run,
                    author.client,
                    to_json(change)?
                ];
                insert.query_row(values, |row| row.get(0))
            };
            changes.iter().map(propose).collect()
        })
    }

    /// Oldest first.
    pub fn waiting(&self, spreadsheet: &str) -> Result<Vec<Proposal>> {
        self.read(|db| {
            let sql =
                "SELECT * FROM proposals WHERE spreadsheet = ? AND verdict = 'waiting' ORDER BY id";
            let mut query = db.prepare_cached(sql)?;
            let proposals = query.query_map([spreadsheet], |row| {
                Ok(Proposal {
                    id: row.get(0)?,
                    scope: Scope { spreadsheet: row.get(1)?, tab: row.get(2)? },
                    time: DateTime::from_timestamp_millis(row.get(3)?).unwrap_or_default(),
                    author: Author { run: row.get(4)?, client: row.get(5)? },
                    change: from_json(row, 6)?,
                })
            })?;
            proposals.collect()
        })
    }

    /// A held value that is not approved goes back in the queue, with `reason` for the next agent.
    pub fn decide(&self, verdict: Verdict, proposals: &[(&Proposal, String)]) -> Result<()> {
        self.write(|db| {
            let mut decide = db.prepare_cached(
                "UPDATE proposals SET verdict = ? WHERE id = ? AND verdict = 'waiting'",
            )?;
            for (proposal, reason) in proposals {
                let decided = decide.execute(params![verdict, proposal.id])? > 0;
                if let (Proposed::Fill { key, field, .. }, true) = (&proposal.change, decided) {
                    marks::put(
                        db,
                        &proposal.scope,
                        &[Mark::new(key, field, MarkKind::Open, reason)],
                    )?;
                }
            }
            Ok(())
        })
    }
}
