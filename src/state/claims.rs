//! Who was handed which row.

use rusqlite::params;

use super::{Scope, State, from_json, to_json};
use crate::error::Result;

#[derive(Clone, Debug)]
pub struct Claim {
    pub key: String,
    /// A process, by its [`Home::owner`](super::Home::owner).
    pub owner: String,
    /// In milliseconds since 1970.
    pub expires: i64,
    /// The folded names of the fields that were asked for.
    pub fields: Vec<String>,
    /// How many claims before this one ran out with nothing done.
    pub lapses: u32,
}

impl State {
    pub fn claims(&self, scope: &Scope) -> Result<Vec<Claim>> {
        self.read(|db| {
            let sql = "SELECT key, owner, expires, fields, lapses FROM claims WHERE spreadsheet = ? AND tab = ?";
            let mut query = db.prepare_cached(sql)?;
            let claims = query.query_map(params![scope.spreadsheet, scope.tab], |row| {
                let (key, owner, expires) = (row.get(0)?, row.get(1)?, row.get(2)?);
                Ok(Claim { key, owner, expires, fields: from_json(row, 3)?, lapses: row.get(4)? })
            })?;
            claims.collect()
        })
    }

    pub fn update_claims(&self, scope: &Scope, ended: &[String], made: &[Claim]) -> Result<()> {
        if ended.is_empty() && made.is_empty() {
            return Ok(());
        }
        self.write(|db| {
            let mut end = db.prepare_cached(
                "DELETE FROM claims WHERE spreadsheet = ? AND tab = ? AND key = ?",
            )?;
            for key in ended {
                end.execute(params![scope.spreadsheet, scope.tab, key])?;
            }
            let mut make = db.prepare_cached("REPLACE INTO claims VALUES (?, ?, ?, ?, ?, ?, ?)")?;
            for Claim { key, owner, expires, fields, lapses } in made {
                make.execute(params![
                    scope.spreadsheet,
                    scope.tab,
                    key,
                    owner,
                    expires,
                    to_json(fields)?,
                    lapses
                ])?;
            }
            Ok(())
        })
    }
}
