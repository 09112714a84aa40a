//! Decides a column's type from all its cells, and how those that are text are to be read.
//!
//! A spelling with two readings is never settled cell by cell: the column decides, then the rest
//! of the table, and failing both the cells stay text and a notice says why.

mod date;
mod number;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use serde::Serialize;

use crate::rules::quoted;
use crate::table::Value;
use crate::table::layout::is_placeholder;
use date::Order;
use number::Spelling;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Type {
    #[default]
    Empty,
    Text,
    Number,
    Boolean,
    Date,
    DateTime,
    Time,
}

impl Type {
    /// The type that every one of a column's trimmed cells has, however they spell it.
    pub fn common_to(cells: &[Value<&str>]) -> Self {
        let around = Surroundings { separator: None, sample: &Tally::default };
        let reading = Reading::of(&cells.iter().copied().collect(), &around);
        let all_fit = cells.iter().all(|&cell| reading.kind.admits(reading.read(cell)));
        if all_fit { reading.kind } else { Self::Text }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Empty => "empty",
            Self::Text => "text",
            Self::Number => "number",
            Self::Boolean => "boolean",
            Self::Date => "date",
            Self::DateTime => "datetime",
            Self::Time => "time",
        }
    }

    pub fn admits(self, value: Value<&str>) -> bool {
        matches!(
            (self, value),
            (Self::Text, _)
                | (_, Value::Empty)
                | (Self::Number, Value::Number(_))
                | (Self::Boolean, Value::Bool(_))
                | (Self::Date | Self::DateTime, Value::Date(_) | Value::DateTime(_))
                | (Self::Time, Value::Time(_))
        )
    }
}

/// How to read one column.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    pub kind: Type,
    /// What was assumed, or why the column stays text.
    pub notice: Option<String>,
    /// None reads only what has one reading.
    mark: Option<char>,
    order: Option<Order>,
}

/// What is known beyond the column.
pub struct Surroundings<'a> {
    /// That of a CSV file.
    pub separator: Option<u8>,
    /// A sample of the whole table's cells, taken only if needed.
    pub sample: &'a dyn Fn() -> Tally<'a>,
}

impl Reading {
    pub fn of(tally: &Tally, around: &Surroundings) -> Self {
        let Tally { numbers, dates, times, booleans, words, codes, .. } = *tally;
        let as_kind = |kind| Self { kind, ..Self::default() };
        let most = numbers.max(dates).max(times).max(booleans);
        if most == 0 || (most <= words + codes && words + codes > 1) {
            return as_kind(if most + words + codes + tally.gaps == 0 {
                Type::Empty
            } else {
                Type::Text
            });
        }
        let decided = if most == numbers {
            // Among postal codes, only some start with a zero.
            let identifies = codes > 0 && tally.fractions == 0 && tally.units.is_empty();
            if identifies { Ok(as_kind(Type::Text)) } else { Self::of_numbers(tally, around) }
        } else if most == dates {
            Self::of_dates(tally, around)
        } else {
            Ok(as_kind(if most == times { Type::Time } else { Type::Boolean }))
        };
        decided.unwrap_or_else(|cause| Self {
            notice: Some(format!("stays text: {cause}")),
            ..as_kind(Type::Text)
        })
    }

    /// Takes trimmed text. What does not fit the column comes back as it is.
    #[inline]
    pub fn read<'a>(&self, value: Value<&'a str>) -> Value<&'a str> {
        let Value::Text(text) = value else { return value };
        let text = &*if self.kind == Type::Text { text.into() } else { narrowed(text) };
        let typed = match self.kind {
            Type::Number => Spelling::of(text).filter(|s| !s.is_code()).and_then(|spelling| {
                let sole = || sole(spelling.read('.'), spelling.read(','));
                self.mark.map_or_else(sole, |mark| spelling.read(mark)).map(Value::Number)
            }),
            Type::Date | Type::DateTime => {
                let read = |order| date::read(text, order);
                self.order
                    .map_or_else(|| sole(read(Order::DayFirst), read(Order::MonthFirst)), read)
            }
            Type::Boolean => boolean(text).map(Value::Bool),
            _ => None,
        };
        typed.unwrap_or(value)
    }

    fn of_numbers(tally: &Tally, around: &Surroundings) -> Result<Self, String> {
        match tally.units[..] {
            [first, second, ..] => return Err(format!("it mixes {first} and {second}")),
            ["%"] if tally.unitless > 0 => {
                return Err("only some of its numbers have a % sign".into());
            }
            _ => {}
        }
        let (mut mark, mut notice) = (tally.marks.winner('.', ','), None);
        if let Some(example) = tally.marks.open.filter(|_| tally.marks.is_silent()) {
            let example = &*narrowed(example);
            let written = if Spelling::of(example).is_some_and(|s| s.has(',')) { ',' } else { '.' };
            let other = if written == ',' { '.' } else { ',' };
            // Nobody writes 1,200 for 1.2 beside a bare 950.
            let groups = (tally.open_zero && tally.bare > 0 && written == ',').then_some(other);
            let usual = match (around.separator, written) {
                (Some(b';'), ',') => Some(','),
                (Some(b';'), _) => (tally.open_zero && tally.bare > 0).then_some(','),
                (Some(b','), _) | (_, '.') => Some('.'),
                _ => matches!(tally.units[..], ["$" | "£"]).then_some('.'),
            };
            mark = (around.sample)().marks.winner('.', ',').or(groups).or(usual);
            let reading =
                |mark| Spelling::of(example).and_then(|s| s.read(mark)).unwrap_or_default();
            let Some(mark) = mark else {
                let (shown, a, b) = (quoted(example), reading('.'), reading(','));
                return Err(format!("{shown} could be {a} or {b}, and no other cell tells which"));
            };
            if written == ',' || mark == ',' {
                notice = Some(format!("{} is read as {}", quoted(example), reading(mark)));
            }
        }
        if let ["%"] = tally.units[..] {
            notice = Some("percentages are read as fractions, 50% as 0.5".into());
        }
        Ok(Self { kind: Type::Number, notice, mark, order: None })
    }

    fn of_dates(tally: &Tally, around: &Surroundings) -> Result<Self, String> {
        let winner = |tally: &Tally| tally.orders.winner(Order::DayFirst, Order::MonthFirst);
        let mut order = winner(tally);
        if let Some(example) = tally.orders.open.filter(|_| order.is_none()) {
            order = tally.orders.is_silent().then(|| winner(&(around.sample)())).flatten();
            if order.is_none() {
                let others = if tally.orders.is_silent() {
                    "no other cell tells which"
                } else {
                    "the column has both orders"
                };
                return Err(format!(
                    "{} could have the day or the month first, and {others}",
                    quoted(example)
                ));
            }
        }
        let kind = if tally.has_times { Type::DateTime } else { Type::Date };
        Ok(Self { kind, order, ..Self::default() })
    }
}

/// The reading, unless there are two that differ.
fn sole<T: PartialEq>(first: Option<T>, second: Option<T>) -> Option<T> {
    match (first, second) {
        (Some(first), Some(second)) => (first == second).then_some(first),
        (first, second) => first.or(second),
    }
}

/// With the full-width digits and marks of East Asian keyboards as their ASCII twins.
fn narrowed(text: &str) -> Cow<'_, str> {
    let is_wide = |c| ('！'..='～').contains(&c);
    let narrow = |c| if is_wide(c) { char::from((u32::from(c) - 0xfee0) as u8) } else { c };
    if !text.is_ascii() && text.contains(is_wide) {
        text.chars().map(narrow).collect()
    } else {
        text.into()
    }
}

fn boolean(text: &str) -> Option<bool> {
    let is = |words: [&str; 2]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    is(["true", "wahr"]).then_some(true).or_else(|| is(["false", "falsch"]).then_some(false))
}

/// What some cells could be.
#[derive(Default)]
pub struct Tally<'a> {
    numbers: usize,
    dates: usize,
    times: usize,
    booleans: usize,
    words: usize,
    codes: usize,
    /// Errors, and words such as NA, which say nothing of the type.
    gaps: usize,
    fractions: usize,
    bare: usize,
    unitless: usize,
    units: Vec<&'static str>,
    marks: Votes<'a>,
    /// A number with two readings ends in a zero.
    open_zero: bool,
    orders: Votes<'a>,
    has_times: bool,
}

impl<'a> FromIterator<Value<&'a str>> for Tally<'a> {
    fn from_iter<I: IntoIterator<Item = Value<&'a str>>>(values: I) -> Self {
        let (mut tally, values) = (Self::default(), values.into_iter());
        let count = values.size_hint().1.unwrap_or(usize::MAX);
        for value in values {
            tally.add(value);
            // Nothing that follows could outnumber the words.
            if tally.words > (count / 2).max(1) {
                break;
            }
        }
        tally
    }
}

impl<'a> Tally<'a> {
    fn add(&mut self, value: Value<&'a str>) {
        match value {
            Value::Empty => {}
            Value::Number(number) => {
                self.numbers += 1;
                self.fractions += usize::from(number.fract() != 0.0);
                self.bare += 1;
            }
            Value::Bool(_) => self.booleans += 1,
            Value::Date(_) => self.dates += 1,
            Value::DateTime(_) => (self.dates, self.has_times) = (self.dates + 1, true),
            Value::Time(_) => self.times += 1,
            Value::Error(_) => self.gaps += 1,
            Value::Text(text) => self.add_text(text),
        }
    }

    fn add_text(&mut self, written: &'a str) {
        let text = &*narrowed(written);
        if text.bytes().any(|byte| byte.is_ascii_digit()) {
            if !(self.add_number(text, written) || self.add_date(text, written)) {
                self.words += 1;
            }
        } else if boolean(text).is_some() {
            self.booleans += 1;
        } else if is_placeholder(text) || text.starts_with('#') {
            self.gaps += 1;
        } else {
            self.words += 1;
        }
    }

    fn add_number(&mut self, text: &str, written: &'a str) -> bool {
        let Some(spelling) = Spelling::of(text) else { return false };
        if spelling.is_code() {
            self.codes += 1;
            return true;
        }
        let dotted = spelling.read('.');
        if spelling.is_bare() {
            self.bare += usize::from(dotted.is_some());
        }
        let other = if spelling.is_bare() { dotted } else { spelling.read(',') };
        let Some(number) = self.marks.count(written, dotted, other) else { return false };
        self.open_zero |=
            spelling.ends_in_zero() && dotted.is_some() && other.is_some() && dotted != other;
        self.numbers += 1;
        self.fractions += usize::from(!spelling.is_bare());
        if spelling.unit.is_empty() {
            self.unitless += usize::from(number != 0.0);
        } else if !self.units.contains(&spelling.unit) {
            self.units.push(spelling.unit);
        }
        true
    }

    fn add_date(&mut self, text: &str, written: &'a str) -> bool {
        let [day_first, month_first] =
            [Order::DayFirst, Order::MonthFirst].map(|o| date::read(text, o));
        self.orders.count(written, day_first, month_first).map(|date| self.add(date)).is_some()
    }
}

/// For two ways to read, whether some cell allows only the one or only the other.
#[derive(Default)]
struct Votes<'a> {
    first: bool,
    second: bool,
    /// A cell that the two read differently.
    open: Option<&'a str>,
}

impl<'a> Votes<'a> {
    fn count<T: PartialEq>(
        &mut self,
        text: &'a str,
        first: Option<T>,
        second: Option<T>,
    ) -> Option<T> {
        match (&first, &second) {
            (Some(_), None) => self.first = true,
            (None, Some(_)) => self.second = true,
            _ if first != second => self.open = self.open.or(Some(text)),
            _ => {}
        }
        first.or(second)
    }

    fn is_silent(&self) -> bool {
        !self.first && !self.second
    }

    fn winner<T>(&self, first: T, second: T) -> Option<T> {
        (self.first != self.second).then_some(if self.first { first } else { second })
    }
}
