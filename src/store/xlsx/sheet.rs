//! One tab in memory: its XML and what was read from it, which every write keeps in step.

use std::collections::HashMap;
use std::sync::Arc;

use super::cells::{CellReader, Cells};
use super::dropdowns::Dropdown;
use super::fault::Result;
use super::looks::Looks;
use super::notes::Notes;
use super::package::Package;
use super::part::Part;
use super::references::areas;
use super::styles::Styles;
use super::table::Table;
use super::{frame, relations, xml};
use crate::table::{Area, Cell, Grid, Page, Position, Revision, Value, Zone, ZoneKind};

/// Up to this many cells, a page also says which of the empty ones have a date format.
const DETAILED_CELLS: u64 = 1 << 22;

pub struct Sheet {
    pub part: Part,
    pub grid: Arc<Grid>,
    pub looks: Looks,
    pub arrays: Vec<Area>,
    pub masters: HashMap<u32, (Position, Area)>,
    pub pivots: Vec<Area>,
    pub tables: Vec<Table>,
    pub notes: Notes,
    pub dropdowns: Vec<Dropdown>,
    /// The grid's zones include the dropdowns, with the choices that they have now.
    pub has_choices: bool,
    /// The workbook already asks for this tab's dependants to be refreshed.
    pub is_flagged: bool,
}

impl Sheet {
    pub fn load(
        package: &mut Package,
        name: &str,
        mut reader: CellReader,
        styles: &Styles,
        revision: Revision,
    ) -> Result<Self> {
        let part = Part::read(package, name, &mut reader)?;
        relations::whole(part.frame())?;
        let Cells { mut grid, looks, arrays, masters } = reader.cells;
        grid.revision = Some(revision);
        let mut pivots = Vec::new();
        for pivot in relations::parts(package, name, "pivotTable")? {
            pivots.extend(pivot_output(&package.text(&pivot)?).into_iter().flatten());
        }
        let mut sheet = Self {
            grid: Arc::new(grid),
            tables: Table::load_all(package, name)?,
            notes: Notes::load(package, name)?,
            dropdowns: Vec::new(),
            has_choices: false,
            is_flagged: false,
            part,
            looks,
            arrays,
            masters,
            pivots,
        };
        sheet.survey(styles)?;
        Ok(sheet)
    }

    /// Works out the zones, but for the dropdowns, whose choices may be on other tabs.
    pub fn survey(&mut self, styles: &Styles) -> Result<()> {
        let xml = self.part.frame();
        let mut zones = Vec::new();
        let mut add = |kind: ZoneKind, areas: &mut dyn Iterator<Item = Area>| {
            zones.extend(areas.map(|area| Zone { area, kind: kind.clone() }));
        };
        add(ZoneKind::Merge, &mut frame::merges(xml));
        add(ZoneKind::Spill, &mut self.arrays.iter().flat_map(without_first_cell));
        add(ZoneKind::Spill, &mut self.pivots.iter().cloned());
        add(ZoneKind::Table, &mut self.tables.iter().map(Table::without_totals));
        if frame::protection(xml).is_some() {
            let locked = self.looks.locked(styles, &frame::free_ranges(xml))?;
            add(ZoneKind::Protected, &mut locked.into_iter());
        }
        Arc::make_mut(&mut self.grid).zones = zones;
        self.dropdowns = Dropdown::all(xml);
        self.has_choices = false;
        Ok(())
    }

    pub fn page(&self, areas: &[Area], styles: &Styles) -> Page {
        let mut page = self.grid.page(areas);
        for area in areas {
            let rows = Position::new(area.rows.start, 0)..Position::new(area.rows.end, 0);
            let notes = (!area.rows.is_empty()).then(|| self.notes.texts.range(rows));
            for (&at, _) in notes.into_iter().flatten().filter(|(at, _)| area.contains(**at)) {
                page.cells.entry(at).or_default();
            }
            for at in self.detailed(area).iter().flat_map(Area::positions) {
                if self.looks.get(at, styles).format.is_temporal() {
                    page.cells.entry(at).or_default();
                }
            }
        }
        page.cells.iter_mut().for_each(|(&at, cell)| self.describe(at, cell, styles));
        page
    }

    /// The cell as the grid, the styles and the notes have it, without what zones add.
    pub fn cell(&self, at: Position, styles: &Styles) -> Cell {
        let formula = self.grid.formula(at).map(str::to_owned);
        let mut cell = Cell { formula, ..Cell::holding(self.grid.get(at).owned()) };
        self.describe(at, &mut cell, styles);
        cell
    }

    /// Whether a row holds a value or a formula.
    pub fn is_used(&self, row: u32) -> bool {
        self.grid.row(row).any(|(column, _)| self.grid.is_occupied(Position::new(row, column)))
    }

    fn describe(&self, at: Position, cell: &mut Cell, styles: &Styles) {
        let format = self.looks.get(at, styles).format;
        cell.date_format = format.is_temporal();
        cell.note = self.notes.texts.get(&at).cloned();
        if let Value::Number(number) = cell.value {
            cell.shown = styles.shown(format, number);
        }
    }

    /// A format on a whole row or column covers more empty cells than a page can list, so an
    /// area that runs far past the content is cut down to it.
    fn detailed(&self, area: &Area) -> Option<Area> {
        let clip = |range: &std::ops::Range<u32>, used: u32| {
            if range.len() <= 5000 { range.clone() } else { range.start..range.end.min(used + 1) }
        };
        let rows = clip(&area.rows, self.grid.height());
        let area = Area::new(rows, clip(&area.columns, self.grid.width()));
        let is_small = area.rows.len() as u64 * area.columns.len() as u64 <= DETAILED_CELLS;
        is_small.then_some(area)
    }
}

fn without_first_cell(area: &Area) -> impl Iterator<Item = Area> + use<> {
    let (Position { row, column }, end) = (area.start(), area.columns.end);
    let pieces =
        [Area::new(row..row + 1, column + 1..end), Area::new(row + 1..area.rows.end, column..end)];
    pieces.into_iter().filter(|piece| !piece.rows.is_empty() && !piece.columns.is_empty())
}

/// A pivot table's range, and that of its filters, which stand a blank row above it.
fn pivot_output(xml: &str) -> Option<Vec<Area>> {
    let location = xml::find(xml, "location")?;
    let body = areas(location.tag.raw("ref")?).next()?;
    let count = |name| location.tag.number(name).unwrap_or(0).min(super::COLUMNS);
    let end = body.rows.start.saturating_sub(1);
    let width = (3 * count("colPageCount")).saturating_sub(1);
    let columns = body.columns.start..body.columns.start + width;
    let filters = Area::new(end.saturating_sub(count("rowPageCount"))..end, columns);
    Some([body].into_iter().chain(filters.intersect(&Area::ALL)).collect())
}
