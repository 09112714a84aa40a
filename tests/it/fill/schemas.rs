//! schema/ and docs/tools.md follow the Rust types. `UPDATE_SCHEMAS=1 cargo test` rewrites them.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use super::*;

fn tools() -> Vec<Json> {
    Program::new().serve_with(&["--toolsets", "all"]).tools()
}

#[test]
fn the_committed_contract_is_the_servers() {
    let pretty = |json: &Json| serde_json::to_string_pretty(json).unwrap() + "\n";
    let tools = tools();
    let file = |tool: &Json| {
        (format!("schema/tools/{}.json", tool["name"].as_str().unwrap()), pretty(tool))
    };
    let mut files: BTreeMap<_, _> = tools.iter().map(file).collect();
    files.insert(
        "schema/field.json".into(),
        pretty(&schemars::schema_for!(sheet_filler::rules::Field).to_value()),
    );
    files.insert("docs/tools.md".into(), manual(&tools));

    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("UPDATE_SCHEMAS").is_some() {
        let _ = std::fs::remove_dir_all(root.join("schema/tools"));
        std::fs::create_dir_all(root.join("schema/tools")).unwrap();
        files.iter().for_each(|(name, content)| std::fs::write(root.join(name), content).unwrap());
    }
    for (name, content) in &files {
        let committed =
            std::fs::read_to_string(root.join(name)).unwrap_or_default().replace("\r\n", "\n");
        assert!(
            committed == *content,
            "{name} is out of date: run UPDATE_SCHEMAS=1 cargo test schemas"
        );
    }
    assert_eq!(std::fs::read_dir(root.join("schema/tools")).unwrap().count(), tools.len());
}

#[test]
fn every_schema_keeps_to_what_all_hosts_load() {
    fn check(schema: &Json) {
        let allowed = ["type", "description", "enum", "properties", "items", "required"];
        assert!(
            schema.as_object().unwrap().keys().all(|key| allowed.contains(&key.as_str())),
            "{schema}"
        );
        assert!(
            schema["type"].is_string()
                && (schema["type"] == "array") == schema["items"].is_object(),
            "{schema}"
        );
        let properties = schema["properties"].as_object().into_iter().flat_map(|all| all.values());
        properties.chain(schema.get("items")).for_each(check);
    }
    for tool in tools() {
        check(&tool["inputSchema"]);
        assert!(
            tool["inputSchema"].to_string().len() < 5_000 && tool["title"].is_string(),
            "{tool}"
        );
        let hints = ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"];
        assert!(hints.iter().all(|hint| tool["annotations"][hint].is_boolean()), "{tool}");
    }
}

fn manual(tools: &[Json]) -> String {
    let mut text = "# Tools\n\nGenerated from the server's tool list, as are the JSON Schemas in \
        [schema/](../schema). Replies and statuses are in [filling.md](filling.md), \
        [reading.md](reading.md) and [query.md](query.md).\n"
        .to_owned();
    for tool in tools {
        let effect = match &tool["annotations"] {
            hints if hints["readOnlyHint"] == true => " Read-only.",
            hints if hints["destructiveHint"] == true => " Marked destructive.",
            _ => "",
        };
        let (name, description) =
            (tool["name"].as_str().unwrap(), tool["description"].as_str().unwrap());
        write!(
            text,
            "\n## {name}\n\n{description}{effect}\n\n| Argument | Type | Meaning |\n|---|---|---|\n"
        )
        .unwrap();
        arguments(&mut text, "", &tool["inputSchema"]);
    }
    text
}

fn arguments(text: &mut String, prefix: &str, schema: &Json) {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let required =
            schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        let options = property["enum"].as_array().into_iter().flatten().filter_map(Json::as_str);
        let kind =
            options.map(|option| format!("`{option}`")).reduce(|all, option| all + ", " + &option);
        let kind = kind.unwrap_or_else(|| property["type"].as_str().unwrap().to_owned());
        let meaning = property["description"].as_str().unwrap_or_default().replace('|', "\\|");
        writeln!(
            text,
            "| `{prefix}{name}` | {kind}{} | {meaning} |",
            if required { ", required" } else { "" }
        )
        .unwrap();
        arguments(text, &format!("{prefix}{name}[]."), &property["items"]);
    }
}
