//! Which tables bear on a question, by the words that it shares with their names, headers and values.

use std::collections::HashSet;
use std::path::Path;

use indexmap::IndexSet;

use crate::analysis::Table;
use crate::rules::quoted;
use crate::table::Value;

const NAME: f64 = 3.0;
const HEADER: f64 = 2.0;
const VALUE: f64 = 2.5;
/// The longest value that a question would quote, in words and in bytes.
const LONGEST: (usize, usize) = (4, 60);
const MOST_MATCHES: usize = 8;
#[rustfmt::skip]
const FILLERS: [&str; 30] = [
    "a", "an", "the", "of", "in", "on", "at", "to", "for", "by", "and", "or", "is", "are", "wa",
    "were", "what", "which", "who", "how", "many", "much", "do", "did", "doe", "we", "our", "with",
    "from", "per",
];

/// The likeliest first, each with what was found in it.
pub fn rank<'a>(
    tables: impl Iterator<Item = &'a Table>,
    question: &str,
) -> Vec<(&'a Table, Vec<String>)> {
    let asked = words(question);
    let terms: HashSet<_> = asked.iter().filter(|word| !FILLERS.contains(&word.as_str())).collect();
    let phrases = (2..=LONGEST.0).flat_map(|length| asked.windows(length)).map(<[String]>::concat);
    let phrases: HashSet<_> = phrases.chain(terms.iter().map(|&term| term.clone())).collect();
    let score = |table: &'a Table| {
        let share = |name: &str| {
            let words = words(name);
            let found = words.iter().filter(|word| terms.contains(word)).count() as f64;
            if phrases.contains(&words.concat()) { 1.0 } else { found / words.len().max(1) as f64 }
        };
        let stem = Path::new(&table.file).file_stem().unwrap_or_default().to_string_lossy();
        let names = [&*stem, &table.tab, table.label.as_deref().unwrap_or_default()];
        let names = names.into_iter().map(|name| (NAME * share(name), "name", name));
        let headers = table.names().map(|name| (HEADER * share(name), "column", name));
        let values = quoted_values(table, &phrases).into_iter().map(|text| (VALUE, "value", text));
        let found: Vec<_> =
            names.chain(headers).chain(values).filter(|found| found.0 > 0.0).collect();
        let matched = found
            .iter()
            .take(MOST_MATCHES)
            .map(|(_, kind, text)| format!("{kind} {}", quoted(text)));
        (found.iter().fold(0.0, |sum, found| sum + found.0), table, matched.collect())
    };
    let mut scored: Vec<(f64, _, _)> = tables.map(score).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().map(|(_, table, matched)| (table, matched)).collect()
}

fn quoted_values<'a>(table: &'a Table, phrases: &HashSet<String>) -> IndexSet<&'a str> {
    let initials: HashSet<_> = phrases.iter().filter_map(|phrase| phrase.chars().next()).collect();
    let cells = (0..table.rows.len())
        .flat_map(|record| (0..table.names().len()).map(move |column| table.raw(record, column)));
    let texts = cells.filter_map(|value| match value {
        Value::Text(text) if text.len() <= LONGEST.1 && text.contains(char::is_alphabetic) => {
            Some(text)
        }
        _ => None,
    });
    let opens_alike = |text: &&str| {
        text.chars().flat_map(char::to_lowercase).next().is_some_and(|c| initials.contains(&c))
    };
    let mut seen = HashSet::new();
    let new = texts.filter(opens_alike).filter(|text| seen.insert(*text));
    new.filter(|text| phrases.contains(&words(text).concat())).take(MOST_MATCHES).collect()
}

/// In lower case, and without the s of a plural.
fn words(text: &str) -> Vec<String> {
    let singular = |word: &str| {
        let word = word.to_lowercase();
        word.strip_suffix('s')
            .filter(|rest| rest.len() > 1)
            .map_or_else(|| word.clone(), str::to_owned)
    };
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(singular)
        .collect()
}
