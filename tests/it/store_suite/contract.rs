//! The cases. Each sets up and judges the sheet through the rig, never through the store alone.

use chrono::NaiveDate;
use sheet_filler::rules::{Content, Edit, NewTab, Plan, Refusal};
use sheet_filler::store::{Outcome, Selection, Store};
use sheet_filler::table::{Area, Page, Position, Value};

use super::{Rig, entries};
use crate::support::plans::{self, adding, anchors, at, fill, plan, text};

const TABLE: &str = "name|city|staff\nAcme||12\nBolt|Rome\nCore";

async fn start(rig: &impl Rig, rows: &str) -> (Box<dyn Store>, Page) {
    rig.put(&entries(rows)).await;
    let store = rig.open();
    let page = reread(rig, &*store).await;
    (store, page)
}

async fn reread(rig: &impl Rig, store: &dyn Store) -> Page {
    plans::page(store, &rig.title("data"), &["1:600"]).await
}

/// Applies a plan and tidies up, as a process does that then goes idle.
async fn apply(store: &dyn Store, plan: &Plan) -> Vec<Outcome> {
    let outcomes = store.apply(plan).await.unwrap();
    store.tidy().await;
    outcomes
}

async fn write(store: &dyn Store, plan: &Plan) {
    assert_eq!(apply(store, plan).await, vec![Outcome::WRITTEN; plan.edits.len()]);
}

async fn assert_holds(rig: &impl Rig, tab: &str, rows: &str) {
    let spell = |(at, content)| match content {
        Content::Value(Value::Empty) => None,
        Content::Value(value) => Some(format!("{at} {value}")),
        Content::Formula(formula) => Some(format!("{at} {formula}")),
    };
    let found: Vec<_> = rig.look(&rig.title(tab)).await.into_iter().filter_map(spell).collect();
    let expected = entries(rows).into_iter().map(|entry| (entry.at, entry.content));
    assert_eq!(found, expected.filter_map(spell).collect::<Vec<_>>());
}

/// Plans to fill B2, lets a person leave the tab as `rows`, and expects it to stay so.
async fn assert_yields_to(rig: &impl Rig, rows: &str) {
    let (store, page) = start(rig, TABLE).await;
    rig.put(&entries(rows)).await;
    assert_eq!(apply(&*store, &plan([fill(&page, "B2", text("Oslo"))])).await, [Outcome::STALE]);
    assert_holds(rig, "data", rows).await;
}

/// Writes the values down column B, and gives their outcomes and what the sheet then holds.
async fn round_trip(rig: &impl Rig, values: &[Value]) -> Vec<(Outcome, Content, Value)> {
    let keys: String = (0..values.len()).map(|n| format!("\nkey{n}")).collect();
    let (store, page) = start(rig, &format!("name|value{keys}")).await;
    let edits = values.iter().zip(2..).map(|(v, row)| fill(&page, &format!("B{row}"), v.clone()));
    let outcomes = apply(&*store, &plan(edits)).await;
    let page = reread(rig, &*rig.open()).await;
    let held = rig.look(&rig.title("data")).await.into_iter();
    let held: Vec<_> = held.filter(|(at, _)| at.column == 1 && at.row > 0).collect();
    assert_eq!(held.len(), values.len());
    let found = |(outcome, (at, content))| (outcome, content, page.cell(at).value);
    outcomes.into_iter().zip(held).map(found).collect()
}

pub async fn a_scan_and_a_read_agree_with_the_sheet(rig: &impl Rig) {
    let rows = "name|city|staff\nAcme||12\n\nÅse 😀|a, \"b\"|-0.5";
    let (store, page) = start(rig, rows).await;
    let grid = store.scan(&page.tab).await.unwrap();
    let lines = rows.lines().chain([""]).zip(0..);
    for (line, row) in lines {
        for (cell, column) in line.split('|').chain([""]).zip(0..) {
            let at = Position::new(row, column);
            assert_eq!([grid.get(at).to_string(), page.text(at)], [cell, cell], "{at}");
        }
    }
}

pub async fn areas_may_reach_past_the_edge(rig: &impl Rig) {
    let (store, page) = start(rig, TABLE).await;
    let select = |area| Selection { tab: page.tab.clone(), areas: vec![area] };
    let beyond = Area::new(page.tab.height..Area::EDGE, page.tab.width..Area::EDGE);
    let pages = store.read(&[select(Area::ALL), select(beyond.clone())]).await.unwrap();
    assert_eq!((pages.len(), pages[0].text(at("A4"))), (2, "Core".into()));
    assert!(!pages[1].cell(beyond.start()).is_occupied());
}

pub async fn a_fill_changes_only_its_cells(rig: &impl Rig) {
    let (store, page) = start(rig, TABLE).await;
    let edits = [("B2", text("Oslo")), ("C4", Value::Number(7.0)), ("B4", text("Bern"))];
    write(&*store, &plan(edits.map(|(at, value)| fill(&page, at, value)))).await;
    assert_holds(rig, "data", "name|city|staff\nAcme|Oslo|12\nBolt|Rome\nCore|Bern|7").await;
    assert_eq!(reread(rig, &*store).await.text(at("B4")), "Bern");
}

pub async fn values_keep_their_type<R: Rig>(rig: &R) {
    let day = NaiveDate::from_ymd_opt(2024, 2, 29).unwrap();
    let numbers = [0.0, -2.5, 0.1 + 0.2, 123_456_789_012_345.0].map(Value::Number);
    let moment = Value::DateTime(day.and_hms_opt(13, 5, 59).unwrap());
    let values = [&numbers[..], &[Value::Bool(false), Value::Date(day), moment]].concat();
    for (found, value) in round_trip(rig, &values).await.into_iter().zip(values) {
        let value = if R::TYPED { value } else { text(&value.to_string()) };
        assert_eq!(found, (Outcome::WRITTEN, Content::Value(value.clone()), value));
    }
}

pub async fn text_stays_text<R: Rig>(rig: &R) {
    let texts = [
        "00417",
        "+1 202 555 0142",
        "=2+3",
        "@home",
        "TRUE",
        "2024-01-02",
        "1e5",
        "'quoted",
        "a,\"b\";c\td",
        "two\nlines",
        "<b>&amp;</b>",
        "_x000D_",
        "日本語 😀",
    ];
    for (found, sent) in round_trip(rig, &texts.map(text)).await.into_iter().zip(texts) {
        let (Outcome::Written { remark }, held, read) = found else { panic!("{sent}: {found:?}") };
        // Only a store without types may change the spelling, and it has to say so.
        let guarded = remark.is_some() && !R::TYPED;
        let expected = if guarded { text(&format!("'{sent}")) } else { text(sent) };
        assert_eq!((held, read), (Content::Value(expected), text(sent)));
        assert!(R::TYPED || guarded || !sent.starts_with(['=', '@']), "{sent} would be run");
    }
}

pub async fn the_longest_text_fits(rig: &impl Rig) {
    let long = text(&"😀".repeat(rig.open().profile().longest_text / 2));
    let found = round_trip(rig, std::slice::from_ref(&long)).await;
    assert!(found == [(Outcome::WRITTEN, Content::Value(long.clone()), long)]);
}

pub async fn zero_and_blank_formulas_are_occupied<R: Rig>(rig: &R) {
    let (store, page) = start(rig, "name|a|b|c\nAcme|0|=\"\"| ").await;
    let refusal = |address| Refusal::to_fill(at(address), &page.cell(at(address)));
    assert_eq!(refusal("B2"), Some(Refusal::Occupied(at("B2"))));
    let formula = if R::TYPED { Refusal::Formula } else { Refusal::Occupied };
    assert_eq!(refusal("C2"), Some(formula(at("C2"))));
    assert!(store.scan(&page.tab).await.unwrap().is_occupied(at("C2")));
    write(&*store, &plan([fill(&page, "D2", text("was a space"))])).await;
    assert_holds(rig, "data", "name|a|b|c\nAcme|0|=\"\"|was a space").await;
}

pub async fn a_value_typed_since_the_read_is_kept(rig: &impl Rig) {
    let (store, page) = start(rig, TABLE).await;
    rig.put(&entries("name|city|staff\nAcme|Bergen|12\nBolt|Rome\nCore")).await;
    let plan = plan([fill(&page, "B2", text("Oslo")), fill(&page, "B4", text("Bern"))]);
    assert_eq!(apply(&*store, &plan).await, [Outcome::STALE, Outcome::WRITTEN]);
    assert_holds(rig, "data", "name|city|staff\nAcme|Bergen|12\nBolt|Rome\nCore|Bern").await;
}

pub async fn a_formula_typed_since_the_read_is_kept(rig: &impl Rig) {
    assert_yields_to(rig, "name|city|staff\nAcme|=LEFT(A1,0)|12\nBolt|Rome\nCore").await;
}

pub async fn no_value_lands_in_a_row_that_moved(rig: &impl Rig) {
    assert_yields_to(rig, "name|city|staff\nCore\nBolt|Rome\nAcme||12").await;
    assert_yields_to(rig, "name|city|staff\nBolt|Rome\nCore").await;
    assert_yields_to(rig, "name|city|staff\n\nAcme||12\nBolt|Rome\nCore").await;
}

pub async fn no_value_lands_in_a_column_that_moved(rig: &impl Rig) {
    assert_yields_to(rig, "name|staff|city\nAcme|12\nBolt||Rome\nCore").await;
    assert_yields_to(rig, "name||city|staff\nAcme|||12\nBolt||Rome\nCore").await;
}

pub async fn a_plan_cannot_be_applied_twice(rig: &impl Rig) {
    let (store, page) = start(rig, TABLE).await;
    write(&*store, &plan([fill(&page, "B2", text("Oslo"))])).await;
    assert_eq!(apply(&*store, &plan([fill(&page, "B2", text("Bern"))])).await, [Outcome::STALE]);
    assert_holds(rig, "data", "name|city|staff\nAcme|Oslo|12\nBolt|Rome\nCore").await;
}

pub async fn a_comment_goes_below_a_persons_note(rig: &impl Rig) {
    let (store, page) = start(rig, "name|city\nAcme|^Ask Kim\nBolt\nCore|^Unsure").await;
    let commented = |at| fill(&page, at, text("Oslo")).with_comment("From <the> register");
    let plan = plan([commented("B2"), commented("B3"), fill(&page, "B4", text("Bern"))]);
    let outcomes = apply(&*store, &plan).await;
    assert!(outcomes.iter().all(|outcome| matches!(outcome, Outcome::Written { .. })));
    assert_holds(rig, "data", "name|city\nAcme|Oslo\nBolt|Oslo\nCore|Bern").await;
    let page = reread(rig, &*rig.open()).await;
    let expected = ["Ask Kim\n\nFrom <the> register", "From <the> register", "Unsure"];
    let expected = expected.map(|note| store.profile().has_notes.then(|| note.to_owned()));
    assert_eq!(["B2", "B3", "B4"].map(|address| page.cell(at(address)).note), expected);
}

pub async fn a_note_changed_since_the_read_is_kept(rig: &impl Rig) {
    let (store, page) = start(rig, "name|city\nAcme").await;
    rig.put(&entries("name|city\nAcme|^Ask Kim")).await;
    let outcomes = apply(&*store, &plan([fill(&page, "B2", text("Oslo")).with_comment("x")])).await;
    let has_notes = store.profile().has_notes;
    assert_eq!(outcomes == [Outcome::STALE], has_notes);
    let note = reread(rig, &*rig.open()).await.cell(at("B2")).note;
    assert_eq!(note.as_deref(), has_notes.then_some("Ask Kim"));
}

pub async fn a_value_can_be_replaced_and_taken_back<R: Rig>(rig: &R) {
    let (store, page) = start(rig, TABLE).await;
    let replace = |cell, content| Edit::replace(&page, at(cell), content, &anchors(cell)).unwrap();
    let cleared = replace("B3", Content::Value(Value::Empty));
    write(&*store, &plan([cleared, replace("C2", Content::Value(text("many")))])).await;
    let formula = replace("C3", Content::Formula("=LEN(A3)".into()));
    let outcome = apply(&*store, &plan([formula])).await.remove(0);
    assert_eq!(matches!(outcome, Outcome::Refused(_)), !R::TYPED, "{outcome:?}");
    let formula = if R::TYPED { "=LEN(A3)" } else { "" };
    assert_holds(rig, "data", &format!("name|city|staff\nAcme||many\nBolt||{formula}\nCore")).await;
}

pub async fn new_rows_push_down_what_is_below(rig: &impl Rig) {
    let (store, page) = start(rig, "name|staff\nAcme|12\nTotal|12\n\nSource: register").await;
    write(&*store, &adding(&page, 3, &["Bolt", "Core"])).await;
    assert_holds(rig, "data", "name|staff\nAcme|12\nBolt\nCore\nTotal|12\n\nSource: register")
        .await;
}

pub async fn the_grid_grows_for_new_rows_and_columns(rig: &impl Rig) {
    let (store, page) = start(rig, TABLE).await;
    let keys: Vec<_> = (0..40).map(|n| format!("key{n}")).collect();
    write(&*store, &adding(&page, 5, &keys.iter().map(String::as_str).collect::<Vec<_>>())).await;
    let page = reread(rig, &*store).await;
    let heading = |n| Edit::heading(&page, Position::new(0, n), &format!("h{n}"), &[at("C1")]);
    write(&*store, &plan((3..30).map(|column| heading(column).unwrap()))).await;
    let headings: String = (3..30).map(|column| format!("|h{column}")).collect();
    let rows = TABLE.replacen('\n', &format!("{headings}\n"), 1);
    assert_holds(rig, "data", &format!("{rows}\n{}", keys.join("\n"))).await;
}

fn new_fields(rig: &impl Rig, first: &str) -> Plan {
    let (header, rows) =
        (vec!["name".into(), "size".into()], vec![vec![text(first), Value::Number(2.0)]]);
    Plan { new_tabs: vec![NewTab { title: rig.title("fields"), header, rows }], ..Plan::default() }
}

pub async fn a_new_tab_has_its_header_and_rows(rig: &impl Rig) {
    let (store, _) = start(rig, TABLE).await;
    write(&*store, &new_fields(rig, "city")).await;
    assert_holds(rig, "fields", "name|size\ncity|2").await;
    assert_holds(rig, "data", TABLE).await;
    assert_eq!(plans::page(&*store, &rig.title("fields"), &["1:2"]).await.text(at("A2")), "city");
}

pub async fn a_new_tab_never_replaces_one(rig: &impl Rig) {
    let (store, _) = start(rig, TABLE).await;
    write(&*rig.open(), &new_fields(rig, "first")).await;
    assert!(store.apply(&new_fields(rig, "second")).await.is_err());
    assert_holds(rig, "fields", "name|size\nfirst|2").await;
}

pub async fn five_thousand_cells_go_in_one_plan(rig: &impl Rig) {
    let name = |at: Position| format!("r{}c{}", at.row, at.column);
    let table = |filled: bool| {
        let cell = |at: Position| (filled || at.row == 0 || at.column == 0).then(|| name(at));
        let line = |row| (0..11).filter_map(|c| cell(Position::new(row, c))).collect::<Vec<_>>();
        (0..501).map(|row| line(row).join("|")).collect::<Vec<_>>().join("\n")
    };
    let (store, page) = start(rig, &table(false)).await;
    let cells = Area::new(1..501, 1..11).positions();
    write(&*store, &plan(cells.map(|at| fill(&page, &at.to_string(), text(&name(at)))))).await;
    assert_holds(rig, "data", &table(true)).await;
}

pub async fn another_stores_write_is_seen(rig: &impl Rig) {
    let (store, page) = start(rig, TABLE).await;
    write(&*rig.open(), &plan([fill(&page, "B2", text("Oslo"))])).await;
    let now = reread(rig, &*store).await;
    assert_eq!(now.text(at("B2")), "Oslo");
    assert!(now.revision.is_none() || now.revision != page.revision);
    write(&*store, &plan([fill(&page, "B4", text("Bern"))])).await;
    assert_holds(rig, "data", "name|city|staff\nAcme|Oslo|12\nBolt|Rome\nCore|Bern").await;
}
