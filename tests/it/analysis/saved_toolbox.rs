//! What is listed, and what `tool_call` may reach.

use serde_json::{Value as Json, json};

use super::saved::{on_sales, total};
use crate::support::program::Program;

fn names(tools: &[Json]) -> Vec<&str> {
    tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}

#[test]
fn the_default_list_is_small() {
    let program = Program::new().with("SHEET_FILLER_TOOLSETS", "");
    let list = program.serve().request("tools/list", json!({})).unwrap();
    let line = json!({"jsonrpc": "2.0", "id": 1, "result": list}).to_string();
    assert!(line.len() < 16_000, "{} bytes", line.len());
    assert!(line.contains("\"sheet_query\"") && !line.contains("\"saved_tool_create\""));
}

#[test]
fn the_fill_toolset_lists_only_the_filling_tools() {
    let program = Program::new();
    let server = program.serve_with(&["--toolsets", "fill"]);
    let tools = server.tools();
    assert!(tools.len() > 5 && names(&tools).iter().all(|name| name.starts_with("filler_")));
    let behind = server.call("tool_list", json!({}));
    assert!(names(behind["tools"].as_array().unwrap()).contains(&"sheet_query"));
    assert!(program.fail(&["--toolsets", "fil"]).contains("the toolsets are"));
}

#[test]
fn tool_call_obeys_the_mode_as_a_direct_call_does() {
    let program = on_sales();
    program.serve().call("saved_tool_create", total());
    let off =
        [("read", "filler_add_fields"), ("read", "saved_tool_delete"), ("review", "filler_undo")];
    for (mode, name) in off {
        let server = program.serve_with(&["--mode", mode]);
        let direct = server.refusal(name, json!({}));
        assert!(direct.contains("--mode"), "{direct}");
        assert_eq!(server.refusal("tool_call", json!({"name": name})), direct);
        assert_eq!(server.refusal("tool_info", json!({"name": name})), direct);
        assert!(!server.call("tool_list", json!({})).to_string().contains(name));
        let call = json!({"name": "total", "arguments": {"region": "South"}});
        assert_eq!(server.call("tool_call", call)["rows"], json!([[100]]));
        let tools = server.tools();
        let hints = &tools.iter().find(|tool| tool["name"] == "tool_call").unwrap()["annotations"];
        assert_eq!(
            [&hints["readOnlyHint"], &hints["destructiveHint"]],
            [mode == "read", mode != "read"]
        );
    }
}
