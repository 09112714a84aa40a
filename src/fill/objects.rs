//! Rows by name: describing them to an agent, and adding new ones.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use indexmap::IndexMap;

use super::desk::{Caller, Desk, Turn};
use super::index::Index;
use super::survey::MOST_ATTEMPTS;
use super::table::{Column, Need};
use super::view::{View, Wanted};
use super::{
    AddObjects, Added, Addition, Detail, GetObjects, Lookup, LookupOutcome, Missing, Mode, Object,
    Objects, Task,
};
use crate::error::{Code, Error, Result};
use crate::rules::{Edit, NewRows, Plan, quoted};
use crate::state::{Action, Author, MarkKind, Proposed};
use crate::store::{Outcome, StoreError};
use crate::table::{Page, Position, Value, ZoneKind, fold, trim};

impl Desk {
    pub async fn get_objects(
        self: &Arc<Self>,
        caller: &Caller,
        request: GetObjects,
    ) -> Result<Objects> {
        let asked = Instant::now();
        self.alone(caller, false, move |mut turn| async move {
            let keys: Vec<_> = request.names.iter().map(|name| trim(name).to_owned()).collect();
            let view = turn.look(&Wanted::keys(&keys, asked)).await?;
            let mut describer = Describer::new(&view, &request.detail);
            let lookup = |name: String| match view.index.row_of(trim(&name)) {
                Some(row) => {
                    let task = describer.task(row, &[Need::Missing, Need::NotFound], false);
                    Lookup { found: true, outcome: LookupOutcome::Found(task) }
                }
                None => {
                    let error = view
                        .index
                        .is_duplicate(trim(&name))
                        .then(|| view.index.absence(trim(&name)).into());
                    Lookup { found: false, outcome: LookupOutcome::Absent { name, error } }
                }
            };
            let objects = Objects {
                objects: request.names.into_iter().map(lookup).collect(),
                notices: view.index.faults(),
            };
            turn.keep(view);
            Ok(objects)
        })
        .await
    }

    /// What these rows are missing now, worded as [`Self::next`] would, whoever has claimed them.
    pub async fn tasks(self: &Arc<Self>, caller: &Caller, keys: Vec<String>) -> Result<Vec<Task>> {
        let asked = Instant::now();
        self.alone(caller, false, move |mut turn| async move {
            let (view, detail) = (turn.look(&Wanted::keys(&keys, asked)).await?, Detail::default());
            let mut describer = Describer::new(&view, &detail);
            let rows = keys.iter().filter_map(|key| view.index.row_of(key));
            let tasks = rows.map(|row| describer.task(row, &[Need::Missing], true)).collect();
            turn.keep(view);
            Ok(tasks)
        })
        .await
    }

    pub async fn add_objects(
        self: &Arc<Self>,
        caller: &Caller,
        request: AddObjects,
    ) -> Result<Added> {
        self.refuse_if_read_only()?;
        let (author, hold) = (caller.author.clone(), self.options.mode == Mode::Review);
        self.alone(caller, true, move |mut turn| async move {
            turn.add_objects(&author, request.names, hold).await
        })
        .await
    }
}

/// Puts rows in words, saying what each field is only once a reply.
pub struct Describer<'a> {
    view: &'a View,
    detail: &'a Detail,
    only: Option<HashSet<String>>,
    described: HashSet<usize>,
    choices: HashMap<usize, Arc<[String]>>,
}

impl<'a> Describer<'a> {
    pub fn new(view: &'a View, detail: &'a Detail) -> Self {
        let only =
            detail.only_fields.as_ref().map(|names| names.iter().map(|name| fold(name)).collect());
        Self { view, detail, only, described: HashSet::new(), choices: HashMap::new() }
    }

    /// With `inputs_only`, a row whose missing fields all declare their inputs shows just those.
    pub fn task(&mut self, row: u32, listed: &[Need], inputs_only: bool) -> Task {
        let (index, table) = (&self.view.index, &self.view.index.table);
        let fields = table.fields.iter().enumerate().zip(index.needs(row));
        let fields =
            fields.filter(|((_, field), need)| field.rule.field.auto && listed.contains(need));
        let fields: Vec<_> = fields.map(|(field, _)| field).collect();
        let declared = inputs_only && fields.iter().all(|(_, field)| !field.inputs.is_empty());
        let shown = |folded: &String| match &self.only {
            _ if self.detail.skip_filled_fields => false,
            Some(only) => only.contains(folded),
            None => !declared || fields.iter().any(|(_, field)| field.inputs.contains(folded)),
        };
        let mut values = IndexMap::new();
        for (column, header) in &table.headers {
            let text = self.view.page.text(Position::new(row, *column));
            if !text.is_empty() && shown(&fold(header)) && table.column(header) != Column::Ambiguous
            {
                let name = table
                    .field(header)
                    .map_or(header, |field| &table.fields[field].rule.field.name);
                values.insert(name.clone(), text);
            }
        }
        let missing = fields.iter().map(|&(field, _)| self.missing(row, field)).collect();
        Task { object: Object { name: index.label(row).to_owned(), values }, missing }
    }

    fn missing(&mut self, row: u32, place: usize) -> Missing {
        let index = &self.view.index;
        let field = &index.table.fields[place];
        let with_meta = self.detail.include_field_meta.unwrap_or(true);
        let choices = field.column.at(row).and_then(|at| self.view.page.cell(at).choices);
        let is_new = |choices: &Arc<[String]>| {
            self.choices.insert(place, Arc::clone(choices)).as_ref() != Some(choices)
        };
        Missing {
            name: field.rule.field.name.clone(),
            choices: choices.filter(|_| with_meta).filter(is_new).map(|choices| choices.to_vec()),
            meta: (with_meta && self.described.insert(place)).then(|| (&field.rule.field).into()),
            rejected: index.reason(row, place, MarkKind::Open),
            not_found: index.reason(row, place, MarkKind::NotFound),
        }
    }
}

impl Turn {
    pub async fn add_objects(
        &mut self,
        author: &Author,
        names: Vec<String>,
        hold: bool,
    ) -> Result<Added> {
        let mut results = undecided(&names, trim, "Duplicate name in request");
        let mut maybe_added = HashSet::new();
        for attempt in 0..MOST_ATTEMPTS {
            let open: Vec<_> = results
                .iter()
                .filter(|(_, result)| result.is_none())
                .map(|(name, _)| name.clone())
                .collect();
            if open.is_empty() {
                break;
            } else if attempt > 0 {
                self.retry(attempt).await?;
            }
            let asked = Instant::now();
            self.distrust_before(asked);
            let below = |index: &Index| Ok((index.body.end..).take(open.len()).collect());
            let view = self.look(&Wanted { keys: &[], asked, rows: &below }).await?;
            let (index, table) = (&view.index, &view.index.table);
            if table.keys.is_empty() {
                return Err(Error::storage(format!(
                    "The tab {} has no header. Call filler_init first.",
                    quoted(&table.tab.title)
                )));
            }
            let (mut new, mut keys) = (Vec::new(), HashSet::new());
            for name in &open {
                let parts = table.key_parts(name);
                let mut part = parts.iter().flatten();
                let key = table.key(|_| part.next().copied().unwrap_or_default());
                let exists = index.row_of(&key).is_some()
                    || index.is_duplicate(&key)
                    || !keys.insert(key.clone());
                results[name] = match parts {
                    None => Some(Addition::failed(
                        Code::InvalidArgument,
                        format!("Give a part for each of {}, joined by \" | \"", table.key_name()),
                    )),
                    _ if key.is_empty()
                        || key.encode_utf16().count() > self.desk.store.profile().longest_text =>
                    {
                        Some(Addition::failed(
                            Code::InvalidArgument,
                            "The name is blank, or longer than a cell holds",
                        ))
                    }
                    _ if exists && maybe_added.contains(name) => Some(Addition::CREATED),
                    _ if exists => Some(Addition::failed(
                        Code::ObjectAlreadyExists,
                        format!("Object \"{name}\" already exists"),
                    )),
                    Some(parts) => {
                        new.push((name, parts));
                        hold.then_some(Addition::HELD)
                    }
                };
            }
            if hold || new.is_empty() {
                let held = new
                    .iter()
                    .map(|(name, _)| (index.scope.clone(), Proposed::AddObject((*name).clone())));
                self.desk.state.propose(author, &held.collect::<Vec<_>>())?;
                self.keep(view);
                break;
            }
            let (plan, owners) = plan_rows(&view, &new, &mut results);
            let outcomes =
                if plan.edits.is_empty() { Vec::new() } else { self.apply(&plan).await? };
            for (name, outcome) in owners.into_iter().zip(outcomes) {
                if matches!(outcome, Outcome::Unknown(_)) {
                    maybe_added.insert(name.clone());
                }
                results[name] = Addition::of(outcome);
            }
        }
        self.finish_adding(author, Action::AddObject, results)
    }

    /// Journals what was created, and reports what could not be decided.
    pub fn finish_adding(
        &self,
        author: &Author,
        action: Action,
        results: IndexMap<String, Option<Addition>>,
    ) -> Result<Added> {
        let unsettled = || Addition::Failed(Error::from(StoreError::Outdated).into());
        let results: IndexMap<_, _> = results
            .into_iter()
            .map(|(name, result)| (name, result.unwrap_or_else(unsettled)))
            .collect();
        let created = results
            .iter()
            .filter(|(_, result)| **result == Addition::CREATED)
            .map(|(name, _)| trim(name));
        self.journal(
            author,
            action,
            created.map(|name| if action == Action::AddField { ("", name) } else { (name, "") }),
        );
        Ok(Added { results })
    }
}

/// A result for each name that is still to be found; a name given twice is not created at all.
pub fn undecided<'a, K: Eq + std::hash::Hash>(
    names: &'a [String],
    identity: impl Fn(&'a str) -> K,
    duplicate: &str,
) -> IndexMap<String, Option<Addition>> {
    let mut counts = HashMap::<_, usize>::new();
    names.iter().for_each(|name| *counts.entry(identity(name)).or_default() += 1);
    let result = |name: &'a String| {
        (counts[&identity(name)] > 1).then(|| Addition::failed(Code::InvalidArgument, duplicate))
    };
    names.iter().map(|name| (name.clone(), result(name))).collect()
}

impl Addition {
    /// `None` if the addition has to be planned again.
    pub(super) fn of(outcome: Outcome) -> Option<Self> {
        match outcome {
            Outcome::Written { .. } => Some(Self::CREATED),
            Outcome::Refused(reason) => Some(Self::failed(Code::StorageError, reason)),
            Outcome::Unfit(reason) => Some(Self::failed(Code::InvalidArgument, reason)),
            Outcome::Stale { .. } | Outcome::Unknown(_) => None,
        }
    }
}

/// The plan, and the name that each of its edits is for.
fn plan_rows<'a>(
    view: &View,
    new: &[(&'a String, Vec<&str>)],
    results: &mut IndexMap<String, Option<Addition>>,
) -> (Plan, Vec<&'a String>) {
    let table = &view.index.table;
    let (new_rows, page) = room_for(&view.page, view.index.body.end, new.len() as u32, &table.keys);
    let (mut edits, mut owners) = (Vec::new(), Vec::new());
    for (row, (name, parts)) in (view.index.body.end..).zip(new) {
        let cells = table.keys.iter().zip(parts).filter(|(_, part)| !part.is_empty()).map(
            |(&column, part)| {
                let header = [Position::new(table.header_row, column)];
                Edit::fill(
                    &page,
                    Position::new(row, column),
                    Value::Text((*part).to_owned()),
                    &header,
                )
            },
        );
        match cells.collect::<Result<Vec<_>, _>>() {
            Ok(cells) => {
                owners.extend(cells.iter().map(|_| *name));
                edits.extend(cells);
            }
            Err(refusal) => {
                results[*name] = Some(Addition::failed(Code::StorageError, refusal.to_string()))
            }
        }
    }
    (Plan { new_rows, edits, ..Plan::default() }, owners)
}

/// The rows to insert at `at`, and the page as it will then be.
///
/// Inserting cannot collide with someone who is typing in the next free row. But rows that a
/// person has prepared with formulas or checkboxes are used as they are, and where part of the
/// tab is protected, inserting is not allowed.
pub fn room_for(page: &Page, at: u32, count: u32, keys: &[u32]) -> (Option<NewRows>, Page) {
    let sums_up = |formula: &str| {
        crate::table::formula::references(formula).any(|found| {
            found.tab.is_none() && found.area.rows.len() > 1 && found.area.rows.end <= at
        })
    };
    let vacant =
        (at..at + count).flat_map(|row| page.row(row)).all(|(column, cell)| match &cell.formula {
            _ if keys.contains(&column) => !cell.is_occupied(),
            Some(formula) => !sums_up(formula),
            None => cell.spilled || cell.value.is_blank() || cell.value == Value::Bool(false),
        });
    let prepared = page.row(at).any(|(_, cell)| cell.is_occupied());
    let protected = page
        .zones
        .iter()
        .any(|zone| zone.kind == ZoneKind::Protected && zone.area.rows.contains(&at));
    let mut page = page.clone();
    if vacant && (prepared || protected) {
        return (None, page);
    }
    page.cells.retain(|position, _| position.row < at);
    page.zones.retain(|zone| zone.area.rows.start < at && zone.kind != ZoneKind::Filtered);
    (Some(NewRows { tab: Arc::clone(&page.tab), at, count }), page)
}
