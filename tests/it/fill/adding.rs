//! New rows and columns never land on what is there.

use super::*;

fn add(rig: &Rig, names: &[&str]) -> Json {
    rig.server.call("filler_add_objects_by_name", json!({ "names": names }))["results"].take()
}

#[test]
fn each_name_gets_its_own_result() {
    let rig = Rig::new("name | city \n Alder", CITY);
    let results = add(&rig, &["Alder", "=Birch", " ", "Elm", "Elm"]);
    assert_eq!(results["=Birch"], json!({"created": true}));
    assert_eq!(
        results["Alder"],
        json!({"error": "Object \"Alder\" already exists", "code": "object_already_exists"})
    );
    assert_eq!([&results[" "]["code"], &results["Elm"]["code"]], ["invalid_argument"; 2]);
    assert!(rig.sheet.book().cell("A3").formula.is_none());
    assert_eq!(rig.server.next(9), ["Alder", "=Birch"]);
}

#[test]
fn new_rows_go_above_totals_and_notes() {
    let rig = Rig::new(
        "name | staff \n Alder | 1 \n Birch | 2 \n Total | =SUM(B2:B3) -> 3 \n\n Note: estimates",
        CITY,
    );
    add(&rig, &["Cedar", "Elm"]);
    assert!(
        rig.data().starts_with("name|staff\nAlder|1\nBirch|2\nCedar\nElm\nTotal|=SUM("),
        "{}",
        rig.data()
    );
    assert!(rig.data().ends_with("\n\nNote: estimates"));
}

#[test]
fn rows_prepared_with_checkboxes_or_formulas_are_used_in_place() {
    let rig = Rig::new("name | done | size \n Alder | | 1 \n | | =LEN(A3) -> 0", CITY);
    rig.sheet.edit(|book| book.checkboxes("B2:B5"));
    add(&rig, &["Birch"]);
    assert_eq!(rig.data(), "name|done|size\nAlder|FALSE|1\nBirch|FALSE|=LEN(A3)\n|FALSE\n|FALSE");
}

#[test]
fn a_full_grid_grows_and_unheaded_data_is_spared() {
    let rig = Rig::new("name \n Alder | a remark", "name | auto");
    rig.sheet.edit(|book| book.resize("data", 2, 2));
    rig.server.call("filler_add_fields", json!({"fields": [{"name": "city", "auto": true}]}));
    add(&rig, &["Birch"]);
    rig.server.save("Birch", json!({"city": "Oslo"}));
    assert_eq!(rig.data(), "name||city\nAlder|a remark\nBirch||Oslo");
}

#[test]
fn someone_typing_in_the_next_row_loses_nothing() {
    let rig = Rig::new("name | city \n Alder", CITY);
    rig.sheet.before_next(Kind::Write, |book| book.type_in("A3", "Cedar"));
    assert_eq!(add(&rig, &["Birch"])["Birch"]["created"], true);
    assert_eq!(rig.data(), "name|city\nAlder\nBirch\nCedar");
}

#[test]
fn fields_are_added_under_the_headers_that_the_tab_has() {
    let rig = Rig::new("name | city \n Alder", "type | name | auto \n | city | TRUE");
    let fields = json!([
        {"name": "staff", "type": "integer", "auto": true, "min": 1, "instructions": "Count"},
        {"name": "City"},
        {"name": "hue", "type": "colour"},
    ]);
    let results =
        rig.server.call("filler_add_fields", json!({ "fields": fields }))["results"].take();
    assert_eq!(results["staff"], json!({"created": true}));
    assert_eq!(results["City"]["code"], "field_already_exists");
    assert_mentions(&results["hue"], &["invalid_argument", "colour"]);
    assert_eq!(
        rig.sheet.book().dump("fields"),
        "type|name|auto|instructions|min\n|city|TRUE\ninteger|staff|TRUE|Count|1"
    );
    assert_eq!(rig.data(), "name|city|staff\nAlder");
}

#[test]
fn a_field_without_a_column_gets_one_at_its_first_save() {
    let rig = Rig::new("name \n Alder", CITY);
    assert_eq!(rig.server.next(1), ["Alder"]);
    assert_eq!(rig.server.save("Alder", json!({"city": "Oslo"}))["city"], "saved");
    assert_eq!(rig.data(), "name|city\nAlder|Oslo");
}

#[test]
fn without_a_fields_tab_the_headers_are_the_fields() {
    let rig = Rig::with(Book::with(&[("data", "name | city \n Alder")]), &[]);
    let listed = rig.server.call("filler_list_fields", json!({"names": ["city"]}));
    assert_eq!(listed["fields"], json!([{"name": "city", "auto": false, "type": "string"}]));
    assert_mentions(rig.server.call(NEXT, json!({})), &["filler_init"]);
    assert_eq!(rig.server.save("Alder", json!({"city": "Oslo"}))["city"], "saved");
    let added =
        rig.server.call("filler_add_fields", json!({"fields": [{"name": "staff", "auto": true}]}));
    assert_eq!(
        (&added["results"]["staff"]["created"], rig.server.next(1)),
        (&json!(true), vec!["Alder".to_owned()])
    );
}
