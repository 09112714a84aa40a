//! A narrow, fresh read that is known to match the index, and the journalled write that follows it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::desk::Turn;
use super::index::Index;
use super::survey::MOST_ATTEMPTS;
use super::table::headers_on;
use crate::error::Result;
use crate::rules::{Content, Edit, Plan, Schema};
use crate::state::{Entry, EntryFilter, EntryState, State};
use crate::store::{Outcome, Selection, StoreError};
use crate::table::{Area, Page, Position, runs};

/// A store that cannot say whether it changed is surveyed again after this.
const INDEX_LIFE: Duration = Duration::from_secs(300);
/// A table of no more cells is read whole each time, which keeps every hint true.
const SMALL_TABLE: usize = 2_000;
/// Rows read under the table and under the last field, to notice new ones.
const MARGIN: u32 = 10;

/// Hand it back with [`Turn::keep`]. One that is dropped takes the index with it, which is right
/// after anything that moves rows or columns.
pub struct View {
    pub index: Index,
    pub page: Page,
    pub fields_page: Option<Page>,
    /// Those that the page has in full.
    pub rows: BTreeSet<u32>,
}

/// What a look has to cover.
pub struct Wanted<'a> {
    pub keys: &'a [String],
    /// A key is reported absent only by an index that is at least this new.
    pub asked: Instant,
    pub rows: &'a (dyn Fn(&Index) -> Result<Vec<u32>> + Sync),
}

impl<'a> Wanted<'a> {
    pub fn keys(keys: &'a [String], asked: Instant) -> Self {
        Self { keys, asked, rows: &|_| Ok(Vec::new()) }
    }
}

impl Turn {
    /// The index to start from, surveying the sheet if there is none worth using.
    pub async fn index(&mut self, asked: Instant) -> Result<Index> {
        let usable = |index: &Index| {
            let young = index.revision.is_some() || index.scanned.elapsed() < INDEX_LIFE;
            young && (index.fields_tab.is_some() || index.scanned >= asked)
        };
        match self.memory.index.take().filter(usable) {
            Some(index) => Ok(index),
            None => Ok(self.survey().await?.index),
        }
    }

    /// Makes the next look survey the sheet, unless the index is complete as of `moment`.
    pub fn distrust_before(&mut self, moment: Instant) {
        self.memory.index.take_if(|index| !index.is_complete_as_of(moment));
    }

    pub async fn look(&mut self, wanted: &Wanted<'_>) -> Result<View> {
        let state = Arc::clone(&self.desk.state);
        let unconfirmed = self.unconfirmed()?;
        for _ in 0..MOST_ATTEMPTS {
            let mut index = self.index(wanted.asked).await?;
            let unconfirmed: Vec<_> =
                unconfirmed.iter().filter(|entry| entry.scope == index.scope).collect();
            let keys = || wanted.keys.iter().chain(unconfirmed.iter().map(|entry| &entry.key));
            if keys().any(|key| index.row_of(key).is_none()) {
                self.memory.keys_are_formatted |= index.keys_are_guessed;
                if index.keys_are_guessed || !index.is_complete_as_of(wanted.asked) {
                    continue;
                }
            }
            index.catch_up(&state)?;
            let mut rows: BTreeSet<_> = keys().filter_map(|key| index.row_of(key)).collect();
            rows.extend((wanted.rows)(&index)?);
            rows.extend(standing_rows(&index));
            let (page, fields_page) = match self.read(&index, &rows).await {
                Ok(pages) => pages,
                Err(StoreError::Outdated) => continue,
                Err(error) => return Err(error.into()),
            };
            let mut view = View { index, page, fields_page, rows };
            if view.matches_index() {
                self.settle_journal(&view, &unconfirmed)?;
                view.refresh(&state)?;
                return Ok(view);
            }
            self.memory.keys_are_formatted |=
                view.index.scanned >= wanted.asked && view.index.revision.is_none();
        }
        Err(StoreError::Outdated.into())
    }

    pub fn keep(&mut self, view: View) {
        self.memory.index = Some(view.index);
    }

    /// Applies a plan that needs no undoing. If the sheet has moved on, every edit is stale.
    pub async fn apply(&mut self, plan: &Plan) -> Result<Vec<Outcome>> {
        self.desk.note_write();
        let outcomes = match self.desk.store.apply(plan).await {
            Err(StoreError::Outdated) if !plan.edits.is_empty() => {
                vec![Outcome::STALE; plan.edits.len()]
            }
            outcomes => outcomes?,
        };
        for outcome in &outcomes {
            if let Outcome::Stale { remark: Some(remark) } = outcome {
                self.memory.notices.push(remark.clone());
            }
        }
        Ok(outcomes)
    }

    /// Journals each edit, applies them together, and shows those that were made on the view.
    pub async fn commit(
        &mut self,
        view: Option<&mut View>,
        changes: Vec<(Edit, Entry)>,
    ) -> Result<Vec<Outcome>> {
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        let state = Arc::clone(&self.desk.state);
        let (edits, mut entries): (Vec<_>, Vec<_>) = changes.into_iter().unzip();
        state.record(&mut entries)?;
        let plan = Plan { edits, ..Plan::default() };
        let outcomes = self.apply(&plan).await;
        let known = entries.iter().enumerate().filter_map(|(place, entry)| {
            match outcomes.as_ref().ok().and_then(|outcomes| outcomes.get(place)) {
                Some(Outcome::Unknown(_)) => None,
                outcome => Some((entry, matches!(outcome, Some(Outcome::Written { .. })))),
            }
        });
        // The write stands either way, and the next look confirms what this could not.
        if let Err(error) = state.conclude(known) {
            tracing::warn!(%error);
        }
        let outcomes = outcomes?;
        if let Some(view) = view {
            for (edit, outcome) in plan.edits.into_iter().zip(&outcomes) {
                if let (Content::Value(value), Outcome::Written { .. }) = (edit.content, outcome) {
                    let cell = view.page.cells.entry(edit.at).or_default();
                    (cell.value, cell.shown) = (value, None);
                }
            }
        }
        Ok(outcomes)
    }

    async fn read(
        &self,
        index: &Index,
        rows: &BTreeSet<u32>,
    ) -> Result<(Page, Option<Page>), StoreError> {
        let areas = runs(rows.iter().copied()).into_iter().map(Area::rows).collect();
        let fields = index.fields_tab.as_ref().map(|fields| Selection {
            tab: Arc::clone(&fields.tab),
            areas: vec![Area::rows(0..fields.schema.end + MARGIN)],
        });
        self.desk.read_both(Selection { tab: Arc::clone(&index.table.tab), areas }, fields).await
    }

    /// Fills and their undoing that a killed process, or a lost reply, left open.
    fn unconfirmed(&self) -> Result<Vec<Entry>> {
        let spreadsheet = Some(self.desk.location.to_string());
        let filter =
            EntryFilter { spreadsheet, state: Some(EntryState::Unconfirmed), ..Default::default() };
        let mut entries =
            if self.recovered { self.desk.state.entries(&filter)? } else { Vec::new() };
        entries.retain(|entry| entry.written.spot.is_none());
        Ok(entries)
    }

    fn settle_journal(&self, view: &View, entries: &[&Entry]) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let made = |entry: &Entry| {
            let at = view.position(&entry.key, &entry.field);
            at.is_some_and(|at| entry.written.content.is_in(&view.page.cell(at)))
        };
        self.desk.state.conclude(entries.iter().map(|&entry| (entry, made(entry))))
    }
}

/// The header, the first row (where an array formula would be put), and the rows under the table.
fn standing_rows(index: &Index) -> impl Iterator<Item = u32> {
    let (header, body) = (index.table.header_row, &index.body);
    let small = body.len() * index.used_columns.len() <= SMALL_TABLE;
    let top = header..if small { body.end } else { header + 2 };
    top.chain(body.end..body.end + MARGIN)
}

impl View {
    pub fn position(&self, key: &str, field: &str) -> Option<Position> {
        self.index.table.column(field).at(self.index.row_of(key)?)
    }

    /// Brings the index up to date with new marks and with the rows on the page.
    pub fn refresh(&mut self, state: &State) -> Result<()> {
        self.index.catch_up(state)?;
        self.rows.iter().for_each(|&row| self.index.refresh(&self.page, row));
        Ok(())
    }

    fn matches_index(&self) -> bool {
        let (index, table) = (&self.index, &self.index.table);
        let schemas = self.fields_page.as_ref().zip(index.fields_tab.as_ref());
        let mut rows = self.rows.iter().filter(|&&row| row > table.header_row);
        self.page.revision == index.revision
            && (self.page.tab.height, &self.page.tab.title) == (table.tab.height, &table.tab.title)
            && headers_on(&self.page, table.header_row) == table.headers
            && schemas.is_none_or(|(page, known)| Schema::read(page) == known.schema)
            && rows.all(|&row| table.key_on(&self.page, row) == index.label(row))
    }
}
