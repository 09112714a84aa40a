//! What a guarded write leaves in the spreadsheet: a hidden tab for its copies, and a named range
//! whose existence proves that a batch landed. Both carry their age in their name.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::requests::{self, Request};
use super::wire::Spreadsheet;
use crate::table::{Tab, TabId};

const PREFIX: &str = "_sheet_filler_";
/// After this, another machine's leftovers are taken to be abandoned.
const ABANDONED: Duration = Duration::from_secs(7 * 24 * 3600);
/// The grid of empty cells that the scratch tab may take to keep copies in their own rows.
const HEADROOM_CELLS: u32 = 100_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Litter {
    Tab(TabId),
    Token(String),
}

impl Litter {
    pub fn removal(&self) -> Request {
        match self {
            Self::Tab(id) => requests::delete_sheet(*id),
            Self::Token(name) => requests::delete_named_range(name),
        }
    }
}

pub fn new_name() -> String {
    format!("{PREFIX}{:x}_{:012x}", now().as_secs(), fastrand::u64(..1 << 48))
}

pub fn new_tab_id() -> TabId {
    fastrand::i64(1..i32::MAX.into())
}

pub fn new_tab() -> Tab {
    Tab { id: new_tab_id(), title: new_name(), hidden: true, height: 1, width: 1 }
}

pub fn is_ours(name: &str) -> bool {
    age(name).is_some()
}

pub fn age(name: &str) -> Option<Duration> {
    let (seconds, _) = name.strip_prefix(PREFIX)?.split_once('_')?;
    Some(now().saturating_sub(Duration::from_secs(u64::from_str_radix(seconds, 16).ok()?)))
}

pub fn abandoned(book: &Spreadsheet) -> Vec<Litter> {
    let old = |name: &str| age(name).is_some_and(|age| age > ABANDONED);
    let tokens = book.named_ranges.iter().filter_map(|range| range.named_range_id.clone());
    let tabs = book.sheets.iter().map(|sheet| sheet.tab()).filter(|tab| old(&tab.title));
    tokens
        .filter(|name| old(name))
        .map(Litter::Token)
        .chain(tabs.map(|tab| Litter::Tab(tab.id)))
        .collect()
}

/// Gives each row to be copied a scratch row, from `first_free` on.
///
/// A copied formula's references move with it, and one that leaves the top of the grid is lost.
/// So a copy keeps its column, and moves up only when far down a long tab, and then no higher
/// than `reach`, the farthest that any formula there refers upward.
pub fn assign_rows(
    rows: &BTreeSet<(u32, TabId)>,
    first_free: u32,
    width: u32,
    reach: u32,
) -> Vec<((u32, TabId), u32)> {
    let headroom = (HEADROOM_CELLS / width.max(1)).max(reach.saturating_add(1_000));
    let mut free = first_free;
    let place = |&(row, tab): &(u32, TabId)| {
        let slot = free.max(row.min(headroom));
        free = slot + 1;
        ((row, tab), slot)
    };
    rows.iter().map(place).collect()
}

fn now() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}
