//! YAML. One library edits and another reads, so that each edit is judged independently.

use serde_json::Value;
use yaml_edit::{YamlFile, YamlNode};

use super::{Edit, Step};

/// Fails with a line number.
pub fn read(text: &str) -> Result<Value, usize> {
    let line = |error: serde_norway::Error| error.location().map_or(1, |at| at.line());
    // Adding to a file ends its last line, which a block of text there must not count as a change.
    let text = if text.ends_with('\n') { text } else { &format!("{text}\n") };
    let mut data: serde_norway::Value = serde_norway::from_str(text).map_err(line)?;
    data.apply_merge().map_err(line)?;
    serde_json::to_value(data).map_err(|_| 1)
}

pub fn write(text: &str, edit: &Edit) -> Option<String> {
    let file: YamlFile = text.parse().ok()?;
    let Some(root) = file.document().and_then(|document| document.as_mapping()) else {
        // Only comments so far, so there is no map to add to.
        let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        return Some(format!("{text}{gap}{}", pair(edit.child.key()?, edit.value.as_ref()?)));
    };
    let parent = edit.parent.iter().try_fold(YamlNode::Mapping(root), |at, step| match step {
        Step::Key(key) => at.get(key),
        Step::Index(index) => at.get_item(*index),
    })?;
    match (parent, &edit.child, &edit.value) {
        (YamlNode::Mapping(map), Step::Key(key), Some(value)) => {
            map.set(key, node(value, map.is_flow_style())?);
        }
        (YamlNode::Sequence(list), Step::Index(_), Some(value)) => {
            list.push(node(value, list.is_flow_style())?);
        }
        (YamlNode::Mapping(map), Step::Key(key), None) => _ = map.remove(key)?,
        (YamlNode::Sequence(list), Step::Index(index), None) => _ = list.remove(*index)?,
        _ => return None,
    }
    Some(file.to_string())
}

fn node(value: &Value, is_flow: bool) -> Option<YamlNode> {
    let text = if is_flow { format!("key: {value}\n") } else { pair("key", value) };
    text.parse::<YamlFile>().ok()?.document()?.get("key")
}

/// Block style down to the values, which are JSON: quoted text cannot be taken for anything else.
fn pair(key: &str, value: &Value) -> String {
    let indent = |text: String| text.lines().map(|line| format!("  {line}\n")).collect::<String>();
    let pairs = |map: &serde_json::Map<_, _>| {
        indent(map.iter().map(|(key, value): (&String, _)| pair(key, value)).collect())
    };
    match value {
        Value::Object(map) => format!("{key}:\n{}", pairs(map)),
        Value::Array(items) if items.iter().any(Value::is_object) => {
            let maps = items.iter().filter_map(Value::as_object);
            let items = maps.map(|map| pairs(map).replacen(' ', "-", 1));
            format!("{key}:\n{}", indent(items.collect()))
        }
        _ => format!("{key}: {value}\n"),
    }
}
