//! Decides what our entry should hold, as edits to a file's data. Knows no syntax and no disk.
//!
//! The command is ours, and so are the flags and variables given now. The rest is the user's.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::syntax::{Edit, Step};
use super::{Launch, Machine, NAME, Problem};

const ARGS: &str = "args";
const URL_KEYS: [&str; 4] = ["url", "serverUrl", "httpUrl", "uri"];

/// How a host spells its list of servers.
#[derive(Debug)]
pub(super) struct Shape {
    pub section: &'static str,
    /// Entries carry their `name` inside instead of being keyed by it.
    pub is_list: bool,
    pub command: &'static str,
    pub env: &'static str,
    /// Written only where missing, so that a server that was switched off stays off.
    pub extras: &'static [(&'static str, Extra)],
}

#[derive(Debug)]
pub(super) enum Extra {
    Text(&'static str),
    Number(u32),
    True,
}

/// Our entry in a host. Its arguments and variables are left out: they may hold secrets.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// `None` if it has none, as when it points to a remote server.
    pub command: Option<String>,
    pub command_exists: bool,
    pub is_remote: bool,
    pub is_enabled: bool,
}

impl Shape {
    pub fn install(&self, data: &Value, launch: &Launch) -> Result<Vec<Edit>, Problem> {
        let unexpected = |what, expected| Problem::Unexpected { what, expected };
        if !data.is_object() {
            return Err(unexpected("its top level".into(), "map of settings"));
        }
        let section = Step::Key(self.section.into());
        if let Some((step, entry)) = self.find(data) {
            return self.update(vec![section, step], entry, launch);
        }
        let fresh = Value::Object(self.fields(&Value::Null, launch));
        let edit = match &data[self.section] {
            servers if is_blank(servers) => {
                let servers = if self.is_list { json!([fresh]) } else { json!({ NAME: fresh }) };
                Edit::set(vec![], section, servers)
            }
            Value::Array(servers) if self.is_list => {
                Edit::set(vec![section], Step::Index(servers.len()), fresh)
            }
            Value::Object(_) if !self.is_list => {
                Edit::set(vec![section], Step::Key(NAME.into()), fresh)
            }
            _ => {
                let expected = if self.is_list { "list of servers" } else { "map of servers" };
                return Err(unexpected(format!("`{}`", self.section), expected));
            }
        };
        Ok(vec![edit])
    }

    pub fn uninstall(&self, data: &Value) -> Vec<Edit> {
        let remove = |(step, _)| Edit::remove(vec![Step::Key(self.section.into())], step);
        self.find(data).map(remove).into_iter().collect()
    }

    pub fn describe(&self, data: &Value, machine: &Machine) -> Option<Entry> {
        let (_, entry) = self.find(data)?;
        let command = entry[self.command].as_str();
        let exists = |command: &str| {
            let is_program = |file: &Path| file.is_file() || file.with_extension("exe").is_file();
            match Path::new(command) {
                path if path.is_absolute() => is_program(path),
                name => machine.on_path(name).any(|file| is_program(&file)),
            }
        };
        Some(Entry {
            command: command.map(str::to_owned),
            command_exists: command.is_some_and(exists),
            is_remote: is_remote(entry),
            is_enabled: entry["enabled"] != false && entry["disabled"] != true,
        })
    }

    fn find<'a>(&self, data: &'a Value) -> Option<(Step, &'a Value)> {
        let servers = &data[self.section];
        if !self.is_list {
            return Some((Step::Key(NAME.into()), servers.get(NAME)?));
        }
        let mut servers = servers.as_array()?.iter().enumerate();
        servers.find(|(_, entry)| entry["name"] == NAME).map(|(at, entry)| (Step::Index(at), entry))
    }

    /// An edit for each value that differs, so that comments inside the entry survive.
    fn update(&self, path: Vec<Step>, old: &Value, launch: &Launch) -> Result<Vec<Edit>, Problem> {
        if is_remote(old) {
            return Err(Problem::Remote);
        }
        let mut edits = Vec::new();
        merge(path, old, Value::Object(self.fields(old, launch)), &mut edits);
        Ok(edits)
    }

    fn fields(&self, old: &Value, launch: &Launch) -> Map<String, Value> {
        let missing = self.extras.iter().filter(|(key, _)| old.get(key).is_none());
        let mut fields: Map<_, _> =
            missing.map(|(key, extra)| (key.to_string(), extra.value())).collect();
        // Arguments meant for another program, such as npx or docker, would stop ours starting.
        let was_ours = old[self.command].as_str().is_none_or(|command| {
            let program = command.rsplit(['/', '\\']).next().unwrap_or(command);
            command == launch.command || program.starts_with(NAME)
        });
        let args = old[ARGS].as_array().filter(|_| was_ours).cloned().unwrap_or_default();
        fields.insert(self.command.into(), launch.command.as_str().into());
        fields.insert(ARGS.into(), with_flags(args, &launch.flags).into());
        if !launch.env.is_empty() {
            fields.insert(self.env.into(), launch.env.iter().cloned().collect());
        }
        fields
    }
}

impl Extra {
    fn value(&self) -> Value {
        match self {
            Self::Text(text) => json!(text),
            Self::Number(number) => json!(number),
            Self::True => json!(true),
        }
    }
}

fn merge(mut path: Vec<Step>, old: &Value, new: Value, edits: &mut Vec<Edit>) {
    match new {
        Value::Object(fields) if old.is_object() && !is_blank(old) => {
            for (key, value) in fields {
                let old = &old[&key];
                merge([&path[..], &[Step::Key(key)]].concat(), old, value, edits);
            }
        }
        new if new != *old => edits.extend(path.pop().map(|last| Edit::set(path, last, new))),
        _ => {}
    }
}

/// Replaces earlier uses of `flags`, in either spelling, at the place of the first.
fn with_flags(args: Vec<Value>, flags: &[(String, String)]) -> Vec<Value> {
    let mut waiting: Vec<_> = flags.iter().collect();
    let pair = |(flag, value): &(String, String)| [json!(flag), json!(value)];
    let mut merged = Vec::new();
    let mut args = args.into_iter();
    while let Some(arg) = args.next() {
        let word = arg.as_str().unwrap_or_default();
        let name = word.split_once('=').map_or(word, |(name, _)| name);
        if flags.iter().any(|(flag, _)| flag == name) {
            if name == word {
                args.next();
            }
            merged.extend(waiting.extract_if(.., |(flag, _)| flag == name).flat_map(pair));
        } else {
            merged.push(arg);
        }
    }
    merged.extend(waiting.into_iter().flat_map(pair));
    merged
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || *value == json!({}) || *value == json!([])
}

fn is_remote(entry: &Value) -> bool {
    URL_KEYS.iter().any(|key| entry[key].is_string())
}
