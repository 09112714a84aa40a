//! Sheets as people keep them.

use super::*;

#[test]
fn a_title_blank_rows_totals_and_notes_are_not_objects() {
    let data = "Tree survey \n\n name | City | staff \n Alder | | 1 \n\n Birch | | 2 \n Total | | =SUM(C4:C6) -> 3 \n\n Source: the registry";
    let rig = Rig::new(data, "Schema \n type | Auto? | Name \n String | x | city");
    assert_eq!(rig.server.next(9), ["Alder", "Birch"]);
    assert_eq!(rig.server.save("Birch", json!({"CITY": "Oslo"})), json!({"CITY": "saved"}));
    assert_eq!(rig.server.save("Total", json!({"city": "Oslo"}))["code"], "object_not_found");
    assert_eq!(rig.sheet.book().shown("B6"), "Oslo");
}

#[test]
fn a_fields_header_in_another_language_is_read_by_position() {
    let rig = Rig::new(
        "name | city \n Alder",
        "имя | описание | авто | инструкции \n city | | TRUE | Найди",
    );
    assert_eq!(
        rig.server.call(NEXT, json!({}))["objects"][0]["missing"][0]["instructions"],
        "Найди"
    );
}

#[test]
fn the_data_tab_is_the_named_one_then_data_then_the_links_then_the_first() {
    let first_key = |tabs: &[&str], named: &str, linked: bool| {
        let rows: Vec<_> = tabs.iter().map(|tab| format!("name | city \n in {tab}")).collect();
        let mut book = Book::with(&[("fields", CITY)]);
        tabs.iter().zip(&rows).for_each(|(tab, rows)| {
            book.add_tab(tab, rows.lines().map(|line| line.split('|').map(str::trim)))
        });
        let gid = book.tab("Q1").id;
        let rig = Rig::with(book, &[("SHEET_TAB_DATA", named)]);
        let link =
            format!("https://docs.google.com/spreadsheets/d/{}/edit#gid={gid}", rig.sheet.id);
        keys(
            &rig.server
                .call(NEXT, json!({"spreadsheet": if linked { &link } else { &rig.sheet.id }})),
        )
        .remove(0)
    };
    assert_eq!(first_key(&["it's!", "Q1", "Data"], "it's!", true), "in it's!");
    assert_eq!(first_key(&["it's!", "Q1", "Data"], "", true), "in Data");
    assert_eq!(first_key(&["it's!", "Q1"], "", true), "in Q1");
    assert_eq!(first_key(&["it's!", "Q1"], "", false), "in it's!");
}

#[test]
fn several_columns_can_make_the_key() {
    let book = Book::with(&[
        ("data", "city | year | firm \n | 2025 | Alder \n | 2026 | Alder"),
        ("fields", CITY),
    ]);
    let rig = Rig::with(book, &[("OBJECT_KEY_FIELD", "Firm, year")]);
    assert_eq!(rig.server.next(5), ["Alder | 2025", "Alder | 2026"]);
    rig.server.save("Alder | 2026", json!({"city": "Oslo"}));
    let added = rig
        .server
        .call("filler_add_objects_by_name", json!({"names": ["Birch|2026", "Alder|2025", "Elm"]}));
    assert_eq!(added["results"]["Alder|2025"]["code"], "object_already_exists");
    assert_eq!(added["results"]["Elm"]["code"], "invalid_argument");
    assert_eq!(rig.data(), "city|year|firm\n|2025|Alder\nOslo|2026|Alder\n|2026|Birch");
}

#[test]
fn a_key_is_what_a_person_sees_with_all_its_digits() {
    let data = numbered("id | city", 1_200) + "\n 46085 \n 1234567890123456 \n 1234567890123457";
    let rig = Rig::new(&data, CITY);
    rig.sheet.edit(|book| book.format("A1202", "DATE", "yyyy-mm-dd"));
    assert_eq!(rig.server.save("1234567890123457", json!({"city": "Oslo"}))["city"], "saved");
    assert_eq!(rig.server.save("2026-03-04", json!({"city": "Bergen"}))["city"], "saved");
    let book = rig.sheet.book();
    assert_eq!(["B1202", "B1203", "B1204"].map(|at| book.shown(at)), ["Bergen", "", "Oslo"]);
}

#[test]
fn duplicate_keys_and_headers_are_named_and_left_alone() {
    let rig = Rig::new(
        "name | city | zip | ZIP \n Alder \n Birch \n Alder",
        "name | auto \n city | 1 \n zip | 1",
    );
    let work = rig.server.call(NEXT, json!({"limit": 9}));
    assert_eq!(
        (keys(&work), work["objects"][0]["missing"].as_array().unwrap().len()),
        (vec!["Birch".into()], 1)
    );
    assert_mentions(&work["notices"], &["Alder", "zip (C1)", "ZIP (D1)"]);
    assert_mentions(rig.server.save("Alder", json!({"city": "Oslo"})), &["duplicate", "rows 2, 4"]);
    assert_eq!(rig.server.save("Birch", json!({"zip": "1"}))["zip"], "rejected_unknown_field");
    assert_eq!(rig.requests().1, 0);
}

#[test]
fn formulas_spills_merges_and_protected_cells_are_not_offered_or_written() {
    let rig = Rig::new(
        "name | city | area \n formula | =\"\" -> \n top \n covered \n locked \n free",
        "name | auto \n city | 1 \n area | 1",
    );
    rig.sheet.edit(|book| {
        book.merge("B3:B4");
        book.protect("B5");
        book.spill("C1:C6", "={\"area\"; ARRAYFORMULA(IF(A2:A=\"top\", 1, \"\"))}", "area");
    });
    assert_eq!(rig.server.next(9), ["top", "free"]);
    let status = |key: &str, field: &str| rig.server.save(key, json!({field: "x"}))[field].take();
    assert_eq!([status("formula", "city"), status("free", "area")], ["skipped_already_set"; 2]);
    assert_eq!([status("covered", "city"), status("locked", "city")], ["rejected_locked"; 2]);
    assert_eq!(
        (status("top", "city"), rig.status("city")["blocked"].take()),
        ("saved".into(), 2.into())
    );
}

#[test]
fn a_comment_goes_below_a_persons_note() {
    let rig = Rig::new("name | city \n Alder", CITY);
    rig.sheet.edit(|book| book.annotate("B2", "Ask first"));
    rig.save(
        json!([{"name": "Alder", "values": {"city": "Oslo"}, "comments": {"city": "Registry"}}]),
    );
    assert_eq!(rig.sheet.book().cell("B2").note.as_deref(), Some("Ask first\n\nRegistry"));
}

#[test]
fn rows_and_columns_that_moved_since_the_hand_out_are_found() {
    let rig = Rig::new(&numbered("name | city", 1_500), CITY);
    assert_eq!(rig.server.next(1), ["k0"]);
    rig.sheet.edit(|book| {
        book.sort("A2:B1501", 0, true);
        book.insert("B:B");
        book.insert("1:1");
        book.rename_tab("data", "trees");
    });
    assert_eq!(rig.server.save("k0", json!({"city": "Oslo"}))["city"], "saved");
    assert!(rig.sheet.book().dump("trees").ends_with("\nk1\nk0||Oslo"));
}

#[test]
fn a_column_put_in_front_of_the_key_does_not_send_values_to_other_rows() {
    let rig = Rig::new("id | city \n 2 \n 1", CITY);
    assert_eq!(rig.server.next(1), ["2"]);
    rig.sheet.edit(|book| {
        book.insert("A:A");
        [("A1", "rank"), ("A2", "1"), ("A3", "2")]
            .iter()
            .for_each(|(at, text)| book.type_in(at, text));
    });
    rig.server.save("2", json!({"city": "Oslo"}));
    assert_eq!(rig.data(), "rank|id|city\n1|2|Oslo\n2|1");
    assert_mentions(rig.server.call(NEXT, json!({})), &["OBJECT_KEY_FIELD"]);
}
