//! Random saves against a model, on sheets that are long enough to span several blocks.

use fastrand::Rng;

use super::*;

const HEIGHT: u32 = 60;
const WIDTH: u32 = 5;

#[test]
fn after_random_saves_the_file_equals_the_model() {
    for seed in 0..6 {
        let mut random = Rng::with_seed(seed);
        let mut model = BTreeMap::new();
        let mut rig = Rig::spelt(&sheet(&mut random, &mut model));
        for _ in 0..10 {
            if random.u8(..4) == 0 {
                insert_row(&mut rig, random.u32(..HEIGHT), &mut model);
            } else {
                save_cells(&mut rig, &mut random, &mut model);
            }
            if random.u8(..5) == 0 {
                rig.store = Workbook::new(&rig.path);
            }
        }
        rig.assert_cache_is_true("A1:F80");
        model.retain(|_, value| *value != Value::Empty);
        let cells = rig.page("A:F").cells.into_iter().map(|(at, cell)| (at, cell.value));
        let read: BTreeMap<_, _> = cells.filter(|(_, value)| *value != Value::Empty).collect();
        assert!(read == model, "seed {seed}");
        let seen = rig.other_reader().worksheet_range("data").unwrap();
        assert_eq!(seen.used_cells().count(), model.len(), "seed {seed}");
        for (at, value) in &model {
            match (seen.get_value((at.row, at.column)).unwrap(), value) {
                (Data::DateTime(seen), Value::Date(day)) => {
                    assert_eq!(seen.as_datetime().unwrap().date(), *day);
                }
                (Data::Float(seen), Value::Number(number)) => assert_eq!(seen, number),
                (Data::Bool(seen), Value::Bool(flag)) => assert_eq!(seen, flag),
                (Data::String(seen), Value::Text(text)) => assert_eq!(seen, text),
                other => panic!("seed {seed}, {at}: {other:?}"),
            }
        }
    }
}

/// Rows are absent, empty or filled, and state their addresses only where they must or by chance.
fn sheet(random: &mut Rng, model: &mut BTreeMap<Position, Value>) -> String {
    let (mut xml, mut next_row) = (String::from("<sheetData>"), 0);
    for row in 0..HEIGHT {
        if random.u8(..4) == 0 {
            continue;
        }
        let stated = row != next_row || random.bool();
        xml += &if stated { format!("\n<row r=\"{}\">", row + 1) } else { "<row>".into() };
        let mut next_column = 0;
        for at in Area::new(row..row + 1, 0..WIDTH).positions() {
            if random.bool() {
                let stated = at.column != next_column || random.bool();
                let address = if stated { format!(" r=\"{at}\"") } else { String::new() };
                let content = at.to_string().repeat(random.usize(1..2000));
                xml += &format!("<c{address} t=\"inlineStr\"><is><t>{content}</t></is></c>");
                model.insert(at, text(&content));
                next_column = at.column + 1;
            }
        }
        xml += "</row>";
        next_row = row + 1;
    }
    xml + "</sheetData>"
}

fn insert_row(rig: &mut Rig, row: u32, model: &mut BTreeMap<Position, Value>) {
    assert_eq!(rig.add_rows(row + 1, &["new"]).unwrap(), [Outcome::WRITTEN]);
    let lower = model.split_off(&Position::new(row, 0));
    model
        .extend(lower.into_iter().map(|(at, value)| (Position::new(at.row + 1, at.column), value)));
    model.insert(Position::new(row, 0), text("new"));
}

fn save_cells(rig: &mut Rig, random: &mut Rng, model: &mut BTreeMap<Position, Value>) {
    let mut changes = BTreeMap::new();
    for _ in 0..random.usize(1..40) {
        changes
            .insert(Position::new(random.u32(..HEIGHT + 5), random.u32(..=WIDTH)), value(random));
    }
    let page = rig.page("A1:F80");
    let edit = |(&at, value): (&Position, &Value)| {
        Edit::replace(&page, at, Content::Value(value.clone()), &[]).unwrap()
    };
    let outcomes = rig.apply(changes.iter().map(edit).collect::<Vec<_>>());
    assert_eq!(outcomes, vec![Outcome::WRITTEN; changes.len()]);
    model.extend(changes);
}

fn value(random: &mut Rng) -> Value {
    let pieces = ["<", "&amp;", " ", "\r\n", "\u{1}", "_x0041", "_", "😀", "]]>", "=1", "</row>"];
    match random.u8(..7) {
        0 => Value::Empty,
        1 => Value::Bool(random.bool()),
        2 => Value::Number((random.f64() - 0.5) * 10_f64.powi(random.i32(-30..30))),
        3 => date(&format!("{}-02-28", random.u32(1900..9999))),
        4 => text(&"long ".repeat(6000)),
        _ => Value::Text((0..5).map(|_| random.choice(pieces).unwrap()).collect()),
    }
}
