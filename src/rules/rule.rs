//! A field, understood: which values it takes, and what it needs before it is offered.

use regex::{Regex, RegexBuilder};

use super::kind::{choose, number};
use super::{Condition, Field, Kind, quoted, some_of};
use crate::table::{Cell, Clock, Epoch, Value, fold, trim};

#[derive(Clone, Debug)]
pub struct Rule {
    pub field: Field,
    /// Why no value can be checked, if the field's row has a fault.
    check: Result<Check, String>,
    pub when: Option<Condition>,
    pub review: Review,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Review {
    #[default]
    Never,
    LowConfidence,
    Always,
}

#[derive(Clone, Debug)]
struct Check {
    kind: Kind,
    min: Option<f64>,
    max: Option<f64>,
    pattern: Option<Regex>,
}

impl Rule {
    pub fn new(field: Field) -> Self {
        let when = Some(field.when.as_str())
            .filter(|when| !when.is_empty())
            .map(Condition::parse)
            .transpose();
        let review = match fold(&field.review).as_str() {
            "" | "never" | "no" | "false" => Ok(Review::Never),
            "low" => Ok(Review::LowConfidence),
            "always" | "yes" | "true" => Ok(Review::Always),
            _ => Err(format!("its review is {:?}; write always or low", field.review)),
        };
        let check = when.clone().and(review.clone()).and_then(|_| Check::new(&field));
        Self { field, check, when: when.unwrap_or_default(), review: review.unwrap_or_default() }
    }

    pub fn fault(&self) -> Option<&str> {
        self.check.as_ref().err().map(String::as_str)
    }

    pub fn complaint(&self) -> Option<String> {
        self.fault()
            .map(|fault| format!("Field {} is not offered: {fault}.", quoted(&self.field.name)))
    }

    /// The columns named in `depends_on`.
    pub fn dependencies(&self) -> impl Iterator<Item = &str> {
        let names = self.field.depends_on.split([',', ';', '\n']);
        names.map(|name| name.trim_matches(['{', '}', ' '])).filter(|name| !name.is_empty())
    }

    /// The columns named as `{{column}}` in the instructions.
    pub fn placeholders(&self) -> impl Iterator<Item = &str> {
        let opened = self.field.instructions.split("{{").skip(1);
        opened.filter_map(|rest| rest.split_once("}}")).map(|(name, _)| trim(name))
    }

    /// The value to store for what an agent sent, or the reason and what would be accepted.
    pub fn accept(
        &self,
        sent: &serde_json::Value,
        cell: &Cell,
        clock: Clock,
        longest: usize,
    ) -> Result<Value, String> {
        let check = self
            .check
            .as_ref()
            .map_err(|fault| format!("A person must mend this field: {fault}."))?;
        let spelt = spelling(sent, &check.kind)?;
        let text = trim(&spelt);
        let length = text.encode_utf16().count();
        if text.is_empty() {
            let wanted = check.kind.expectation();
            return Err(format!(
                "The value is blank. Send {wanted}, or say in not_found why there is none."
            ));
        } else if length > longest {
            return Err(format!(
                "The value has {length} characters. Send at most {longest}, which is all that a cell holds."
            ));
        }
        let refusal = |wanted: String| format!("{} is not accepted. Send {wanted}.", quoted(text));
        let value = check.kind.read(text, clock).map_err(refusal)?;
        check.within_limits(&value, text, &self.field).map_err(refusal)?;
        let Some(choices) = &cell.choices else { return Ok(value) };
        let chosen = match &value {
            Value::Text(text) => choose(choices, text).map(|choice| Value::Text(choice.to_owned())),
            _ => {
                let same =
                    |choice: &String| check.kind.read(trim(choice), clock).as_ref() == Ok(&value);
                choices.iter().any(same).then_some(value)
            }
        };
        chosen.ok_or_else(|| {
            refusal(format!("an option of the cell's dropdown: {}", some_of(choices.iter())))
        })
    }
}

fn spelling(sent: &serde_json::Value, kind: &Kind) -> Result<String, String> {
    use serde_json::Value as Json;
    match sent {
        Json::Null => Ok(String::new()),
        Json::String(text) => Ok(text.clone()),
        // The JSON parser has rounded a number this long, so its digits are no longer the agent's.
        Json::Number(long) if long.is_f64() && long.as_f64().is_some_and(|n| n.abs() >= 1e15) => {
            Err("A JSON number this large may have been rounded on the way. Send it as a string."
                .into())
        }
        Json::Array(_) | Json::Object(_) if *kind != Kind::Json => {
            Err(format!("A list or an object is not accepted. Send {}.", kind.expectation()))
        }
        other => Ok(other.to_string()),
    }
}

impl Check {
    fn new(field: &Field) -> Result<Self, String> {
        let kind = Kind::parse(&field.kind)?;
        let bound = |name: &str, text: &str| {
            let bound = match kind {
                _ if text.is_empty() => return Ok(None),
                Kind::Date | Kind::DateTime => Kind::DateTime
                    .read(text, Clock::Machine)
                    .ok()
                    .and_then(|value| value.serial(Epoch::Google)),
                _ => number(text).ok().flatten(),
            };
            let form = if matches!(kind, Kind::Date | Kind::DateTime) {
                "a date as YYYY-MM-DD"
            } else {
                "a plain number"
            };
            bound.map(Some).ok_or_else(|| format!("its {name} is {text:?}; write {form}"))
        };
        let (min, max) = (bound("min", &field.min)?, bound("max", &field.max)?);
        if min.zip(max).is_some_and(|(min, max)| min > max) {
            return Err("its min is above its max".into());
        }
        let compile = |pattern| {
            let whole = RegexBuilder::new(&format!("^(?:{pattern})$")).size_limit(1 << 22).build();
            Regex::new(pattern).and(whole).map_err(|_| {
                format!("its pattern {pattern:?} is not a regular expression without look-around")
            })
        };
        let pattern = Some(field.pattern.as_str())
            .filter(|pattern| !pattern.is_empty())
            .map(compile)
            .transpose()?;
        Ok(Self { kind, min, max, pattern })
    }

    fn within_limits(&self, value: &Value, text: &str, field: &Field) -> Result<(), String> {
        let as_moment = || Kind::DateTime.read(text, Clock::Machine).ok()?.serial(Epoch::Google);
        let magnitude = value
            .serial(Epoch::Google)
            .or_else(|| as_moment().filter(|_| self.kind == Kind::DateTime));
        let unit = if magnitude.is_some() { "" } else { " characters" };
        let magnitude = magnitude.unwrap_or(text.chars().count() as f64);
        if self.min.is_some_and(|min| magnitude < min) {
            Err(format!("a value of at least {}{unit}", field.min))
        } else if self.max.is_some_and(|max| magnitude > max) {
            Err(format!("a value of at most {}{unit}", field.max))
        } else if self.pattern.as_ref().is_some_and(|pattern| !pattern.is_match(text)) {
            Err(format!("a value that matches {}", field.pattern))
        } else {
            Ok(())
        }
    }
}
