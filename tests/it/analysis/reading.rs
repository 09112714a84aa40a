//! `sheet_read`: its report, filters and limits, and which files it reaches.

use serde_json::{Value as Json, json};

use crate::support::program::{Program, Server};

const STOCK: &str = "item,qty,zip,due\nbolt,8,00417,15.01.2026 09:00\nnut,10,12345,31.03.2026 17:30\n\
                     gear,20,00417,01.04.2026 08:00\ncog,NA,99999,\n";

/// The last sheet of a reply, without its name.
#[track_caller]
pub fn data(server: &Server, arguments: Json) -> String {
    let reply = server.try_call("sheet_read", arguments).unwrap();
    reply.rsplit('\u{c}').next().unwrap().split_once('\n').unwrap().1.to_owned()
}

fn on(content: &str) -> Program {
    let program = Program::new().with("SHEET_FILLER_SHEET", "stock.csv");
    program.write("stock.csv", content);
    program
}

#[test]
fn the_report_comes_first_and_then_a_map_or_the_values() {
    let program = on("a,b\n1,x\n2,y\n3,x\n");
    let (server, path) = (program.serve(), program.path("stock.csv").canonicalize().unwrap());
    let report = format!(
        "\u{c}file\nfile\tsource\n1\t{}\n\u{c}not read\nfile\tstatus\n\u{c}left behind\nfile\twhat\n\
         \u{c}sheets\nfile\tsheet\tsheet name\trecords\tmatches\tpositions\n",
        path.display()
    );
    let map =
        "1\t1\t\t3\t3\t1-3\n\u{c}fields\nfile\tsheet\tfield\tfield name\n1\t1\t1\ta\n1\t1\t2\tb\n";
    assert_eq!(server.try_call("sheet_read", json!({})).unwrap(), report.clone() + map);
    let asked = json!({"records": "*;1", "fields": "2;a", "filter": "@[1] == 'x'"});
    let values = "1\t1\t\t3\t2\t3;1\n\u{c}\nb\ta\nx\t3\nx\t1\n";
    assert_eq!(server.try_call("sheet_read", asked).unwrap(), report + values);
}

#[test]
fn a_filter_compares_numbers_dates_and_text_as_what_they_are() {
    let program = on(STOCK);
    let server = program.serve();
    let cases = [
        ("@[1] > 9", "nut gear"),
        ("@.qty > '9'", "nut gear"),
        ("10 == @['qty'] || @[-3] == 'NA'", "nut cog"),
        ("@[1] == '10'", "nut"),
        ("@.qty > 5 && !match(@.qty, '.0')", "bolt"),
        ("search(@.item, 'o') && length(@[0]) == 3", "cog"),
        ("@.ZIP == '00417'", "bolt gear"),
        ("@.due <= '2026-03-31'", "bolt nut"),
        ("@.due == ''", "cog"),
        ("@[?@ == '12345']", "nut"),
        ("@[2] == $[0][2]", "bolt gear"),
        ("@[9] == 'x' || @.item == '@[0] ], \\''", ""),
    ];
    for (filter, expected) in cases {
        let items = data(&server, json!({"fields": "item", "filter": filter}));
        assert_eq!(items.lines().skip(1).collect::<Vec<_>>().join(" "), expected, "{filter}");
    }
}

#[test]
fn a_refusal_names_the_cause() {
    let program = on(STOCK);
    let server = program.serve();
    let cases = [
        (json!({"fields": "qtty"}), "Did you mean \"qty\"?"),
        (json!({"filter": "@.qtty > 1"}), "Did you mean \"qty\"?"),
        (json!({"records": "1,2"}), "not a selection: \"1,2\""),
        (json!({"filter": "@[0] = 1"}), "not a filter"),
        (json!({"filter": "@[0]][?@[1]"}), "a single condition"),
        (json!({"filter": "(".repeat(50)}), "nests deeper"),
        (json!({"range": "A0"}), "not a range"),
        (json!({"pathname": "other.csv"}), "--dir"),
    ];
    for (arguments, cause) in cases {
        let refusal = server.refusal("sheet_read", arguments);
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn following_a_capped_reply_gives_every_record_once() {
    let rows: String = (1..=3000).map(|n| format!("{n},some words about number {n}\n")).collect();
    let program = on(&format!("id,words\n{rows}"));
    let (server, mut records, mut read) = (program.serve(), Some("1-*".to_owned()), String::new());
    while let Some(asked) = records {
        let reply = server.try_call("sheet_read", json!({"records": asked})).unwrap();
        assert!(reply.len() < 36_000);
        read += reply.split_once("id\twords\n").unwrap().1;
        records =
            reply.lines().find_map(|line| Some(line.split_once("ask for records ")?.1.into()));
    }
    assert_eq!(read.replace('\t', ","), rows);
}

#[test]
fn a_file_that_changed_is_read_again_even_with_its_old_size_and_time() {
    let program = on("name\nold\n");
    let (server, path) = (program.serve(), program.path("stock.csv"));
    let time = path.metadata().unwrap().modified().unwrap();
    assert_eq!(data(&server, json!({"sheet": "1"})), "name\nold\n");
    program.write("stock.csv", "name\nnew\n");
    std::fs::File::options().write(true).open(path).unwrap().set_modified(time).unwrap();
    assert_eq!(data(&server, json!({"sheet": "1"})), "name\nnew\n");
}

#[cfg(unix)]
#[test]
fn a_folder_is_read_one_level_deep_and_no_link_leads_out_of_it() {
    let program = Program::new();
    for name in ["in/a.CSV", "in/.hidden.csv", "in/b.txt", "in/c.json", "in/d/e.csv"] {
        program.write(name, "name\nopen\n");
    }
    std::os::unix::fs::symlink(
        program.write("out.csv", "name\nsecret\n"),
        program.path("in/f.csv"),
    )
    .unwrap();
    let server = program.serve_with(&["--dir", "in"]);
    let reply = server.try_call("sheet_read", json!({"pathname": "in", "sheet": "1"})).unwrap();
    for part in
        ["2\tno format\n3\tfailed: ", "not JSON", "4\tskipped: directory\n5\tfailed: ", "--dir"]
    {
        assert!(reply.contains(part), "{reply}");
    }
    assert!(reply.ends_with("name\nopen\n") && !reply.contains("secret"), "{reply}");
    assert!(program.run(&["read", "out.csv", "--tab", "1"]).contains("secret"));
}
