//! Decides what may be written. Pure: knows no store, clock or protocol.

mod condition;
mod field;
mod kind;
mod likeness;
mod plan;
mod rule;
mod schema;
#[cfg(test)]
mod tests;

pub use condition::Condition;
pub use field::{FIELD_COLUMNS, Field, STANDARD_COLUMNS};
pub use kind::{Kind, is_web_address};
pub use likeness::{canonical, is_same};
pub use plan::{Anchor, Content, Edit, NewRows, NewTab, Plan, Refusal};
pub use rule::{Review, Rule};
pub use schema::Schema;

/// Names at most a few, so that a long list does not flood a reply.
pub fn some_of(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const SHOWN: usize = 20;
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(SHOWN).map(|name| quoted(name.as_ref())).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Users' text inside a message, cut visibly if it is long.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("\"{}…\"", &text[..end]),
        None => format!("\"{text}\""),
    }
}
