//! Cells as Graph spells them, coming and going.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value as Json, json};

use super::graph::{decode, garbled};
use crate::rules::Content;
use crate::store::Result;
use crate::store::xlsx::{Format, is_outside_calendar};
use crate::table::{Area, Cell, Epoch, Position, Value};

/// All but `text`, which a scan does without.
pub const ENTRIES: &str = "address,values,formulas,valueTypes,numberFormat";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Range {
    #[serde(deserialize_with = "area")]
    pub address: Area,
    values: Vec<Vec<Json>>,
    formulas: Vec<Vec<Json>>,
    value_types: Vec<Vec<Type>>,
    number_format: Vec<Vec<Option<String>>>,
    #[serde(default)]
    text: Vec<Vec<String>>,
}

/// A range of which only the address was asked for.
#[derive(Deserialize)]
pub struct Extent {
    #[serde(deserialize_with = "area")]
    pub address: Area,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
enum Type {
    Empty,
    Error,
    #[serde(other)]
    Other,
}

impl Range {
    /// A reply with cells missing is refused, since they would pass for empty.
    pub fn parse(body: &RawValue) -> Result<Self> {
        fn fills<T>(matrix: &[Vec<T>], area: &Area) -> bool {
            matrix.len() == area.rows.len()
                && matrix.iter().all(|row| row.len() == area.columns.len())
        }
        let range: Self = decode(body.get().as_bytes())?;
        let area = &range.address;
        let whole = fills(&range.values, area)
            && fills(&range.formulas, area)
            && fills(&range.value_types, area);
        whole.then_some(range).ok_or_else(garbled)
    }

    pub fn cell(&self, at: Position, epoch: Epoch) -> Cell {
        let (Some(value), Some(entry), Some(&kind)) = (
            self.pick(&self.values, at),
            self.pick(&self.formulas, at),
            self.pick(&self.value_types, at),
        ) else {
            return Cell::default();
        };
        let code = self.format(at).filter(|&code| code != "General");
        let format = code.map_or(Format::Plain, |code| Format::of(0, Some(code)));
        // Text that looks like a formula is its own value.
        let formula = entry.as_str().filter(|text| text.starts_with('=') && entry != value);
        let value = match value {
            _ if kind == Type::Empty => Value::Empty,
            Json::String(text) if kind == Type::Error => Value::Error(text.clone()),
            Json::String(text) => Value::Text(text.clone()),
            Json::Number(number) => format.value(number.as_f64().unwrap_or_default(), epoch),
            Json::Bool(flag) => Value::Bool(*flag),
            _ => Value::Error("#VALUE!".into()),
        };
        // A column that is too narrow shows a number as ####.
        let shown =
            self.pick(&self.text, at).filter(|text| code.is_some() && !text.starts_with('#'));
        Cell {
            shown: shown.filter(|_| value.serial(epoch).is_some()).cloned(),
            value,
            formula: formula.map(str::to_owned),
            // Something is there that no one entered.
            spilled: kind != Type::Empty && entry == "",
            date_format: format.is_temporal(),
            ..Cell::default()
        }
    }

    pub fn format(&self, at: Position) -> Option<&str> {
        self.pick(&self.number_format, at)?.as_deref()
    }

    fn pick<'a, T>(&self, matrix: &'a [Vec<T>], at: Position) -> Option<&'a T> {
        let start = self.address.start();
        let row = matrix.get(at.row.checked_sub(start.row)? as usize)?;
        row.get(at.column.checked_sub(start.column)? as usize)
    }
}

fn area<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Area, D::Error> {
    let address = String::deserialize(from)?;
    let area = address.rsplit('!').next().and_then(Area::parse);
    area.ok_or_else(|| serde::de::Error::custom("not an address"))
}

/// What is sent for one cell.
pub struct Entry {
    input: Json,
    is_formula: bool,
    pub format: Option<String>,
}

impl Entry {
    pub const SKIP: Self = Self { input: Json::Null, is_formula: false, format: None };

    pub fn with_format(self, format: Option<String>) -> Self {
        Self { format, ..self }
    }

    /// Graph reads a string as it reads typing, so text goes behind an apostrophe.
    pub fn new(content: &Content, has_date_format: bool, epoch: Epoch) -> Self {
        let value = match content {
            Content::Value(value) => value,
            Content::Formula(text) => {
                return Self { input: json!(text), is_formula: true, format: None };
            }
        };
        let input = match value {
            Value::Text(text) if !text.is_empty() => json!(format!("'{text}")),
            Value::Bool(flag) => json!(flag),
            Value::Error(text) => json!(text),
            _ => value.serial(epoch).map_or(json!(""), Json::from),
        };
        let format = match value {
            _ if has_date_format => None,
            Value::Date(_) => Some("yyyy-mm-dd"),
            Value::DateTime(_) => Some("yyyy-mm-dd hh:mm:ss"),
            Value::Time(_) => Some("hh:mm:ss"),
            _ => None,
        };
        Self { input, is_formula: false, format: format.map(str::to_owned) }
    }
}

/// A date that Excel cannot show goes as text, with the remark that says so.
pub fn within_calendar(content: &Content, epoch: Epoch) -> Option<(Content, String)> {
    let Content::Value(date) = content else { return None };
    let outside = is_outside_calendar(date, epoch);
    let remark = "Excel's calendar does not hold this date, so it was written as text.";
    outside.then(|| (Content::Value(Value::Text(date.to_string())), remark.into()))
}

/// The body of a PATCH in exactly the area's shape, with `null` for each cell to be left alone.
pub fn update(area: &Area, entries: &[(Position, Entry)]) -> Json {
    let matrix = |pick: &dyn Fn(&Entry) -> Json| {
        let mut rows = vec![vec![Json::Null; area.columns.len()]; area.rows.len()];
        for (at, entry) in entries {
            let (row, column) = (at.row - area.rows.start, at.column - area.columns.start);
            rows[row as usize][column as usize] = pick(entry);
        }
        Json::from(rows)
    };
    let any = |test: fn(&Entry) -> bool| entries.iter().any(|(_, entry)| test(entry));
    let mut body = json!({});
    if any(|entry| entry.format.is_some()) {
        body["numberFormat"] = matrix(&|entry| json!(entry.format));
    }
    let property = if any(|entry| entry.is_formula) { "formulas" } else { "values" };
    body[property] = matrix(&|entry| entry.input.clone());
    body
}
