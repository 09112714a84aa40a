//! Field masks, such as `sheets(properties.title,data/rowData)`.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::failure::{Answer, invalid};
use super::schema;

#[derive(Clone, Debug, Default)]
pub struct Mask {
    whole: bool,
    fields: BTreeMap<String, Mask>,
}

pub static WHOLE: Mask = Mask { whole: true, fields: BTreeMap::new() };

impl Mask {
    pub fn parse(mut text: &str, message: &str) -> Answer<Self> {
        let mut mask = Self::default();
        let parsed = mask.read_list(&mut text, message).filter(|()| text.is_empty());
        parsed.map(|()| mask).ok_or_else(|| invalid("Request contains an invalid argument."))
    }

    pub fn get(&self, name: &str) -> Option<&Self> {
        if self.whole { Some(self) } else { self.fields.get(name) }
    }

    /// Drops what the mask does not name.
    pub fn select(&self, value: &mut Json) {
        match value {
            _ if self.whole => {}
            Json::Array(items) => items.iter_mut().for_each(|item| self.select(item)),
            Json::Object(fields) => fields.retain(|name, value| {
                let inner = self.fields.get(name).inspect(|inner| inner.select(value));
                inner.is_some_and(|inner| inner.whole || !is_hollow(value))
            }),
            _ => {}
        }
    }

    /// Sets what the mask names to what `new` has there, which clears it if that is nothing.
    pub fn update(&self, old: &mut Json, new: &Json) {
        if self.whole {
            return new.clone_into(old);
        }
        for (name, inner) in &self.fields {
            inner.update(&mut old[name], &new[name]);
        }
        if let Json::Object(fields) = old {
            fields.retain(|_, value| !is_hollow(value));
        }
    }

    fn read_list(&mut self, text: &mut &str, message: &str) -> Option<()> {
        self.read_path(text, message)?;
        while take(text, &[',']) {
            self.read_path(text, message)?;
        }
        Some(())
    }

    fn read_path(&mut self, text: &mut &str, message: &str) -> Option<()> {
        let (name, rest) =
            text.split_at(text.find([',', '.', '/', '(', ')']).unwrap_or(text.len()));
        *text = rest;
        if name == "*" {
            self.whole = true;
            return Some(());
        }
        let kind = schema::field(message, name.trim())?;
        let inner = self.fields.entry(name.trim().to_owned()).or_default();
        if take(text, &['.', '/']) {
            inner.read_path(text, kind)
        } else if take(text, &['(']) {
            inner.read_list(text, kind).filter(|()| take(text, &[')']))
        } else {
            inner.whole = true;
            Some(())
        }
    }
}

pub fn is_hollow(value: &Json) -> bool {
    value.is_null() || value.as_object().is_some_and(|fields| fields.is_empty())
}

fn take(text: &mut &str, marks: &[char]) -> bool {
    text.strip_prefix(marks).map(|rest| *text = rest).is_some()
}
