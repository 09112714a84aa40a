//! Tells which writes of a batch strayed, and takes them back, each through a guarded batch.

use std::collections::HashMap;
use std::sync::Arc;

use super::backup::Backup;
use super::batch::{Batch, Change, Mark, Sighting, Stray, Write, can_copy, same_entry};
use super::landmarks::{Landmarks, same_value};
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
const MOST_BYSTANDERS: u32 = 16;

impl Writer<'_> {
    pub(super) fn judge(
        &mut self,
        batch: &Batch,
        evidence: &Evidence,
        backup: &Backup,
    ) -> Vec<Outcome> {
        let (mut not_undone, mut strays) = (Vec::<Stray>::new(), Vec::new());
        let targets: HashMap<_, _> =
            batch.changes.iter().map(|change| ((change.tab.id, change.at), change)).collect();
        let judge = |change: &Change| {
            let Sighting { copy, mut place, .. } = match batch.sighting(change, &evidence.pages) {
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
                let left = change.leaves(&copy);
                strays.push(Stray {
                    tab,
                    place,
                    left,
                    remedy: Write::Restore { from, copy },
                    note: None,
                    heading: change.heading(),
                });
                return Outcome::STALE;
            }
            // The rest of the row says which row of the backup this was.
            let row =
                evidence.pages.get(&tab.id).into_iter().flat_map(|page| page.row(change.at.row));
            let row = row.map(|(column, cell)| (Position::new(change.at.row, column), cell));
            let typed = row.filter(|(at, cell)| {
                cell.formula.is_none() && !targets.contains_key(&(tab.id, *at))
            });
            place.marks.extend(typed.map(|(at, cell)| (at, cell.value.clone())));
            if let Some(covered) = backup.covered(tab.id, &place) {
                let left = change.leaves(&covered);
                let note = change.note.as_ref().map(|_| covered.note.unwrap_or_default());
                let content =
                    covered.formula.map_or(Content::Value(covered.value), Content::Formula);
                strays.push(Stray {
                    tab,
                    place,
                    left,
                    remedy: Write::Content(content),
                    note,
                    heading: change.heading(),
                });
            }
            match evidence.late {
                true => Outcome::Unknown("Rows moved while Google's reply was lost.".into()),
                false => Outcome::STALE,
            }
        };
        let outcomes: Vec<_> = batch.changes.iter().map(judge).collect();
        // The batch may have written on the very cells by which its strays are to be found.
        let stay = batch.changes.iter().zip(&outcomes).filter(|(_, it)| **it == Outcome::WRITTEN);
        let stay = stay.map(|(change, _)| ((change.tab.id, change.at), change)).collect();
        strays.iter_mut().for_each(|stray| stray.update_marks(&targets));
        not_undone.iter_mut().for_each(|stray| stray.update_marks(&stay));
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
                    let taken = |at: &Position| {
                        changes.iter().any(|other| (other.tab.id, other.at) == (tab.id, *at))
                    };
                    let found = stray.find(&page, whole || scanning).filter(|at| !taken(at));
                    match found {
                        Some(at) if stray.may_stay(&page, at) => {
                            self.stayed.push(stray.left.clone())
                        }
                        Some(at) => changes.extend(self.undoing(stray, &page, at)),
                        None => {}
                    }
                    found.is_none()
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
            let holds =
                |row: &u32| grid.row(*row).any(|(_, value)| same_value(&value, &left.value));
            rows.extend((0..grid.height()).filter(holds).take(2));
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

    /// `None` if a person has replaced all that we left.
    fn undoing(&self, stray: &Stray, page: &Page, at: Position) -> Option<Change> {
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
        if !same_entry(&now, &stray.left) {
            let earlier = stray.covered_note()?;
            if now.note != stray.left.note || now.note.as_deref().unwrap_or("") == earlier {
                return None;
            }
            (write, note) = (Write::Nothing, Some(earlier.to_owned()));
        } else if now.note != stray.left.note {
            note = Some(now.note.clone().unwrap_or_default());
        }
        let anchors = anchors_at(&stray.place, page, at);
        let place = Landmarks::among(at, &anchors, |mark| mark.value.clone());
        Some(Change {
            tab: Arc::clone(&page.tab),
            at,
            anchors,
            write,
            note,
            guarded: can_copy(&now),
            expected: Some(now),
            undoes: Some(Box::new(Stray { place, ..stray.clone() })),
        })
    }

    fn give_up(&mut self, stray: &Stray) {
        let covered = match &stray.remedy {
            Write::Restore { copy, .. } => {
                copy.formula.clone().unwrap_or_else(|| copy.value.to_string())
            }
            Write::Content(Content::Value(value)) => value.to_string(),
            Write::Content(Content::Formula(formula)) => formula.clone(),
            Write::Nothing => String::new(),
        };
        let (title, at, left) = (&stray.tab.title, stray.place.at, &stray.left.value);
        let note = stray.left.note.as_deref().unwrap_or("");
        if covered == left.to_string() && stray.covered_note().is_none_or(|earlier| earlier == note)
        {
            return;
        }
        let remark = format!(
            "While the sheet was being edited, {left:?} was written over {covered:?} at {title}!{at}, \
             and that cell has since been moved, changed or deleted. Tell the user to check it.",
            left = left.to_string()
        );
        tracing::warn!("{remark}");
        self.remarks.push(remark);
    }
}

impl Stray {
    /// Where the cell is now, whatever it holds. Only a `searched` page can show that it moved.
    fn find(&self, page: &Page, searched: bool) -> Option<Position> {
        let (place, left) = (&self.place, &self.left);
        let ours = |cell: &Cell| same_entry(cell, left);
        let trusted = searched || place.in_place(page);
        // Someone who has inserted a row goes on to type its key.
        let named_since = || {
            let mut holders = page.cells.iter().filter(|(_, cell)| ours(cell)).map(|(at, _)| *at);
            let only = holders.next().filter(|_| holders.next().is_none());
            only.filter(|&at| searched && at == place.at && place.only_filled_in(page))
        };
        let typed_over = || {
            let has_our_note = |cell: &Cell| cell.note.is_some() && cell.note == left.note;
            place.find(page, |cell| place.are_telling() || has_our_note(cell))
        };
        place.find(page, ours).or_else(named_since).or_else(typed_over).filter(|_| trusted)
    }

    fn update_marks(&mut self, changes: &HashMap<(TabId, Position), &Change>) {
        for (at, value) in self.place.marks.iter_mut().chain(&mut self.place.company) {
            if let Some(change) = changes.get(&(self.tab.id, *at)) {
                *value = change.leaves(&Cell::holding(value.clone())).value;
            }
        }
        self.place.company.retain(|(_, value)| !value.is_blank());
    }

    /// A cell of a new row is as good in one row as in another, if it is under its header.
    fn may_stay(&self, page: &Page, at: Position) -> bool {
        let mut above = page.cells.range(..at).filter(|(other, _)| other.column == at.column);
        let heading = self.heading.as_ref();
        heading.is_some_and(|heading| above.any(|(_, cell)| same_value(&cell.value, heading)))
    }

    /// Empty if the cell had no note, and `None` if we left its note alone.
    fn covered_note(&self) -> Option<&str> {
        match &self.remedy {
            Write::Restore { copy, .. } => Some(copy.note.as_deref().unwrap_or("")),
            _ => self.note.as_deref(),
        }
    }
}

/// The marks of the cell found at `at`, and the rest of its row apart from what is computed.
fn anchors_at(place: &Landmarks, page: &Page, at: Position) -> Vec<Mark> {
    let marks = place.moved_to(page, at);
    let width = page.cells.keys().map(|at| at.column + 1).max().unwrap_or(0).min(MOST_BYSTANDERS);
    let row = Area::new(at.row..at.row + 1, 0..width).positions();
    let others = row.filter(|other| *other != at && !marks.contains(other));
    let bystanders = others.filter_map(|other| {
        let cell = page.cell(other);
        let steady = cell.formula.is_none() && !cell.spilled && can_copy(&cell);
        steady.then(|| Mark { bystander: true, ..Mark::of(other, &cell) })
    });
    marks.iter().map(|&mark| Mark::of(mark, &page.cell(mark))).chain(bystanders).collect()
}
