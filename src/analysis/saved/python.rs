//! Runs a tool's Python in monty, and decides what it is given: `sql()`, `print()` and the date.

use std::borrow::Cow;

use chrono::{DateTime, Datelike, FixedOffset, NaiveDate, NaiveTime, Timelike};
use monty::{MontyRun, RunProgress};
use monty_types::{
    CompileOptions, ExcType, ExtFunctionResult, MontyDate, MontyDateTime, MontyException,
    MontyObject, NameLookupResult, OsFunctionCall, PrintWriter, PrintWriterCallback,
    ResourceLimits, ResourceTracker,
};
use serde_json::{Value as Json, json};

use super::sandbox::{Ending, Job, MEMORY, Question, Rows};

const LONGEST_RESULT: usize = 50_000;
/// Of what is printed, and of a traceback.
const LONGEST_OUTPUT: usize = 4_000;
const LONGEST_QUESTION: usize = 1 << 20;
const DEEPEST_RESULT: usize = 64;

type Raised<T> = Result<T, MontyException>;

pub(super) fn run(job: Job, ask: impl FnMut(Question) -> Rows) -> Ending {
    let mut printed = Printed::default();
    let result = interpret(job, ask, &mut printed).map_err(|error| {
        // The cause is at the end.
        let traceback = error.to_string();
        let start = traceback.ceil_char_boundary(traceback.len().saturating_sub(LONGEST_OUTPUT));
        traceback[start..].to_owned()
    });
    Ending { result, printed: printed.text + if printed.is_cut { "… (cut short)" } else { "" } }
}

fn interpret(
    job: Job,
    mut ask: impl FnMut(Question) -> Rows,
    printed: &mut Printed,
) -> Raised<Json> {
    let ending = if job.arguments.is_some() { "main(**_arguments)" } else { "main\nNone" };
    let names = vec!["sql".to_owned(), "_arguments".to_owned()];
    let inputs = vec![
        MontyObject::Function { name: "sql".to_owned(), docstring: None },
        to_python(Json::Object(job.arguments.unwrap_or_default())),
    ];
    let program = MontyRun::new(
        format!("{}\n{ending}", job.code),
        "tool.py",
        names,
        CompileOptions::default(),
    )?;
    // This refuses one huge value before it is made. Growth is the sandbox's to stop.
    let tracker = ResourceTracker::new(ResourceLimits::default().max_memory(MEMORY));
    let mut progress = program.start(inputs, tracker, PrintWriter::Callback(printed))?;
    loop {
        let print = PrintWriter::Callback(printed);
        progress = match progress {
            RunProgress::Complete(value) => {
                return bounded_json(value, "The result", LONGEST_RESULT);
            }
            RunProgress::FunctionCall(mut call) if call.function_name == "sql" => {
                let question =
                    question(std::mem::take(&mut call.args), std::mem::take(&mut call.kwargs));
                let rows = question
                    .and_then(|question| ask(question).map_err(MontyException::runtime_error));
                call.resume(outcome(rows.map(|rows| to_python(rows.into()))), print)?
            }
            RunProgress::FunctionCall(call) => {
                let unknown = ExtFunctionResult::NotFound(call.function_name.clone());
                call.resume(unknown, print)?
            }
            RunProgress::NameLookup(lookup) => lookup.resume(NameLookupResult::Undefined, print)?,
            RunProgress::OsCall(call) => {
                call.resume_with(print, |call| outcome(system(call, job.now)))?
            }
            RunProgress::ResolveFutures(_) => {
                return Err(raise(ExcType::RuntimeError, "A tool cannot await."));
            }
        };
    }
}

fn question(
    arguments: Vec<MontyObject>,
    named: Vec<(MontyObject, MontyObject)>,
) -> Raised<Question> {
    let mut arguments = arguments.into_iter();
    let usage = || {
        raise(
            ExcType::TypeError,
            "Call sql(query), sql(query, {\"name\": value}) or sql(query, [value]).",
        )
    };
    let Some(MontyObject::String(sql)) = arguments.next() else { return Err(usage()) };
    let parameters = match (arguments.next(), arguments.next()) {
        (None, _) => MontyObject::dict(named),
        (Some(parameters), None) if named.is_empty() => parameters,
        _ => return Err(usage()),
    };
    let parameters = bounded_json(parameters, "The list of parameters", LONGEST_QUESTION / 2)?;
    if sql.len() > LONGEST_QUESTION / 8 {
        return Err(raise(ExcType::ValueError, "The query is too long."));
    }
    if parameters.is_object() || parameters.is_array() {
        Ok(Question { sql, parameters })
    } else {
        Err(usage())
    }
}

fn system(call: OsFunctionCall, now: DateTime<FixedOffset>) -> Raised<MontyObject> {
    let date = |now: NaiveDate| MontyDate {
        year: now.year(),
        month: now.month() as u8,
        day: now.day() as u8,
    };
    match call {
        OsFunctionCall::DateToday => Ok(MontyObject::Date(date(now.date_naive()))),
        OsFunctionCall::DateTimeNow(zone) => {
            let offset_seconds = zone.as_ref().map(|zone| zone.offset_seconds);
            let now = offset_seconds
                .and_then(FixedOffset::east_opt)
                .map_or(now, |zone| now.with_timezone(&zone));
            let MontyDate { year, month, day } = date(now.date_naive());
            let [hour, minute, second] =
                [now.hour(), now.minute(), now.second()].map(|part| part as u8);
            let timezone_name = zone.and_then(|zone| zone.name);
            Ok(MontyObject::DateTime(MontyDateTime {
                year,
                month,
                day,
                hour,
                minute,
                second,
                microsecond: 0,
                offset_seconds,
                timezone_name,
            }))
        }
        _ => Err(raise(
            ExcType::PermissionError,
            "A tool has no files and no environment. Read data with sql().",
        )),
    }
}

fn to_python(value: Json) -> MontyObject {
    match value {
        Json::Null => MontyObject::None,
        Json::Bool(flag) => MontyObject::Bool(flag),
        Json::Number(number) => number.as_i64().map_or_else(
            || MontyObject::Float(number.as_f64().unwrap_or(f64::NAN)),
            MontyObject::Int,
        ),
        Json::String(text) => MontyObject::String(text),
        Json::Array(items) => MontyObject::List(items.into_iter().map(to_python).collect()),
        Json::Object(members) => MontyObject::Dict(
            members
                .into_iter()
                .map(|(name, value)| (MontyObject::String(name), to_python(value)))
                .collect(),
        ),
    }
}

fn bounded_json(value: MontyObject, what: &str, most: usize) -> Raised<Json> {
    let value = to_json(value, 0)?;
    match value.to_string().len() {
        length if length > most => Err(raise(
            ExcType::ValueError,
            &format!("{what} is {length} bytes of JSON, and the limit is {most}."),
        )),
        _ => Ok(value),
    }
}

fn to_json(value: MontyObject, depth: usize) -> Raised<Json> {
    use MontyObject as Py;
    if depth > DEEPEST_RESULT {
        return Err(raise(
            ExcType::ValueError,
            &format!("A value can be nested {DEEPEST_RESULT} deep at most."),
        ));
    }
    let inner = |value| to_json(value, depth + 1);
    let date = |year, month: u8, day: u8| NaiveDate::from_ymd_opt(year, month.into(), day.into());
    let time = |hour: u8, minute: u8, second: u8, micro| {
        NaiveTime::from_hms_micro_opt(hour.into(), minute.into(), second.into(), micro)
    };
    Ok(match value {
        Py::None => Json::Null,
        Py::Bool(flag) => flag.into(),
        Py::Int(number) => number.into(),
        Py::Float(number) if number.is_finite() => number.into(),
        Py::String(text) => text.into(),
        Py::Float(_) | Py::BigInt(_) | Py::TimeDelta(_) => value.to_string().into(),
        Py::Date(at) => json!(date(at.year, at.month, at.day)),
        Py::Time(at) => json!(time(at.hour, at.minute, at.second, at.microsecond)),
        Py::DateTime(at) => {
            let moment = date(at.year, at.month, at.day).zip(time(
                at.hour,
                at.minute,
                at.second,
                at.microsecond,
            ));
            let zone =
                at.offset_seconds.and_then(FixedOffset::east_opt).map(|zone| zone.to_string());
            json!(moment.map(|(date, time)| format!("{date}T{time}{}", zone.unwrap_or_default())))
        }
        Py::List(items)
        | Py::Tuple(items)
        | Py::Set(items)
        | Py::FrozenSet(items)
        | Py::NamedTuple { values: items, .. } => {
            Json::Array(items.into_iter().map(inner).collect::<Raised<_>>()?)
        }
        Py::Dict(pairs) => {
            let member = |(key, value)| {
                let key = inner(key)?;
                Ok((key.as_str().map_or_else(|| key.to_string(), str::to_owned), inner(value)?))
            };
            Json::Object(pairs.into_iter().map(member).collect::<Raised<_>>()?)
        }
        other => {
            let complaint = format!(
                "A {} has no form in JSON. Use lists, dicts, text and numbers.",
                other.type_name()
            );
            return Err(raise(ExcType::TypeError, &complaint));
        }
    })
}

fn raise(kind: ExcType, message: &str) -> MontyException {
    MontyException::new(kind, Some(message.to_owned()))
}

fn outcome(result: Raised<MontyObject>) -> ExtFunctionResult {
    result.map_or_else(ExtFunctionResult::Error, ExtFunctionResult::Return)
}

/// Printing too much is no reason to fail.
#[derive(Default)]
struct Printed {
    text: String,
    is_cut: bool,
}

impl PrintWriterCallback for Printed {
    fn stdout_write(&mut self, output: Cow<'_, str>) -> Raised<()> {
        let room = if self.is_cut { 0 } else { LONGEST_OUTPUT - self.text.len() };
        self.is_cut |= output.len() > room;
        self.text.push_str(&output[..output.floor_char_boundary(room)]);
        Ok(())
    }

    fn stdout_push(&mut self, end: char) -> Raised<()> {
        self.stdout_write(end.to_string().into())
    }
}
