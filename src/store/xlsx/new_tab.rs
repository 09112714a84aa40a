//! Adds a tab with a bold, frozen header over columns wide enough to read.

use std::collections::BTreeMap;

use quick_xml::escape::escape;

use super::book::{Book, Context, Entry};
use super::fault::{Fault, Result};
use super::references::same_title;
use super::relations::{self, whole};
use super::write::{Dress, Write, readable_width};
use super::{COLUMNS, LONGEST_TEXT, ROWS, text};
use crate::rules::{Content, NewTab};
use crate::store::StoreError;
use crate::table::{Position, Value};

const FROZEN: &str = r#"<sheetViews><sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>"#;

impl Book {
    pub fn add_tab(&mut self, tab: &NewTab) -> Result<()> {
        if self.entries.iter().any(|entry| same_title(&entry.tab.title, &tab.title)) {
            return Err(StoreError::Outdated.into());
        }
        check_title(&tab.title)?;
        let header: Vec<_> = tab.header.iter().cloned().map(Value::Text).collect();
        let (mut writes, mut lengths) = (BTreeMap::new(), BTreeMap::<u32, usize>::new());
        for (row, values) in (0..).zip([&header].into_iter().chain(&tab.rows)) {
            for (column, value) in (0..).zip(values).filter(|(_, value)| **value != Value::Empty) {
                let length = value.to_string().encode_utf16().count();
                if row >= ROWS || column >= COLUMNS || length > LONGEST_TEXT {
                    let title = &tab.title;
                    return Err(Fault::Refused(format!(
                        "\"{title}\" is more than a tab can hold."
                    )));
                }
                lengths.entry(column).and_modify(|l| *l = length.max(*l)).or_insert(length);
                let dress = if row == 0 { Dress::Bold } else { Dress::Own };
                writes.insert(
                    Position::new(row, column),
                    Write::new(Content::Value(value.clone()), dress),
                );
            }
        }
        let last_id = self.entries.iter().map(|entry| entry.tab.id).max().unwrap_or(0);
        let id = u32::try_from(last_id + 1).map_err(Fault::damaged)?;
        let Context { package, workbook, edition, .. } = &mut self.context;
        let part = package.free_name("xl/worksheets/sheet", "xml");
        package.put(&part, edition.document("worksheet", &skeleton(&lengths)))?;
        let link = relations::add(package, *edition, workbook, relations::WORKSHEET, &part)?;
        package.edit(workbook, |xml, splice| {
            let root = whole(xml)?;
            if root.child("workbookProtection").is_some_and(|rule| rule.tag.is_set("lockStructure"))
            {
                return Err(Fault::Refused(
                    "Its structure is protected, so no tab can be added. Its owner can lift that."
                        .into(),
                ));
            }
            let list = root.child("sheets").ok_or(Fault::NotWorkbook)?;
            if root.child("bookViews").is_none() {
                splice.insert_before(&root, &["sheets"], "<bookViews><workbookView/></bookViews>");
            }
            let (title, pointer) = (escape(text::encode_name(&tab.title)), edition.pointer(&link));
            splice.append(&list, &format!(r#"<sheet name="{title}" sheetId="{id}" {pointer}/>"#));
            Ok(())
        })?;
        self.entries.push(Entry::new(id, &tab.title, false, "worksheet", &part));
        let (sheet, context) = self.open(self.entries.len() - 1)?;
        sheet.write(context, &writes)
    }
}

fn check_title(title: &str) -> Result<()> {
    let is_sound = (1..=31).contains(&title.encode_utf16().count())
        && !title.contains(|c: char| c.is_control() || r"\/?*[]:".contains(c))
        && title.trim_matches('\'') == title;
    if is_sound {
        return Ok(());
    }
    Err(Fault::Refused(format!(
        "Excel allows no tab named \"{title}\". Use 1 to 31 characters, without \\ / ? * [ ] : \
         and without an apostrophe at either end."
    )))
}

/// `lengths` has the longest text of each column.
fn skeleton(lengths: &BTreeMap<u32, usize>) -> String {
    let columns = lengths.iter().map(|(column, &length)| {
        let (number, width) = (column + 1, readable_width(length));
        format!(
            r#"<col min="{number}" max="{number}" width="{width}" bestFit="1" customWidth="1"/>"#
        )
    });
    let columns: String = columns.collect();
    let columns = if columns.is_empty() { columns } else { format!("<cols>{columns}</cols>") };
    format!(r#"<dimension ref="A1"/>{FROZEN}{columns}<sheetData/>"#)
}
