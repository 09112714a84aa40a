//! Carries out a plan on the workbook in memory: which edits are made, and what follows from them.

use std::collections::{BTreeMap, HashSet};

use super::book::Book;
use super::fault::Result;
use super::sheet::Sheet;
use super::write::{Dress, Write, is_outside_calendar};
use super::{COLUMNS, LONGEST_TEXT, ROWS, text};
use crate::rules::{Content, Edit, Plan, Refusal};
use crate::store::Outcome;
use crate::table::{Area, Cell, Position, Value, Zone, ZoneKind};

const LONGEST_FORMULA: usize = 8192;

impl Book {
    pub fn apply(&mut self, plan: &Plan) -> Result<Vec<Outcome>> {
        plan.new_tabs.iter().try_for_each(|tab| self.add_tab(tab))?;
        let mut writes = BTreeMap::<usize, BTreeMap<Position, Write>>::new();
        let mut new_rows = None;
        if let Some(rows) = plan.new_rows.as_ref().filter(|rows| rows.count > 0) {
            let tab = self.place_of(&rows.tab)?;
            writes.insert(tab, self.add_rows(tab, rows, &plan.edits)?);
            new_rows = Some((tab, rows.at..rows.at + rows.count));
        }
        let mut by_tab = BTreeMap::<usize, Vec<(usize, &Edit)>>::new();
        for (index, edit) in plan.edits.iter().enumerate() {
            if let Ok(tab) = self.place_of(&edit.tab) {
                by_tab.entry(tab).or_default().push((index, edit));
                writes.entry(tab).or_default();
            }
        }
        let mut outcomes = vec![Outcome::STALE; plan.edits.len()];
        for (tab, writes) in writes {
            let edits = by_tab.remove(&tab).unwrap_or_default();
            let added = new_rows.clone().filter(|rows| rows.0 == tab).map(|rows| rows.1);
            let (sheet, context) = self.open(tab)?;
            let zones = sheet.zones_over(edits.iter().map(|(_, edit)| edit.at));
            let masters = sheet.masters.values().filter(|(at, range)| *range != Area::cell(*at));
            let masters: HashSet<_> = masters.map(|master| master.0).collect();
            let mut accepted = Vec::new();
            for (index, edit) in edits {
                let cell_at = |at| marked(sheet.cell(at, &context.styles), at, &zones);
                // No page could show what a new row would be like, so trying again is no use.
                let in_new_row = added.as_ref().is_some_and(|rows| rows.contains(&edit.at.row));
                let now = cell_at(edit.at);
                let barred =
                    Refusal::to_fill(edit.at, &now).filter(|_| in_new_row && now.lock.is_some());
                outcomes[index] = if let Some(refusal) = barred {
                    Outcome::Refused(refusal.to_string())
                } else if !edit.holds(cell_at) {
                    Outcome::STALE
                } else if let Some(reason) = sheet.objection(edit, &masters) {
                    Outcome::Refused(format!("{} {reason}", edit.at))
                } else {
                    accepted.push(edit);
                    Outcome::Written { remark: sheet.remark(edit, context.epoch) }
                };
            }
            if added.is_some() || !accepted.is_empty() {
                self.make(tab, accepted, writes)?;
            }
        }
        Ok(outcomes)
    }

    fn make(
        &mut self,
        tab: usize,
        mut edits: Vec<&Edit>,
        mut writes: BTreeMap<Position, Write>,
    ) -> Result<()> {
        let (sheet, context) = self.open(tab)?;
        edits.sort_by_key(|edit| edit.at);
        let mut notes = BTreeMap::new();
        for edit in &edits {
            let dress = if edit.heading { Dress::LikeLeft } else { Dress::Own };
            writes.insert(edit.at, Write::new(edit.content.clone(), dress));
            let note = edit.note.as_deref().filter(|_| !sheet.notes.threaded.contains(&edit.at));
            notes.extend(note.map(|note| (edit.at, note)));
            if let (true, Content::Value(Value::Text(name))) = (edit.heading, &edit.content)
                && let Some(table) = sheet.table_to_widen(edit.at, name)
            {
                sheet.tables[table].add_column(&mut context.package, name)?;
            }
            for table in sheet.tables.iter_mut().filter(|t| t.is_vacant && t.area.contains(edit.at))
            {
                table.lengthen(&mut context.package, 0)?;
            }
        }
        sheet.write(context, &writes)?;
        sheet.notes.write(&mut context.package, &mut sheet.part, context.edition, notes)?;
        if edits.iter().any(|edit| edit.heading) {
            sheet.survey(&context.styles)?;
        }
        for sheet in self.entries.iter_mut().filter_map(|entry| entry.sheet.as_mut()) {
            let mut lists = sheet.dropdowns.iter();
            sheet.has_choices &= !lists.any(|list| writes.keys().any(|&at| list.reads(tab, at)));
        }
        self.flag_dependants(tab)
    }
}

impl Sheet {
    /// The zones that can bar an edit at one of these positions.
    fn zones_over(&self, positions: impl Iterator<Item = Position>) -> Vec<Zone> {
        let rows: std::collections::BTreeSet<_> = positions.map(|at| at.row).collect();
        let bars = |zone: &&Zone| {
            matches!(zone.kind, ZoneKind::Merge | ZoneKind::Protected | ZoneKind::Spill)
                && rows.range(zone.area.rows.clone()).next().is_some()
        };
        self.grid.zones.iter().filter(bars).cloned().collect()
    }

    /// Why the file could not take an edit, in words that follow the cell's address.
    fn objection(&self, edit: &Edit, masters: &HashSet<Position>) -> Option<&'static str> {
        let at = edit.at;
        let longer = |text: &str, limit| text.encode_utf16().count() > limit;
        let table = self.tables.iter().find(|table| table.area.contains(at));
        let is_array = |area: &Area| area.start() == at && *area != Area::cell(at);
        Some(match &edit.content {
            _ if at.row >= ROWS || at.column >= COLUMNS => "is past the last row or column",
            _ if table.is_some_and(|table| !table.body.contains(&at.row)) => {
                "is in the header or totals row of an Excel table; change it in Excel"
            }
            _ if masters.contains(&at) => {
                "holds a formula that other cells share; change it in a spreadsheet program"
            }
            _ if self.grid.formula(at).is_some() && self.arrays.iter().any(is_array) => {
                "holds an array formula that fills other cells; change it in a spreadsheet program"
            }
            _ if edit.note.as_ref().is_some_and(|note| longer(note, LONGEST_TEXT)) => {
                "cannot take a note of more than 32,767 characters"
            }
            Content::Value(Value::Text(text)) if longer(text, LONGEST_TEXT) => {
                "cannot hold more than 32,767 characters"
            }
            Content::Value(Value::Number(number)) if !number.is_finite() => {
                "can hold only a finite number"
            }
            Content::Formula(formula)
                if longer(formula, LONGEST_FORMULA)
                    || formula.contains(text::is_illegal)
                    || formula.trim_start_matches('=').trim().is_empty() =>
            {
                "can hold only a formula of 1 to 8,192 printable characters"
            }
            _ => return None,
        })
    }

    fn remark(&self, edit: &Edit, epoch: crate::table::Epoch) -> Option<String> {
        let mut remarks = Vec::new();
        if matches!(&edit.content, Content::Value(value) if is_outside_calendar(value, epoch)) {
            remarks.push("The date is outside this workbook's calendar, so it was saved as text.");
        }
        let has_note = edit.note.as_ref().is_some_and(|note| !note.is_empty());
        if has_note && self.notes.threaded.contains(&edit.at) {
            remarks.push("The note was not added, because the cell has a threaded comment.");
        }
        (!remarks.is_empty()).then(|| remarks.join(" "))
    }

    fn table_to_widen(&self, at: Position, name: &str) -> Option<usize> {
        let index = self.tables.iter().position(|table| table.takes_column(at, name))?;
        let column = Area::new(self.tables[index].area.rows.clone(), at.column..at.column + 1);
        self.is_clear_for_table(&column).then_some(index)
    }

    /// Excel takes a table that overlaps another, a merge or a spill for damage.
    pub fn is_clear_for_table(&self, area: &Area) -> bool {
        let zones = self.grid.zones.iter();
        let solid = zones.filter(|zone| matches!(zone.kind, ZoneKind::Merge | ZoneKind::Spill));
        let mut taken = solid.map(|zone| &zone.area).chain(self.tables.iter().map(|t| &t.area));
        taken.all(|other| other.intersect(area).is_none())
    }
}

fn marked(mut cell: Cell, at: Position, zones: &[Zone]) -> Cell {
    zones.iter().filter(|zone| zone.area.contains(at)).for_each(|zone| zone.mark(at, &mut cell));
    cell
}
