//! The habits of one file, and how a value is spelt so that it keeps them.

use std::path::Path;

use encoding_rs::UTF_8;

use super::Charset;
use super::record::needs_guard;
use crate::table::Value;

/// Where the evidence is even, the earlier is the likelier, being rarer inside a cell.
pub(super) const SEPARATORS: [u8; 4] = *b"\t;,|";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dialect {
    pub charset: Charset,
    pub separator: u8,
    /// The file opens with Excel's `sep=;` line, which is not a row.
    pub announced: bool,
    pub quoting: Quoting,
    /// That of the first line. Each line keeps its own.
    pub line_end: &'static str,
    /// `.` or `,`.
    pub decimal_mark: char,
}

/// Which fields are quoted even where nothing in them needs it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Quoting {
    pub text: bool,
    pub numbers: bool,
    pub empty: bool,
}

impl Dialect {
    /// For a file that shows no habits.
    pub(super) fn plain(path: &Path) -> Self {
        let tabbed = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("tsv"));
        Self {
            charset: Charset { encoding: UTF_8, marked: false },
            separator: if tabbed { b'\t' } else { b',' },
            announced: false,
            quoting: Quoting::default(),
            line_end: "\n",
            decimal_mark: '.',
        }
    }

    /// For a new .csv file that must open in the same program as this one. Excel splits such a
    /// file only at its locale's comma or semicolon, and knows UTF-8 only by the mark.
    pub(super) fn companion(self) -> Self {
        let marked = self.charset.marked || self.charset.encoding != UTF_8;
        let semicolon =
            self.separator == b';' || (self.separator != b',' && self.decimal_mark == ',');
        Self {
            charset: Charset { encoding: UTF_8, marked },
            separator: if semicolon { b';' } else { b',' },
            ..self
        }
    }

    /// The field for a value, and whether it was guarded with an apostrophe. In a file of one
    /// column, any separator left bare could be taken for the file's own.
    pub(super) fn spell(self, value: &Value, one_column: bool) -> (String, bool) {
        let mut text = value.to_string();
        let guarded = matches!(value, Value::Text(_) | Value::Error(_)) && needs_guard(&text);
        if guarded {
            text.insert(0, '\'');
        }
        let habit = match value {
            Value::Number(_) => {
                text = text.replace('.', self.decimal_mark.encode_utf8(&mut [0; 4]));
                self.quoting.numbers
            }
            _ if text.is_empty() => self.quoting.empty,
            _ => self.quoting.text,
        };
        let misleading = (one_column && text.bytes().any(|byte| SEPARATORS.contains(&byte)))
            || text.starts_with('\u{feff}');
        if habit || misleading || needs_quotes(&text, self.separator) {
            text = format!("\"{}\"", text.replace('"', "\"\""));
        }
        (text, guarded)
    }
}

pub(super) fn needs_quotes(text: &str, separator: u8) -> bool {
    text.bytes().any(|byte| byte == separator || matches!(byte, b'"' | b'\n' | b'\r'))
}
