//! The latest word on each cell: what the sheet cannot show, and what another process just did.

use rusqlite::{Connection, params};

use super::{Scope, State, stored_as_text};
use crate::error::Result;
use crate::table::fold;

#[derive(Clone, Debug)]
pub struct Mark {
    pub key: String,
    /// Folded.
    pub field: String,
    pub kind: MarkKind,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MarkKind {
    /// Only news for other processes' hints. The sheet says whether it still holds.
    Filled,
    /// Back in the queue, with the reason if a person rejected a value.
    Open,
    NotFound,
    Held,
}
stored_as_text!(MarkKind { Filled = "filled", Open = "open", NotFound = "not_found", Held = "held" });

impl Mark {
    pub fn new(key: &str, field: &str, kind: MarkKind, reason: &str) -> Self {
        Self { key: key.to_owned(), field: fold(field), kind, reason: reason.to_owned() }
    }
}

impl State {
    pub fn mark(&self, scope: &Scope, marks: &[Mark]) -> Result<()> {
        if marks.is_empty() { Ok(()) } else { self.write(|db| put(db, scope, marks)) }
    }

    /// The marks made after `cursor`, which is then moved past them. With no cursor, those that
    /// a fresh read of the sheet would not show.
    pub fn marks_since(&self, scope: &Scope, cursor: &mut Option<i64>) -> Result<Vec<Mark>> {
        self.read(|db| {
            let mut latest = db.prepare_cached("SELECT coalesce(max(id), 0) FROM marks")?;
            let latest: i64 = latest.query_row([], |row| row.get(0))?;
            let mut query = db.prepare_cached(
                "SELECT key, field, kind, reason FROM marks
                 WHERE spreadsheet = ?1 AND tab = ?2 AND id > coalesce(?3, 0)
                   AND (?3 IS NOT NULL OR kind = 'held' OR kind = 'not_found' OR reason != '')
                 ORDER BY id",
            )?;
            let marks = query.query_map(
                params![scope.spreadsheet, scope.tab, cursor.replace(latest)],
                |row| {
                    Ok(Mark {
                        key: row.get(0)?,
                        field: row.get(1)?,
                        kind: row.get(2)?,
                        reason: row.get(3)?,
                    })
                },
            )?;
            marks.collect()
        })
    }

    pub fn reopen_not_found(&self, scope: &Scope) -> Result<()> {
        let sql = "REPLACE INTO marks (spreadsheet, tab, key, field, kind, reason)
                   SELECT spreadsheet, tab, key, field, 'open', '' FROM marks
                   WHERE spreadsheet = ? AND tab = ? AND kind = 'not_found'";
        self.write(|db| db.execute(sql, params![scope.spreadsheet, scope.tab]).map(drop))
    }
}

pub(super) fn put(db: &Connection, scope: &Scope, marks: &[Mark]) -> rusqlite::Result<()> {
    let sql =
        "REPLACE INTO marks (spreadsheet, tab, key, field, kind, reason) VALUES (?, ?, ?, ?, ?, ?)";
    let mut put = db.prepare_cached(sql)?;
    for Mark { key, field, kind, reason } in marks {
        put.execute(params![scope.spreadsheet, scope.tab, key, field, kind, reason])?;
    }
    Ok(())
}
