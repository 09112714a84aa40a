//! What a worksheet says around its rows: merges, protection, column widths and extent.

use std::ops::Range;

use super::fault::Result;
use super::references::areas;
use super::relations::whole;
use super::splice::{Splice, retag};
use super::xml::{self, Element, Kind};
use super::{COLUMNS, ROWS};
use crate::table::Area;

const USUAL_WIDTH: f64 = 9.0;

pub fn merges(frame: &str) -> impl Iterator<Item = Area> {
    xml::all(frame, "mergeCell").filter_map(|merge| areas(merge.tag.raw("ref")?).next())
}

/// The tab's protection, if it is switched on.
pub fn protection(frame: &str) -> Option<Element<'_>> {
    xml::find(frame, "sheetProtection").filter(|protection| protection.tag.is_set("sheet"))
}

/// The ranges of a protected tab that anyone may edit.
pub fn free_ranges(frame: &str) -> Vec<Area> {
    let guarded = |range: &Element| {
        let guards = ["password", "hashValue", "securityDescriptor"];
        guards.iter().any(|guard| range.tag.raw(guard).is_some())
            || range.child("securityDescriptor").is_some()
    };
    let free = xml::all(frame, "protectedRange").filter(|range| !guarded(range));
    free.filter_map(|range| range.tag.raw("sqref")).flat_map(areas).collect()
}

pub fn column_span(column: &Element) -> Option<Range<u32>> {
    let span = column.tag.number("min")?.checked_sub(1)?..column.tag.number("max")?.min(COLUMNS);
    Some(span).filter(|span| !span.is_empty())
}

/// Makes the stated extent take in an area, since some readers stop at it.
pub fn extend(frame: &str, splice: &mut Splice, area: &Area) {
    let Some(dimension) = xml::find(frame, "dimension") else { return };
    let Some(old) = dimension.tag.raw("ref").and_then(|range| areas(range).next()) else { return };
    let join = |a: &Range<u32>, b: &Range<u32>| a.start.min(b.start)..a.end.max(b.end).min(ROWS);
    let new = Area::new(join(&old.rows, &area.rows), join(&old.columns, &area.columns));
    if new != old {
        splice.set(&dimension.tag, &[("ref", Some(&new.to_string()))]);
    }
}

/// Widens a column as Excel does on typing a date, which would otherwise show as `####`.
/// A width that a person chose stays.
pub fn widen(frame: &str, splice: &mut Splice, column: u32, width: f64) -> Result<()> {
    let root = whole(frame)?;
    let stated = |element: &Element, name| element.tag.raw(name)?.parse::<f64>().ok();
    let usual = root.child("sheetFormatPr").and_then(|format| stated(&format, "defaultColWidth"));
    let spans = root.all("col").filter_map(|entry| Some((column_span(&entry)?, entry)));
    let next = spans.into_iter().find(|(span, _)| span.end > column);
    let own = next.as_ref().filter(|(span, _)| span.start <= column);
    let current = own.and_then(|(_, entry)| stated(entry, "width")).or(usual);
    let chosen = |entry: &Element| {
        entry.tag.is_set("hidden")
            || (entry.tag.is_set("customWidth") && !entry.tag.is_set("bestFit"))
    };
    if current.unwrap_or(USUAL_WIDTH) >= width || own.is_some_and(|(_, entry)| chosen(entry)) {
        return Ok(());
    }
    let (number, width) = (column + 1, width.to_string());
    if let Some((span, entry)) = own {
        let pieces = [span.start..column, column..number, number..span.end];
        let pieces = pieces.into_iter().filter(|piece| !piece.is_empty()).map(|piece| {
            let (min, max) = ((piece.start + 1).to_string(), piece.end.to_string());
            let mut changes = vec![("min", Some(&*min)), ("max", Some(&*max))];
            if piece.start == column {
                let fitted = [("width", &*width), ("bestFit", "1"), ("customWidth", "1")];
                changes.extend(fitted.map(|(name, value)| (name, Some(value))));
            }
            retag(&entry.tag, &changes, Kind::Empty)
        });
        splice.replace(entry.span(), pieces.collect());
        return Ok(());
    }
    let entry = format!(
        r#"<col min="{number}" max="{number}" width="{width}" bestFit="1" customWidth="1"/>"#
    );
    match (next, root.child("cols")) {
        (Some((_, next)), _) => {
            let markup = super::splice::prefixed(next.tag.prefix, &entry);
            splice.replace(next.tag.start..next.tag.start, markup);
        }
        (None, Some(list)) => splice.append(&list, &entry),
        (None, None) => {
            splice.insert_before(&root, &["sheetData"], &format!("<cols>{entry}</cols>"))
        }
    }
    Ok(())
}
