//! The optional columns of the fields tab, and evidence.

use super::*;

#[test]
fn a_field_is_offered_once_its_inputs_are_filled_and_sees_only_those() {
    let fields = "name | auto | instructions | depends_on \n site | 1 \n email | 1 | Look on {{ Site }}. \n phone | 1 | | email, name";
    let rig = Rig::new("name | remark | site | email | phone \n Alder | private", fields);
    assert_eq!(
        rig.server.call(NEXT, json!({}))["objects"][0]["missing"],
        json!([{"name": "site", "type": "string"}])
    );
    assert_eq!(rig.status("email")["waiting"], 1);
    let save = |values| {
        rig.server.call(SAVE, json!({"objects": [{"name": "Alder", "values": values}], "next": 1}))
            ["next"]["objects"][0]
            .take()
    };
    let task = save(json!({"site": "a.example"}));
    assert_eq!(
        (&task["missing"][0]["name"], &task["object"]["values"]),
        (&json!("email"), &json!({"site": "a.example"}))
    );
    assert_eq!(
        save(json!({"email": "x"}))["object"]["values"],
        json!({"name": "Alder", "email": "x"})
    );
}

#[test]
fn faults_in_the_schema_are_reported_and_stop_only_their_fields() {
    let fields = "name | auto | type | depends_on | when
        a | 1 | | b \n b | 1 | | a \n c | 1 | | nowhere \n d | 1 | colour \n e | 1 | | | maybe \n city | 1";
    let rig = Rig::new("name | city \n Alder", fields);
    let work = rig.server.call(NEXT, json!({}));
    assert_eq!(work["objects"][0]["missing"], json!([{"name": "city", "type": "string"}]));
    assert_mentions(&work["notices"], &["cycle", "nowhere", "colour", "maybe"]);
    assert_mentions(rig.program.run(&["status"]), &["cycle", "colour"]);
    assert_eq!(rig.server.save("Alder", json!({"d": "red"}))["d"], "rejected_invalid_type");
}

#[test]
fn when_chooses_the_rows() {
    let data = "name | country | staff | city \n Alder | norway | 30 \n Birch | Sweden | 30 \n Cedar | Norway | 4";
    let rig = Rig::new(data, "name | auto | when \n city | 1 | country = Norway and staff > 10");
    assert_eq!(rig.server.next(9), ["Alder"]);
}

#[test]
fn evidence_goes_in_the_note_in_the_same_write_and_can_be_required() {
    let rig =
        Rig::new("name | city \n Alder \n Birch", "name | auto | needs_source \n city | 1 | TRUE");
    let cited =
        json!({"url": "https://a.example/", "quote": "Based in Bergen", "confidence": "High"});
    let reply = rig.save(json!([
        {"name": "Alder", "values": {"city": "Oslo"}, "evidence": {"city": cited}},
        {"name": "Birch", "values": {"city": "Oslo"}, "evidence": {"city": {"quote": "Oslo"}}},
    ]));
    assert_eq!(
        reply["results"],
        json!({"Alder": {"city": "saved"}, "Birch": {"city": "rejected_needs_source"}})
    );
    let note = "Source: https://a.example/\nQuote: “Based in Bergen” (the value is not in this quote)\nConfidence: high";
    assert_eq!(rig.sheet.book().cell("B2").note.as_deref(), Some(note));
    let carrying = |text| {
        rig.sheet.take_calls().iter().filter(|call| call.body.to_string().contains(text)).count()
    };
    assert_eq!(carrying("Oslo"), 1);
}

#[test]
fn values_keep_their_type_and_a_datetime_is_in_the_sheets_zone() {
    let rig = Rig::new(
        "name | at | on | open | text \n Alder",
        "name | type \n at | Date Time \n on | date \n open | boolean \n text",
    );
    rig.server.save(
        "Alder",
        json!({"at": "2026-07-01T10:30:00Z", "on": "1850-01-02", "open": false, "text": "=2+3"}),
    );
    assert_eq!(rig.data(), "name|at|on|open|text\nAlder|2026-07-01 12:30:00|1850-01-02|FALSE|=2+3");
    assert!(
        rig.sheet.book().cell("B2").is_dated() && rig.sheet.book().cell("E2").formula.is_none()
    );
}

#[test]
fn a_dropdown_is_shown_once_and_enforced() {
    let rig = Rig::new("name | city \n Alder \n Birch", CITY);
    rig.sheet.edit(|book| book.dropdown("B2:B3", &["Oslo", "Bergen"]));
    let work = rig.server.call(NEXT, json!({"limit": 2}));
    assert_eq!(work["objects"][0]["missing"][0]["choices"], json!(["Oslo", "Bergen"]));
    assert_eq!(work["objects"][1]["missing"], json!([{"name": "city"}]));
    let reply = rig.save(json!([{"name": "Alder", "values": {"city": "oslo"}}, {"name": "Birch", "values": {"city": "Paris"}}]));
    assert_mentions(&reply["problems"]["Birch"]["city"], &["dropdown", "Bergen"]);
    assert_eq!(rig.data(), "name|city\nAlder|Oslo\nBirch");
}
