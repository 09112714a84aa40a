//! JSON with comments and trailing commas, which is the most that any host accepts.

use std::borrow::Cow;
use std::sync::LazyLock;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use regex::Regex;
use serde_json::Value;

use super::Edit;

const OPTIONS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

const MASK: &str = r"\u0000sheet-filler-mask:";

/// Fails with a line number.
pub fn read(text: &str) -> Result<Value, usize> {
    jsonc_parser::parse_to_serde_value(&mask(text), &OPTIONS).map_err(|error| error.line_display())
}

pub fn write(text: &str, edit: &Edit) -> Option<String> {
    let root = CstRootNode::parse(&mask(text), &OPTIONS).ok()?;
    let mut steps = edit.parent.iter();
    let parent =
        steps.try_fold(root.object_value_or_set(), |at, step| at.object_value(step.key()?))?;
    let key = edit.child.key()?;
    let render = || root.to_string().replace(MASK, r"\u");
    let (map, added) = match (parent.get(key), parent.object_value(key), edit.value.as_ref()) {
        (old, _, None) => {
            old?.remove();
            return Some(render());
        }
        (None, _, Some(value)) => (parent, vec![(key, value)]),
        // An empty map may still hold comments, such as a server that was commented out.
        (_, Some(map), Some(Value::Object(fields))) => {
            (map, fields.iter().map(|(key, value)| (key.as_str(), value)).collect())
        }
        (Some(old), _, Some(value)) => {
            old.set_value(input(value));
            return Some(render());
        }
    };
    // A comment just before the brace would join our line, and later be removed with it.
    let last = map.children().into_iter().rev().skip(1).find(|node| !node.is_whitespace());
    if let Some(comment) = last.and_then(|node| node.as_comment()) {
        comment.set_raw_value(comment.raw_value() + "\n");
        return write(&render(), edit);
    }
    for (key, value) in added {
        map.append(key, input(value));
    }
    Some(render())
}

/// A host in JavaScript that cuts text short saves half a surrogate pair, which Rust cannot hold.
fn mask(text: &str) -> Cow<'_, str> {
    static SURROGATE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\u(d[89a-f][0-9a-f]{2})").expect("a valid pattern"));
    SURROGATE.replace_all(text, format!("{MASK}$1"))
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(map) => CstInputValue::Object(
            map.iter().map(|(key, item)| (key.clone(), input(item))).collect(),
        ),
    }
}
