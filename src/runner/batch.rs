//! The cells that one agent is asked for. Unlike a reply of the queue, which describes a field only
//! at its first mention, a batch can lose any of its cells and still describe the rest.

use std::collections::{HashMap, HashSet};

use crate::fill::{FieldMeta, Missing, Task, Work};

#[derive(Default)]
pub struct Batch {
    /// Without descriptions, and with the choices of every cell.
    pub tasks: Vec<Task>,
    descriptions: HashMap<String, FieldMeta>,
    /// What is left was rejected or left out by an agent that answered.
    pub is_second_try: bool,
    /// An agent gave no answer at all to it.
    pub has_failed: bool,
}

impl Batch {
    pub fn new(mut tasks: Vec<Task>) -> Self {
        let (mut descriptions, mut choices) = (HashMap::new(), HashMap::new());
        for missing in tasks.iter_mut().flat_map(|task| &mut task.missing) {
            descriptions.extend(missing.meta.take().map(|meta| (missing.name.clone(), meta)));
            choices.extend(missing.choices.take().map(|list| (missing.name.clone(), list)));
            missing.choices = choices.get(&missing.name).cloned();
        }
        Self { tasks, descriptions, ..Self::default() }
    }

    /// Keeps the cells for which `keep`, given the row's key, says so.
    pub fn retain(&mut self, mut keep: impl FnMut(&str, &mut Missing) -> bool) {
        self.tasks.retain_mut(|task| {
            task.missing.retain_mut(|missing| keep(&task.object.name, missing));
            !task.missing.is_empty()
        });
    }

    /// In the shape of the queue's reply. `count` is the number of rows that were last left in it.
    pub fn work(&self, count: usize) -> Work {
        let mut objects = self.tasks.clone();
        let (mut described, mut choices) = (HashSet::new(), HashMap::new());
        for missing in objects.iter_mut().flat_map(|task| &mut task.missing) {
            if described.insert(missing.name.clone()) {
                missing.meta = self.descriptions.get(&missing.name).cloned();
            }
            missing.choices.take_if(|list| {
                choices.insert(missing.name.clone(), list.clone()).as_ref() == Some(list)
            });
        }
        let count = count.max(objects.len());
        Work { found: true, count, remain: count - objects.len(), objects, ..Work::default() }
    }
}
