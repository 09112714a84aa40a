//! What programs written for mcp-sheet-filler rely on, and the protocol around it.

use super::*;

#[test]
fn work_and_saves_have_the_shapes_of_mcp_sheet_filler() {
    let fields = "name | description | auto | instructions | type | example
        city | The seat | TRUE | Find the city. | | Oslo
        staff | | yes | | number";
    let rig = Rig::new(
        "name | city | staff | remark \n Alder | | 0 | old \n Birch | Oslo | 4 \n Cedar",
        fields,
    );
    let city = json!({"name": "city", "type": "string", "description": "The seat", "instructions": "Find the city.", "example": "Oslo"});
    let alder =
        json!({"name": "Alder", "values": {"name": "Alder", "staff": "0", "remark": "old"}});
    let cedar = json!({"name": "Cedar", "values": {"name": "Cedar"}});
    let objects = json!([
        {"object": alder, "missing": [city]},
        {"object": cedar, "missing": [{"name": "city"}, {"name": "staff", "type": "number"}]},
    ]);
    let text = rig.server.try_call(NEXT, json!({"limit": 5})).unwrap();
    assert_eq!(
        text,
        json!({"found": true, "objects": objects, "count": 2, "remain": 0}).to_string()
    );

    let reply = rig.save(json!([
        {"name": "Alder", "values": {"city": " Bergen ", "staff": 9, "motto": "x"}},
        {"name": "Cedar", "values": {"staff": "many"}},
        {"name": "alder", "values": {"city": "x"}},
    ]));
    let expected = json!({
        "Alder": {"city": "saved", "staff": "skipped_already_set", "motto": "rejected_unknown_field"},
        "Cedar": {"staff": "rejected_invalid_type"},
        "alder": {"error": "Object \"alder\" not found", "code": "object_not_found"},
    });
    assert_eq!(reply["results"], expected);
    assert_mentions(&reply["problems"]["Cedar"]["staff"], &["many", "plain number"]);
    assert_mentions(&reply["problems"]["Alder"], &["C2 already holds", "field_not_found"]);
    assert_mentions(&reply["notices"], &["did you mean \\\"Alder"]);
    assert_eq!(rig.data(), "name|city|staff|remark\nAlder|Bergen|0|old\nBirch|Oslo|4\nCedar");
}

#[test]
fn objects_by_name_come_in_order_and_as_narrow_as_asked() {
    let rig = Rig::new("name | city | staff \n Alder | | 3", CITY);
    let get =
        |arguments| rig.server.call("filler_get_objects_by_name", arguments)["objects"].take();
    let found = get(
        json!({"names": ["Elm", "Alder"], "only_fields": ["Staff"], "include_field_meta": false}),
    );
    let alder = json!({"found": true, "object": {"name": "Alder", "values": {"staff": "3"}}, "missing": [{"name": "city"}]});
    assert_eq!(found, json!([{"found": false, "name": "Elm"}, alder]));
    assert_eq!(
        get(json!({"names": ["Alder"], "skip_filled_fields": true}))[0]["object"]["values"],
        json!({})
    );
}

#[test]
fn an_object_named_twice_gets_one_result_and_keeps_its_first_value() {
    let rig = Rig::new("name | city | code \n constructor", "name | auto \n city | 1 \n code | 1");
    let reply = rig.save(json!([
        {"name": "constructor", "values": {"city": "Oslo"}, "comments": {"city": "Registry"}},
        {"name": "constructor", "values": {"city": "Bergen", "code": "00417"}},
    ]));
    assert_eq!(reply["results"], json!({"constructor": {"city": "saved", "code": "saved"}}));
    assert_eq!(rig.data(), "name|city|code\nconstructor|Oslo|00417");
    assert_eq!(rig.sheet.book().cell("B2").note.as_deref(), Some("Registry"));
}

#[test]
fn arguments_are_taken_as_models_send_them() {
    let rig = Rig::new("id | city \n 7 \n 8", CITY);
    assert_eq!(
        keys(
            &rig.server.call(NEXT, json!({"limit": "2", "only_fields": null, "reclaim": "false"}))
        ),
        ["7", "8"]
    );
    let objects = r#"[{"name": 7, "values": {"city": true}, "comments": null}]"#;
    assert_eq!(rig.server.call(SAVE, json!({"objects": objects}))["results"]["7"]["city"], "saved");
}

#[test]
fn limits_and_bad_arguments_are_refused_by_name() {
    let rig = Rig::new("name | city \n Alder", CITY);
    assert_mentions(
        rig.server.refusal(NEXT, json!({"limit": 101})),
        &["invalid_argument", "limit", "100"],
    );
    assert_mentions(
        rig.server.refusal(SAVE, json!({"objects": [{"values": {}}]})),
        &["objects[0]", "name"],
    );
    let values: serde_json::Map<_, _> = (0..5_001).map(|n| (n.to_string(), json!("x"))).collect();
    assert_mentions(
        rig.server.refusal(SAVE, json!({"objects": [{"name": "Alder", "values": values}]})),
        &["5,000"],
    );
    assert_eq!(rig.requests(), (0, 0));
}

#[test]
fn with_nothing_configured_the_tools_say_what_to_set() {
    let program = Program::new().with("SHEET_FILLER_MODE", "").with("SHEET_FILLER_SHEET", "");
    let server = program.serve();
    assert_mentions(
        server.refusal("filler_init", json!({})),
        &["backend_not_configured", "--sheet"],
    );
    assert_mentions(
        server.refusal("filler_use_sheet_id", json!({"sheet_id": "a/b"})),
        &["invalid_argument"],
    );
    let link = json!({"sheet_id": "https://docs.google.com/spreadsheets/d/1Abc/edit#gid=0"});
    assert_eq!(
        server.call("filler_use_sheet_id", link),
        json!({"success": true, "sheet_id": "1Abc"})
    );
    assert_mentions(
        server.refusal(NEXT, json!({})),
        &["backend_not_configured", "GOOGLE_SERVICE_ACCOUNT_KEY"],
    );
}

#[test]
fn a_bad_key_is_not_quoted() {
    let program = Program::new()
        .with("GOOGLE_SHEET_ID", "1Abc")
        .with("GOOGLE_SERVICE_ACCOUNT_KEY", "{\"private_key\": \"hush\"");
    let refusal = program.serve().refusal(NEXT, json!({}));
    assert!(
        refusal.starts_with("backend_not_configured") && !refusal.contains("hush"),
        "{refusal}"
    );
}

#[test]
fn a_call_can_name_another_spreadsheet() {
    let rig = Rig::new("name | city \n Alder", CITY);
    let other = rig.sheets.host(Book::with(&[("data", "name | city \n Elm"), ("fields", CITY)]));
    assert_eq!(keys(&rig.server.call(NEXT, json!({"spreadsheet": other.id}))), ["Elm"]);
    assert_eq!(rig.server.next(1), ["Alder"]);
}

#[test]
fn read_mode_lists_no_writing_tool_refuses_them_and_claims_nothing() {
    let rig = Rig::new("name | city \n Alder", CITY);
    let server = rig.program.serve_with(&["--mode", "read"]);
    assert!(server.tools().iter().all(|tool| tool["annotations"]["readOnlyHint"] == true));
    let save = json!({"objects": [{"name": "Alder", "values": {"city": "Oslo"}}]});
    assert_mentions(server.refusal(SAVE, save), &["--mode read"]);
    assert_eq!([server.next(1), rig.server.next(1)], [["Alder"], ["Alder"]]);
    assert_eq!(rig.requests().1, 0);
}

#[test]
fn the_prompt_and_the_resource_teach_the_loop() {
    let program = Program::new();
    let server = program.serve();
    let prompt = |arguments| {
        server
            .request("prompts/get", json!({"name": "fill-sheet", "arguments": arguments}))
            .unwrap()
    };
    assert_mentions(prompt(json!({})), &[NEXT, SAVE, "not_found", "next"]);
    assert_mentions(
        prompt(json!({"object_name": "Alder"})),
        &["Alder", "filler_get_objects_by_name"],
    );
    let guide = server.request("resources/read", json!({"uri": "filler://instructions"})).unwrap();
    assert_mentions(&guide["contents"][0]["text"], &[SAVE, "rejected_locked"]);
    assert!(server.request("resources/read", json!({"uri": "filler://other"})).is_err());
}

#[test]
fn the_2026_revision_needs_no_handshake() {
    let program = Program::on_csv("name,city\nAlder,\n", "name,auto\ncity,TRUE\n");
    let server = Server::start(program.command(&[]));
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": {"name": "tests", "version": "1"},
    });
    assert_mentions(
        server.request("server/discover", json!({"_meta": meta})).unwrap(),
        &["2026-07-28", "2025-06-18"],
    );
    let result = server
        .request("tools/call", json!({"name": NEXT, "arguments": {}, "_meta": meta}))
        .unwrap();
    assert_mentions(result, &["Alder"]);
}
