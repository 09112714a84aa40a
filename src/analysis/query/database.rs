//! The copies in SQLite of the columns that statements read, kept while their files are unchanged.
//!
//! An index would change the order of rows between one page of a result and the next. So only
//! statements that group get indexes, in a database apart; a scan in memory serves the others.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};

use indexmap::IndexMap;
use rusqlite::types::Null;
use rusqlite::{Connection, Result, Statement};

use super::guard;
use super::plan::Plan;
use super::relation::Relation;
use super::words::identifier;
use crate::analysis::Type;
use crate::table::Value;

/// For all the kept databases together. The one unused for longest goes first.
const MOST_KEPT_BYTES: i64 = 256 << 20;
/// Below this, sorting each time is quick enough.
const ROWS_WORTH_AN_INDEX: usize = 5_000;
const WIDEST_INDEX: usize = 8;
const MOST_INDEXES: usize = 4;
const VALUES_PER_INSERT: usize = 400;

/// They hold only local files, and a table's identity is known only to whoever may read it.
static KEPT: Mutex<Vec<(Database, i64)>> = Mutex::new(Vec::new());

pub(super) struct Database {
    pub connection: Connection,
    purpose: Purpose,
    /// By name in lower case.
    copies: HashMap<String, Loaded>,
}

#[derive(Clone, Copy, PartialEq)]
struct Purpose {
    /// Whole numbers are then stored as REAL, or 7 / 2 would be 3. Otherwise they are not, or
    /// `year || ''` would be 2026.0.
    divides: bool,
    groups: bool,
}

struct Loaded {
    identity: Vec<(u64, String)>,
    columns: BTreeSet<usize>,
    /// Orders of columns that a statement wanted, and whether each has been built.
    indexes: IndexMap<Vec<usize>, bool>,
}

impl Database {
    /// One that has all that the plan reads.
    pub fn loaded_for(plan: &Plan) -> Result<Self> {
        let index = index_for(plan);
        let purpose = Purpose { divides: plan.words.divides(), groups: index.is_some() };
        let reused = {
            let mut kept = kept();
            let at = kept.iter().position(|(database, _)| database.purpose == purpose);
            at.map(|at| kept.remove(at).0)
        };
        let mut database = match reused {
            Some(database) => database,
            None => Self { connection: guard::connect()?, purpose, copies: HashMap::new() },
        };
        for relation in &plan.relations {
            database.load(relation, index.as_deref())?;
        }
        Ok(database)
    }

    pub fn keep(self, plan: &Plan) {
        let size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        let Ok(size) = self.connection.query_row(size, [], |row| row.get::<_, i64>(0)) else {
            return;
        };
        if size > MOST_KEPT_BYTES || !plan.relations.iter().all(Relation::is_local) {
            return;
        }
        let mut kept = kept();
        kept.retain(|(other, _)| other.purpose != self.purpose);
        kept.push((self, size));
        while kept.iter().map(|(_, size)| size).sum::<i64>() > MOST_KEPT_BYTES {
            kept.remove(0);
        }
    }

    fn load(&mut self, relation: &Relation, index: Option<&[usize]>) -> Result<()> {
        let (key, identity) = (relation.name.to_ascii_lowercase(), relation.identity());
        let mut copy = match self.copies.remove(&key).filter(|copy| copy.identity == identity) {
            Some(copy) if copy.columns.is_superset(&relation.used) => copy,
            narrower => {
                let mut columns = narrower.map(|copy| copy.columns).unwrap_or_default();
                columns.extend(&relation.used);
                // A table needs a column even for count(*).
                columns.extend(columns.is_empty().then_some(0));
                self.fill(relation, &columns)?;
                Loaded { identity, columns, indexes: IndexMap::new() }
            }
        };
        if let Some(index) = index {
            self.index(relation, &mut copy, index)?;
        }
        self.copies.insert(key, copy);
        Ok(())
    }

    fn fill(&mut self, relation: &Relation, columns: &BTreeSet<usize>) -> Result<()> {
        let table = identifier(&relation.name);
        let kinds: Vec<_> = columns.iter().map(|&column| relation.kind(column)).collect();
        let declared = columns.iter().zip(&kinds).map(|(&column, kind)| {
            let storage = match kind {
                Type::Number | Type::Boolean if self.purpose.divides => "REAL",
                Type::Number | Type::Boolean => "NUMERIC",
                _ => "TEXT",
            };
            format!("{} {storage}", relation.identifier(column))
        });
        let declared = declared.collect::<Vec<_>>().join(", ");
        let db = self.connection.transaction()?;
        db.execute(&format!("DROP TABLE IF EXISTS {table}"), [])?;
        db.execute(&format!("CREATE TABLE {table} ({declared})"), [])?;
        let row = format!("({})", vec!["?"; columns.len()].join(","));
        let batch = (VALUES_PER_INSERT / columns.len()).max(1);
        let insert = |rows| {
            db.prepare(&format!(
                "INSERT INTO {table} VALUES {}",
                vec![row.as_str(); rows].join(",")
            ))
        };
        let (mut statement, mut bound, mut left) = (insert(batch)?, 0, relation.height());
        for part in &relation.parts {
            let cells: Vec<_> =
                columns.iter().map(|&column| relation.cells(part, column)).collect();
            for record in 0..part.table.rows.len() {
                if bound == 0 && left < batch {
                    statement = insert(left)?;
                }
                for (cells, &kind) in cells.iter().zip(&kinds) {
                    bound += 1;
                    bind(&mut statement, bound, kind, cells.get(record))?;
                }
                left -= 1;
                if bound == statement.parameter_count() {
                    statement.raw_execute()?;
                    bound = 0;
                }
            }
        }
        drop(statement);
        db.commit()
    }

    /// Built when it is wanted for the second time, since it costs more than one sort.
    fn index(&self, relation: &Relation, copy: &mut Loaded, columns: &[usize]) -> Result<()> {
        let name = |columns: &[usize]| identifier(&format!("{} by {columns:?}", relation.name));
        let was_built = copy.indexes.shift_remove(columns);
        if was_built == Some(false) {
            let names: Vec<_> = columns.iter().map(|&column| relation.identifier(column)).collect();
            let table = identifier(&relation.name);
            self.connection.execute(
                &format!("CREATE INDEX {} ON {table} ({})", name(columns), names.join(", ")),
                [],
            )?;
        }
        copy.indexes.insert(columns.to_vec(), was_built.is_some());
        let surplus = copy.indexes.len().saturating_sub(MOST_INDEXES);
        for (oldest, _) in copy.indexes.drain(..surplus) {
            self.connection.execute(&format!("DROP INDEX IF EXISTS {}", name(&oldest)), [])?;
        }
        Ok(())
    }
}

/// The grouping columns and then the other used ones, so that the table itself is never read.
fn index_for(plan: &Plan) -> Option<Vec<usize>> {
    let (groups, relation) = (plan.groups()?, plan.relations.first()?);
    let others = relation.used.iter().filter(|column| !groups.contains(column));
    let index: Vec<_> = groups.iter().chain(others).copied().collect();
    (relation.height() >= ROWS_WORTH_AN_INDEX && index.len() <= WIDEST_INDEX).then_some(index)
}

/// A cell that is not of its column's type is NULL: as text it would add up as 0 and win max().
#[inline]
fn bind(statement: &mut Statement, at: usize, kind: Type, value: Value<&str>) -> Result<()> {
    match (kind, value) {
        (Type::Number, Value::Number(number)) => statement.raw_bind_parameter(at, number),
        (Type::Boolean, Value::Bool(flag)) => statement.raw_bind_parameter(at, flag),
        (Type::Text, Value::Text(text)) => statement.raw_bind_parameter(at, text),
        (_, Value::Empty) => statement.raw_bind_parameter(at, Null),
        _ if kind.admits(value) => statement.raw_bind_parameter(at, value.to_string()),
        _ => statement.raw_bind_parameter(at, Null),
    }
}

fn kept() -> MutexGuard<'static, Vec<(Database, i64)>> {
    KEPT.lock().unwrap_or_else(PoisonError::into_inner)
}
