//! Rows as an agent is shown them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use indexmap::IndexMap;

use super::desk::{Caller, Desk};
use super::table::{Column, Need};
use super::view::{View, Wanted};
use super::{Detail, GetObjects, Lookup, LookupOutcome, Missing, Object, Objects, Task};
use crate::error::Result;
use crate::state::MarkKind;
use crate::table::{Position, fold, trim};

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
