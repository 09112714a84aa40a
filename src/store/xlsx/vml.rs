//! The legacy drawing that holds a box for each note. Without its box Excel shows no note.

use std::collections::BTreeSet;

use encoding_rs::mem::{decode_latin1, encode_latin1_lossy};

use super::fault::Result;
use super::package::Package;
use super::part::Part;
use super::relations::{self, Edition, whole};
use super::splice::{Splice, retag};
use super::xml::{self, Element, Kind, Tags};
use super::{COLUMNS, ROWS};
use crate::table::Position;

/// Shape ids come in series of this size, and each series belongs to one drawing.
const SERIES: u32 = 1024;
const NAMESPACES: [(&str, Option<&str>); 3] = [
    ("xmlns:v", Some("urn:schemas-microsoft-com:vml")),
    ("xmlns:o", Some("urn:schemas-microsoft-com:office:office")),
    ("xmlns:x", Some("urn:schemas-microsoft-com:office:excel")),
];
const BOX_TYPE: &str = r#"<v:shapetype id="_x0000_t202" coordsize="21600,21600" o:spt="202" path="m,l,21600r21600,l21600,xe"><v:stroke joinstyle="miter"/><v:path gradientshapeok="t" o:connecttype="rect"/></v:shapetype>"#;
const AFTER_DRAWING: [&str; 8] = [
    "legacyDrawingHF",
    "drawingHF",
    "picture",
    "oleObjects",
    "controls",
    "webPublishItems",
    "tableParts",
    "extLst",
];

pub fn update(
    package: &mut Package,
    sheet: &mut Part,
    edition: Edition,
    added: &[Position],
    removed: &BTreeSet<Position>,
) -> Result<()> {
    if added.is_empty() && removed.is_empty() {
        return Ok(());
    }
    let part = drawing(package, sheet, edition)?;
    let (xml, mut splice) = (read(package, &part)?, Splice::default());
    let root = whole(&xml)?;
    let mut last_id = 0;
    for shape in root.all("shape") {
        let ids = [shape.tag.raw("id"), shape.tag.raw("o:spid")].into_iter().flatten();
        last_id =
            ids.filter_map(|id| id.strip_prefix("_x0000_s")?.parse().ok()).fold(last_id, u32::max);
        if !removed.is_empty() && noted_cell(&shape).is_some_and(|at| removed.contains(&at)) {
            splice.remove(&shape);
        }
    }
    let (mut series, mut shapes) = (series_of(&xml), String::new());
    if !root.all("shapetype").any(|kind| kind.tag.raw("id") == Some("_x0000_t202")) {
        shapes += BOX_TYPE;
    }
    for &at in added {
        if last_id == 0 || last_id % SERIES == SERIES - 1 {
            let own = series.iter().copied().fold(last_id / SERIES, u32::max);
            let free = last_series(package)?.max(own).saturating_add(1);
            series.push(free);
            last_id = free.saturating_mul(SERIES);
        }
        last_id = last_id.saturating_add(1);
        shapes += &note_box(last_id, at);
    }
    let series = series.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
    let mut open = retag(&root.tag, &NAMESPACES, Kind::Open);
    match root.find("idmap") {
        Some(map) => splice.set(&map.tag, &[("data", Some(&series))]),
        None => {
            open += &format!(
                r#"<o:shapelayout v:ext="edit"><o:idmap v:ext="edit" data="{series}"/></o:shapelayout>"#
            );
        }
    }
    splice.replace(root.tag.start..root.tag.end, open);
    let close = format!("</{}{}>", root.tag.prefix, root.tag.name);
    splice.replace(root.content_span().end..root.end, shapes + &close);
    write(package, &part, &splice.apply(&xml))
}

/// Excel writes these parts in the system's code page. Read as Latin-1, every byte survives.
pub fn read(package: &mut Package, part: &str) -> Result<String> {
    Ok(decode_latin1(&package.bytes(part)?).into_owned())
}

pub fn write(package: &mut Package, part: &str, xml: &str) -> Result<()> {
    package.put(part, encode_latin1_lossy(xml))
}

pub fn noted_cell(shape: &Element) -> Option<Position> {
    let data =
        shape.find("ClientData").filter(|data| data.tag.raw("ObjectType") == Some("Note"))?;
    let number = |name| data.child(name)?.content.trim().parse().ok();
    Some(Position::new(number("Row")?, number("Column")?))
}

/// The tab's legacy drawing, which is made if there is none.
fn drawing(package: &mut Package, sheet: &mut Part, edition: Edition) -> Result<String> {
    let id = xml::find(sheet.frame(), "legacyDrawing").and_then(|link| link.tag.relation());
    let mut related = relations::of(package, &sheet.name)?.into_iter();
    if let Some(found) = related.find(|r| Some(r.id.as_str()) == id && package.has(&r.part)) {
        return Ok(found.part);
    }
    let part = package.free_name("xl/drawings/vmlDrawing", "vml");
    package.put(&part, "<xml></xml>")?;
    // The strict edition has no name of its own for this link.
    let id = relations::add(package, Edition::USUAL, &sheet.name, relations::NOTE_BOXES, &part)?;
    sheet.edit_frame(|frame, splice| {
        let root = whole(frame)?;
        root.child("legacyDrawing").iter().for_each(|dangling| splice.remove(dangling));
        let link = format!("<legacyDrawing {}/>", edition.pointer(&id));
        splice.insert_before(&root, &AFTER_DRAWING, &link);
        Ok(())
    })?;
    Ok(part)
}

fn series_of(xml: &str) -> Vec<u32> {
    let data = Tags::new(xml).find(|tag| tag.name == "idmap").and_then(|map| map.raw("data"));
    data.unwrap_or_default().split(',').filter_map(|number| number.trim().parse().ok()).collect()
}

fn last_series(package: &mut Package) -> Result<u32> {
    let mut last = 0;
    for part in package.names().iter().filter(|name| name.ends_with(".vml")) {
        last = series_of(&read(package, part)?).into_iter().fold(last, u32::max);
    }
    Ok(last)
}

fn note_box(id: u32, Position { row, column }: Position) -> String {
    let (left, top) = ((column + 1).min(COLUMNS - 5), row.saturating_sub(1).min(ROWS - 7));
    let (right, bottom) = (left + 4, top + 6);
    format!(
        "<v:shape id=\"_x0000_s{id}\" type=\"#_x0000_t202\" \
         style=\"position:absolute;width:192pt;height:90pt;visibility:hidden\" \
         fillcolor=\"#ffffe1\" o:insetmode=\"auto\"><v:fill color2=\"#ffffe1\"/>\
         <v:shadow on=\"t\" color=\"black\" obscured=\"t\"/><v:path o:connecttype=\"none\"/>\
         <v:textbox><div style=\"text-align:left\"></div></v:textbox>\
         <x:ClientData ObjectType=\"Note\"><x:MoveWithCells/><x:SizeWithCells/>\
         <x:Anchor>{left}, 15, {top}, 10, {right}, 15, {bottom}, 10</x:Anchor>\
         <x:AutoFill>False</x:AutoFill><x:Row>{row}</x:Row><x:Column>{column}</x:Column>\
         </x:ClientData></v:shape>"
    )
}
