//! The same two records in each format that is only read.

use std::sync::Arc;

use arrow_array::types::Int8Type;
use arrow_array::{ArrayRef, DictionaryArray, Float32Array, RecordBatch, TimestampNanosecondArray};
use parquet::basic::Compression;
use parquet::data_type::{ByteArrayType, FloatType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use serde_json::{Value as Json, json};

use crate::support::program::Program;

/// 2026-01-15T12:00:00
const NOON: i64 = 1_768_478_400_000_000_000;

#[track_caller]
fn lines(program: &Program, name: &str) -> Json {
    let sheet = program.json(&["read", name, "--tab", "1", "--json"])[4].take();
    [&sheet["header"]].into_iter().chain(sheet["records"].as_array().unwrap()).cloned().collect()
}

#[test]
fn json_in_each_usual_shape() {
    let program = Program::new();
    let shapes = [
        r#"[{"item":"a","qty":1},{"qty":2,"item":"b"}]"#,
        "\u{feff}{\"item\":\"a\",\"qty\":1}\r\n\r\n{\"item\":\"b\",\"qty\":2}",
        r#"[["Stock list"],["item","qty"],["a",1],["b",2],["Total",3]]"#,
        r#"{"ok":true,"data":{"rows":[{"item":"a","qty":1},{"item":"b","qty":2}]}}"#,
        r#"{"columns":["item","qty"],"data":[["a",1],["b",2]]}"#,
        r#"{"item":["a","b"],"qty":[1,2]}"#,
        r#"[{"sheet name":"s","header":["item","qty"],"records":[["a","1"],["b","2"]]}]"#,
    ];
    for shape in shapes {
        program.write("a.JSON", shape);
        assert_eq!(
            lines(&program, "a.JSON"),
            json!([["item", "qty"], ["a", "1"], ["b", "2"]]),
            "{shape}"
        );
    }
}

#[test]
fn json_keeps_long_numbers_and_survives_any_depth() {
    let program = Program::new();
    program.write("a.json", r#"[{"id":12345678901234567890,"at":{"city":"Oslo"},"tags":[1, 2]}]"#);
    let expected = json!([["id", "at.city", "tags"], ["12345678901234567890", "Oslo", "[1,2]"]]);
    assert_eq!(lines(&program, "a.json"), expected);
    program.write("deep.json", r#"{"a":"#.repeat(50_000) + "1" + &"}".repeat(50_000));
    assert_eq!(lines(&program, "deep.json")[0][1], "a.a.a.a.a.a.a.a");
}

#[test]
fn sqlite_with_what_is_still_in_its_log_but_never_our_state() {
    let program = Program::new().with("SHEET_FILLER_SHEET", "a.db");
    let database = rusqlite::Connection::open(program.path("a.db")).unwrap();
    let script = "PRAGMA journal_mode = WAL; CREATE TABLE \"a\"\"b\" (item, qty); \
                  INSERT INTO \"a\"\"b\" VALUES ('a', 1); CREATE VIEW v AS SELECT 1";
    database.execute_batch(script).unwrap();
    let server = program.serve();
    assert_eq!(server.call("sheet_map", json!({}))["tables"][0]["rows"], 1);
    database.execute_batch("INSERT INTO \"a\"\"b\" VALUES ('Total', 1)").unwrap();
    assert_eq!(server.call("sheet_map", json!({}))["tables"][0]["rows"], 2);
    drop(database);
    assert_eq!(lines(&program, "a.db"), json!([["item", "qty"], ["a", "1"], ["Total", "1"]]));
    assert!(!program.path("a.db-shm").exists());

    program.write("home/state.db", std::fs::read(program.path("a.db")).unwrap());
    assert!(program.fail(&["read", "home/state.db"]).contains("outside"));
}

#[test]
fn parquet_and_arrow_give_the_same() {
    let program = Program::new();
    let columns: [(_, ArrayRef); 3] = [
        ("item", Arc::new(DictionaryArray::<Int8Type>::from_iter(["a", "b"]))),
        ("share", Arc::new(Float32Array::from(vec![Some(0.1), None]))),
        ("at", Arc::new(TimestampNanosecondArray::from(vec![NOON; 2]))),
    ];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let mut arrow = arrow_ipc::writer::FileWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    arrow.write(&batch).unwrap();
    program.write("a.arrow", arrow.into_inner().unwrap());

    let schema = "message m { required binary item (STRING); optional float share; \
                  required int64 at (TIMESTAMP(NANOS, false)); }";
    let schema = parquet::schema::parser::parse_message_type(schema).unwrap();
    let settings = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut file = SerializedFileWriter::new(Vec::new(), schema.into(), settings.into()).unwrap();
    let mut group = file.next_row_group().unwrap();
    for place in 0..3 {
        let mut column = group.next_column().unwrap().unwrap();
        let written = match place {
            0 => column.typed::<ByteArrayType>().write_batch(&["a".into(), "b".into()], None, None),
            1 => column.typed::<FloatType>().write_batch(&[0.1], Some(&[1, 0]), None),
            _ => column.typed::<Int64Type>().write_batch(&[NOON; 2], None, None),
        };
        written.and_then(|_| column.close()).unwrap();
    }
    group.close().unwrap();
    program.write("a.parquet", file.into_inner().unwrap());

    let noon = "2026-01-15T12:00:00";
    for name in ["a.arrow", "a.parquet"] {
        assert_eq!(
            lines(&program, name),
            json!([["item", "share", "at"], ["a", "0.1", noon], ["b", "", noon]])
        );
    }
}

#[test]
fn a_damaged_file_is_refused_by_name() {
    let program = Program::new();
    for kind in ["xls", "xlsb", "ods", "json", "sqlite", "parquet", "arrow", "mtsv"] {
        let name = format!("bad.{kind}");
        program.write(&name, "a\tb\nnot what it says\n");
        let refusal = program.fail(&["map", &name]);
        assert!(refusal.contains("Cannot read") && refusal.contains(&name), "{refusal}");
    }
}
