//! Reads a rectangle of cells just as they are, with no table looked for and nothing left out.

use super::report::Report;
use super::{Part, selection};
use crate::error::{Error, Result};
use crate::rules::quoted;
use crate::store::formats::mtsv::Sheet;
use crate::table::{Area, Position, column_name};

/// The tab, if the range names one, and the area.
pub fn parse(range: &str) -> Result<(Option<String>, Area)> {
    let (tab, cells) =
        range.rsplit_once('!').map_or((None, range), |(tab, cells)| (Some(tab), cells));
    let unquoted = |tab: &str| match tab.strip_prefix('\'').and_then(|tab| tab.strip_suffix('\'')) {
        Some(inside) => inside.replace("''", "'"),
        None => tab.to_owned(),
    };
    let area = Area::parse(cells.trim()).ok_or_else(|| {
        Error::invalid(format!(
            "not a range: {}. Write it as in B2:D9, B:D, 2:9 or Costs!B2.",
            quoted(range)
        ))
    })?;
    Ok((tab.map(unquoted), area))
}

pub fn read(report: &mut Report, part: &Part, area: &Area, formulas: bool) {
    let (grid, name) = (&part.sheet.contents.grid, &part.sheet.contents.title);
    let used = area.intersect(&Area::new(0..grid.height(), 0..grid.width()));
    let Area { rows, columns } = used.unwrap_or(Area::new(0..0, 0..0));
    let record = |row: u32| {
        let cells = columns.clone().map(|column| Position::new(row, column));
        let cells = cells.map(|at| {
            grid.formula(at)
                .filter(|_| formulas)
                .map_or_else(|| grid.get(at).to_string(), str::to_owned)
        });
        [(row + 1).to_string()].into_iter().chain(cells).collect()
    };
    let header = ["row".to_owned()].into_iter().chain(columns.clone().map(column_name)).collect();
    let header = report.take(part.file, [header].into_iter()).pop();
    let records = report.take(part.file, rows.clone().map(record));
    let end = rows.start + records.len() as u32;
    if end < rows.end {
        let rest = Area::new(end..rows.end, columns.clone());
        report.cut(part.file, format!("for the rest of sheet {}, ask for range {rest}", part.tab));
    }
    let positions = selection::spell(std::iter::once(rows.start as usize..end as usize));
    report.choose(part.listing(name, grid.height() as usize, rows.len(), positions));
    report.data.push(Sheet { name: name.clone(), header, records });
}
