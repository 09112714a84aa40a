//! What to offer in place of a name or a key that is not there.

use indexmap::IndexSet;

use super::suggest::{closest, did_you_mean};
use crate::rules::some_of;

const MOST_SPELLINGS: usize = 3;

/// Sentences that start with a space: the likeliest name, and those that there are.
pub fn choices<'a>(name: &str, kind: &str, known: impl Iterator<Item = &'a str>) -> String {
    let known: IndexSet<_> = known.filter(|name| !name.is_empty()).collect();
    if known.is_empty() {
        return format!(" There are no named {kind}.");
    }
    format!("{} The {kind} are {}.", did_you_mean(name, known.iter().copied()), some_of(&known))
}

/// The most alike first.
pub fn close_spellings<'a>(key: &str, known: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut close: Vec<_> =
        known.filter(|&other| closest(key, [other].into_iter()).is_some()).collect();
    let next = || {
        let best = closest(key, close.iter().copied())?;
        close.retain(|&other| other != best);
        Some(best)
    };
    std::iter::from_fn(next).take(MOST_SPELLINGS).collect()
}
