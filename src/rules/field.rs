//! One row of the `fields` tab, as it is spelt there.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::table::{Value, fold};

/// The first [`STANDARD_COLUMNS`] are in every fields tab; the rest are added when first used.
pub const FIELD_COLUMNS: [&str; 13] = [
    "name",
    "description",
    "auto",
    "instructions",
    "type",
    "example",
    "depends_on",
    "when",
    "min",
    "max",
    "pattern",
    "needs_source",
    "review",
];
pub const STANDARD_COLUMNS: usize = 6;

/// Describes one column of the data tab.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Field {
    /// The column's header.
    pub name: String,
    /// What the column means.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// Whether agents are asked to fill it. Default false.
    #[serde(default)]
    pub auto: bool,
    /// How to find the value. {{column}} names an input.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub instructions: String,
    /// string (default), number, integer, boolean, date, datetime, url, email, json or enum:a|b.
    #[serde(default, rename = "type")]
    pub kind: String,
    /// A sample value.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub example: String,
    /// Columns to be filled first, separated by commas.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub depends_on: String,
    /// Ask only in rows where this holds, such as: country = Norway.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub when: String,
    /// The least number or date, or the shortest length of a text.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub min: String,
    /// The greatest number or date, or the longest length of a text.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub max: String,
    /// A regular expression that the whole value must match.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub pattern: String,
    /// Refuse a value that has no evidence URL.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_source: bool,
    /// Hold values for a person: always, or low for those of low confidence.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub review: String,
}

impl Field {
    /// Reads cells in the order of [`FIELD_COLUMNS`], and says what it could not understand.
    pub fn from_cells(cells: [String; FIELD_COLUMNS.len()]) -> (Self, Option<String>) {
        let [
            name,
            description,
            auto,
            instructions,
            kind,
            example,
            depends_on,
            when,
            min,
            max,
            pattern,
            source,
            review,
        ] = cells;
        let unclear = [("auto", &auto), ("needs_source", &source)]
            .into_iter()
            .find(|(_, text)| flag(text).is_none());
        let fault =
            unclear.map(|(column, text)| format!("its {column} is {text:?}; write TRUE or FALSE"));
        let (auto, needs_source) = (flag(&auto) == Some(true), flag(&source) != Some(false));
        let field = Self {
            name,
            description,
            auto,
            instructions,
            kind,
            example,
            depends_on,
            when,
            min,
            max,
            pattern,
            needs_source,
            review,
        };
        (field.with_default_type(), fault)
    }

    /// In the order of [`FIELD_COLUMNS`].
    pub fn cells(&self) -> [Value; FIELD_COLUMNS.len()] {
        let text = |text: &str| match text.trim() {
            "" => Value::Empty,
            text => Value::Text(text.to_owned()),
        };
        [
            text(&self.name),
            text(&self.description),
            Value::Bool(self.auto),
            text(&self.instructions),
            text(&self.kind),
            text(&self.example),
            text(&self.depends_on),
            text(&self.when),
            text(&self.min),
            text(&self.max),
            text(&self.pattern),
            if self.needs_source { Value::Bool(true) } else { Value::Empty },
            text(&self.review),
        ]
    }

    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }.with_default_type()
    }

    pub fn with_default_type(mut self) -> Self {
        if self.kind.trim().is_empty() {
            self.kind = "string".into();
        }
        self
    }
}

/// A spreadsheet saved as CSV spells its booleans in the language of whoever saved it.
pub(super) fn flag(text: &str) -> Option<bool> {
    match fold(text).as_str() {
        "true" | "1" | "yes" | "y" | "x" | "on" | "✓" | "✔" | "✅" | "wahr" | "vrai"
        | "verdadero" | "vero" | "waar" | "sann" | "истина" | "ja" | "oui" | "да" => {
            Some(true)
        }
        "" | "false" | "0" | "no" | "n" | "-" | "off" | "falsch" | "faux" | "falso" | "onwaar"
        | "usann" | "ложь" | "nein" | "non" | "нет" => Some(false),
        _ => None,
    }
}
