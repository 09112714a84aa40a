//! Reads the `fields` tab. Its columns are found by header, wherever they are.

use std::collections::HashSet;

use super::{FIELD_COLUMNS, Field, STANDARD_COLUMNS, quoted};
use crate::table::{Page, Position, Value, fold};

/// How far down a title may push the header.
const HEADER_ROWS: u32 = 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Schema {
    pub fields: Vec<Field>,
    pub faults: Vec<String>,
    /// Absent on an empty tab.
    pub header_row: Option<u32>,
    /// Where each of [`FIELD_COLUMNS`] is.
    pub columns: [Option<u32>; FIELD_COLUMNS.len()],
    /// The row under the last field.
    pub end: u32,
}

impl Schema {
    pub fn read(page: &Page) -> Self {
        let Some(first) =
            page.cells.iter().find(|(_, cell)| cell.is_occupied()).map(|(at, _)| at.row)
        else {
            return Self::default();
        };
        let found = (first..first + HEADER_ROWS).map(|row| (row, named_columns(page, row)));
        let mut headed = found.filter(|(row, columns)| {
            let count = columns.iter().flatten().count();
            count > 2
                || (count == 2 && columns[0].is_some())
                || (count > 0 && *row == first && page.row(first).count() > 1)
        });
        // mcp-sheet-filler goes by position and never reads the header, so it may be in any language.
        let (header, mut columns) = headed.next().unwrap_or((first, Default::default()));
        let mut standard = (0..).zip(&columns[..STANDARD_COLUMNS]);
        if standard.all(|(place, column)| column.is_none_or(|column| column == place)) {
            let taken = columns;
            let recognised = taken.iter().flatten().count();
            for (place, column) in (0..).zip(&mut columns[..STANDARD_COLUMNS]) {
                let has_header = !page.text(Position::new(header, place)).is_empty();
                if !taken.contains(&Some(place)) && (recognised == 0 || has_header) {
                    column.get_or_insert(place);
                }
            }
        }
        let mut schema =
            Self { header_row: Some(header), columns, end: header + 1, ..Self::default() };
        if columns[0].is_none() {
            schema.faults.push("The fields tab has no column headed \"name\".".into());
        }
        schema.read_fields(page);
        schema
    }

    fn read_fields(&mut self, page: &Page) {
        let mut seen = HashSet::new();
        let last = page.cells.keys().next_back().map_or(0, |at| at.row);
        for row in self.end..=last {
            let text = |index: usize| {
                let cell = self.columns[index]
                    .and_then(|column| page.cells.get(&Position::new(row, column)));
                cell.map_or_else(String::new, |cell| match (&cell.value, FIELD_COLUMNS[index]) {
                    // These are read, not shown, so the sheet's locale and formats must not count.
                    (Value::Bool(_), _)
                    | (Value::Number(_) | Value::Date(_) | Value::DateTime(_), "min" | "max") => {
                        cell.value.to_string()
                    }
                    _ => cell.text(),
                })
            };
            let (field, fault) = Field::from_cells(std::array::from_fn(text));
            if field.name.is_empty() {
                continue;
            }
            self.end = row + 1;
            let name = quoted(&field.name);
            self.faults.extend(fault.map(|fault| format!("Field {name}: {fault}.")));
            if seen.insert(fold(&field.name)) {
                self.fields.push(field);
            } else {
                self.faults
                    .push(format!("Field {name} is listed twice; only its first row counts."));
            }
        }
    }
}

fn named_columns(page: &Page, row: u32) -> [Option<u32>; FIELD_COLUMNS.len()] {
    let mut columns = [None; FIELD_COLUMNS.len()];
    for (column, cell) in page.row(row) {
        let header: String = fold(&cell.text()).chars().filter(|c| c.is_alphanumeric()).collect();
        let header = match header.as_str() {
            "field" | "fieldname" | "column" | "columnname" => "name",
            "instruction" => "instructions",
            "datatype" | "fieldtype" => "type",
            "autofill" => "auto",
            other => other,
        };
        if let Some(index) = FIELD_COLUMNS.iter().position(|known| fold(known) == header) {
            columns[index].get_or_insert(column);
        }
    }
    columns
}
