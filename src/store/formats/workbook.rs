//! The workbooks that are read but never filled: xlsb, xls and ods.

use std::io::{BufReader, Read, Seek};
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use calamine::{Data, Ods, Reader, SheetType, SheetVisible, Sheets, Xls, Xlsb};
use chrono::NaiveTime;

use super::cells::{Cells, integer, moment};
use crate::store::Snapshot;
use crate::store::xlsx::UNPACKED_LIMIT;
use crate::table::{Area, Position, Value, Zone, ZoneKind};

pub fn read(path: &Path) -> Result<Snapshot> {
    let mut file = BufReader::new(super::open(path)?);
    let unpacked = zip::ZipArchive::new(&mut file).ok().and_then(|zip| zip.decompressed_size());
    ensure!(
        unpacked <= Some(UNPACKED_LIMIT.into()),
        "it unpacks to over {} GB. Split it into smaller files",
        UNPACKED_LIMIT >> 30
    );
    file.rewind()?;
    let is = |kind| path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case(kind));
    let book = match () {
        () if is("xls") => Xls::new(file).map(Sheets::Xls).map_err(calamine::Error::from),
        () if is("ods") => Ods::new(file).map(Sheets::Ods).map_err(calamine::Error::from),
        () => Xlsb::new(file).map(Sheets::Xlsb).map_err(calamine::Error::from),
    };
    let mut book = book.map_err(|error| {
        anyhow!("{error}. Open it in a spreadsheet program and save it as .xlsx")
    })?;
    let mut cells = Cells::default();
    for sheet in book.sheets_metadata().to_vec() {
        if sheet.typ == SheetType::WorkSheet {
            read_tab(&mut book, &sheet.name, &mut cells)?;
        }
        cells.end_tab(&sheet.name, false, sheet.visible != SheetVisible::Visible);
    }
    Ok(cells.snapshot)
}

fn read_tab(book: &mut Sheets<impl Read + Seek>, name: &str, cells: &mut Cells) -> Result<()> {
    let values = book.worksheet_range(name)?;
    let (top, left) = values.start().unwrap_or_default();
    for (row, column, data) in values.used_cells() {
        cells.set(top as usize + row, left as usize + column, value(data))?;
    }
    // A formula that cannot be spelt takes nothing from its result.
    let formulas = book.worksheet_formula(name).unwrap_or_default();
    let (top, left) = formulas.start().unwrap_or_default();
    for (row, column, formula) in formulas.used_cells() {
        let at = Position::new(top + row as u32, left + column as u32);
        cells.grid.set_formula(at, Some(&spelt(formula)));
    }
    let merges = match book {
        Sheets::Xls(book) => book.merge_cells_by_sheet_name(name)?,
        Sheets::Xlsb(book) => book.merge_cells_by_sheet_name(name)?,
        _ => Vec::new(),
    };
    for calamine::Dimensions { start, end } in merges {
        let area = Area::new(start.0..end.0.saturating_add(1), start.1..end.1.saturating_add(1));
        cells.grid.zones.push(Zone { area, kind: ZoneKind::Merge });
    }
    Ok(())
}

/// OpenDocument's `of:=SUM([.B2:.B9])` as a person types it.
fn spelt(formula: &str) -> String {
    match formula.strip_prefix("of:") {
        Some(open) if open.contains('"') => open.to_owned(),
        Some(open) => open.replace("[.", "").replace(":.", ":").replace(['[', ']'], ""),
        None => format!("={}", formula.trim_start_matches('=')),
    }
}

fn value(data: &Data) -> Value {
    let text = || Value::Text(data.to_string());
    match data {
        Data::Empty => Value::Empty,
        Data::Int(number) => integer(*number),
        Data::Float(number) => Value::Number(*number),
        Data::Bool(flag) => Value::Bool(*flag),
        Data::String(_) => text(),
        Data::Error(error) => Value::Error(error.to_string()),
        Data::DateTime(serial) => match serial.as_datetime() {
            Some(found) if serial.is_datetime() && serial.as_f64() >= 1.0 => moment(Some(found)),
            Some(found) if serial.is_datetime() && serial.as_f64() >= 0.0 => {
                Value::Time(found.time())
            }
            _ => Value::Number(serial.as_f64()),
        },
        Data::DateTimeIso(iso) => {
            let timed = || iso.parse().map(Value::DateTime);
            iso.parse().map(Value::Date).or_else(|_| timed()).unwrap_or_else(|_| text())
        }
        Data::DurationIso(iso) => {
            NaiveTime::parse_from_str(iso, "PT%HH%MM%S%.fS").map_or_else(|_| text(), Value::Time)
        }
    }
}
