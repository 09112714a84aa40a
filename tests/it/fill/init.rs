use super::*;

#[test]
fn an_empty_spreadsheet_gets_both_tabs_once() {
    let rig = Rig::with(Book::with(&[("Sheet1", "")]), &[]);
    let made = rig.server.call("filler_init", json!({}));
    assert_eq!(
        made,
        json!({"success": true, "fieldsTab": "fields", "dataTab": "data", "keyField": "name"})
    );
    assert_eq!(rig.data(), "name");
    assert_eq!(rig.sheet.book().dump("fields"), "name|description|auto|instructions|type|example");
    rig.requests();
    assert_mentions(rig.server.refusal("filler_init", json!({})), &["already exists"]);
    assert_eq!(rig.requests().1, 0);
}

#[test]
fn a_sheet_with_data_gets_a_field_for_each_header() {
    let data = "Trees \n\n id | staff | founded | site | open | zip | city
        1 | 4 | 2020-01-31 | https://a.example | TRUE | '00417
        2 | 5.5 | | https://b.example | FALSE | 5003";
    let rig = Rig::with(Book::with(&[("Trees", data)]), &[]);
    let before = rig.sheet.book().dump("Trees");
    assert_eq!(rig.program.json(&["init", "--json"])["keyField"], "id");
    let fields = rig.sheet.book().dump("fields");
    let expected = [
        "id||FALSE||string",
        "staff||FALSE||number",
        "founded||FALSE||date",
        "site||FALSE||url",
        "open||FALSE||boolean",
        "zip||FALSE||string",
        "city||TRUE||string",
    ];
    assert_eq!(fields.lines().skip(1).collect::<Vec<_>>(), expected);
    assert_eq!((rig.sheet.book().dump("Trees"), rig.sheet.book().sheets.len()), (before, 2));
}

#[test]
fn a_file_that_does_not_exist_is_created_and_can_be_filled() {
    for name in ["new.xlsx", "new.csv", "new.TSV"] {
        let program = Program::new().with("SHEET_FILLER_SHEET", name);
        assert_mentions(program.run(&["init"]), &[name, "is ready"]);
        assert_mentions(program.fail(&["init"]), &["already exists"]);
        let server = program.serve();
        server.call(
            "filler_add_fields",
            json!({"fields": [{"name": "city", "auto": true, "depends_on": "name"}]}),
        );
        server.call("filler_add_objects_by_name", json!({"names": ["Alder", "Birch"]}));
        assert_eq!(server.save("Alder", json!({"city": "Oslo"}))["city"], "saved", "{name}");
        assert_eq!(program.serve().next(5), ["Birch"], "{name}");
    }
}

#[test]
fn types_are_inferred_from_a_files_own_spellings() {
    let program = Program::new().with("SHEET_FILLER_SHEET", "k.csv");
    program.write("k.csv", "Firma;Umsatz;Seit;PLZ;Rest\nA;1.234,50;31.01.2026;01067;1,5\nB;2,5;01.02.2026;80331;viel\n");
    program.run(&["init"]);
    let fields = program.serve().call("filler_list_fields", json!({}))["fields"].take();
    let types: Vec<_> = fields.as_array().unwrap().iter().map(|field| &field["type"]).collect();
    assert_eq!(types, ["string", "number", "date", "string", "string"]);
}
