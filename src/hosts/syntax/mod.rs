//! Edits JSON, TOML and YAML text in place, and trusts no edit until its result parses as intended.

mod json;
mod lines;
mod toml;
mod yaml;

use serde_json::{Value, json};

use super::Problem;

const BYTE_ORDER_MARK: &str = "\u{feff}";

pub struct Document {
    syntax: Syntax,
    mark: &'static str,
    text: String,
    data: Value,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syntax {
    /// With comments and trailing commas.
    Json,
    Toml,
    Yaml,
}

/// Sets or removes one child of a map or list that exists.
#[derive(Debug)]
pub struct Edit {
    parent: Vec<Step>,
    child: Step,
    value: Option<Value>,
}

#[derive(Clone, Debug)]
pub enum Step {
    Key(String),
    /// Setting a list's child appends it.
    Index(usize),
}

impl Document {
    pub fn parse(syntax: Syntax, text: &str) -> Result<Self, Problem> {
        let mark = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
        let text = text.trim_start_matches(BYTE_ORDER_MARK).to_owned();
        Ok(Self { syntax, mark, data: syntax.read(&text)?, text })
    }

    pub fn data(&self) -> &Value {
        &self.data
    }

    /// The new text, or `None` if it would not hold exactly the old data with these edits.
    pub fn edit(self, edits: &[Edit]) -> Option<String> {
        let Self { syntax, mark, mut text, mut data } = self;
        for edit in edits {
            edit.apply(&mut data)?;
            let edited = syntax.write(&text.replace("\r\n", "\n"), edit)?;
            text = lines::restore(&text, &edited);
        }
        (syntax.read(&text).ok()? == data).then(|| format!("{mark}{text}"))
    }
}

impl Syntax {
    fn read(self, text: &str) -> Result<Value, Problem> {
        let (syntax, data) = match self {
            Self::Json => ("JSON", json::read(text)),
            Self::Toml => ("TOML", toml::read(text)),
            Self::Yaml => ("YAML", yaml::read(text)),
        };
        let data = data.map_err(|line| Problem::Invalid { syntax, line })?;
        Ok(if data.is_null() { json!({}) } else { data })
    }

    fn write(self, text: &str, edit: &Edit) -> Option<String> {
        match self {
            Self::Json => json::write(text, edit),
            Self::Toml => toml::write(text, edit),
            Self::Yaml => yaml::write(text, edit),
        }
    }
}

impl Edit {
    pub fn set(parent: Vec<Step>, child: Step, value: Value) -> Self {
        Self { parent, child, value: Some(value) }
    }

    pub fn remove(parent: Vec<Step>, child: Step) -> Self {
        Self { parent, child, value: None }
    }

    fn apply(&self, data: &mut Value) -> Option<()> {
        let parent = self.parent.iter().try_fold(data, |node, step| match step {
            Step::Key(key) => node.get_mut(key),
            Step::Index(index) => node.get_mut(index),
        })?;
        match (parent, &self.child, self.value.clone()) {
            (Value::Object(map), Step::Key(key), Some(value)) => _ = map.insert(key.clone(), value),
            (Value::Object(map), Step::Key(key), None) => _ = map.shift_remove(key),
            (Value::Array(list), Step::Index(_), Some(value)) => list.push(value),
            (Value::Array(list), &Step::Index(at), None) if at < list.len() => _ = list.remove(at),
            _ => return None,
        }
        Some(())
    }
}

impl Step {
    fn key(&self) -> Option<&str> {
        match self {
            Self::Key(key) => Some(key),
            Self::Index(_) => None,
        }
    }
}
