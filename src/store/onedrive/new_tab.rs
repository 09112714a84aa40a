//! Adds a worksheet. Excel refuses a name that is taken, so none is ever replaced.

use serde_json::json;

use super::graph::{decode, garbled};
use super::range::{self, Entry};
use super::read::{Reader, Worksheet, range_path};
use super::session::{Answer, Part};
use crate::remote::Failure;
use crate::rules::{Content, NewTab};
use crate::store::{Result, StoreError};
use crate::table::{Area, Position, Value};

pub async fn add(reader: &Reader, tab: &NewTab) -> Result<()> {
    let added =
        send(reader, &[Part::post("worksheets/add".into(), json!({"name": tab.title}))]).await?;
    let sheet = decode::<Worksheet>(added.get().as_bytes())?.path();

    let epoch = reader.epoch().await?;
    let header: Vec<_> = tab.header.iter().cloned().map(Value::Text).collect();
    let (mut entries, mut area) = (Vec::new(), Area::new(0..0, 0..1));
    for (values, row) in [&header].into_iter().chain(&tab.rows).zip(0..) {
        area = Area::new(0..row + 1, 0..area.columns.end.max(values.len() as u32));
        for (value, column) in values.iter().zip(0..).filter(|(value, _)| **value != Value::Empty) {
            let entry = Entry::new(&Content::Value(value.clone()), false, epoch);
            entries.push((Position::new(row, column), entry));
        }
    }
    let (all, top) = (range_path(&sheet, &area), Area::new(0..1, area.columns.clone()));
    let parts = [
        Part::patch(all.clone(), range::update(&area, &entries)),
        Part::patch(format!("{}/format/font", range_path(&sheet, &top)), json!({"bold": true})),
        Part::post(format!("{all}/format/autofitColumns"), json!({})),
    ];
    send(reader, &parts).await.map(drop)
}

/// Gives the first part's body; the others are only for looks. Where it may or may not have been
/// carried out, the caller starts again from what the workbook then holds.
async fn send(reader: &Reader, parts: &[Part]) -> Result<Box<serde_json::value::RawValue>> {
    let workbook = &reader.workbook;
    let session = workbook.writing_session().await?;
    let answer: Option<Answer> = match workbook.write(&session, parts).await {
        Ok(answers) => Some(answers.into_iter().next().ok_or_else(garbled)?),
        Err(Failure::Throttled) => return Err(StoreError::Outdated),
        Err(Failure::Unknown(_)) => None,
        Err(failure) => return Err(workbook.graph.explain(failure)),
    };
    match answer {
        Some(Ok(body)) => Ok(body),
        Some(Err(problem)) if !problem.is_undecided() => {
            let again = problem.is(&["itemAlreadyExists"])
                || problem.ends_session()
                || problem.is_passing();
            let refused =
                || StoreError::Failed(format!("Excel refused the new tab: {}", problem.message));
            Err(if again { StoreError::Outdated } else { refused() })
        }
        _ => workbook.close(&session).await.and(Err(StoreError::Outdated)),
    }
}
