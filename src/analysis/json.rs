//! How a cell's value is spelt in a JSON reply.

use serde_json::Value as Json;

use crate::table::Value;

/// A whole number has no `.0`, and dates are ISO text.
pub fn to_json(value: Value<&str>) -> Json {
    match value {
        Value::Empty => Json::Null,
        Value::Number(number) if number.fract() == 0.0 && number.abs() < 9e15 => {
            (number as i64).into()
        }
        Value::Number(number) => number.into(),
        Value::Bool(flag) => flag.into(),
        Value::Text(text) => text.into(),
        other => other.to_string().into(),
    }
}

/// Cuts text visibly after `longest` characters.
pub fn brief(value: Json, longest: usize) -> Json {
    let cut = value.as_str().and_then(|text| Some(&text[..text.char_indices().nth(longest)?.0]));
    cut.map(|start| format!("{start}…").into()).unwrap_or(value)
}
