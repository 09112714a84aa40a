//! The state of one spreadsheet. Tabs and rows are shared between clones, so that a batch can run
//! on a copy and be thrown away.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value as Json;
use sheet_filler::table::{Area, Position};

use super::cell::{Cell, Scalar};
use super::failure::{Answer, invalid, refuse_if};

#[derive(Clone, Debug, PartialEq)]
pub struct Book {
    pub sheets: Vec<Arc<Sheet>>,
    pub named_ranges: Vec<NamedRange>,
    pub time_zone: String,
    /// Empty cells of the grid count.
    pub cell_cap: u64,
    pub office_file: bool,
    /// Whether a batch is committed before its `responseRanges` are found to be bad.
    pub commits_before_replying: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sheet {
    pub id: i64,
    pub title: String,
    pub hidden: bool,
    pub height: u32,
    pub width: u32,
    pub frozen_rows: u32,
    pub frozen_columns: u32,
    /// May stop short of the grid, as may each row.
    pub rows: Vec<Arc<Vec<Cell>>>,
    pub merges: Vec<Area>,
    pub protections: Vec<Protection>,
    pub tables: Vec<Table>,
    pub arrays: Vec<Array>,
    pub filtered: BTreeSet<u32>,
    pub column_pixels: BTreeMap<u32, u64>,
    /// Spares a large tab of plain values from being searched for references.
    pub had_formula: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NamedRange {
    pub id: String,
    pub name: String,
    pub sheet: i64,
    pub area: Area,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Protection {
    /// [`Area::ALL`] protects the tab itself.
    pub area: Area,
    pub except: Vec<Area>,
    pub editors: Vec<String>,
    pub warning_only: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub area: Area,
    /// `TableColumnProperties`.
    pub columns: Json,
}

/// The output of the formula in the area's first cell.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub area: Area,
    pub results: Vec<Vec<Option<Scalar>>>,
}

pub static BLANK: Cell =
    Cell { value: None, formula: None, note: None, format: None, validation: None };

impl Default for Book {
    /// As Google creates it.
    fn default() -> Self {
        Self::with(&[("Sheet1", "")])
    }
}

impl Book {
    /// Tabs by title, each as lines of cells between `|`, [entered](Cell::enter) as by a person.
    pub fn with(tabs: &[(&str, &str)]) -> Self {
        let mut book = Self {
            sheets: Vec::new(),
            named_ranges: Vec::new(),
            time_zone: "Europe/Oslo".into(),
            cell_cap: 10_000_000,
            office_file: false,
            commits_before_replying: true,
        };
        for (title, rows) in tabs {
            book.add_tab(title, rows.lines().map(|line| line.split('|').map(str::trim)));
        }
        book
    }

    pub fn index_of(&self, id: i64) -> Option<usize> {
        self.sheets.iter().position(|sheet| sheet.id == id)
    }

    pub fn index_named(&self, title: &str) -> Option<usize> {
        self.sheets.iter().position(|sheet| sheet.title.to_lowercase() == title.to_lowercase())
    }

    pub fn sheet_mut(&mut self, index: usize) -> &mut Sheet {
        Arc::make_mut(&mut self.sheets[index])
    }

    pub fn unused_id(&self) -> i64 {
        (0..).map(|n| n * 104_729).find(|&id| self.index_of(id).is_none()).unwrap()
    }

    pub fn cell_count(&self) -> u64 {
        self.sheets.iter().map(|sheet| u64::from(sheet.height) * u64::from(sheet.width)).sum()
    }

    /// The tab and the unclipped area of an A1 range. Without a title it is on the first tab.
    pub fn locate(&self, range: &str) -> Answer<(usize, Area)> {
        let tab = |title: &str| self.index_named(&unquote(title)?);
        let named = || {
            let named = self.named_ranges.iter().find(|named| named.name == range)?;
            Some((self.index_of(named.sheet)?, named.area.clone()))
        };
        let on_first =
            || Some((self.sheets.iter().position(|sheet| !sheet.hidden)?, Area::parse(range)?));
        let found = match range.rsplit_once('!').filter(|_| !range.ends_with('\'')) {
            Some((title, cells)) => tab(title).zip(Area::parse(cells)),
            None => on_first().or_else(named).or_else(|| Some((tab(range)?, Area::ALL))),
        };
        found.ok_or_else(|| invalid(format!("Unable to parse range: {range}")))
    }

    /// The same for a `GridRange`. `noun` is Google's word for a tab in that kind of request.
    pub fn locate_grid(&self, range: &Json, noun: &str) -> Answer<(usize, Area)> {
        let index = self.find(&range["sheetId"], noun)?;
        let span = |axis: &str| {
            let bound = |side: &str| range[format!("{side}{axis}Index")].as_u64().map(|n| n as u32);
            let (start, end) = (bound("start").unwrap_or(0), bound("end").unwrap_or(Area::EDGE));
            refuse_if(end < start, format!("end{axis}Index cannot be before start{axis}Index"))
                .map(|()| start..end)
        };
        Ok((index, Area::new(span("Row")?, span("Column")?)))
    }

    pub fn find(&self, id: &Json, noun: &str) -> Answer<usize> {
        let id = id.as_i64().unwrap_or(0);
        self.index_of(id).ok_or_else(|| invalid(format!("No {noun} with id: {id}")))
    }
}

impl Sheet {
    pub fn cell(&self, at: Position) -> &Cell {
        self.row(at.row).get(at.column as usize).unwrap_or(&BLANK)
    }

    pub fn row(&self, row: u32) -> &[Cell] {
        self.rows.get(row as usize).map_or(&[], |row| row)
    }

    pub fn edit(&mut self, at: Position, change: impl FnOnce(&mut Cell)) {
        assert!(self.area().contains(at), "{at} is outside the grid of {}", self.title);
        let (row, column) = (at.row as usize, at.column as usize);
        self.rows.resize(self.rows.len().max(row + 1), Arc::default());
        let cells = Arc::make_mut(&mut self.rows[row]);
        cells.resize(cells.len().max(column + 1), Cell::default());
        change(&mut cells[column]);
        self.had_formula |= cells[column].formula.is_some();
    }

    pub fn area(&self) -> Area {
        Area::new(0..self.height, 0..self.width)
    }

    /// A range that overlaps the edge is cut there; one that starts beyond it is refused.
    pub fn clip(&self, area: &Area) -> Answer<Area> {
        let cut = Area::new(
            area.rows.start..area.rows.end.min(self.height),
            area.columns.start..area.columns.end.min(self.width),
        );
        if self.area().contains(area.start()) { Ok(cut) } else { Err(self.exceeded(area)) }
    }

    pub fn exceeded(&self, area: &Area) -> super::failure::Failure {
        let end = |span: &std::ops::Range<u32>, size: u32| match span.end {
            Area::EDGE => span.start..size.max(span.start + 1),
            _ => span.clone(),
        };
        let area = Area::new(end(&area.rows, self.height), end(&area.columns, self.width));
        invalid(format!(
            "Range ({}) exceeds grid limits. Max rows: {}, max columns: {}",
            self.spell(&area),
            self.height,
            self.width
        ))
    }

    pub fn spell(&self, area: &Area) -> String {
        let plain = self.title.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if plain && Position::parse(&self.title).is_none() {
            format!("{}!{area}", self.title)
        } else {
            format!("'{}'!{area}", self.title.replace('\'', "''"))
        }
    }

    pub fn computed(&self) -> Computed<'_> {
        let mut outputs = BTreeMap::new();
        for Array { area, results } in &self.arrays {
            let start = area.start();
            if self.cell(start).formula.is_none() {
                continue;
            }
            if area.positions().skip(1).any(|at| self.cell(at).value.is_some()) {
                outputs.insert(start, Scalar::Error("#REF!".into()));
                continue;
            }
            outputs.extend(area.positions().filter_map(|at| {
                let row = results.get((at.row - start.row) as usize)?;
                Some((at, row.get((at.column - start.column) as usize)?.clone()?))
            }));
        }
        Computed { sheet: self, outputs }
    }

    /// Refuses a change to the area if a protection keeps the user from it.
    pub fn permit(&self, area: &Area, user: &str) -> Answer<()> {
        let barred = self.protections.iter().filter(|one| one.bars(user)).any(|protection| {
            let Some(inside) = protection.area.intersect(area) else { return false };
            !protection.except.iter().any(|free| free.intersect(&inside).as_ref() == Some(&inside))
        });
        refuse_if(
            barred,
            "You are trying to edit a protected cell or object. Please contact the spreadsheet \
             owner to remove protection if you need to edit.",
        )
    }

    /// Refuses a change to the tab's shape or name if the whole tab is protected.
    pub fn permit_reshaping(&self, user: &str) -> Answer<()> {
        self.permit(&Area::cell(Position::new(Area::EDGE - 1, Area::EDGE - 1)), user)
    }
}

impl Protection {
    pub fn bars(&self, user: &str) -> bool {
        !self.warning_only && !self.editors.iter().any(|editor| editor == user)
    }
}

/// A tab with its array formulas spilled.
pub struct Computed<'a> {
    pub sheet: &'a Sheet,
    outputs: BTreeMap<Position, Scalar>,
}

impl Computed<'_> {
    pub fn value(&self, at: Position) -> Option<Scalar> {
        self.outputs.get(&at).cloned().or_else(|| self.sheet.cell(at).result(self.sheet.id))
    }

    /// The part of an area beyond which every cell is blank.
    pub fn used(&self, area: &Area) -> Area {
        let rows = self.sheet.rows.iter().take(area.rows.end as usize);
        let stored = rows.skip(area.rows.start as usize).map(|row| row.len() as u32);
        let width = stored.chain(self.outputs.keys().map(|at| at.column + 1)).max().unwrap_or(0);
        let spilled = self.outputs.keys().next_back().map_or(0, |at| at.row + 1);
        let height = spilled.max(self.sheet.rows.len() as u32);
        Area::new(
            area.rows.start..area.rows.end.min(height),
            area.columns.start..area.columns.end.min(width),
        )
    }
}

pub fn unquote(title: &str) -> Option<String> {
    let Some(quoted) = title.strip_prefix('\'') else { return Some(title.to_owned()) };
    let inside = quoted.strip_suffix('\'')?;
    (!inside.replace("''", "").contains('\'')).then(|| inside.replace("''", "'"))
}
