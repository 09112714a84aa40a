//! Checks a setup, and says for each fault what to do. Returns data, and changes no spreadsheet
//! unless it is asked to [`probe`].

mod home;
mod hosts;
mod spreadsheet;

use serde::Serialize;

pub use home::check_home;
pub use hosts::check_hosts;
pub use spreadsheet::{check_spreadsheet, probe};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Check {
    /// What was checked, such as `credentials`. Several checks may share a name.
    pub name: &'static str,
    pub verdict: Verdict,
    /// What was found and, unless all is well, the remedy.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Ok,
    /// Filling works, but perhaps not as the user expects.
    Warning,
    Failed,
}

impl Check {
    fn new(name: &'static str, verdict: Verdict, message: impl ToString) -> Self {
        Self { name, verdict, message: message.to_string() }
    }

    fn of(name: &'static str, outcome: Result<impl ToString, impl ToString>) -> Self {
        match outcome {
            Ok(found) => Self::new(name, Verdict::Ok, found),
            Err(fault) => Self::new(name, Verdict::Failed, fault),
        }
    }

    pub fn has_failed(&self) -> bool {
        self.verdict == Verdict::Failed
    }
}
