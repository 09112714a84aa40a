//! The journal, summed up by run.

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::{EntryFilter, State};
use crate::error::Result;

/// What one run did to one spreadsheet.
#[derive(Clone, Debug, Serialize)]
pub struct Run {
    pub run: String,
    pub spreadsheet: String,
    pub client: String,
    /// Of its first and last entries.
    pub started: DateTime<Utc>,
    pub ended: DateTime<Utc>,
    pub entries: u32,
    /// Cells that it filled or edited, and how many of those have been undone since.
    pub cells: u32,
    pub undone: u32,
}

impl State {
    /// Counts only the entries that match. The run that wrote last comes last, and the filter's
    /// `last` is a number of runs.
    pub fn runs(&self, filter: &EntryFilter) -> Result<Vec<Run>> {
        let matching = format!(
            "SELECT max(id) AS id, run, spreadsheet, min(client), min(time), max(time), count(*),
                    sum(action IN ('fill', 'edit')), sum(state = 'undone')
             FROM journal WHERE {} GROUP BY run, spreadsheet",
            filter.condition()
        );
        let mut runs = Vec::new();
        self.each_row(filter, &matching, |row| {
            let time = |column| row.get(column).map(DateTime::from_timestamp_millis);
            runs.push(Run {
                run: row.get(1)?,
                spreadsheet: row.get(2)?,
                client: row.get(3)?,
                started: time(4)?.unwrap_or_default(),
                ended: time(5)?.unwrap_or_default(),
                entries: row.get(6)?,
                cells: row.get(7)?,
                undone: row.get(8)?,
            });
            Ok(())
        })?;
        Ok(runs)
    }
}
