//! A report as people lay it out. North comes to 725, South to 1,275 and both to 2,000.

use rust_xlsxwriter::{ExcelDateTime, Format, Formula, Workbook};
use serde_json::{Value as Json, json};

use super::reading::data;
use crate::support::program::Program;
use crate::support::sheets::{Book, Sheets};

const SALES: [(u32, u32); 6] = [(5, 5), (10, 20), (20, 25), (3, 25), (8, 50), (16, 50)];
const AS_TEXT: &str = "Sales report\nFirst quarter\n\nRegion|Date|Qty|Price|Amount|Note
North|2026-01-15|5|5|25\n|2026-01-16|10|20|200\n|2026-01-17|20|25|500
South|2026-01-18|3|25|75\n|2026-01-19|8|50|400\n|2026-01-20|16|50|800
Total||62||2000\n\n* Amounts are in euros.";

pub fn workbook() -> Vec<u8> {
    let (mut book, plain) = (Workbook::new(), Format::new());
    let sheet = book.add_worksheet().set_name("Sales").unwrap();
    sheet.merge_range(0, 0, 0, 5, "Sales report", &plain).unwrap();
    sheet.write(1, 0, "First quarter").unwrap();
    sheet.write_row(3, 0, ["Region", "Date", "Qty", "Price", "Amount", "Note"]).unwrap();
    sheet.merge_range(4, 0, 6, 0, "North", &plain).unwrap();
    sheet.merge_range(7, 0, 9, 0, "South", &plain).unwrap();
    for (row, (qty, price)) in (4..).zip(SALES) {
        let date = ExcelDateTime::from_ymd(2026, 1, 11 + row as u8).unwrap();
        sheet.write_with_format(row, 1, &date, &Format::new().set_num_format("d-mmm")).unwrap();
        sheet.write_row(row, 2, [qty, price]).unwrap();
        let amount = Formula::new(format!("=C{0}*D{0}", row + 1));
        sheet.write(row, 4, amount.set_result((qty * price).to_string())).unwrap();
    }
    sheet.write(5, 5, "Late\ndelivery").unwrap();
    sheet.write(10, 0, "Total").unwrap();
    sheet.write(10, 4, Formula::new("=SUM(E5:E10)").set_result("2000")).unwrap();
    sheet.write(12, 0, "* Amounts are in euros.").unwrap();
    book.save_to_buffer().unwrap()
}

#[track_caller]
fn check_totals(program: &Program) -> Json {
    let server = program.serve();
    for (region, expected) in [("North", 725), ("South", 1275)] {
        let filter = format!("@.Region == '{region}'");
        let amounts = data(&server, json!({"fields": "Amount", "filter": filter}));
        assert_eq!(
            amounts.lines().skip(1).map(|n| n.parse::<u32>().unwrap()).sum::<u32>(),
            expected
        );
    }
    let table = server.call("sheet_map", json!({}))["tables"][0].take();
    assert_eq!(table["columns"][4]["sum"], 2000);
    assert_eq!(table["columns"][1]["min"], "2026-01-15");
    assert_eq!((&table["label"], &table["header_row"]), (&json!("Sales report"), &json!(4)));
    let decided = json!([
        "left out as title: rows 1-2",
        "left out as totals: row 11",
        "left out as note: row 13",
        "group labels are filled down in \"Region\""
    ]);
    assert_eq!(table["decided"], decided);
    table
}

#[test]
fn a_workbook_gives_the_right_totals() {
    let program = Program::new().with("SHEET_FILLER_SHEET", "sales.xlsx");
    program.write("sales.xlsx", workbook());
    assert_eq!(check_totals(&program)["range"], "A4:F10");

    let server = program.serve();
    let second = data(&server, json!({"sheet": "sales", "records": "2", "fields": "1;2;*"}));
    assert_eq!(second, "Region\tDate\tNote\nNorth\t2026-01-16\tLate␊delivery\n");
    let cells = data(&server, json!({"range": "Sales!D10:E11", "formulas": true}));
    assert_eq!(cells, "row\tD\tE\n10\t50\t=C10*D10\n11\t\t=SUM(E5:E10)\n");
}

#[test]
fn so_does_the_same_saved_as_csv() {
    let program = Program::new().with("SHEET_FILLER_SHEET", "sales.csv");
    program.write("sales.csv", AS_TEXT.replace('|', ";"));
    check_totals(&program);
}

#[test]
fn so_does_google_and_each_answer_is_fetched() {
    let mut book = Book::with(&[("Sales", AS_TEXT)]);
    book.merge("A5:A7");
    book.merge("A8:A10");
    book.type_in("F5", "'=not a formula");
    let sheets = Sheets::start();
    let spreadsheet = sheets.host(book);
    let program = Program::on_google(&sheets, &spreadsheet);
    check_totals(&program);

    let server = program.serve();
    let note = || data(&server, json!({"records": "1", "fields": "Note"}));
    assert_eq!(note(), "Note\n=not a formula\n");
    spreadsheet.edit(|book| book.type_in("F5", "new"));
    assert_eq!(note(), "Note\nnew\n");
}
