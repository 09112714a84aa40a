//! A scratch machine of any platform, and the checks that every kind of file must pass.

mod disk;
mod entries;
mod files;
mod places;
mod random;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::syntax::Document;
use super::*;

struct Rig {
    folder: tempfile::TempDir,
    machine: Machine,
    host: &'static Host,
    launch: Launch,
}

impl Rig {
    fn new(host: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let machine = Machine {
            platform: Platform::Linux,
            home: Some(folder.path().to_owned()),
            working_folder: folder.path().join("work"),
            variables: Default::default(),
        };
        let launch = Launch {
            command: "/opt/my tools/sheet-filler".into(),
            flags: vec![("--sheet".into(), "/data/a.xlsx".into())],
            env: vec![("SHEET_TAB_DATA", "2024".into())],
            notes: vec![],
        };
        Self { folder, machine, host: Host::named(host).unwrap(), launch }
    }

    fn with(host: &str, text: &str) -> Self {
        let rig = Self::new(host);
        rig.put(rig.file(), text);
        rig
    }

    fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(path)
    }

    fn put(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    fn set(&mut self, name: &str, value: impl AsRef<std::ffi::OsStr>) {
        self.machine.variables.insert(name.into(), value.as_ref().into());
    }

    fn file(&self) -> PathBuf {
        self.host.file(&self.machine).unwrap()
    }

    fn text(&self) -> String {
        fs::read_to_string(self.file()).unwrap()
    }

    fn data(&self) -> Value {
        Document::parse(self.host.syntax, &self.text()).unwrap().data().clone()
    }

    fn plan(&self) -> Result<Option<Change>, HostError> {
        self.host.plan_install(&self.machine, &self.launch)
    }

    fn install(&self) -> Option<PathBuf> {
        let plan = self.plan().unwrap_or_else(|error| panic!("{error}\n{}", self.text()));
        plan.unwrap().apply().unwrap()
    }

    fn uninstall(&self) {
        for plan in self.host.plan_uninstall(&self.machine) {
            plan.unwrap_or_else(|error| panic!("{error}\n{}", self.text())).apply().unwrap();
        }
    }

    fn entry(&self) -> Option<Entry> {
        self.host.entry(&self.machine).unwrap()
    }

    fn refusal(&self) -> Problem {
        match self.plan() {
            Err(HostError::Refused { problem, .. }) => problem,
            _ => panic!("not refused: {}", self.text()),
        }
    }

    /// The file's data, with an empty list of servers counted as none.
    fn settings(&self) -> Value {
        let mut data = self.data();
        let section = self.host.shape.section;
        if [json!(null), json!([]), json!({})].contains(&data[section]) {
            data.as_object_mut().unwrap().shift_remove(section);
        }
        data
    }

    /// Installs, changes the entry and uninstalls. Every word of the original must stay, in order.
    fn check_round_trip(&mut self) {
        let (original, settings) = (self.text(), self.settings());
        let check_text = |text: String| {
            let mut rest = text.as_str();
            let words = original.split(|letter: char| !letter.is_alphanumeric());
            for word in words.filter(|word| *word != "null") {
                let found = rest.split_once(word);
                rest = found.unwrap_or_else(|| panic!("{word} is lost:\n{original}\n{text}")).1;
            }
            let crlf = if original.contains("\r\n") { text.matches('\n').count() } else { 0 };
            assert_eq!(text.matches("\r\n").count(), crlf, "{text:?}");
            assert_eq!(text.starts_with('\u{feff}'), original.starts_with('\u{feff}'));
        };
        for _ in 0..2 {
            self.install();
            check_text(self.text());
            assert_eq!(self.entry().unwrap().command.as_ref(), Some(&self.launch.command));
            assert!(self.plan().unwrap().is_none(), "not idempotent:\n{}", self.text());
            self.launch.command.push('2');
            self.launch.add_flag("--dir", "/data");
            self.launch.env.push(("SHEET_TAB_FIELDS", "no".into()));
        }
        self.uninstall();
        check_text(self.text());
        assert_eq!(self.settings().to_string(), settings.to_string());
    }
}
