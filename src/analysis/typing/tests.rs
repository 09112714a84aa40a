//! Columns of text, with `|` between cells, and what they are read as.

use chrono::{Days, NaiveDate};

use super::*;

fn reading(cells: &str, separator: Option<u8>) -> Reading {
    let tally = || cells.split('|').map(Value::Text).collect();
    Reading::of(&tally(), &Surroundings { separator, sample: &tally })
}

fn read(cells: &str, separator: Option<u8>) -> Vec<Value<&str>> {
    let reading = reading(cells, separator);
    cells.split('|').map(|text| reading.read(Value::Text(text))).collect()
}

#[test]
fn a_column_is_read_as_its_cells_together_spell_it() {
    let cases = [
        ("1.234,50|1.000|7", "number 1234.5|1000|7"),
        ("1,234.50|1,000|1,00,000", "number 1234.5|1000|100000"),
        ("1,200|950", "number 1200|950"),
        ("1 234,5|1'000|−3|4-", "number 1234.5|1000|-3|-4"),
        ("$1,200|($5.50)|-$3|$-4", "number 1200|-5.5|-3|-4"),
        ("１２３．５|7", "number 123.5|7"),
        ("12,5 €|3 €", "number 12.5|3"),
        ("12.3%|0|7 %", "number 0.123|0|0.07"),
        ("9|NA|1e3|about 5|.5", "number 9|NA|1000|about 5|0.5"),
        ("00417|12345|67890", "text 00417|12345|67890"),
        ("+4712345678|1234567890123456", "text +4712345678|1234567890123456"),
        ("NA|None|inf", "text NA|None|inf"),
        ("1.2.10|1.2.11", "text 1.2.10|1.2.11"),
        ("true|FALSE", "boolean TRUE|FALSE"),
        ("01/02/2026|13/02/2026", "date 2026-02-01|2026-02-13"),
        ("1/2/26|1/13/26", "date 2026-01-02|2026-01-13"),
        ("01.02.2026|2026/3/4", "date 2026-02-01|2026-03-04"),
        ("Jan 5th, 2026|5-Feb-26|5. März 2026", "date 2026-01-05|2026-02-05|2026-03-05"),
        ("2026-01-05 14:30|1/25/2026 2:30 PM", "datetime 2026-01-05T14:30:00|2026-01-25T14:30:00"),
    ];
    for (cells, expected) in cases {
        let values: Vec<_> = read(cells, None).iter().map(Value::to_string).collect();
        assert_eq!(format!("{} {}", reading(cells, None).kind.name(), values.join("|")), expected);
    }
}

#[test]
fn what_has_two_readings_stays_text_and_says_why() {
    let cases = [
        ("1,234|5,678", None, "could be 1234 or 1.234"),
        ("1.234|5.678", Some(b';'), "could be 1.234 or 1234"),
        ("01/02/2026|03/04/2026", None, "the day or the month first"),
        ("13/02/2026|02/13/2026|01/02/2026", None, "both orders"),
        ("$5|€6", None, "mixes $ and €"),
        ("5%|6", None, "only some"),
    ];
    for (cells, separator, cause) in cases {
        let Reading { kind, notice, .. } = reading(cells, separator);
        assert_eq!(kind, Type::Text, "{cells}");
        assert!(notice.as_ref().unwrap().contains(cause), "{notice:?}");
    }
}

#[test]
fn random_amounts_read_back_in_every_locale() {
    let mut random = fastrand::Rng::with_seed(8);
    let locales = [("", '.'), ("", ','), (",", '.'), (".", ','), ("\u{a0}", ','), ("'", '.')];
    for _ in 0..2000 {
        let (grouper, mark) = random.choice(locales).unwrap();
        let (before, after) =
            random.choice([("", ""), ("$", ""), ("", " €"), ("CHF ", "")]).unwrap();
        let cents = random.i64(..) % 10_i64.pow(random.u32(1..14));
        let digits = (cents.abs() / 100).to_string();
        let groups: Vec<_> =
            digits.as_bytes().rchunks(3).rev().map(|g| str::from_utf8(g).unwrap()).collect();
        let size = format!("{before}{}{mark}{:02}{after}", groups.join(grouper), cents.abs() % 100);
        let spelt = match (cents < 0, random.bool()) {
            (true, true) => format!("({size})"),
            (true, false) => format!("-{size}"),
            (false, _) => size,
        };
        assert_eq!(read(&spelt, None), [Value::Number(cents as f64 / 100.0)], "{spelt}");
    }
}

#[test]
fn random_dates_are_read_rightly_or_not_at_all() {
    let mut random = fastrand::Rng::with_seed(9);
    let formats =
        ["%F", "%d.%m.%Y", "%d/%m/%Y", "%-m/%-d/%Y", "%m-%d-%y", "%-d %B %Y", "%b %-d, %Y"];
    let first = NaiveDate::from_ymd_opt(1970, 1, 1).unwrap();
    for _ in 0..2000 {
        let format = random.choice(formats).unwrap();
        let dates = [(); 2].map(|()| first + Days::new(random.u64(..25_000)));
        let cells = dates.map(|date| date.format(format).to_string()).join("|");
        match reading(&cells, None).notice {
            Some(_) => {
                assert!(dates.iter().all(|date| chrono::Datelike::day(date) <= 12), "{cells}")
            }
            None => assert_eq!(read(&cells, None), dates.map(Value::Date), "{cells}"),
        }
    }
}

#[test]
fn no_jumble_of_marks_and_digits_panics_or_becomes_infinite() {
    let mut random = fastrand::Rng::with_seed(10);
    let alphabet: Vec<_> = "0129.,-+/:()%$€−年 eET|".chars().collect();
    for _ in 0..20_000 {
        let cells: String =
            (0..random.usize(..14)).map(|_| random.choice(&alphabet).unwrap()).collect();
        let is_sound = |value: &Value<&str>| !matches!(value, Value::Number(n) if !n.is_finite());
        assert!(read(&cells, None).iter().all(is_sound), "{cells}");
    }
}
