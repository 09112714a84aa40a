//! Tells which writes of a batch strayed, and takes them back, each through a guarded batch.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::batch::{Batch, Change, Mark, Sighting, Stray, Write, can_copy, same_entry};
use super::landmarks::{Landmarks, same_value};
use super::read::Reader;
use super::write::{Evidence, Writer};
use super::{scratch, spill};
use crate::remote::Kind;
use crate::rules::Content;
use crate::store::{Outcome, Result, Selection, StoreError};
use crate::table::{Area, Cell, Grid, Page, Position, Tab, TabId, Value, runs};

/// Repairs that are themselves disturbed this often in a row wait for the next use.
const MOST_ROUNDS: usize = 12;
/// A tab of no more rows is read whole to find a stray.
const SHORT_TAB: u32 = 2_000;
const MOST_CANDIDATES: usize = 500;

impl Writer<'_> {
    pub(super) fn judge(
        &mut self,
        batch: &Batch,
        evidence: &Evidence,
        backup: &Backup,
    ) -> Vec<Outcome> {
        let (mut not_undone, mut strays) = (Vec::new(), Vec::new());
        let targets: HashSet<_> =
            batch.changes.iter().map(|change| (change.tab.id, change.at)).collect();
        let judge = |change: &Change| {
            let Sighting { copy, mut place } = match batch.sighting(change, &evidence.pages) {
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
                let left = change.leaves(copy.note.clone());
                strays.push(Stray {
                    tab,
                    place,
                    left,
                    remedy: Write::Restore { from, copy },
                    note: None,
                });
                return Outcome::STALE;
            }
            // The rest of the row says which row of the backup this was.
            let row =
                evidence.pages.get(&tab.id).into_iter().flat_map(|page| page.row(change.at.row));
            let row = row.map(|(column, cell)| (Position::new(change.at.row, column), cell));
            let typed = row
                .filter(|(at, cell)| cell.formula.is_none() && !targets.contains(&(tab.id, *at)));
            place.marks.extend(typed.map(|(at, cell)| (at, cell.value.clone())));
            if let Some(covered) = backup.covered(tab.id, &place) {
                let left = change.leaves(covered.note.clone());
                let note = change.note.as_ref().map(|_| covered.note.unwrap_or_default());
                let content =
                    covered.formula.map_or(Content::Value(covered.value), Content::Formula);
                strays.push(Stray { tab, place, left, remedy: Write::Content(content), note });
            }
            match evidence.late {
                true => Outcome::Unknown("Rows moved while Google's reply was lost.".into()),
                false => Outcome::STALE,
            }
        };
        let outcomes = batch.changes.iter().map(judge).collect();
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
                self.give_up(&found.remove(index));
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
    async fn locate(&mut self, mut strays: Vec<Stray>) -> Result<Vec<Change>> {
        let mut changes = Vec::<Change>::new();
        let outline = self.reader.outline().await?;
        for tab in &outline.tabs {
            let mut wanted: Vec<_> =
                strays.extract_if(.., |stray| stray.tab.id == tab.id).collect();
            // On a long tab, look first where they were left, then wherever a scan suggests.
            for scanning in [false, true, true] {
                if wanted.is_empty() {
                    break;
                }
                let page = self.look(tab, &wanted, scanning).await?;
                let whole = tab.height <= SHORT_TAB;
                wanted.retain(|stray| {
                    let ours = |cell: &Cell| same_entry(cell, &stray.left);
                    let unmoved = stray.place.in_place(&page);
                    let found =
                        stray.place.find(&page, ours).filter(|_| unmoved || whole || scanning);
                    let taken = |at: &Position| {
                        changes.iter().any(|other| (other.tab.id, other.at) == (tab.id, *at))
                    };
                    let Some(at) = found.filter(|at| !taken(at)) else {
                        return !(unmoved && stray.place.are_telling());
                    };
                    changes.push(self.undoing(stray, &page, at));
                    false
                });
                if whole {
                    break;
                }
            }
            wanted.iter().for_each(|stray| self.give_up(stray));
        }
        Ok(changes)
    }

    async fn look(&self, tab: &Arc<Tab>, strays: &[Stray], scanning: bool) -> Result<Page> {
        let mut rows = Vec::new();
        let grid = if scanning { self.reader.scan(tab).await? } else { Grid::default() };
        for Stray { place, left, .. } in strays {
            let likely = Some(place.likely_rows(&grid, &left.value))
                .filter(|rows| rows.len() <= MOST_CANDIDATES);
            rows.extend(
                likely.into_iter().flatten().chain(place.header_rows()).chain([place.at.row]),
            );
        }
        let mut areas: Vec<_> = runs(rows).into_iter().map(Area::rows).collect();
        if tab.height <= SHORT_TAB {
            areas = vec![Area::ALL];
        }
        let pages = self.reader.read(&[Selection { tab: Arc::clone(tab), areas }]).await?;
        pages.into_iter().next().ok_or(StoreError::Outdated)
    }

    fn undoing(&self, stray: &Stray, page: &Page, at: Position) -> Change {
        let now = page.cell(at);
        let (mut write, mut note) = (stray.remedy.clone(), stray.note.clone());
        if let Write::Restore { from, copy } = &stray.remedy {
            // An array formula's output was copied as a value, and comes back once it has room.
            let output = copy.formula.is_none() && spill::is_blocked_at(page, at);
            // If the scratch tab was deleted, the copy is put back from our record of it.
            if output || self.intent.scratch.is_none() {
                let content = match output {
                    true => Content::Value(Value::Empty),
                    false => scratch::pasted(copy, from.row, at.row),
                };
                write = Write::Content(content);
                note = Some(copy.note.clone().unwrap_or_default());
            }
        }
        if now.note != stray.left.note {
            note = Some(now.note.clone().unwrap_or_default());
        }
        let anchors = stray.place.moved_to(page, at).into_iter();
        Change {
            tab: Arc::clone(&page.tab),
            at,
            anchors: anchors.map(|mark| Mark::of(mark, &page.cell(mark))).collect(),
            write,
            note,
            guarded: can_copy(&now),
            expected: Some(now),
            undoes: Some(Box::new(stray.clone())),
        }
    }

    fn give_up(&mut self, stray: &Stray) {
        let covered = match &stray.remedy {
            Write::Restore { copy, .. } => {
                copy.formula.clone().unwrap_or_else(|| copy.value.to_string())
            }
            Write::Content(Content::Value(value)) => value.to_string(),
            Write::Content(Content::Formula(formula)) => formula.clone(),
        };
        let (title, at, left) = (&stray.tab.title, stray.place.at, &stray.left.value);
        let remark = format!(
            "While the sheet was being edited, {left:?} was written over {covered:?} at {title}!{at}, \
             and that cell has since been moved, changed or deleted. Tell the user to check it.",
            left = left.to_string()
        );
        tracing::warn!("{remark}");
        self.remarks.push(remark);
    }
}

/// For cells that Google will not copy: their tabs, read just before the write.
#[derive(Default)]
pub struct Backup(HashMap<TabId, (Grid, Page)>);

impl Backup {
    /// `None` if the backup itself shows that the batch is out of date.
    pub async fn take(reader: &Reader, batch: &Batch) -> Result<Option<Self>> {
        let mut backup = Self::default();
        for tab in batch.tabs() {
            let exposed = |change: &&Change| {
                change.tab.id == tab.id && !change.guarded && change.expected.is_some()
            };
            let changes: Vec<_> = batch.changes.iter().filter(exposed).collect();
            if changes.is_empty() {
                continue;
            }
            let noted = changes
                .iter()
                .filter(|change| change.note.is_some())
                .map(|change| change.at.column);
            let areas: Vec<_> =
                runs(noted).into_iter().map(|columns| Area::new(0..Area::EDGE, columns)).collect();
            let selection = (!areas.is_empty()).then(|| Selection { tab: Arc::clone(tab), areas });
            let notes = reader.read(selection.as_slice()).await?.pop().unwrap_or_default();
            let grid = reader.scan(tab).await?;
            if !changes.iter().all(|change| still_fits(change, &grid)) {
                return Ok(None);
            }
            backup.0.insert(tab.id, (grid, notes));
        }
        Ok(Some(backup))
    }

    /// What the cell with these landmarks held. A row or column that is new held nothing.
    fn covered(&self, tab: TabId, place: &Landmarks) -> Option<Cell> {
        let (grid, notes) = self.0.get(&tab)?;
        let rows = place.likely_rows(grid, &Value::Empty).into_iter().chain(place.header_rows());
        let page = grid.page(&runs(rows).into_iter().map(Area::rows).collect::<Vec<_>>());
        let found = place.find(&page, |_| true).filter(|_| place.tell_the_row());
        Some(
            found.map(|at| Cell { note: notes.cell(at).note, ..page.cell(at) }).unwrap_or_default(),
        )
    }
}

fn still_fits(change: &Change, grid: &Grid) -> bool {
    let formula = grid.formula(change.at).map(str::to_owned);
    let now = Cell { formula, ..Cell::holding(grid.get(change.at).owned()) };
    // A scan cannot tell the text `=1+1` from the formula, so either may match.
    let as_text = now.formula.clone().map(|text| Cell::holding(Value::Text(text)));
    let unchanged =
        |expected| [&now].into_iter().chain(&as_text).any(|now| same_entry(expected, now));
    change.expected.as_ref().is_none_or(unchanged)
        && change.anchors.iter().all(|anchor| {
            matches!(anchor.value, Value::Error(_))
                || same_value(&grid.get(anchor.at), &anchor.value)
        })
}
