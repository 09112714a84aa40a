//! Schemas that every host loads, and arguments as models really send them.
//!
//! Hosts variously refuse references, unions, `null` types, formats and `additionalProperties`,
//! so a schema keeps only the keywords below, with one type for each node. Limits are in prose.

use rmcp::model::JsonObject;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value as Json, json};

const PORTABLE: [&str; 6] = ["type", "description", "enum", "properties", "items", "required"];

pub fn schema_of<T: JsonSchema>() -> JsonObject {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    simplify(&mut schema);
    let mut schema = if let Json::Object(schema) = schema { schema } else { JsonObject::new() };
    schema.shift_remove("description");
    schema.insert("type".into(), "object".into());
    schema.entry("properties").or_insert(json!({}));
    schema
}

fn simplify(schema: &mut Json) {
    let Some(node) = schema.as_object_mut() else {
        *schema = json!({ "type": "string" });
        return;
    };
    if let Some(Json::Array(branches)) = node.remove("anyOf").or_else(|| node.remove("oneOf")) {
        let names: Vec<_> =
            branches.iter().filter_map(|branch| branch.get("const").cloned()).collect();
        let mut first =
            branches.into_iter().find(|branch| branch["type"] != "null").unwrap_or_default();
        simplify(&mut first);
        for (keyword, value) in first.as_object().into_iter().flatten() {
            node.entry(keyword).or_insert_with(|| value.clone());
        }
        node.extend((!names.is_empty()).then(|| ("enum".to_owned(), names.into())));
    }
    node.retain(|keyword, _| PORTABLE.contains(&keyword.as_str()));
    let types = node.get("type").and_then(Json::as_array);
    let only = types
        .and_then(|types| types.iter().find(|name| *name != "null"))
        .or(node.get("type"))
        .cloned();
    node.insert("type".into(), only.unwrap_or("string".into()));
    for (keyword, value) in node {
        match (keyword.as_str(), value) {
            ("properties", Json::Object(properties)) => properties.values_mut().for_each(simplify),
            ("items", items) => simplify(items),
            ("enum", Json::Array(names)) => names.retain(|name| !name.is_null()),
            ("description", Json::String(text)) => *text = text.replace('\n', " "),
            _ => {}
        }
    }
}

/// Takes null as left out, and a value sent in the wrong one of JSON's types as what it spells.
pub fn coerce(arguments: &mut JsonObject, schema: &JsonObject) {
    let Some(properties) = schema.get("properties") else { return };
    arguments.retain(|_, value| !value.is_null());
    for (name, value) in arguments {
        coerce_value(value, &properties[name]);
    }
}

fn coerce_value(value: &mut Json, schema: &Json) {
    let meant = match (schema["type"].as_str(), &*value) {
        // A float this large has lost digits, so it stays a number and is refused.
        (Some("string"), Json::Number(number))
            if number.is_f64() && number.as_f64() >= Some(1e15) =>
        {
            None
        }
        (Some("string"), Json::Number(_) | Json::Bool(_)) => Some(value.to_string().into()),
        (Some("integer"), Json::Number(number)) => {
            number.as_f64().filter(|n| number.is_f64() && n.fract() == 0.0).map(|n| json!(n as i64))
        }
        (Some("array"), Json::String(text)) => {
            Some(serde_json::from_str(text).ok().filter(Json::is_array).unwrap_or(json!([text])))
        }
        (Some("integer" | "number" | "boolean" | "object"), Json::String(text)) => {
            serde_json::from_str(text).ok()
        }
        _ => None,
    };
    if let Some(meant) = meant {
        *value = meant;
    }
    match (value, schema) {
        (Json::Array(items), _) => {
            items.iter_mut().for_each(|item| coerce_value(item, &schema["items"]))
        }
        (Json::Object(members), Json::Object(schema)) => coerce(members, schema),
        _ => {}
    }
}
