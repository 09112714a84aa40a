use super::*;

fn propose(rig: &Rig, edits: Json) -> Json {
    rig.server.call("sheet_propose_edits", json!({ "edits": edits }))
}

#[test]
fn held_values_stay_out_of_the_sheet_and_the_queue_until_a_person_decides() {
    let rig = Rig::new(
        "name | city \n Alder \n Birch \n Cedar \n Elm",
        "name | auto | review \n city | 1 | low",
    );
    let object = |name, confidence| json!({"name": name, "values": {"city": "Oslo"}, "evidence": {"city": {"confidence": confidence}}});
    let reply = rig.save(json!([
        object("Alder", "low"),
        object("Birch", "low"),
        object("Cedar", "low"),
        object("Elm", "high")
    ]));
    assert_eq!(
        (&reply["results"]["Alder"]["city"], &reply["results"]["Elm"]["city"]),
        (&json!("held_for_review"), &json!("saved"))
    );
    assert_eq!(rig.server.save("Alder", json!({"city": "Molde"}))["city"], "held_for_review");
    assert_eq!((rig.server.next(9).len(), rig.status("city")["held"].take()), (0, 3.into()));
    assert_mentions(
        rig.program.run(&["review", "list"]),
        &["1  fill Alder, city: \"Oslo\"", "Confidence: low", "3 waiting"],
    );

    rig.sheet.edit(|book| book.type_in("B4", "Bergen"));
    rig.program.run(&["review", "reject", "2", "--reason", "That is the old office."]);
    assert_mentions(
        rig.program.run(&["review", "approve", "--all"]),
        &["Approved 1", "dropped", "Bergen"],
    );
    assert_eq!(rig.data(), "name|city\nAlder|Oslo\nBirch\nCedar|Bergen\nElm|Oslo");
    let task = rig.server.call(NEXT, json!({}))["objects"][0].take();
    assert_mentions(&task["missing"][0]["rejected"], &["Oslo", "old office"]);
    assert_eq!(rig.program.json(&["review", "list", "--json"]), json!([]));
}

#[test]
fn review_mode_holds_every_change() {
    let rig = Rig::with(
        Book::with(&[("data", "name | city \n Alder"), ("fields", CITY)]),
        &[("SHEET_FILLER_MODE", "review")],
    );
    assert_eq!(rig.server.save("Alder", json!({"city": "Oslo"}))["city"], "held_for_review");
    for _ in 0..2 {
        assert_mentions(
            rig.server.call("filler_add_objects_by_name", json!({"names": ["Birch"]})),
            &["held_for_review"],
        );
    }
    assert_mentions(
        rig.server.call("filler_add_fields", json!({"fields": [{"name": "zip"}]})),
        &["held_for_review"],
    );
    assert_mentions(rig.server.refusal("filler_undo", json!({})), &["--mode review"]);
    assert_eq!(rig.requests().1, 0);
    assert_mentions(rig.program.run(&["review", "approve", "--all"]), &["Approved 3"]);
    assert_eq!(rig.data(), "name|city|zip\nAlder|Oslo\nBirch");
}

#[test]
fn proposed_edits_wait_follow_a_sort_and_can_be_undone_only_by_a_person() {
    let rig = Rig::new(
        "name | city | staff \n Alder | Olso | 4 \n Birch | Bergen | 5 \n Cedar | Bodo | 6",
        CITY,
    );
    let edits = json!([
        {"cell": "B2", "value": "Oslo", "reason": "Typo"},
        {"cell": "data!C3", "formula": "=2+3"},
        {"cell": "B4", "value": "Bodø"},
        {"cell": "C4", "value": "=7"},
        {"cell": "Other!A1", "value": "x"},
    ]);
    let reply = propose(&rig, edits);
    assert_eq!((&reply["held_for_review"], rig.requests().1), (&json!(4), 0));
    assert_mentions(&reply["problems"]["Other!A1"], &["no such tab"]);
    assert_mentions(
        rig.program.run(&["review"]),
        &["\"Olso\" -> \"Oslo\"", "Typo", "formula =2+3"],
    );

    rig.sheet.edit(|book| {
        book.type_in("B4", "Tromsø");
        book.sort("A2:C4", 0, true);
    });
    assert_mentions(
        rig.program.run(&["review", "approve", "--all"]),
        &["Approved 3", "B4 has changed"],
    );
    assert_eq!(rig.data(), "name|city|staff\nCedar|Tromsø|=7\nBirch|Bergen|=2+3\nAlder|Oslo|4");
    let book = rig.sheet.book();
    assert!(book.cell("C2").formula.is_none() && book.cell("C3").formula.is_some());

    assert_eq!(rig.server.call("filler_undo", json!({"last": true}))["cleared"], 0);
    rig.sheet.edit(|book| book.insert("A:A"));
    assert_eq!(rig.program.json(&["undo", "--yes", "--json"])["cleared"], 3);
    assert_eq!(rig.data(), "|name|city|staff\n|Cedar|Tromsø|6\n|Birch|Bergen|5\n|Alder|Olso|4");
}

#[test]
fn no_tool_approves() {
    let program = Program::new();
    assert!(
        program
            .serve()
            .tools()
            .iter()
            .all(|tool| !tool["name"].as_str().unwrap().contains("approve"))
    );
    assert_mentions(
        program.with("SHEET_FILLER_SHEET", "a.csv").fail(&["review", "approve", "7"]),
        &["id 7"],
    );
}
