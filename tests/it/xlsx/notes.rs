//! Notes, and the drawing that goes with them.

use rust_xlsxwriter::{Note, Table};

use super::*;

const NOTES: &str = "xl/comments1.xml";
const BOXES: &str = "xl/drawings/vmlDrawing1.vml";

fn set_note(rig: &mut Rig, address: &str, note: &str) {
    let mut edit = rig.replacement(address, Content::Value(Value::Empty));
    edit.note = Some(note.into());
    assert_eq!(rig.apply([edit]), [Outcome::WRITTEN]);
    assert_eq!(rig.cell(address).note.unwrap_or_default(), note);
    rig.assert_cache_is_true("A1:C3");
}

#[test]
fn a_first_note_brings_its_parts_and_can_be_replaced_and_removed() {
    let mut rig = Rig::with(&[], |sheet| {
        sheet.add_table(0, 0, 2, 1, &Table::new()).unwrap();
    });
    set_note(&mut rig, "B2", "a <source>");
    rig.assert_has(SHEET, &[r#"r:id="rId3"/><tableParts"#]);
    rig.assert_has("[Content_Types].xml", &[NOTES, BOXES]);
    rig.assert_has(BOXES, &["<x:Row>1</x:Row><x:Column>1</x:Column>", "_x0000_s1025"]);
    set_note(&mut rig, "B3", "second");
    set_note(&mut rig, "B2", "another");
    set_note(&mut rig, "B2", "");
    assert_eq!(rig.parts()[BOXES].matches("<x:Row>").count(), 1);
    assert!(!rig.parts()[NOTES].contains("B2"));
}

#[test]
fn a_persons_note_keeps_its_runs_when_ours_is_added_and_taken_back() {
    let mut rig = Rig::with(&[], |sheet| {
        sheet.insert_note(1, 1, &Note::new("check this").set_author("Reviewer")).unwrap();
    });
    let (before, theirs) = (rig.parts(), rig.cell("B2").note.unwrap());
    assert!(before[NOTES].contains("<b/>"));
    let edit = rig.edit("B2", text("Oslo")).with_comment("from the atlas");
    rig.apply([edit]);
    let added = "<r><t xml:space=\"preserve\">\n\nfrom the atlas</t></r></text>";
    assert_eq!(rig.parts()[NOTES], before[NOTES].replace("</text>", added));
    set_note(&mut rig, "B2", &theirs);
    assert_eq!(rig.changed_since(&before), [SHEET]);
}

#[test]
fn boxes_never_share_an_id_with_those_of_another_tab() {
    let mut rig = Rig::built(|book| {
        data_tab(book, &[]).insert_note(0, 1, &Note::new("first")).unwrap();
        book.add_worksheet().insert_note(0, 0, &Note::new("second")).unwrap();
    });
    let page = rig.page("A:A");
    let edit =
        |row| Edit::fill(&page, Position::new(row, 0), text("x"), &[]).unwrap().with_comment("n");
    rig.apply((0..1100).map(edit).collect::<Vec<_>>());
    let all: String = rig.parts().into_values().collect();
    let ids: BTreeSet<_> = all.split("id=\"_x0000_s").skip(1).map(|rest| &rest[..4]).collect();
    assert_eq!(ids.len(), 1102);
    rig.assert_has(BOXES, &[r#"data="1,3""#]);
}

#[test]
fn a_threaded_comment_is_kept_and_the_remark_says_so() {
    let mut parts = bare_parts("<sheetData/>");
    let link = links(&[("threadedComment", "../thread.xml")]);
    parts.insert("xl/worksheets/_rels/sheet1.xml.rels".into(), link);
    let thread = r#"<ThreadedComments><threadedComment ref="B2"/></ThreadedComments>"#;
    parts.insert("xl/thread.xml".into(), thread.into());
    let mut rig = Rig::packed(&parts);
    let edit = rig.edit("B2", text("Oslo")).with_comment("source");
    let outcomes = rig.apply([edit]);
    assert!(
        matches!(&outcomes[0], Outcome::Written { remark: Some(r) } if r.contains("not added"))
    );
    assert_eq!(rig.changed_since(&parts), ["xl/workbook.xml", SHEET]);
}
