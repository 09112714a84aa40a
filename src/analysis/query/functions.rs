//! The SQL functions that an analyst expects and SQLite lacks, or has for ASCII only.

use regex::RegexBuilder;
use rusqlite::functions::{Aggregate, Context, FunctionFlags};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Error, Result};

const LARGEST_PATTERN: usize = 1 << 20;
/// These aggregates keep their values outside SQLite's memory, so they have a cap of their own.
const MOST_VALUES: usize = 20_000_000;

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

const UNARY: [(&str, Unary); 10] = [
    ("sqrt", f64::sqrt),
    ("exp", f64::exp),
    ("ln", f64::ln),
    ("log", f64::log10),
    ("log10", f64::log10),
    ("log2", f64::log2),
    ("floor", f64::floor),
    ("ceil", f64::ceil),
    ("ceiling", f64::ceil),
    ("trunc", f64::trunc),
];
const BINARY: [(&str, Binary); 4] = [
    ("pow", f64::powf),
    ("power", f64::powf),
    ("mod", |number, divisor| number % divisor),
    ("log", |base, number| number.log(base)),
];

pub(super) fn register(db: &Connection) -> Result<()> {
    let pure = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    for (name, function) in UNARY {
        db.create_scalar_function(name, 1, pure, move |call| {
            Ok(number(call, 0).map(function).filter(|result| result.is_finite()))
        })?;
    }
    for (name, function) in BINARY {
        db.create_scalar_function(name, 2, pure, move |call| {
            let operands = number(call, 0).zip(number(call, 1));
            Ok(operands.map(|(a, b)| function(a, b)).filter(|result| result.is_finite()))
        })?;
    }
    db.create_scalar_function("upper", 1, pure, |call| {
        Ok(text(call, 0).map(|text| text.to_uppercase()))
    })?;
    db.create_scalar_function("lower", 1, pure, |call| {
        Ok(text(call, 0).map(|text| text.to_lowercase()))
    })?;
    db.create_scalar_function("regexp", 2, pure, |call| {
        let (Some(_), Some(text)) = (text(call, 0), text(call, 1)) else { return Ok(None) };
        let pattern = call.get_or_create_aux(
            0,
            |pattern| -> Result<_, Box<dyn std::error::Error + Send + Sync>> {
                Ok(RegexBuilder::new(pattern.as_str()?).size_limit(LARGEST_PATTERN).build()?)
            },
        )?;
        Ok(Some(pattern.is_match(&text)))
    })?;
    db.create_aggregate_function("median", 1, pure, Statistic(|values, _| quantile(values, 0.5)))?;
    db.create_aggregate_function(
        "percentile",
        2,
        pure,
        Statistic(|values, percent| quantile(values, percent? / 100.0)),
    )?;
    db.create_aggregate_function("variance", 1, pure, Statistic(|values, _| variance(values)))?;
    for name in ["stdev", "stddev"] {
        db.create_aggregate_function(
            name,
            1,
            pure,
            Statistic(|values, _| variance(values).map(f64::sqrt)),
        )?;
    }
    Ok(())
}

fn number(call: &Context, argument: usize) -> Option<f64> {
    match call.get_raw(argument) {
        ValueRef::Integer(number) => Some(number as f64),
        ValueRef::Real(number) => Some(number),
        ValueRef::Text(text) => {
            str::from_utf8(text).ok()?.trim().parse().ok().filter(|n: &f64| n.is_finite())
        }
        ValueRef::Null | ValueRef::Blob(_) => None,
    }
}

fn text<'a>(call: &'a Context, argument: usize) -> Option<std::borrow::Cow<'a, str>> {
    match call.get_raw(argument) {
        ValueRef::Null => None,
        ValueRef::Integer(number) => Some(number.to_string().into()),
        ValueRef::Real(number) => Some(number.to_string().into()),
        ValueRef::Text(text) | ValueRef::Blob(text) => Some(String::from_utf8_lossy(text)),
    }
}

/// Is given a group's numbers, and the percentage if the function takes one.
struct Statistic(fn(&mut [f64], Option<f64>) -> Option<f64>);

impl Aggregate<(Vec<f64>, Option<f64>), Option<f64>> for Statistic {
    fn init(&self, call: &mut Context<'_>) -> Result<(Vec<f64>, Option<f64>)> {
        if call.len() < 2 {
            return Ok((Vec::new(), None));
        }
        let percent = number(call, 1).filter(|percent| (0.0..=100.0).contains(percent));
        let percent = percent
            .ok_or_else(|| Error::UserFunctionError("a percentile is from 0 to 100".into()))?;
        Ok((Vec::new(), Some(percent)))
    }

    fn step(
        &self,
        call: &mut Context<'_>,
        (values, _): &mut (Vec<f64>, Option<f64>),
    ) -> Result<()> {
        if values.len() >= MOST_VALUES {
            return Err(Error::UserFunctionError(
                format!("a group has over {MOST_VALUES} values").into(),
            ));
        }
        values.extend(number(call, 0));
        Ok(())
    }

    fn finalize(
        &self,
        _: &mut Context<'_>,
        group: Option<(Vec<f64>, Option<f64>)>,
    ) -> Result<Option<f64>> {
        Ok(group.and_then(|(mut values, percent)| self.0(&mut values, percent)))
    }
}

/// Interpolates between neighbours, as a spreadsheet's PERCENTILE does.
fn quantile(values: &mut [f64], share: f64) -> Option<f64> {
    let rank = share * values.len().checked_sub(1)? as f64;
    let (_, low, above) = values.select_nth_unstable_by(rank as usize, f64::total_cmp);
    let high = above.iter().copied().min_by(f64::total_cmp).unwrap_or(*low);
    Some(*low + (high - *low) * rank.fract())
}

/// Of a sample, as a spreadsheet's VAR is.
fn variance(values: &[f64]) -> Option<f64> {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    (values.len() > 1).then_some(squares / (count - 1.0))
}
