//! Questions about all that is remembered of a spreadsheet.

use super::State;
use crate::error::Result;

impl State {
    /// Those that were written to or have changes waiting, the latest first.
    pub fn spreadsheets(&self, most: u32) -> Result<Vec<String>> {
        let sql = "SELECT spreadsheet FROM (
                       SELECT spreadsheet, time FROM journal
                       WHERE id IN (SELECT max(id) FROM journal GROUP BY spreadsheet)
                       UNION ALL SELECT spreadsheet, time FROM proposals WHERE verdict = 'waiting')
                   GROUP BY spreadsheet ORDER BY max(time) DESC LIMIT ?";
        self.read(|db| db.prepare_cached(sql)?.query_map([most], |row| row.get(0))?.collect())
    }

    /// Differs once any process has written, held, decided or claimed anything, or a claim has ended.
    pub fn pulse(&self, spreadsheet: &str) -> Result<Vec<Option<i64>>> {
        // Tab by tab, so that the latest mark is one step of an index and not a walk over all.
        let counters = "WITH RECURSIVE tabs (id) AS (
                SELECT min(tab) FROM marks WHERE spreadsheet = ?1
                UNION ALL SELECT (SELECT min(tab) FROM marks WHERE spreadsheet = ?1 AND tab > tabs.id)
                FROM tabs WHERE tabs.id IS NOT NULL)
            SELECT (SELECT max(id) FROM journal WHERE spreadsheet = ?1),
                (SELECT max((SELECT max(marks.id) FROM marks WHERE spreadsheet = ?1 AND tab = tabs.id))
                 FROM tabs),
                max(id), count(*)
            FROM proposals WHERE spreadsheet = ?1 AND verdict = 'waiting'";
        let claims = "SELECT owner, sum(expires) FROM claims
                      WHERE spreadsheet = ? AND expires > unixepoch() * 1000 GROUP BY owner";
        self.read(|db| {
            let all = |row: &rusqlite::Row| (0..4_usize).map(|column| row.get(column)).collect();
            let mut pulse: Vec<Option<i64>> =
                db.prepare_cached(counters)?.query_row([spreadsheet], all)?;
            let mut query = db.prepare_cached(claims)?;
            let mut owners = query.query([spreadsheet])?;
            while let Some(row) = owners.next()? {
                pulse.push(self.home.is_alive(&row.get::<_, String>(0)?).then_some(row.get(1)?));
            }
            Ok(pulse)
        })
    }

    /// For a file that was deleted, so that another of its name starts afresh.
    pub fn forget(&self, spreadsheet: &str) -> Result<()> {
        self.write(|db| {
            ["claims", "marks", "journal", "proposals"].into_iter().try_for_each(|table| {
                let sql = format!("DELETE FROM {table} WHERE spreadsheet = ?");
                db.execute(&sql, [spreadsheet]).map(drop)
            })
        })
    }
}
