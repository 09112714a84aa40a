//! Every tab with true types, from one request and so from one moment. Only grid data tells a date
//! from its serial number and a formula from text that starts with `=`.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::api::{Api, decode};
use super::{scratch, wire};
use crate::store::{Contents, Result, Snapshot};
use crate::table::{Grid, Position};

const MASK: &str = "properties.title,sheets(properties(sheetId,title,hidden,sheetType),merges,\
    tables(range,rowsProperties.footerColorStyle),data(startRow,startColumn,rowData.values(\
    userEnteredValue.formulaValue,effectiveValue,effectiveFormat.numberFormat.type)))";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reply<'a> {
    properties: Properties,
    #[serde(borrow)]
    sheets: Vec<wire::Sheet<Block<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Properties {
    title: String,
}

/// Its rows are decoded one at a time, since a decoded cell is large.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Block<'a> {
    start_row: u32,
    start_column: u32,
    #[serde(borrow)]
    row_data: Vec<&'a RawValue>,
}

pub async fn take(api: &Api) -> Result<Snapshot> {
    let bytes = api.whole(MASK).await?;
    let reply: Reply = decode(&bytes)?;
    let mut tabs = Vec::new();
    for sheet in reply.sheets.iter().filter(|sheet| !scratch::is_ours(&sheet.tab().title)) {
        let mut grid = Grid::default();
        grid.zones = sheet.zones();
        for block in &sheet.data {
            for (row, json) in (block.start_row..).zip(&block.row_data) {
                let cells = decode::<wire::Row>(json.get().as_bytes())?.cells();
                for (column, cell) in
                    (block.start_column..).zip(cells).filter(|(_, cell)| cell.is_occupied())
                {
                    let at = Position::new(row, column);
                    grid.set(at, cell.value.borrowed());
                    grid.set_formula(at, cell.formula.as_deref());
                }
            }
        }
        let tab = sheet.tab();
        tabs.push(Contents { hidden: tab.hidden, ..Contents::new(&tab.title, grid) });
    }
    Ok(Snapshot { name: reply.properties.title, tabs, remarks: Vec::new() })
}
