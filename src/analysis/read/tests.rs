//! Selections and MTSV against plain models of them.

use super::selection::{Selection, spell};
use crate::store::formats::mtsv::{self, Sheet};
use crate::table::Position;

fn places(text: &str, count: usize) -> Vec<usize> {
    let ranges = Selection::parse(text).unwrap().places(count, |_| None);
    ranges.into_iter().flatten().map(|place| place + 1).collect()
}

#[test]
fn a_selection_keeps_order_and_repeats_and_is_clipped() {
    assert_eq!(places("3;1;1;5-2;0;*", 11), [3, 1, 1, 11]);
    assert_eq!(places("0-2;10-99999999999999999999999", 11), [1, 2, 10, 11]);
    assert!(places("*;1-*", 0).is_empty());
    for bad in ["", "1,2", "1; 2", "1-", "-1", "1-2-3", "1;;2", "٣"] {
        assert!(
            Selection::parse(bad).unwrap().check(|_| false, |_| String::new()).is_err(),
            "{bad}"
        );
    }
}

#[test]
fn random_selections_choose_what_they_say_and_spell_back() {
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..2000 {
        let (count, mut items, mut expected) = (random.usize(..12), Vec::new(), Vec::new());
        for _ in 0..random.usize(1..5) {
            let [(first, a), (last, z)] = [(); 2].map(|()| match random.usize(..16) {
                15 => (count, "*".to_owned()),
                position => (position, position.to_string()),
            });
            let (item, last) = if random.bool() { (a, first) } else { (format!("{a}-{z}"), last) };
            items.push(item);
            expected.extend((first..=last).filter(|position| (1..=count).contains(position)));
        }
        assert_eq!(places(&items.join(";"), count), expected);
        assert_eq!(places(&spell(expected.iter().map(|&at| at - 1..at)), count), expected);
    }
}

#[test]
fn any_text_written_as_mtsv_reads_back_in_its_own_field() {
    let mut random = fastrand::Rng::with_seed(7);
    let alphabet = ['a', 'é', '"', '\\', ' ', '\t', '\n', '\r', '\u{c}'];
    let shown = |text: &str| {
        text.replace('\t', "␉").replace('\n', "␊").replace('\r', "␍").replace('\u{c}', "␌")
    };
    for _ in 0..500 {
        let (height, width) = (random.usize(..4), random.usize(1..4));
        let mut text =
            || (0..random.usize(..4)).map(|_| random.choice(alphabet).unwrap()).collect::<String>();
        let sheets = [(); 2].map(|()| {
            let name = text();
            let mut lines = (0..height).map(|_| (0..width).map(|_| text()).collect());
            Sheet { name, header: lines.next(), records: lines.collect() }
        });
        let read = mtsv::parse(&mtsv::write(&sheets)).unwrap();
        assert_eq!(read.tabs.len(), 2);
        for (tab, sheet) in read.tabs.iter().zip(&sheets) {
            assert_eq!((&tab.title, tab.grid.height() as usize), (&shown(&sheet.name), height));
            for (row, line) in (0..).zip(sheet.header.iter().chain(&sheet.records)) {
                for (column, field) in (0..).zip(line) {
                    assert_eq!(tab.grid.get(Position::new(row, column)).to_string(), shown(field));
                }
            }
        }
    }
}
