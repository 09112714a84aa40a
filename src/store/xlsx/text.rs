//! How a workbook spells text: in runs, beside phonetic guides, and with `_xHHHH_` escapes.

use std::borrow::Cow;

use quick_xml::escape::partial_escape;

use super::xml::{self, Element, Kind};

/// The workbook's table of shared strings.
#[derive(Default)]
pub struct Strings {
    text: String,
    ends: Vec<u32>,
}

impl Strings {
    pub fn parse(part: &str) -> Self {
        let mut strings = Self::default();
        for item in xml::all(part, "si") {
            strings.text += &read(&item);
            strings.ends.push(strings.text.len() as u32);
        }
        strings
    }

    pub fn count(&self) -> usize {
        self.ends.len()
    }

    pub fn get(&self, index: usize) -> Option<&str> {
        let end = *self.ends.get(index)?;
        let start = index.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        self.text.get(start as usize..end as usize)
    }
}

/// The text of a shared string, an inline string or a note.
pub fn read<'a>(item: &Element<'a>) -> Cow<'a, str> {
    let (mut text, mut tags) = (Cow::Borrowed(""), item.tags());
    while let Some(tag) = tags.next() {
        if tag.kind == Kind::Open
            && matches!(tag.name, "t" | "rPh")
            && let Some(run) = tags.finish(tag)
            && tag.name == "t"
        {
            text += decode(run.text());
        }
    }
    text
}

/// A `<t>` element that reads back as exactly this text.
pub fn write(text: &str) -> String {
    let encoded = encode(text, is_illegal);
    let escaped = partial_escape(&encoded).replace('\r', "&#13;");
    format!(r#"<t xml:space="preserve">{escaped}</t>"#)
}

pub fn decode(text: Cow<'_, str>) -> Cow<'_, str> {
    if !text.contains("_x") {
        return text;
    }
    let (mut units, mut rest) = (Vec::new(), &*text);
    while let Some(next) = rest.chars().next() {
        if let Some((unit, after)) = escape_at(rest)
            && let Some(after) = after.strip_prefix('_')
        {
            units.push(unit);
            rest = after;
        } else {
            units.extend_from_slice(next.encode_utf16(&mut [0; 2]));
            rest = &rest[next.len_utf8()..];
        }
    }
    String::from_utf16_lossy(&units).into()
}

/// For an attribute, where a line break or a tab would turn into a space.
pub fn encode_name(name: &str) -> String {
    encode(name, |c| c < ' ' || is_illegal(c))
}

pub fn is_illegal(c: char) -> bool {
    (c < ' ' && !matches!(c, '\t' | '\n' | '\r')) || matches!(c, '\u{fffe}' | '\u{ffff}')
}

fn encode(text: &str, needs_escape: fn(char) -> bool) -> String {
    let mut encoded = String::with_capacity(text.len());
    for (offset, c) in text.char_indices() {
        let looks_escaped = escape_at(&text[offset..])
            .is_some_and(|(_, after)| after.starts_with(|c| c == '_' || needs_escape(c)));
        if looks_escaped || needs_escape(c) {
            encoded += &format!("_x{:04X}_", u32::from(c));
        } else {
            encoded.push(c);
        }
    }
    encoded
}

/// The code unit of a leading `_xHHHH`, and what follows it.
fn escape_at(text: &str) -> Option<(u16, &str)> {
    let (digits, after) = text.strip_prefix("_x")?.split_at_checked(4)?;
    Some((u16::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))?, after))
}
