use super::*;

#[test]
fn after_three_edits_and_a_sort_97_of_100_are_cleared() {
    let rig = Rig::new(&numbered("name | city", 100), CITY);
    rig.sheet.edit(|book| book.annotate("B2", "Ask first"));
    let object = |row| json!({"name": format!("k{row}"), "values": {"city": "Oslo"}, "comments": {"city": "Registry"}});
    rig.save((0..100).map(object).collect());
    rig.sheet.edit(|book| {
        ["B5", "B6", "B7"].iter().for_each(|at| book.type_in(at, "Bergen"));
        book.sort("A2:B101", 0, true);
    });
    assert_mentions(rig.program.run(&["undo", "--dry-run"]), &["Would clear 97", "keeping 3"]);
    assert_mentions(rig.program.fail(&["undo"]), &["--yes"]);
    assert_eq!(rig.data().matches("Oslo").count(), 97);

    let undone = rig.program.json(&["undo", "--last", "--yes", "--json"]);
    let kept: Vec<_> = undone["kept"]
        .as_array()
        .unwrap()
        .iter()
        .map(|cell| cell["key"].as_str().unwrap())
        .collect();
    assert_eq!((&undone["cleared"], kept), (&json!(97), vec!["k3", "k4", "k5"]));
    assert_eq!((rig.data().matches("Oslo").count(), rig.data().matches("Bergen").count()), (0, 3));
    let book = rig.sheet.book();
    assert_eq!(
        (book.cell("B101").note.as_deref(), book.cell("B100").note),
        (Some("Ask first"), None)
    );
    assert_eq!(rig.server.next(100).len(), 97);
}

#[test]
fn last_is_one_run_however_often_it_is_asked() {
    let rig = Rig::new("name | city \n Alder \n Birch", CITY);
    rig.server.save("Alder", json!({"city": "Oslo"}));
    rig.program.serve().save("Birch", json!({"city": "Molde"}));
    assert_eq!(
        [1, 0].map(|_| rig.program.json(&["undo", "--yes", "--json"])["cleared"].take()),
        [1, 0]
    );
    assert_eq!(rig.data(), "name|city\nAlder|Oslo\nBirch");
    assert_mentions(rig.program.fail(&["undo", "--run", "other", "--yes"]), &["wrote nothing"]);
}

#[test]
fn an_agent_corrects_its_own_value_but_never_a_persons() {
    let rig = Rig::new("name | city \n Alder \n Birch | Bergen", CITY);
    rig.server.save("Alder", json!({"city": "Olso"}));
    let undo = |key| {
        rig.server.call("filler_undo", json!({"key": key, "field": "City"}))["cleared"].take()
    };
    assert_eq!([undo("Alder"), undo("Birch")], [1, 0]);
    assert_eq!(rig.server.save("Alder", json!({"city": "Oslo"}))["city"], "saved");
    assert_eq!(rig.data(), "name|city\nAlder|Oslo\nBirch|Bergen");
}

#[test]
fn what_a_person_types_during_an_undo_is_kept() {
    let rig = Rig::new("name | city \n Alder", CITY);
    rig.server.save("Alder", json!({"city": "Oslo"}));
    rig.sheet.before_next(Kind::Write, |book| book.type_in("B2", "Bergen"));
    assert_mentions(&rig.server.call("filler_undo", json!({}))["kept"], &["Bergen"]);
    assert_eq!(rig.data(), "name|city\nAlder|Bergen");
}

#[test]
fn a_value_is_stale_once_its_inputs_or_instructions_change() {
    let fields = "name | auto | type | instructions \n since | 1 | date | Find it \n age | 1 | number | From {{since}}";
    let rig = Rig::new("name | since | age \n Alder \n Birch", fields);
    let values = json!({"since": "2020-01-31", "age": 6});
    rig.save(json!([{"name": "Alder", "values": values}, {"name": "Birch", "values": values}]));
    assert_eq!(rig.status("age").get("stale"), None);
    rig.sheet.edit(|book| book.type_in("B3", "2010-01-31"));
    assert_eq!(rig.status("age")["stale"], 1);
    rig.sheet.edit(|book| book.type_in("fields!D2", "Ask the registry"));
    assert_eq!(rig.program.json(&["undo", "--stale", "--yes", "--json"])["cleared"], 2);
    assert_eq!(rig.data(), "name|since|age\nAlder||6\nBirch|2010-01-31");
}

#[test]
fn a_write_whose_process_was_killed_can_be_undone() {
    let rig = Rig::new("name | city \n Alder \n Birch", CITY);
    rig.server.save("Birch", json!({"city": "Molde"}));
    rig.sheet.fail_next(Kind::Write, Fault::Stall);
    let save = json!({"name": SAVE, "arguments": {"objects": [{"name": "Alder", "values": {"city": "Oslo"}}]}});
    rig.server.send(&json!({"jsonrpc": "2.0", "id": "x", "method": "tools/call", "params": save}));
    futures::executor::block_on(rig.sheet.stalled());
    let Rig { server, program, sheet, sheets: _sheets } = rig;
    drop(server);
    assert_eq!(program.json(&["undo", "--yes", "--json"])["cleared"], 2);
    assert_eq!(sheet.book().dump("data"), "name|city\nAlder\nBirch");
}

#[test]
fn every_type_is_recognised_again_in_a_local_file() {
    let fields = json!([
        {"name": "n", "type": "number"}, {"name": "b", "type": "boolean"}, {"name": "d", "type": "date"},
        {"name": "old", "type": "date"}, {"name": "t", "type": "datetime"}, {"name": "s"},
    ]);
    let values = json!({"n": 3.5, "b": true, "d": "2026-03-04", "old": "1850-01-02", "t": "2026-03-04T10:30:07", "s": "=1\r\n2"});
    for name in ["book.xlsx", "german.csv"] {
        let program = Program::new().with("SHEET_FILLER_SHEET", name);
        program.write("german.csv", "name;preis\nBirch;1,25\n");
        program.run(&["init"]);
        let server = program.serve();
        server.call("filler_add_fields", json!({ "fields": fields }));
        server.call("filler_add_objects_by_name", json!({"names": ["Alder"]}));
        server.call(
            SAVE,
            json!({"objects": [{"name": "Alder", "values": values, "comments": {"s": "Why"}}]}),
        );
        assert_eq!(program.json(&["undo", "--yes", "--json"])["cleared"], 6, "{name}");
        let found = server.call("filler_get_objects_by_name", json!({"names": ["Alder"]}));
        assert_eq!(found["objects"][0]["object"]["values"], json!({"name": "Alder"}), "{name}");
    }
}
