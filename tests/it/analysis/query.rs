//! `sheet_query` and `sheet-filler query`, on single files.

use rust_xlsxwriter::{Format, Formula, Workbook};
use serde_json::{Value as Json, json};

use crate::support::program::{Program, Server};

pub const SALES: &str =
    "region,item,qty,amount\nNorth,bolt,7,9\nSouth,nut,2,100\nNorth,nut,4,25.5\n";

/// A server whose current spreadsheet is `t.csv`.
fn on(csv: &str) -> (Program, Server) {
    let program = Program::new().with("SHEET_FILLER_SHEET", "t.csv");
    program.write("t.csv", csv);
    let server = program.serve();
    (program, server)
}

#[track_caller]
fn ask(server: &Server, sql: &str) -> Json {
    server.call("sheet_query", json!({"sql": sql}))
}

#[track_caller]
fn rows(server: &Server, sql: &str) -> Json {
    ask(server, sql)["rows"].take()
}

#[track_caller]
fn refused(server: &Server, sql: &str, cause: &str) {
    let message = server.refusal("sheet_query", json!({"sql": sql}));
    assert!(message.contains(cause), "{sql}: {message}");
}

#[test]
fn an_untidy_workbook_gives_the_analysts_totals() {
    let (program, mut book, plain) = (Program::new(), Workbook::new(), Format::new());
    let sheet = book.add_worksheet();
    sheet.merge_range(0, 0, 0, 4, "Sales report", &plain).unwrap();
    sheet.write_row(3, 0, ["Region", "Item", "Qty", "Amount", "Note"]).unwrap();
    sheet.merge_range(4, 0, 6, 0, "North", &plain).unwrap();
    sheet.merge_range(7, 0, 9, 0, "South", &plain).unwrap();
    for (row, amount) in (4..).zip([25, 300, 400, 75, 500, 700]) {
        sheet.write(row, 1, format!("item {row}")).unwrap().write(row, 2, amount / 25).unwrap();
        let formula = Formula::new(format!("=C{}*25", row + 1)).set_result(amount.to_string());
        sheet.write(row, 3, formula).unwrap();
    }
    sheet.write(5, 4, "two\nlines").unwrap().write(10, 0, "Total").unwrap();
    sheet.write(10, 3, Formula::new("=SUM(D5:D10)").set_result("2000")).unwrap();
    sheet.write(12, 0, "* Amounts exclude tax.").unwrap();
    book.save(program.path("Q1 report.xlsx")).unwrap();

    let query = |sql| program.json(&["query", "--json", sql, "Q1 report.xlsx"]);
    assert_eq!(
        query("SELECT Region, sum(Amount) AS total FROM q1_report GROUP BY 1"),
        json!([{"Region": "North", "total": 725}, {"Region": "South", "total": 1275}])
    );
    assert_eq!(query("SELECT sum(amount) AS n FROM \"Q1 report\""), json!([{"n": 2000}]));
}

#[test]
fn numbers_are_numbers_and_codes_are_text() {
    let (_program, server) = on("zip;land;betrag\n00417;NA;1.234,50\n10115;DE;257.083.126,36\n");
    assert_eq!(
        rows(&server, "SELECT * FROM t"),
        json!([["00417", "NA", 1234.5], ["10115", "DE", 257083126.36]])
    );
}

#[test]
fn text_among_numbers_is_counted_and_never_wins() {
    let (_program, server) = on("id,amount\na,9\nb,pending\nc,100\nd,26\n");
    let answer = ask(&server, "SELECT max(amount), avg(amount), count(amount) FROM t");
    assert_eq!(answer["rows"], json!([[100, 45, 3]]));
    let left_out =
        json!([{"table": "t", "column": "amount", "count": 1, "examples": ["B3: \"pending\""]}]);
    assert_eq!(answer["cells_left_out"], left_out);
    assert!(answer["fetched_at"].is_string() && answer["truncated"] == false);
    assert!(ask(&server, "SELECT id FROM t")["cells_left_out"].is_null());
    refused(&server, "SELECT sum(id) FROM t", "not a column of numbers");
}

#[test]
fn dividing_keeps_fractions_and_joining_text_adds_none() {
    let (_program, server) = on(SALES);
    assert_eq!(rows(&server, "SELECT qty / 2 FROM t LIMIT 1"), json!([[3.5]]));
    assert_eq!(rows(&server, "SELECT qty || 'x' FROM t LIMIT 1"), json!([["7x"]]));
}

#[test]
fn the_added_functions_work() {
    let (_program, server) = on(SALES);
    let sql = "SELECT median(qty), percentile(qty, 25), round(stdev(qty), 4), sqrt(16), upper('größe'), \
        lower('É'), sum(item REGEXP '^n'), (SELECT sum(value) FROM json_each('[1,2]')) FROM t";
    assert_eq!(rows(&server, sql), json!([[4, 3, 2.5166, 4, "GRÖSSE", "é", 2, 3]]));
}

#[test]
fn a_mistake_is_an_error_that_names_what_was_meant() {
    let (_program, server) = on(SALES);
    refused(&server, "SELECT sum(\"amout\") FROM t", "Did you mean \"amount\"?");
    refused(&server, "SELECT t.regoin FROM t", "Did you mean \"region\"?");
    refused(&server, "SELECT * FROM t WHERE region = \"North\"", "single quotes");
    refused(&server, "SELECT * FROM sales", "The tables are \"t\".");
    refused(&server, "SELECT * FROM t WHERE qty = :n", "no parameter");
}

#[test]
fn only_one_select_is_run() {
    let (program, server) = on(SALES);
    for sql in [
        "DELETE FROM t",
        "WITH x AS (SELECT 1) DELETE FROM t",
        "ATTACH 'copy.db' AS other",
        "VACUUM INTO 'copy.db'",
        "PRAGMA table_info(t)",
        "SELECT name FROM sqlite_master",
        "SELECT 1; SELECT 2",
        "",
    ] {
        refused(&server, sql, "Queries only read");
    }
    refused(&server, "SELECT length(zeroblob(1e8))", "over 2 MiB");
    assert!(!program.path("copy.db").exists());
    assert_eq!(rows(&server, "SELECT count(*) FROM t;"), json!([[3]]));
}

#[test]
fn an_empty_result_shows_what_the_filtered_columns_hold() {
    let (_program, server) = on(SALES);
    for sql in [
        "SELECT item FROM t WHERE region = 'suoth'",
        "SELECT sum(qty) FROM t WHERE region = 'suoth'",
    ] {
        let held = json!([{"table": "t", "column": "region", "distinct": 2, "values": ["South", "North"]}]);
        assert_eq!(ask(&server, sql)["filtered_columns_hold"], held);
    }
}

#[test]
fn columns_of_one_name_are_all_kept() {
    let (program, server) = on(SALES);
    let sql = "SELECT qty AS n, amount AS n, 0 AS n_2 FROM t LIMIT 1";
    assert_eq!(ask(&server, sql)["columns"], json!(["n", "n", "n_2"]));
    assert_eq!(program.json(&["query", "--json", sql]), json!([{"n": 7, "n_3": 9, "n_2": 0}]));
}

#[test]
fn a_changed_file_gives_a_new_answer() {
    let (program, server) = on(SALES);
    assert_eq!(rows(&server, "SELECT sum(qty) FROM t"), json!([[13]]));
    assert_eq!(rows(&server, "SELECT max(item), sum(qty) FROM t"), json!([["nut", 13]]));
    program.write("t.csv", SALES.replace(",7,", ",8,"));
    assert_eq!(rows(&server, "SELECT sum(qty) FROM t"), json!([[14]]));
}

#[test]
fn a_long_result_is_cut_visibly_and_repeats_keep_their_answers_and_order() {
    let lines: String =
        (0..12_001).map(|id| format!("{id},g{},{}\n", (id + 1) % 3, id % 7)).collect();
    let (_program, server) = on(&format!("id,team,n\n{lines}"));
    let cut = ask(&server, "SELECT * FROM t");
    assert!(cut["truncated"] == true && cut["more"].is_string() && cut.to_string().len() < 37_000);
    let most = server.call("sheet_query", json!({"sql": "SELECT id FROM t", "max_rows": 20_000}));
    assert_eq!(
        (most["rows"].as_array().unwrap().len(), &most["truncated"]),
        (10_000, &json!(true))
    );
    for least in [0, 3, 5, 3] {
        let sum = |team| {
            (0..12_001)
                .filter(|id| (id + 1) % 3 == team && id % 7 >= least)
                .map(|id| id % 7)
                .sum::<i32>()
        };
        let sql = format!("SELECT team, sum(n) FROM t WHERE n >= {least} GROUP BY team");
        assert_eq!(rows(&server, &sql), json!([["g0", sum(0)], ["g1", sum(1)], ["g2", sum(2)]]));
        assert_eq!(rows(&server, "SELECT team FROM t LIMIT 3"), json!([["g1"], ["g2"], ["g0"]]));
    }
}

#[test]
fn an_agent_reads_only_what_was_opened() {
    let (program, server) = on(SALES);
    program.write("other.csv", SALES);
    let refusal = server
        .refusal("sheet_query", json!({"sql": "SELECT * FROM other", "sources": ["other.csv"]}));
    assert!(refusal.contains("--dir"), "{refusal}");
}

#[test]
fn a_narrow_table_without_a_header_may_start_in_the_first_row() {
    let (_program, server) = on("2021-01-01,15\n2021-01-02,16\n");
    assert_eq!(rows(&server, "SELECT sum(B) FROM t"), json!([[31]]));
}
