//! The requests of `batchUpdate`, which run in order and apply all or not at all.

use std::ops::Range;
use std::sync::Arc;

use serde_json::{Value as Json, json};
use sheet_filler::table::{Area, Position};

use super::book::{Book, NamedRange, Sheet};
use super::failure::{Answer, invalid, refuse_if};
use super::mask::Mask;
use super::references::Axis;
use super::structure::Change;
use super::{paste, render};

const WIDEST: u32 = 18_278;

/// The book as it would be afterwards, and the replies.
pub fn run(book: &Book, body: &Json, user: &str) -> Answer<(Book, Vec<Json>)> {
    let requests = body["requests"].as_array().map_or(&[][..], Vec::as_slice);
    refuse_if(requests.is_empty(), "Must specify at least one request.")?;
    let (mut book, mut replies) = (book.clone(), Vec::new());
    for (number, request) in requests.iter().enumerate() {
        let unset = || invalid(format!("Invalid requests[{number}]: No request set."));
        let (kind, request) = request.as_object().unwrap().iter().next().ok_or_else(unset)?;
        let reply = perform(&mut book, kind, request, user).map_err(|failure| {
            invalid(format!("Invalid requests[{number}].{kind}: {}", failure.message))
        })?;
        replies.push(reply.map_or_else(|| json!({}), |reply| json!({ kind: reply })));
    }
    Ok((book, replies))
}

fn perform(book: &mut Book, kind: &str, request: &Json, user: &str) -> Answer<Option<Json>> {
    let (cells, mut reply) = (book.cell_count(), None);
    match kind {
        "addSheet" => reply = Some(add_sheet(book, &request["properties"])?),
        "deleteSheet" => {
            let index = book.find(&request["sheetId"], "sheet")?;
            book.sheets[index].permit(&Area::ALL, user)?;
            book.remove_sheet(index);
        }
        "updateSheetProperties" => update_sheet(book, request, user)?,
        "updateDimensionProperties" => update_dimension(book, request, user)?,
        "insertDimension" => insert_dimension(book, request, user)?,
        "deleteDimension" => delete_dimension(book, &request["range"], user)?,
        "appendDimension" => append_dimension(book, request, user)?,
        "updateCells" => paste::update_cells(book, request, user)?,
        "copyPaste" => paste::copy_paste(book, request, user)?,
        "addNamedRange" => reply = Some(add_named_range(book, &request["namedRange"])?),
        "deleteNamedRange" => {
            let id = request["namedRangeId"].as_str().unwrap_or("");
            let place = book.named_ranges.iter().position(|named| named.id == id);
            let missing = || invalid(format!("No named range with id: {id}"));
            book.named_ranges.remove(place.ok_or_else(missing)?);
        }
        _ => unreachable!("the schema admits no {kind}"),
    }
    check_limits(book, cells).map(|()| reply)
}

fn check_limits(book: &Book, cells_before: u64) -> Answer<()> {
    if book.cell_count() > book.cell_cap.max(cells_before) {
        return Err(invalid(format!(
            "This action would increase the number of cells in the workbook above the limit of {} \
             cells.",
            book.cell_cap
        )));
    }
    let any = |broken: fn(&Sheet) -> bool| book.sheets.iter().any(|sheet| broken(sheet));
    let all_hidden = !any(|sheet| !sheet.hidden);
    refuse_if(all_hidden, "You can't remove all the visible sheets in a document.")?;
    let too_wide = any(|sheet| sheet.width > WIDEST);
    refuse_if(too_wide, "This action would increase the number of columns above the limit.")?;
    refuse_if(any(|sheet| sheet.height == 0), "You can't delete all the rows on the sheet.")?;
    refuse_if(any(|sheet| sheet.width == 0), "You can't delete all the columns on the sheet.")?;
    let frozen = any(|sheet| sheet.frozen_rows >= sheet.height);
    refuse_if(frozen, "You can't freeze all visible rows on the sheet.")?;
    let frozen = any(|sheet| sheet.frozen_columns >= sheet.width);
    refuse_if(frozen, "You can't freeze all visible columns on the sheet.")
}

fn add_sheet(book: &mut Book, wanted: &Json) -> Answer<Json> {
    let id = wanted["sheetId"].as_i64().unwrap_or_else(|| book.unused_id());
    refuse_if(book.index_of(id).is_some(), format!("Sheet with id {id} already exists."))?;
    let last = book.sheets.len();
    let title = format!("Sheet{}", last + 1);
    let sheet = Sheet { id, height: 1000, width: 26, ..Sheet::default() };
    book.sheets.push(Arc::new(sheet));
    let mut properties = wanted.clone();
    properties["title"] = wanted["title"].as_str().unwrap_or(&title).into();
    properties["index"] = wanted["index"].as_u64().unwrap_or(last as u64).into();
    let index = set_properties(book, last, &properties)?;
    Ok(json!({"properties": render::properties(&book.sheets[index], index)}))
}

fn update_sheet(book: &mut Book, request: &Json, user: &str) -> Answer<()> {
    let index = book.find(&request["properties"]["sheetId"], "grid")?;
    book.sheets[index].permit_reshaping(user)?;
    let mut properties = render::properties(&book.sheets[index], index);
    update_mask(request, "SheetProperties")?.update(&mut properties, &request["properties"]);
    set_properties(book, index, &properties).map(drop)
}

/// Gives the tab's new index.
fn set_properties(book: &mut Book, index: usize, properties: &Json) -> Answer<usize> {
    let title = properties["title"].as_str().unwrap_or("");
    refuse_if(title.is_empty(), "The sheet name cannot be empty.")?;
    let long = title.chars().count() > 100;
    refuse_if(long, "The sheet name cannot be greater than 100 characters.")?;
    refuse_if(
        book.index_named(title).is_some_and(|other| other != index),
        format!("A sheet with the name \"{title}\" already exists. Please enter another name."),
    )?;
    if book.sheets[index].title != title {
        book.retitle(index, title);
    }
    let count = |name: &str| properties["gridProperties"][name].as_u64().map(|n| n as u32);
    let (height, width) = (book.sheets[index].height, book.sheets[index].width);
    book.set_size(
        index,
        count("rowCount").unwrap_or(height),
        count("columnCount").unwrap_or(width),
    );
    let sheet = book.sheet_mut(index);
    sheet.hidden = properties["hidden"] == true;
    sheet.frozen_rows = count("frozenRowCount").unwrap_or(0);
    sheet.frozen_columns = count("frozenColumnCount").unwrap_or(0);
    let sheet = book.sheets.remove(index);
    let place = book.sheets.len().min(properties["index"].as_u64().unwrap_or(0) as usize);
    book.sheets.insert(place, sheet);
    Ok(place)
}

fn update_dimension(book: &mut Book, request: &Json, user: &str) -> Answer<()> {
    let (index, axis, lines) = dimension_range(book, &request["range"], user)?;
    let mask = update_mask(request, "DimensionProperties")?;
    let sheet = book.sheet_mut(index);
    if lines.end > sheet.size(axis) {
        return Err(sheet.exceeded(&band(axis, lines)));
    }
    if axis == Axis::Columns && mask.get("pixelSize").is_some() {
        let pixels = request["properties"]["pixelSize"].as_u64().unwrap_or(0);
        sheet.column_pixels.extend(lines.map(|column| (column, pixels)));
    }
    Ok(())
}

fn insert_dimension(book: &mut Book, request: &Json, user: &str) -> Answer<()> {
    let (index, axis, lines) = dimension_range(book, &request["range"], user)?;
    let size = book.sheets[index].size(axis);
    let like = if request["inheritFromBefore"] == true {
        refuse_if(
            lines.start == 0,
            "range.startIndex must not be 0 if inheritFromBefore is true.",
        )?;
        let beyond = format!("range.startIndex is larger than current grid size ({size})");
        refuse_if(lines.start > size, beyond).map(|()| lines.start - 1)?
    } else {
        let beyond = format!(
            "range.startIndex must be less than the grid size ({size}) if inheritFromBefore is false."
        );
        refuse_if(lines.start >= size, beyond).map(|()| lines.start)?
    };
    book.reshape(index, axis, &Change::Insert { lines, like });
    Ok(())
}

fn append_dimension(book: &mut Book, request: &Json, user: &str) -> Answer<()> {
    let (index, axis, _) = dimension_range(book, request, user)?;
    let (size, length) = (book.sheets[index].size(axis), request["length"].as_u64().unwrap_or(0));
    refuse_if(length == 0, "length must be greater than zero.")?;
    book.reshape(
        index,
        axis,
        &Change::Insert { lines: size..size + length as u32, like: size - 1 },
    );
    Ok(())
}

fn delete_dimension(book: &mut Book, range: &Json, user: &str) -> Answer<()> {
    let (index, axis, lines) = dimension_range(book, range, user)?;
    let sheet = &book.sheets[index];
    let (size, noun) = (sheet.size(axis), if axis == Axis::Rows { "row" } else { "column" });
    refuse_if(
        lines.end > size,
        format!(
            "Cannot delete a {noun} that doesn't exist. Tried to delete {noun} index {} but there \
             are only {size} {noun}s.",
            lines.start.max(size)
        ),
    )?;
    sheet.permit(&band(axis, lines.clone()), user)?;
    book.reshape(index, axis, &Change::Delete(lines));
    Ok(())
}

fn dimension_range(book: &Book, range: &Json, user: &str) -> Answer<(usize, Axis, Range<u32>)> {
    let index = book.find(&range["sheetId"], "grid")?;
    book.sheets[index].permit_reshaping(user)?;
    refuse_if(range["dimension"].is_null(), "No dimension specified")?;
    let axis = if range["dimension"] == "ROWS" { Axis::Rows } else { Axis::Columns };
    let bound = |name: &str| range[name].as_u64().map(|n| n as u32);
    let end = bound("endIndex").unwrap_or(book.sheets[index].size(axis));
    let lines = bound("startIndex").unwrap_or(0)..end;
    refuse_if(lines.is_empty(), "endIndex must be greater than startIndex.")?;
    Ok((index, axis, lines))
}

fn band(axis: Axis, lines: Range<u32>) -> Area {
    if axis == Axis::Rows { Area::rows(lines) } else { Area::new(0..Area::EDGE, lines) }
}

fn add_named_range(book: &mut Book, wanted: &Json) -> Answer<Json> {
    let name = wanted["name"].as_str().unwrap_or("");
    let fresh = || format!("named{}", fastrand::u32(..));
    let id = wanted["namedRangeId"].as_str().map_or_else(fresh, str::to_owned);
    let spelt_well = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || c == '_')
        && name.len() <= 250
        && Position::parse(name).is_none();
    refuse_if(!spelt_well, "The name given to this range is invalid.")?;
    refuse_if(
        book.named_ranges
            .iter()
            .any(|named| named.id == id || named.name.eq_ignore_ascii_case(name)),
        format!(
            "Cannot add named range with name {name}, a named range with that name already exists."
        ),
    )?;
    let (index, area) = book.locate_grid(&wanted["range"], "grid")?;
    book.sheets[index].clip(&area)?;
    let sheet = book.sheets[index].id;
    let range = render::grid_range(sheet, &area);
    let reply = json!({"namedRange": {"namedRangeId": id, "name": name, "range": range}});
    book.named_ranges.push(NamedRange { id, name: name.to_owned(), sheet, area });
    Ok(reply)
}

pub fn update_mask(request: &Json, message: &str) -> Answer<Mask> {
    let fields = request["fields"].as_str().unwrap_or("");
    let none = "At least one field must be listed in 'fields'. (Use '*' to indicate all fields.)";
    refuse_if(fields.is_empty(), none)?;
    Mask::parse(fields, message).map_err(|_| invalid(format!("Invalid field: {fields}")))
}

impl Book {
    pub(super) fn set_size(&mut self, index: usize, height: u32, width: u32) {
        for (axis, wanted) in [(Axis::Rows, height), (Axis::Columns, width)] {
            let size = self.sheets[index].size(axis);
            if wanted < size {
                self.reshape(index, axis, &Change::Delete(wanted..size));
            } else if wanted > size {
                self.reshape(index, axis, &Change::Insert { lines: size..wanted, like: size });
            }
        }
    }
}
