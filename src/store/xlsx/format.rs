//! What a number format says about a number: that it is a date, or an identifier with zeros.

use chrono::NaiveTime;

use crate::table::{Epoch, Value};

/// The serial number of 1 January 10000, the first day that Excel cannot show.
const END_OF_DAYS: f64 = 2_958_466.0;
const DAYS_FROM_1900_TO_1904: f64 = 1462.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Format {
    #[default]
    Plain,
    Date,
    DateTime,
    Time,
    /// Zeros and fixed text, such as `00000`. Holds the format's id.
    Padded(u32),
}

impl Format {
    pub fn of(id: u32, code: Option<&str>) -> Self {
        let Some(code) = code else {
            return match id {
                14..=17 | 27..=31 | 36 | 50..=58 | 71..=74 | 81 => Self::Date,
                22 | 77 => Self::DateTime,
                18..=21 | 32..=35 | 45 | 47 | 75 | 76 | 78 | 80 => Self::Time,
                _ => Self::Plain,
            };
        };
        let symbols = pieces(code).into_iter().filter_map(|piece| match piece {
            Piece::Symbol(symbol) => Some(symbol.to_ascii_lowercase()),
            Piece::Literal(_) => None,
        });
        let symbols = symbols.collect::<String>().replace("general", "#").replace("am/pm", "h");
        let time = symbols.contains(['h', 's']);
        match symbols.contains(['y', 'd']) || (symbols.contains('m') && !time) {
            // Elapsed time, such as [h]:mm, is an amount and no time of day.
            _ if symbols.contains('[') => Self::Plain,
            true if time => Self::DateTime,
            true => Self::Date,
            false if time => Self::Time,
            false if symbols.len() > 1 && symbols.bytes().all(|b| b == b'0') => Self::Padded(id),
            false => Self::Plain,
        }
    }

    pub fn is_temporal(self) -> bool {
        matches!(self, Self::Date | Self::DateTime | Self::Time)
    }

    /// What a stored number means under this format. A time that the format hides is kept.
    #[inline]
    pub fn value<T>(self, number: f64, epoch: Epoch) -> Value<T> {
        let dated = self.is_temporal() && is_in_calendar(number, epoch);
        match dated.then(|| epoch.moment(number)).flatten() {
            None => Value::Number(number),
            Some(moment) if number < 1.0 && (self == Self::Time || epoch != Epoch::Excel1904) => {
                Value::Time(moment.time())
            }
            Some(moment) if self == Self::Date && moment.time() == NaiveTime::MIN => {
                Value::Date(moment.date())
            }
            Some(moment) => Value::DateTime(moment),
        }
    }
}

pub fn is_in_calendar(serial: f64, epoch: Epoch) -> bool {
    let late = if epoch == Epoch::Excel1904 { DAYS_FROM_1900_TO_1904 } else { 0.0 };
    (0.0..END_OF_DAYS - late).contains(&serial)
}

/// A whole number as a [`Format::Padded`] code shows it.
pub fn padded(code: &str, number: f64) -> Option<String> {
    if number.fract() != 0.0 || !(0.0..1e15).contains(&number) {
        return None;
    }
    let pieces = pieces(code);
    let mut places = pieces.iter().filter(|piece| matches!(piece, Piece::Symbol(_))).count();
    let digits = format!("{:0places$}", number as u64, places = places.min(255));
    let (mut shown, mut rest) = (String::new(), digits.as_str());
    for piece in pieces {
        match piece {
            Piece::Literal(literal) => shown.push(literal),
            Piece::Symbol(_) => {
                // The first place takes the digits for which there are too few.
                places -= 1;
                let (taken, later) = rest.split_at(rest.len().saturating_sub(places));
                shown += taken;
                rest = later;
            }
        }
    }
    Some(shown)
}

enum Piece {
    Symbol(char),
    Literal(char),
}

/// The section for positive numbers, without colours, locales and padding.
fn pieces(code: &str) -> Vec<Piece> {
    let (mut pieces, mut chars) = (Vec::new(), code.chars());
    while let Some(c) = chars.next() {
        match c {
            ';' => break,
            '"' => pieces.extend(chars.by_ref().take_while(|&c| c != '"').map(Piece::Literal)),
            '\\' => pieces.extend(chars.next().map(Piece::Literal)),
            '_' | '*' => drop(chars.next()),
            '[' => {
                let inside: String = chars.by_ref().take_while(|&c| c != ']').collect();
                if inside.chars().all(|c| "hmsHMS".contains(c)) {
                    pieces.push(Piece::Symbol('['));
                }
            }
            '-' | ' ' | '(' | ')' | '+' => pieces.push(Piece::Literal(c)),
            _ => pieces.push(Piece::Symbol(c)),
        }
    }
    pieces
}
