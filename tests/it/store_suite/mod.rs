//! The contract of `Store`, held on every store. A store joins with a [`Rig`] and one line here.
//!
//! To run it on a real spreadsheet, shared with a service account as an editor, set
//! `SHEET_FILLER_TEST_SHEET` and `GOOGLE_SERVICE_ACCOUNT_KEY` and run
//! `cargo test store_suite::live -- --ignored`. It adds tabs of its own and removes them.
//! docs/onedrive.md says how to do the same on a real workbook.

mod contract;
mod files;
mod google;
mod onedrive;

use std::panic::{AssertUnwindSafe, resume_unwind};

use futures::FutureExt;
use sheet_filler::rules::Content;
use sheet_filler::store::Store;
use sheet_filler::table::{Position, Value};

/// A spreadsheet with one tab of data, and a way to it that passes by the store.
pub trait Rig {
    /// Whether cells have types and formulas, or are all text.
    const TYPED: bool = true;

    async fn new() -> Self;

    /// A store that knows nothing yet.
    fn open(&self) -> Box<dyn Store>;

    /// The title under which the tab `data` or `fields` goes.
    fn title(&self, tab: &str) -> String {
        tab.to_owned()
    }

    /// Replaces all of the data tab, as a person would.
    async fn put(&self, cells: &[Entry]);

    /// The cells of a tab that hold anything, in reading order.
    async fn look(&self, title: &str) -> Vec<(Position, Content)>;

    async fn close(&self) {}
}

pub struct Entry {
    pub at: Position,
    pub content: Content,
    pub note: Option<String>,
}

/// Lines of cells between `|`. A cell is a formula, a number or text, then maybe `^` and a note.
fn entries(rows: &str) -> Vec<Entry> {
    let entry = |at, cell: &str| {
        let (input, note) = cell.split_once('^').map_or((cell, None), |(a, b)| (a, Some(b.into())));
        let content = match input.parse() {
            _ if input.starts_with('=') => Content::Formula(input.to_owned()),
            _ if input.is_empty() => Content::Value(Value::Empty),
            Ok(number) => Content::Value(Value::Number(number)),
            Err(_) => Content::Value(Value::Text(input.to_owned())),
        };
        Entry { at, content, note }
    };
    let mut entries = Vec::new();
    for (line, row) in rows.lines().zip(0..) {
        let cells = line.split('|').zip(0..).filter(|(cell, _)| !cell.is_empty());
        entries.extend(cells.map(|(cell, column)| entry(Position::new(row, column), cell)));
    }
    entries
}

async fn run<R: Rig>(case: impl AsyncFn(&R)) {
    let rig = R::new().await;
    let verdict = AssertUnwindSafe(case(&rig)).catch_unwind().await;
    rig.close().await;
    verdict.unwrap_or_else(|panic| resume_unwind(panic));
}

macro_rules! suite {
    ($store:ident, $rig:ty $(, $attribute:meta)?) => {
        suite!(@cases $store, $rig, cfg_attr(test, tokio::test $(, $attribute)?),
            a_scan_and_a_read_agree_with_the_sheet
            areas_may_reach_past_the_edge
            a_fill_changes_only_its_cells
            values_keep_their_type
            text_stays_text
            the_longest_text_fits
            zero_and_blank_formulas_are_occupied
            a_value_typed_since_the_read_is_kept
            a_formula_typed_since_the_read_is_kept
            no_value_lands_in_a_row_that_moved
            no_value_lands_in_a_column_that_moved
            a_plan_cannot_be_applied_twice
            a_comment_goes_below_a_persons_note
            a_note_changed_since_the_read_is_kept
            a_value_can_be_replaced_and_taken_back
            new_rows_push_down_what_is_below
            the_grid_grows_for_new_rows_and_columns
            a_new_tab_has_its_header_and_rows
            a_new_tab_never_replaces_one
            five_thousand_cells_go_in_one_plan
            another_stores_write_is_seen
        );
    };
    (@cases $store:ident, $rig:ty, $attribute:meta, $($case:ident)*) => {
        mod $store {
            use super::*;
            $(#[$attribute] async fn $case() { run::<$rig>(contract::$case).await; })*
        }
    };
}

suite!(csv, files::Csv);
suite!(xlsx, files::Xlsx);
suite!(sheets, google::Google<false>);
suite!(live, google::Google<true>, ignore = "needs a real spreadsheet");
suite!(onedrive_fake, onedrive::OneDrive<false>);
suite!(onedrive_live, onedrive::OneDrive<true>, ignore = "needs a real workbook");
