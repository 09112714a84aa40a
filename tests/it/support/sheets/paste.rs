//! The two requests that change what cells hold. Both ignore data validation, as Google's do.

use std::sync::Arc;

use serde_json::Value as Json;
use sheet_filler::table::{Area, Position};

use super::batch::update_mask;
use super::book::{Book, Sheet};
use super::cell::{Cell, Formula, Scalar};
use super::failure::{Answer, invalid, refuse_if};
use super::mask::{Mask, is_hollow};
use super::references::shifted;

const LONGEST_TEXT: usize = 50_000;

/// There is no skipping: a field that the mask names and the data lacks is cleared.
pub fn update_cells(book: &mut Book, request: &Json, user: &str) -> Answer<()> {
    let mask = update_mask(request, "CellData")?;
    let rows = request["rows"].as_array().map_or(&[][..], Vec::as_slice);
    let length = |row: &Json| row["values"].as_array().map_or(0, Vec::len) as u32;
    let given = |start: Position| {
        let row =
            move |(row, data)| Area::new(row..row + 1, start.column..start.column + length(data));
        (start.row..).zip(rows).map(row).flat_map(|area| area.positions())
    };
    let (index, start, targets): (_, _, Vec<_>) = match (request.get("start"), request.get("range"))
    {
        (Some(start), None) => {
            let index = |name: &str| start[name].as_u64().unwrap_or(0) as u32;
            let at = Position::new(index("rowIndex"), index("columnIndex"));
            (book.find(&start["sheetId"], "grid")?, at, given(at).collect())
        }
        (None, Some(range)) => {
            let (index, area) = book.locate_grid(range, "grid")?;
            let area = book.sheets[index].clip(&area)?;
            let beyond = given(area.start()).any(|at| !area.contains(at));
            refuse_if(beyond, "Attempting to write beyond the last requested row or column.")?;
            (index, area.start(), area.positions().collect())
        }
        _ => return Err(invalid("Exactly one of start and range must be set.")),
    };
    let sheet = book.sheet_mut(index);
    within_grid(sheet, start)?;
    for at in targets {
        within_grid(sheet, at)?;
        sheet.permit(&Area::cell(at), user)?;
        let row = &request["rows"][(at.row - start.row) as usize];
        let data = &row["values"][(at.column - start.column) as usize];
        let cell = updated(sheet.cell(at).clone(), data, &mask, sheet.id)?;
        sheet.edit(at, |old| *old = cell);
    }
    Ok(())
}

fn within_grid(sheet: &Sheet, at: Position) -> Answer<()> {
    for (noun, index, size) in [("row", at.row, sheet.height), ("column", at.column, sheet.width)] {
        if index >= size {
            let last = size - 1;
            return Err(invalid(format!(
                "GridCoordinate.{noun}Index[{index}] is after last {noun} in grid[{last}]"
            )));
        }
    }
    Ok(())
}

fn updated(mut cell: Cell, data: &Json, mask: &Mask, tab: i64) -> Answer<Cell> {
    let text = |value: &Json| {
        let text = value.as_str().filter(|text| !text.is_empty());
        refuse_if(
            text.is_some_and(|t| t.len() > LONGEST_TEXT && t.encode_utf16().count() > LONGEST_TEXT),
            "Your input contains more than the maximum of 50000 characters in a single cell.",
        )
        .map(|()| text.map(Arc::<str>::from))
    };
    if mask.get("userEnteredValue").is_some() {
        let entry = &data["userEnteredValue"];
        refuse_if(entry.get("errorValue").is_some(), "Cannot set an error value.")?;
        let formula = text(&entry["formulaValue"])?;
        // A formula that is written again keeps the result that was stated for it.
        let result = cell.formula.and(cell.value).unwrap_or(Scalar::Number(0.0));
        cell.formula = formula.map(|text| Arc::new(Formula { text: text.to_string(), home: tab }));
        cell.value = (text(&entry["stringValue"])?.map(Scalar::Text))
            .or(entry["numberValue"].as_f64().map(Scalar::Number))
            .or(entry["boolValue"].as_bool().map(Scalar::Bool))
            .or(cell.formula.as_ref().map(|_| result));
    }
    if mask.get("note").is_some() {
        cell.note = text(&data["note"])?;
    }
    let parts = [("userEnteredFormat", &mut cell.format), ("dataValidation", &mut cell.validation)];
    for (name, part) in parts {
        if let Some(mask) = mask.get(name) {
            let mut value = part.as_deref().cloned().unwrap_or_default();
            mask.update(&mut value, &data[name]);
            *part = (!is_hollow(&value)).then(|| Arc::new(value));
        }
    }
    let untyped = cell.number_format().is_some_and(|format| format["type"].is_null());
    refuse_if(untyped, "NumberFormat.type is required.").map(|()| cell)
}

pub fn copy_paste(book: &mut Book, request: &Json, user: &str) -> Answer<()> {
    let (from, source) = book.locate_grid(&request["source"], "grid")?;
    let (to, wanted) = book.locate_grid(&request["destination"], "grid")?;
    let origin = Arc::clone(&book.sheets[from]);
    let (source, wanted) = (origin.clip(&source)?, book.sheets[to].clip(&wanted)?);
    let (height, width) = (source.rows.len() as u32, source.columns.len() as u32);
    refuse_if(height == 0 || width == 0, "The source range is empty.")?;
    refuse_if(
        origin.filtered.range(source.rows.clone()).next().is_some(),
        "This operation is not supported on a range with a filtered out row.",
    )?;
    // The source is repeated over a destination that is a multiple of it, and else pasted once.
    let span = |span: &std::ops::Range<u32>, size: u32| {
        let length = span.len() as u32;
        span.start..span.start + if length.is_multiple_of(size) { length.max(size) } else { size }
    };
    let target = Area::new(span(&wanted.rows, height), span(&wanted.columns, width));
    let sheet = book.sheet_mut(to);
    if sheet.clip(&target)? != target {
        return Err(sheet.exceeded(&target));
    }
    sheet.permit(&target, user)?;
    let (merges, replaced) = (merges_inside(&origin, &source)?, merges_inside(sheet, &target)?);
    let kind = request["pasteType"].as_str().unwrap_or("PASTE_NORMAL");
    let computed = origin.computed();
    for at in target.positions() {
        let from = Position::new(
            source.rows.start + (at.row - target.rows.start) % height,
            source.columns.start + (at.column - target.columns.start) % width,
        );
        let by = |to: u32, from: u32| i64::from(to) - i64::from(from);
        let mut copy = shifted(origin.cell(from), by(at.row, from.row), by(at.column, from.column));
        if kind == "PASTE_VALUES" || copy.formula.is_none() {
            copy.value = computed.value(from).filter(|value| *value != Scalar::Text("".into()));
            copy.formula = None;
        }
        sheet.edit(at, |cell| match kind {
            "PASTE_NORMAL" => *cell = copy,
            "PASTE_FORMAT" => (cell.format, cell.validation) = (copy.format, copy.validation),
            _ => (cell.value, cell.formula) = (copy.value, copy.formula),
        });
    }
    if kind == "PASTE_NORMAL" {
        sheet.merges.retain(|merge| !replaced.contains(merge));
        let row = |n: u32| n - source.rows.start + target.rows.start;
        let column = |n: u32| n - source.columns.start + target.columns.start;
        sheet.merges.extend(merges.iter().map(|Area { rows, columns }| {
            Area::new(row(rows.start)..row(rows.end), column(columns.start)..column(columns.end))
        }));
    }
    Ok(())
}

fn merges_inside(sheet: &Sheet, area: &Area) -> Answer<Vec<Area>> {
    let whole = |merge: &Area| {
        let cut = merge.intersect(area)? != *merge;
        let refusal = "You can't perform a paste that partially intersects a merge.";
        Some(refuse_if(cut, refusal).map(|()| merge.clone()))
    };
    sheet.merges.iter().filter_map(whole).collect()
}
