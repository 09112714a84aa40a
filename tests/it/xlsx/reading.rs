//! What is read from workbooks, however they spell it.

use rust_xlsxwriter::{Chart, ChartType, DataValidation, Format, Formula, Table, TableColumn};
use sheet_filler::table::{Lock, ZoneKind};

use super::*;

#[test]
fn text_is_read_in_all_its_spellings() {
    let mut rig = Rig::spelt(
        r#"<sheetData><!-- <c> --><row>
        <c t="inlineStr"><is><r><t>東</t></r><r><rPr><b/></rPr><t>京</t></r><rPh><t>トウ</t></rPh></is></c>
        <c t='str'><v>a_x000D_b _x005F_x0041_ &lt;&#65;</v></c>
        <c t="inlineStr"><is><t><![CDATA[<b>&amp;]]></t></is></c>
        <c t="e"><v>#N/A</v></c><c t="b"><v>0</v></c><c t="d"><v>2026-01-15</v></c><c vm="1"/>
        </row><row><c r="C5"><v>1.5E3</v></c></row></sheetData>"#,
    );
    let page = rig.page("A1:G5");
    let values: Vec<_> = page.cells.values().map(|cell| cell.value.clone()).collect();
    let texts = ["東京", "a\rb _x0041_ <A", "<b>&amp;"].map(text);
    assert_eq!(values[..3], texts);
    assert_eq!(values[3..6], [Value::Error("#N/A".into()), Value::Bool(false), date("2026-01-15")]);
    assert!(page.cell(at("G1")).is_occupied());
    assert_eq!(page.cell(at("C5")).value, Value::Number(1500.0));
    assert_eq!(page.tab.id, 7);
}

#[test]
fn number_formats_make_dates_and_padded_keys() {
    let formats = [
        "dd/mm/yyyy",
        "yyyy-mm-dd hh:mm",
        "h:mm AM/PM",
        "[h]:mm",
        "0.0 \"days\"",
        "00000",
        "\"ID\"-000",
    ];
    let numbers = [46037.0, 46037.5, 0.75, 1.5, 3.0, 417.0, 1234.0];
    let mut rig = Rig::with(&[], |sheet| {
        for ((column, code), number) in (0..).zip(formats).zip(numbers) {
            sheet
                .write_with_format(0, column, number, &Format::new().set_num_format(code))
                .unwrap();
        }
        sheet.set_column_format(8, &Format::new().set_num_format_index(14)).unwrap();
    });
    let page = rig.page("A1:I2");
    let shown: Vec<_> = page.row(0).map(|(_, cell)| cell.text()).collect();
    assert_eq!(
        shown,
        ["2026-01-15", "2026-01-15T12:00:00", "18:00:00", "1.5", "3", "00417", "ID-1234", ""]
    );
    assert!(page.cell(at("I2")).date_format && !page.cell(at("A2")).date_format);
}

#[test]
fn every_member_of_a_shared_formula_has_its_own_text() {
    let mut rig = Rig::spelt(
        r#"<sheetData><row r="1"><c r="B1"><f t="shared" ref="B1:C2" si="0">A1+$A1+SUM(A$1:A1)&amp;"A1"</f></c></row>
        <row r="2"><c r="C2"><f t="shared" si="0"/><v></v></c></row></sheetData>"#,
    );
    assert_eq!(rig.cell("C2").formula.unwrap(), r#"=B2+$A2+SUM(B$1:B2)&"A1""#);
}

#[test]
fn merges_arrays_and_tables_are_zones_and_a_chart_sheet_is_no_tab() {
    let mut rig = Rig::built(|book| {
        let sheet = data_tab(book, &[]);
        sheet.merge_range(0, 0, 0, 1, "title", &Format::new()).unwrap();
        sheet.write_dynamic_array_formula(0, 5, 2, 6, "=A1:B3").unwrap();
        let columns = [TableColumn::new().set_header("a"), TableColumn::new().set_header("b")];
        sheet
            .add_table(2, 0, 6, 1, &Table::new().set_columns(&columns).set_total_row(true))
            .unwrap();
        let mut chart = Chart::new(ChartType::Bar);
        chart.add_series().set_values("data!$A$4:$A$5");
        book.add_chartsheet().insert_chart(0, 0, &chart).unwrap();
        book.add_worksheet().set_hidden(true);
    });
    let tabs = rig.store.outline().unwrap().tabs;
    assert_eq!(tabs.iter().map(|tab| tab.hidden).collect::<Vec<_>>(), [false, true]);
    assert_eq!(rig.cell("B1").lock, Some(Lock::Covered));
    assert_eq!(
        ["F1", "G1", "F3", "F4"].map(|cell| rig.cell(cell).spilled),
        [false, true, true, false]
    );
    let zones = rig.page("A4").zones;
    assert_eq!((zones[0].area.to_string(), &zones[0].kind), ("A3:B6".into(), &ZoneKind::Table));
    assert!(Rig::packed(&with_pivot("<sheetData/>")).cell("F6").spilled);
}

#[test]
fn protection_follows_cell_row_and_column_styles_and_free_ranges() {
    let open = Format::new().set_unlocked();
    let mut rig = Rig::with(&[&["key"]], |sheet| {
        sheet.protect().set_column_format(1, &open).unwrap().set_row_format(4, &open).unwrap();
        sheet.write_blank(1, 2, &open).unwrap();
        sheet.write_blank(2, 1, &Format::new().set_bold()).unwrap();
        sheet.unprotect_range(7, 3, 8, 3).unwrap();
        sheet.unprotect_range_with_options(7, 4, 8, 4, "guarded", "secret").unwrap();
    });
    for cell in ["B2", "B900", "C2", "Z5", "D9"] {
        assert_eq!(rig.cell(cell).lock, None, "{cell}");
    }
    for cell in ["A2", "B3", "C3", "Z6", "D10", "E9"] {
        assert_eq!(rig.cell(cell).lock, Some(Lock::Protected), "{cell}");
    }
}

#[test]
fn dropdowns_are_resolved_where_that_takes_no_calculation() {
    let sources = ["$H$1:$H$5", "'my lists'!$A:$A", "Colours", "Sizes", "INDIRECT(A1)", "H1:H2"];
    let mut rig = Rig::built(|book| {
        let sheet = data_tab(book, &[]).write_column(0, 7, [1, 2]).unwrap();
        for (column, source) in (0..).zip(sources) {
            let rule = DataValidation::new().allow_list_formula(Formula::new(source));
            sheet.add_data_validation(1, column, 9, column, &rule).unwrap();
        }
        let rule = DataValidation::new().allow_list_strings(&["yes", " no"]).unwrap();
        sheet.add_data_validation(1, 6, 9, 6, &rule).unwrap();
        let lists = book.add_worksheet().set_name("my lists").unwrap();
        lists.write_column(0, 0, ["red", "blue"]).unwrap().write_column(1, 2, ["S", "M"]).unwrap();
        lists.add_table(0, 2, 2, 2, &Table::new().set_name("T")).unwrap();
        book.define_name("Colours", "='my lists'!$A$2").unwrap();
        book.define_name("Sizes", "=T[Column1]").unwrap();
    });
    let choices = |rig: &mut Rig, cell| rig.cell(cell).choices.unwrap_or_default().join("|");
    let found = ["A2", "B2", "C2", "D2", "E2", "F2", "G2"].map(|cell| choices(&mut rig, cell));
    assert_eq!(found, ["1|2", "red|blue", "blue", "S|M", "", "", "yes|no"]);
    rig.fill("H3", Value::Number(3.0));
    assert_eq!(choices(&mut rig, "A2"), "1|2|3");

    let mut newer = Rig::spelt(
        r#"<sheetData/><extLst><ext><x14:dataValidation type="list"><x14:formula1><xm:f>"a,b"</xm:f></x14:formula1><xm:sqref>A1 C1:C4</xm:sqref></x14:dataValidation></ext></extLst>"#,
    );
    assert_eq!(choices(&mut newer, "C2"), "a|b");
}

#[test]
fn only_another_writer_changes_the_revision() {
    let mut rig = Rig::with(&[&["key"]], |_| {});
    let first = rig.page("A1").revision;
    rig.fill("A2", text("ours"));
    rig.add_rows(3, &["appended"]).unwrap();
    assert_eq!(rig.page("A1").revision, first);
    fs::write(&rig.path, Rig::with(&[&["other"]], |_| {}).bytes()).unwrap();
    assert_ne!(rig.page("A1").revision, first);
    assert_eq!(rig.cell("A1").value, text("other"));
}
