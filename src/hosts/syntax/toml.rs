//! TOML, where a map may be a `[table]`, an inline table or dotted keys. Each stays as it is.

use serde_json::{Value, json};
use toml_edit::{DocumentMut, Item, Table, TableLike};

use super::Edit;

/// Fails with a line number.
pub fn read(text: &str) -> Result<Value, usize> {
    let document = text.parse::<DocumentMut>().map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
    })?;
    Ok(data(&document.into_table().into_inline_table().into()))
}

pub fn write(text: &str, edit: &Edit) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    let mut steps = edit.parent.iter();
    let parent = steps.try_fold(document.as_item_mut(), |at, step| at.get_mut(step.key()?))?;
    let is_inline = parent.is_inline_table();
    let key = edit.child.key()?;
    let Some(value) = &edit.value else {
        parent.as_table_like_mut()?.remove(key);
        // A table without a header of its own would vanish with its last child.
        if let Some(table) = parent.as_table_mut().filter(|table| table.is_empty()) {
            table.set_implicit(false);
            table.set_dotted(false);
        }
        return Some(document.to_string());
    };
    set(parent.as_table_like_mut()?, key, item(value)?, is_inline)?;
    Some(document.to_string())
}

fn set(parent: &mut dyn TableLike, key: &str, mut new: Item, is_inline: bool) -> Option<()> {
    match parent.get_mut(key) {
        Some(Item::Value(old)) => {
            let decor = old.decor().clone();
            *old = new.into_value().ok()?;
            *old.decor_mut() = decor;
        }
        Some(Item::Table(old)) => old.extend(new.into_table().ok()?),
        _ => {
            if is_inline {
                new = new.into_value().ok()?.into();
            }
            parent.insert(key, new);
        }
    }
    Some(())
}

fn item(value: &Value) -> Option<Item> {
    match value {
        Value::Object(map) => {
            let fields = map.iter().map(|(key, value)| Some((key, item(value)?)));
            let mut table: Table = fields.collect::<Option<_>>()?;
            table.set_implicit(true);
            Some(table.into())
        }
        Value::Array(items) => {
            let items = items.iter().map(|value| item(value)?.into_value().ok());
            Some(items.collect::<Option<toml_edit::Array>>()?.into())
        }
        // JSON's spelling is valid TOML, and stays on one line.
        scalar => scalar.to_string().parse().ok(),
    }
}

fn data(value: &toml_edit::Value) -> Value {
    use toml_edit::Value as Toml;
    match value {
        Toml::String(text) => json!(text.value()),
        Toml::Integer(number) => json!(number.value()),
        Toml::Float(number) => json!(number.value()),
        Toml::Boolean(flag) => json!(flag.value()),
        Toml::Datetime(moment) => json!(moment.value().to_string()),
        Toml::Array(items) => items.iter().map(data).collect(),
        Toml::InlineTable(map) => map.iter().map(|(key, value)| (key, data(value))).collect(),
    }
}
