//! Adds rows: whether anything has to move for them, how they are dressed, and what grows.

use std::collections::BTreeMap;
use std::ops::Range;

use super::book::{Book, Context};
use super::fault::{Fault, Result};
use super::references::{Insertion, areas};
use super::sheet::Sheet;
use super::splice::Splice;
use super::write::{Dress, Write};
use super::xml::{self, Element};
use super::{ROWS, frame, row};
use crate::rules::{Content, Edit, NewRows};
use crate::table::{Area, Position};

impl Book {
    /// Gives the formulas that tables want in the new rows.
    pub fn add_rows(
        &mut self,
        tab: usize,
        new: &NewRows,
        edits: &[Edit],
    ) -> Result<BTreeMap<Position, Write>> {
        let rows = new.at..new.at.saturating_add(new.count);
        let content_end = self.sheet(tab)?.content_end(&rows);
        if content_end.max(new.at).saturating_add(new.count) > ROWS {
            return Err(Fault::Refused("A tab holds at most 1,048,576 rows.".into()));
        }
        if content_end > new.at {
            let title = self.entries[tab].tab.title.clone();
            self.move_rows(tab, &Insertion { title: &title, at: new.at, count: new.count })?;
        }
        let (sheet, context) = self.open(tab)?;
        sheet.dress(context, &rows)?;

        let filled = edits.iter().filter(|e| e.tab.id == new.tab.id && rows.contains(&e.at.row));
        let filled: Vec<_> = filled.map(|edit| edit.at.column).collect();
        let mut writes = BTreeMap::new();
        for index in 0..sheet.tables.len() {
            let table = &sheet.tables[index];
            let columns = &table.area.columns;
            let gained = Area::new(table.body.end..rows.end, columns.clone());
            // A table beside the one that is being filled does not grow.
            let is_meant = filled.is_empty() || filled.iter().any(|c| columns.contains(c));
            let grows = is_meant && sheet.is_clear_for_table(&gained);
            if !(table.body.start..=table.body.end).contains(&rows.start)
                || (table.body.end < rows.end && !grows)
            {
                continue;
            }
            for (at, formula, is_array) in rows.clone().flat_map(|row| table.formulas(row)) {
                writes.insert(
                    at,
                    Write { is_array, ..Write::new(Content::Formula(formula), Dress::Own) },
                );
            }
            sheet.tables[index].lengthen(&mut context.package, rows.end)?;
        }
        sheet.survey(&context.styles)?;
        // A list that is a table's column may have grown.
        let sheets = self.entries.iter_mut().filter_map(|entry| entry.sheet.as_mut());
        sheets.for_each(|sheet| sheet.has_choices = false);
        Ok(writes)
    }
}

impl Sheet {
    /// One past the last row that holds something which new rows must not land on or pass.
    fn content_end(&self, new: &Range<u32>) -> u32 {
        let cells = (0..self.grid.height()).rev().find(|&row| self.is_used(row));
        let notes = self.notes.texts.keys().last().into_iter().chain(self.notes.threaded.last());
        let tables = self.tables.iter().map(|table| {
            if table.has_totals() { table.area.rows.end } else { table.area.rows.start + 1 }
        });
        // Merges within one empty row are part of a prepared form; others would cover new cells.
        let merges = frame::merges(self.part.frame());
        let merges = merges.filter(|merge| merge.rows.len() > 1 && new.contains(&merge.rows.start));
        let output = self.arrays.iter().chain(&self.pivots).cloned().chain(merges);
        let ends = cells.into_iter().chain(notes.map(|at| at.row)).map(|row| row + 1);
        ends.chain(tables).chain(output.map(|area| area.rows.end)).max().unwrap_or(0)
    }

    /// Gives the rows the styles, dropdowns and conditional formats of the row above, where they
    /// have none of their own.
    fn dress(&mut self, context: &mut Context, rows: &Range<u32>) -> Result<()> {
        let Some(above) = rows.start.checked_sub(1) else { return Ok(()) };
        let Context { package, styles, .. } = context;
        let model = self.part.row(package, above)?;
        if self.is_header(&model, styles) {
            return Ok(());
        }
        let looks = &mut self.looks;
        self.part.edit_rows(package, &rows.clone().collect::<Vec<_>>(), |row| {
            if row.is_new {
                row.resemble(&model);
                row.style
                    .into_iter()
                    .for_each(|style| looks.set_row(row.number, styles.look(style)));
            } else if row.style.is_some() {
                return Ok(());
            }
            for (column, style) in model.styles() {
                let inherited = row.style.unwrap_or(looks.column_style(column));
                if !row.has(column) && style != 0 && style != inherited {
                    row.set(column, style, None, "");
                    looks.set(Position::new(row.number, column), styles.look(style));
                }
            }
            Ok(())
        })?;
        let width = model.styles().last().map_or(1, |(column, _)| column + 1);
        self.take_in(&Area::new(rows.clone(), width - 1..width))?;
        self.part.edit_frame(|xml, splice| {
            ["dataValidation", "conditionalFormatting", "autoFilter"]
                .into_iter()
                .for_each(|name| stretch(&xml::all(xml, name).collect::<Vec<_>>(), rows, splice));
            Ok(())
        })
    }

    /// The first rows under a header should not look like it.
    fn is_header(&self, row: &row::Row, styles: &super::styles::Styles) -> bool {
        let occupied = |column| self.grid.is_occupied(Position::new(row.number, column));
        let mut filled = row.styles().filter(|&(column, _)| occupied(column)).peekable();
        self.tables.iter().any(|table| table.is_header_row(row.number))
            || (filled.peek().is_some() && filled.all(|(_, style)| styles.is_bold(style)))
            || !(0..row.number).any(|earlier| self.is_used(earlier))
    }
}

/// Makes the ranges that end just above or among the new rows reach to their end, unless another
/// rule of the kind starts there.
fn stretch(rules: &[Element], rows: &Range<u32>, splice: &mut Splice) {
    fn list<'a>(rule: &Element<'a>) -> &'a str {
        let stated = rule.tag.raw("sqref").or(rule.tag.raw("ref"));
        stated.or_else(|| Some(rule.child("sqref")?.content)).unwrap_or_default()
    }
    let all = rules.iter().flat_map(|rule| areas(list(rule)));
    let prepared: Vec<_> = all.filter(|area| rows.contains(&area.rows.start)).collect();
    for rule in rules {
        let stretched = list(rule).split_whitespace().map(|range| {
            let longer = areas(range).find(|area| {
                let gained = Area::new(area.rows.end..rows.end, area.columns.clone());
                area.rows.start < rows.start
                    && rows.contains(&area.rows.end)
                    && prepared.iter().all(|other| other.intersect(&gained).is_none())
            });
            longer
                .map_or(range.into(), |a| Area::new(a.rows.start..rows.end, a.columns).to_string())
        });
        let stretched = stretched.collect::<Vec<_>>().join(" ");
        let attribute = if rule.tag.name == "autoFilter" { "ref" } else { "sqref" };
        match rule.child("sqref") {
            _ if stretched == list(rule) => {}
            Some(element) => splice.set_text(&element, &stretched),
            None => splice.set(&rule.tag, &[(attribute, Some(&stretched))]),
        }
    }
}
