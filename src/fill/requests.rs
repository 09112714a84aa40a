//! What callers send. The comments on the fields are what a model reads in the tools' schemas.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use validator::Validate;

use crate::rules::Field;

pub const MOST_CELLS: usize = 5_000;
pub const MOST_FIELDS: usize = 1_000;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Validate)]
#[serde(default)]
pub struct ListFields {
    /// Only these fields. Default all.
    pub names: Vec<String>,
    /// Default true.
    pub include_instructions: Option<bool>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Validate)]
pub struct AddFields {
    #[validate(length(min = 1, max = 200, message = "send 1 to 200 fields"))]
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Validate)]
pub struct AddObjects {
    /// The keys of the new rows, at most 5,000. Join a compound key's parts with " | ".
    #[validate(length(min = 1, max = 5000, message = "send 1 to 5,000 names"))]
    pub names: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Validate)]
pub struct GetObjects {
    /// Keys, exactly as in the sheet; at most 1,000.
    #[validate(length(min = 1, max = 1000, message = "send 1 to 1,000 names"))]
    pub names: Vec<String>,
    #[serde(flatten)]
    pub detail: Detail,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Validate)]
#[serde(default)]
pub struct GetNext {
    /// How many rows, 1 to 100. Default 1.
    #[validate(range(min = 1, max = 100, message = "ask for 1 to 100 objects"))]
    pub limit: Option<u32>,
    #[serde(flatten)]
    pub detail: Detail,
    /// Also take rows claimed by a caller that has stopped.
    pub reclaim: bool,
    /// Put all cells recorded as not found back in the queue. Pass it once.
    pub retry_not_found: bool,
}

/// How much to say of each object.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Detail {
    /// Describe each missing field at its first mention. Default true.
    pub include_field_meta: Option<bool>,
    /// Leave out the row's values.
    pub skip_filled_fields: bool,
    /// Show only these of the row's values.
    pub only_fields: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Validate)]
pub struct Save {
    /// At most 5,000 cells in all.
    #[validate(length(min = 1, max = 5000, message = "send 1 to 5,000 objects"))]
    pub objects: Vec<Answers>,
    /// Also hand out this many rows to do next, up to 100.
    #[serde(default)]
    #[validate(range(max = 100, message = "ask for at most 100 objects"))]
    pub next: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Answers {
    /// The row's key, exactly as it was given.
    pub name: String,
    /// {field: value}. Numbers plain, dates as YYYY-MM-DD.
    #[serde(default)]
    pub values: IndexMap<String, Json>,
    /// {field: text}, added to the note of a cell that is saved.
    #[serde(default)]
    pub comments: IndexMap<String, Option<String>>,
    /// {field: {"url", "quote", "confidence": "low"|"medium"|"high"}}: where a value came from.
    #[serde(default)]
    pub evidence: IndexMap<String, Json>,
    /// {field: reason} for what you looked for and could not find. It is not offered again.
    #[serde(default)]
    pub not_found: IndexMap<String, Option<String>>,
}
