//! Queries over several tabs and files.

use rust_xlsxwriter::Workbook;
use serde_json::json;

use super::query::SALES;
use crate::support::program::Program;

fn workbook(program: &Program, name: &str, tabs: &[(&str, i32)]) {
    let mut book = Workbook::new();
    for &(tab, amount) in tabs {
        let sheet = book.add_worksheet().set_name(tab).unwrap();
        sheet.write_row(0, 0, ["item", "amount"]).unwrap();
        sheet.write(1, 0, "bolt").unwrap().write(1, 1, amount).unwrap();
    }
    program.write(name, book.save_to_buffer().unwrap());
}

#[test]
fn tabs_and_files_join_also_by_using_and_natural() {
    let program = Program::new();
    program.write("sales.csv", SALES);
    workbook(&program, "prices.xlsx", &[("List price", 3), ("Cost", 2)]);
    let query = |sql| program.json(&["query", "--json", sql, "sales.csv", "prices.xlsx"]);
    let using = "SELECT qty * p.amount AS n FROM sales JOIN prices__list_price p USING (item)";
    assert_eq!(query(using), json!([{"n": 21}]));
    assert_eq!(query("SELECT count(*) AS n FROM sales NATURAL JOIN cost"), json!([{"n": 0}]));
    let doubt = program.fail(&["query", "SELECT * FROM prices", "prices.xlsx"]);
    assert!(doubt.contains("\"prices__list_price\", \"prices__cost\""), "{doubt}");
}

#[test]
fn files_of_one_stem_are_never_confused() {
    let program = Program::new();
    program.write("sales.csv", SALES);
    workbook(&program, "sales.xlsx", &[("Data", 3)]);
    let doubt = program.fail(&["query", "SELECT * FROM sales", "sales.csv", "sales.xlsx"]);
    assert!(doubt.contains("\"sales_csv\", \"sales_xlsx\""), "{doubt}");
    let both =
        ["query", "--json", "SELECT sum(amount) AS n FROM all_files", "sales.csv", "sales.xlsx"];
    assert_eq!(program.json(&both), json!([{"n": 137.5}]));
}

#[test]
fn a_folders_tabs_are_one_table_and_files_left_out_are_named() {
    let program = Program::new();
    workbook(&program, "months/jan.xlsx", &[("Sales", 10), ("Costs", 1)]);
    workbook(&program, "months/feb.xlsx", &[("Costs", 2), ("sales", 20)]);
    workbook(&program, "months/mar.xlsx", &[("Sale", 40)]);
    program.write("months/torn.xlsx", "not a workbook");
    let sql = "SELECT source, sum(amount) FROM months__sales GROUP BY source";
    let answer = program
        .serve_with(&["--dir", "months"])
        .call("sheet_query", json!({"sql": sql, "sources": ["months"]}));
    assert_eq!(answer["rows"], json!([["feb.xlsx", 20], ["jan.xlsx", 10]]));
    let left_out = &answer["files_left_out"];
    assert_eq!([&left_out[0]["file"], &left_out[1]["file"]], ["mar.xlsx", "torn.xlsx"]);
    assert!(left_out[0]["reason"].as_str().unwrap().contains("Did you mean \"Sale\"?"));
}

#[test]
fn stacked_files_line_up_by_column_name() {
    let program = Program::new();
    program.write("all/a.csv", "item,amount\nbolt,1.5\nnut,2\n");
    program.write("all/b.csv", "Amount;Item;Tax\n2,25;nut;1\n");
    program.write("all/people.csv", "name,town\nAda,Oslo\n");
    let sql = "SELECT sum(amount), sum(tax), count(*) FROM \"all\"";
    let answer = program
        .serve_with(&["--dir", "all"])
        .call("sheet_query", json!({"sql": sql, "sources": ["all"]}));
    assert_eq!(answer["rows"], json!([[5.75, 1, 3]]));
    let left_out = &answer["files_left_out"];
    assert_eq!([&left_out[0]["file"], &left_out[1]["file"]], ["people.csv", "a.csv"]);
}
