//! Finds the save's arguments in what an agent printed, and keeps the part that it was asked for.

use indexmap::IndexMap;
use serde_json::{Deserializer, Value as Json};

use crate::fill::{Answers, Task};
use crate::table::{fold, trim};

/// The objects of the last JSON in the text that is a save's arguments, or just their list.
pub fn find_objects(text: &str) -> Option<Vec<Json>> {
    let is_answer = |json: &Json| {
        json.get("name").is_some() && json.get("values").or(json.get("not_found")).is_some()
    };
    let (mut rest, mut found) = (text, None);
    while let Some(start) = rest.find(['{', '[']) {
        let mut values = Deserializer::from_str(&rest[start..]).into_iter::<Json>();
        let Some(Ok(mut json)) = values.next() else {
            rest = &rest[start + 1..];
            continue;
        };
        rest = &rest[start + values.byte_offset()..];
        match (json.get_mut("objects").map(Json::take), json) {
            (Some(Json::Array(objects)), _) => found = Some(objects),
            (_, Json::Array(objects)) if objects.iter().any(is_answer) => found = Some(objects),
            _ => {}
        }
    }
    found
}

/// The answers to the tasks, spelt as the tasks are, and how many others there were. Each cell gets
/// a value or a reason, never both.
pub fn sift(objects: &[Json], tasks: &[Task]) -> (Vec<Answers>, usize) {
    let (mut answers, mut strays) = (IndexMap::<&str, Answers>::new(), 0);
    for object in objects {
        let mut values = by_field(&object["values"]);
        values.retain(|_, value| !value.as_str().is_some_and(|text| trim(text).is_empty()));
        let mut reasons = by_field(&object["not_found"]);
        reasons.retain(|field, _| !values.contains_key(field));
        let Some(task) = task_named(&text_of(&object["name"]), tasks) else {
            strays += (values.len() + reasons.len()).max(1);
            continue;
        };
        let (comments, evidence) = (by_field(&object["comments"]), by_field(&object["evidence"]));
        let name = &task.object.name;
        let row = answers.entry(name).or_default();
        row.name.clone_from(name);
        for field in task.missing.iter().map(|missing| &missing.name) {
            let folded = fold(field);
            let (value, reason) = (values.swap_remove(&folded), reasons.swap_remove(&folded));
            if row.values.contains_key(field) {
                continue;
            } else if let Some(value) = value {
                row.not_found.swap_remove(field);
                row.values.insert(field.clone(), value.clone());
                row.comments.insert(field.clone(), comments.get(&folded).map(|text| text_of(text)));
                row.evidence.extend(evidence.get(&folded).map(|&it| (field.clone(), it.clone())));
            } else if let Some(reason) = reason {
                row.not_found.insert(field.clone(), Some(text_of(reason)));
            }
        }
        strays += values.len() + reasons.len();
    }
    (answers.into_values().filter(|row| cells(row) > 0).collect(), strays)
}

pub fn cells(row: &Answers) -> usize {
    row.values.len() + row.not_found.len()
}

/// Keys match exactly. One that a model respelt could be another row's, or mean another thing.
fn task_named<'a>(name: &str, tasks: &'a [Task]) -> Option<&'a Task> {
    tasks.iter().find(|task| task.object.name == trim(name))
}

/// By folded name. Null counts as left out.
fn by_field(json: &Json) -> IndexMap<String, &Json> {
    let members = json.as_object().into_iter().flatten();
    members.filter(|(_, value)| !value.is_null()).map(|(name, value)| (fold(name), value)).collect()
}

fn text_of(json: &Json) -> String {
    json.as_str().map_or_else(|| json.to_string(), str::to_owned)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fill::{Missing, Object};

    #[test]
    fn the_answer_is_found_in_any_prose() {
        let scraps = [
            "Here you go:",
            "\n```json\n",
            "\n```\n",
            "[1]",
            "[]",
            "{city}",
            "{\"a\": 1}",
            "é ",
            "}",
            "]",
            "{ or ",
            "[see ",
            "it's",
            "\"",
            "[{\"name\": \"x\"}]",
        ];
        let mut random = fastrand::Rng::with_seed(5);
        let mut prose = || -> String {
            (0..random.usize(..8)).map(|_| scraps[random.usize(..scraps.len())]).collect()
        };
        for round in 0..2_000 {
            let objects = json!([{"name": prose(), "values": {"city": prose()}}]);
            let answer = if round % 2 == 0 { json!({"objects": objects}) } else { objects.clone() };
            let text = format!("{}\n{answer:#}\n{}", prose(), prose());
            assert_eq!(find_objects(&text).map(Json::from), Some(objects), "{text}");
            assert_eq!(find_objects(&prose()), None);
        }
    }

    #[test]
    fn an_answer_that_is_cut_short_is_none() {
        let text = r#"{"objects": [{"name": "Alder", "values": {"city": "Oslo"}}, {"name": "Bi"#;
        assert_eq!(find_objects(text), None);
    }

    #[test]
    fn only_what_was_asked_for_is_kept() {
        let missing =
            ["City", "staff"].map(|name| Missing { name: name.into(), ..Missing::default() });
        let object = Object { name: "17".into(), values: IndexMap::new() };
        let objects = [
            json!({"name": 17, "values": {"city": "Oslo", "staff": "", "owner": "Eve"},
                   "not_found": {"city": "Unsure", "staff": "Unpublished"}, "evidence": null}),
            json!({"name": "17", "values": {"city": "Bergen"}}),
            json!({"name": "18", "values": {"city": "Oslo"}}),
        ];
        let (answers, strays) = sift(&objects, &[Task { object, missing: missing.into() }]);
        let expected = json!([{"name": "17", "values": {"City": "Oslo"}, "comments": {"City": null},
                               "evidence": {}, "not_found": {"staff": "Unpublished"}}]);
        assert_eq!((json!(answers), strays), (expected, 2));
    }
}
