//! Plans for a table whose header is in row 1 and whose key is in column A.

use std::sync::Arc;

use sheet_filler::rules::{Edit, NewRows, Plan};
use sheet_filler::store::{Selection, Store};
use sheet_filler::table::{Area, Page, Position, Tab, Value};

pub fn at(address: &str) -> Position {
    Position::parse(address).unwrap()
}

pub fn text(text: &str) -> Value {
    Value::Text(text.to_owned())
}

pub async fn tab(store: &dyn Store, title: &str) -> Arc<Tab> {
    let tabs = store.outline().await.unwrap().tabs;
    tabs.into_iter().find(|tab| tab.title == title).unwrap_or_else(|| panic!("no tab {title}"))
}

/// Reads areas such as `1:3`, after the scan with which every user of a store starts.
pub async fn page(store: &dyn Store, title: &str, areas: &[&str]) -> Page {
    let tab = tab(store, title).await;
    store.scan(&tab).await.unwrap();
    let areas = areas.iter().map(|area| Area::parse(area).unwrap()).collect();
    store.read(&[Selection { tab, areas }]).await.unwrap().remove(0)
}

pub fn anchors(address: &str) -> [Position; 2] {
    [Position { column: 0, ..at(address) }, Position { row: 0, ..at(address) }]
}

pub fn fill(page: &Page, address: &str, value: Value) -> Edit {
    Edit::fill(page, at(address), value, &anchors(address)).unwrap()
}

pub fn plan(edits: impl IntoIterator<Item = Edit>) -> Plan {
    Plan { edits: edits.into_iter().collect(), ..Plan::default() }
}

/// Inserts a row for each key, the first as the row with this number.
pub fn adding(page: &Page, number: u32, keys: &[&str]) -> Plan {
    let blank = Page { tab: Arc::clone(&page.tab), ..Page::default() };
    let mut header = blank.clone();
    header.cells.insert(at("A1"), page.cell(at("A1")));
    let key = |(key, row): (&&str, u32)| {
        Edit::fill(&header, Position::new(row, 0), text(key), &[at("A1")]).unwrap()
    };
    let new_rows = NewRows { tab: blank.tab, at: number - 1, count: keys.len() as u32 };
    Plan { new_rows: Some(new_rows), ..plan(keys.iter().zip(number - 1..).map(key)) }
}
