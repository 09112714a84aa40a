//! When nothing matches, what the filtered columns do hold, so that a misspelt value shows.

use rusqlite::Connection;
use serde_json::Value as Json;

use super::answer::{Holding, to_json};
use super::plan::Plan;
use super::relation::Relation;
use super::words::identifier;
use crate::analysis::suggest::closest;

const MOST_COLUMNS: usize = 5;
const MOST_VALUES: usize = 20;
const MOST_WANTED: usize = 5;
const LONGEST_TEXT: usize = 80;

pub(super) fn of(db: &Connection, plan: &Plan, parameters: &[Json]) -> Vec<Holding> {
    let wanted = plan.words.texts().chain(parameters.iter().filter_map(Json::as_str));
    let wanted: Vec<_> =
        wanted.map(|text| text.trim_matches(['%', '*'])).take(MOST_WANTED).collect();
    let mut holdings = Vec::<Holding>::new();
    for (relation, column) in
        plan.words.filtered().into_iter().flat_map(|name| plan.columns_named(name))
    {
        let is_known = holdings
            .iter()
            .any(|known| known.table == relation.name && known.column == relation.columns[column]);
        if !is_known && holdings.len() < MOST_COLUMNS {
            // A hint that cannot be had in time is no reason to withhold the answer.
            holdings.extend(holding(db, relation, column, &wanted).ok());
        }
    }
    holdings
}

fn holding(
    db: &Connection,
    relation: &Relation,
    column: usize,
    wanted: &[&str],
) -> rusqlite::Result<Holding> {
    let (table, name) = (identifier(&relation.name), relation.identifier(column));
    let sql = format!(
        "SELECT {name}, count(*) FROM {table} WHERE {name} IS NOT NULL GROUP BY 1 ORDER BY 1"
    );
    let mut statement = db.prepare(&sql)?;
    let counts =
        statement.query_map([], |row| Ok((to_json(row.get_ref(0)?), row.get::<_, i64>(1)?)))?;
    let mut counts = counts.collect::<rusqlite::Result<Vec<_>>>()?;
    let ends = counts.first().zip(counts.last()).filter(|_| counts.len() > MOST_VALUES);
    let range = ends.map(|(least, greatest)| [shortened(&least.0), shortened(&greatest.0)]);
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let texts = || counts.iter().filter_map(|(value, _)| value.as_str());
    let alike = wanted.iter().filter_map(|wanted| closest(wanted, texts())).map(Json::from);
    let commonest = counts.iter().take(MOST_VALUES).map(|(value, _)| value.clone());
    let mut values = Vec::new();
    for value in alike.chain(commonest).map(|value| shortened(&value)) {
        if values.len() < MOST_VALUES && !values.contains(&value) {
            values.push(value);
        }
    }
    let (table, column) = (relation.name.clone(), relation.columns[column].clone());
    Ok(Holding { table, column, distinct: counts.len(), values, range })
}

fn shortened(value: &Json) -> Json {
    let end =
        value.as_str().and_then(|text| Some((text, text.char_indices().nth(LONGEST_TEXT)?.0)));
    end.map_or_else(|| value.clone(), |(text, end)| format!("{}…", &text[..end]).into())
}
