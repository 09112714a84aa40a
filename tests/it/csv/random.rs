//! Random dialects and edits against a model: the cells come out right and no other row changes.

use fastrand::Rng;
use sheet_filler::store::csv::read_file;

use super::*;

const PIECES: [&str; 16] =
    ["oak", "Ås", "木", "7", " ", ",", ";", "\t", "|", "\"", "\n", "\r", "\r\n", "=", "'", "@"];
const ENDINGS: [&str; 3] = ["\n", "\r\n", "\r"];

fn scribble(rng: &mut Rng) -> String {
    (0..rng.usize(..5)).map(|_| rng.choice(PIECES).unwrap()).collect()
}

/// A row's cells, and its line for as long as nothing has touched it.
type Row = (Vec<String>, Option<String>);

fn table(rng: &mut Rng) -> Vec<Row> {
    let (separator, quote_all) = (rng.choice([",", ";", "\t", "|"]).unwrap(), rng.bool());
    let (ending, mixed) = (rng.choice(ENDINGS).unwrap(), rng.bool());
    let mut rows = vec![["name", "b", "c"].map(String::from).to_vec()];
    for _ in 0..rng.usize(..6) {
        rows.push((0..rng.usize(..5)).map(|_| format!("x{}", scribble(rng))).collect());
    }
    let field = |cell: &String| match quote_all || cell.contains(['"', '\n', '\r']) {
        false if !cell.contains(separator) => cell.clone(),
        _ => format!("\"{}\"", cell.replace('"', "\"\"")),
    };
    let line = |cells: Vec<String>| {
        // A blank line's LF would join a CR before it.
        let choices = if cells.is_empty() { &ENDINGS[1..] } else { &ENDINGS[..] };
        let ending = if mixed { rng.choice(choices).unwrap() } else { ending };
        let line = cells.iter().map(field).collect::<Vec<_>>().join(separator) + ending;
        (cells, Some(line))
    };
    let mut rows: Vec<Row> = rows.into_iter().map(line).collect();
    if let Some((cells, Some(line))) = rows.last_mut().filter(|_| rng.bool())
        && !cells.is_empty()
    {
        line.truncate(line.trim_end_matches(['\r', '\n']).len());
    }
    rows
}

#[test]
fn edits_read_back_and_other_rows_keep_their_bytes() {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let mut model = table(rng);
        let content: String = model.iter().filter_map(|(_, line)| line.clone()).collect();
        let mut rig = Rig::new(match seed % 3 {
            0 => content.into_bytes(),
            1 => format!("\u{feff}{content}").into_bytes(),
            _ => utf_16(&content, u16::to_le_bytes),
        });
        for _ in 0..3 {
            let (value, row) = (scribble(rng), rng.usize(1..=model.len()));
            let column = if rng.bool() {
                rig.insert(row as u32, &[&value]);
                model.insert(row, Row::default());
                0
            } else {
                let at = Position::new(row as u32, rng.u32(..4));
                rig.save(&[(&at.to_string(), text(&value))]);
                at.column as usize
            };
            model.resize(model.len().max(row + 1), Row::default());
            let (cells, line) = &mut model[row];
            cells.resize(cells.len().max(column + 1), String::new());
            (cells[column], *line) = (value, None);
        }

        let expected = trimmed(model.iter().map(|(cells, _)| cells.clone()).collect());
        assert_eq!(cells(&rig.grid()), expected, "kept in memory, seed {seed}");
        assert_eq!(cells(&read_file(&rig.path).unwrap().0), expected, "on disk, seed {seed}");
        let bytes = rig.bytes();
        let mut rest = &*encoding_rs::UTF_8.decode(&bytes).0;
        for line in model.iter().filter_map(|(_, line)| line.as_deref()) {
            rest = rest.split_once(line).unwrap_or_else(|| panic!("{line:?}, seed {seed}")).1;
        }
    }
}

#[test]
fn any_text_is_read_or_refused_for_its_quotes() {
    let (rig, rng) = (Rig::new(""), &mut Rng::with_seed(1));
    for _ in 0..1000 {
        fs::write(&rig.path, (0..6).map(|_| scribble(rng)).collect::<String>()).unwrap();
        if let Err(error) = read_file(&rig.path) {
            assert!(error.to_string().contains("never closed"), "{error}");
        }
    }
}
