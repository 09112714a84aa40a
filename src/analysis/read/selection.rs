//! Selections such as `1;4-*;Amount`: positions from 1, ranges of them, and names.

use std::ops::Range;

use crate::error::{Error, Result};
use crate::rules::quoted;

const MOST_ITEMS: usize = 1000;

#[derive(Clone, Debug)]
pub struct Selection {
    text: String,
    /// The text is one name, whatever it looks like.
    is_name: bool,
}

impl Selection {
    pub fn all() -> Self {
        Self { text: "1-*".into(), is_name: false }
    }

    pub fn name(name: &str) -> Self {
        Self { text: name.to_owned(), is_name: true }
    }

    pub fn parse(text: &str) -> Result<Self> {
        if text.split(';').count() > MOST_ITEMS {
            return Err(Error::invalid(format!(
                "not a selection: it has over {MOST_ITEMS} items. Use ranges such as 1-500."
            )));
        }
        Ok(Self { text: text.to_owned(), is_name: false })
    }

    /// Places from zero, in the order asked for and with repeats, clipped to the `count` there are.
    pub fn places(&self, count: usize, named: impl Fn(&str) -> Option<usize>) -> Vec<Range<usize>> {
        let items = self.items(count, named).into_iter();
        items.map(|item| item.unwrap_or_else(|place| place..place + 1)).collect()
    }

    /// For each item its places, or else what it names. A position that is not there may still be
    /// a name, as `2024` often is.
    pub fn items<T>(
        &self,
        count: usize,
        named: impl Fn(&str) -> Option<T>,
    ) -> Vec<Result<Range<usize>, T>> {
        let whole = (self.is_name || self.text.contains(';')).then(|| named(&self.text)).flatten();
        if self.is_name || whole.is_some() {
            return whole.map(Err).into_iter().collect();
        }
        let item = |item| {
            let places = span(item, count).filter(|span| !span.is_empty());
            places.map(Ok).or_else(|| named(item).map(Err))
        };
        self.text.split(';').filter_map(item).collect()
    }

    /// Refuses an item that is neither a position nor one of the names.
    pub fn check(
        &self,
        is_name: impl Fn(&str) -> bool,
        advice: impl Fn(&str) -> String,
    ) -> Result<()> {
        let is_stray = |item: &&str| span(item, 0).is_none() && !is_name(item);
        let stray =
            if self.is_name { Some(&*self.text) } else { self.text.split(';').find(is_stray) };
        stray.filter(|_| !is_name(&self.text)).map_or(Ok(()), |item| {
            Err(Error::invalid(format!(
                "not a selection: {}.{} Positions count from 1, as in 1;4-*.",
                quoted(item),
                advice(item)
            )))
        })
    }
}

/// The selection that gives these places, with ascending runs folded.
pub fn spell(places: impl IntoIterator<Item = Range<usize>>) -> String {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for next in places.into_iter().filter(|next| !next.is_empty()) {
        match runs.last_mut() {
            Some(run) if run.end == next.start => run.end = next.end,
            _ => runs.push(next),
        }
    }
    let spell = |run: &Range<usize>| match run.len() {
        1 => run.end.to_string(),
        _ => format!("{}-{}", run.start + 1, run.end),
    };
    runs.iter().map(spell).collect::<Vec<_>>().join(";")
}

fn span(item: &str, count: usize) -> Option<Range<usize>> {
    let position = |text: &str| match text {
        "*" => Some(count),
        _ if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_digit()) => None,
        _ => Some(text.parse().unwrap_or(usize::MAX)),
    };
    let (first, last) = item.split_once('-').unwrap_or((item, item));
    Some(position(first)?.saturating_sub(1)..position(last)?.min(count))
}
