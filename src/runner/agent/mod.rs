//! Whoever finds the values. An agent remembers nothing from one batch to the next.

mod headless;
mod model;
mod process;

use async_trait::async_trait;
use serde_json::Value as Json;

use crate::fill::Work;
pub use headless::{Assistant, Headless};
pub use model::Model;
pub use process::Script;

/// Of an agent's answer to one batch.
const MOST_BYTES: usize = 16 << 20;
/// Of an agent's own words in an error.
const EXCERPT_CHARACTERS: usize = 1_000;

#[async_trait]
pub trait Agent: Send + Sync {
    /// For the journal, so it holds no argument, which might be a secret.
    fn name(&self) -> String;

    fn can_cite(&self) -> bool {
        true
    }

    /// The `objects` of a save, not yet checked in any way. Dropping the future stops the agent.
    async fn answer(&self, work: &Work) -> Result<Vec<Json>, Setback>;
}

#[derive(Debug)]
pub enum Setback {
    /// Another try may go better.
    Passing(String),
    /// Every try will fail until a person acts.
    Lasting(String),
}

impl Setback {
    fn flood() -> Self {
        Self::Passing(format!("The agent's answer is over {} MB.", MOST_BYTES >> 20))
    }
}

/// The end of a text, which is where programs say what went wrong.
fn excerpt(text: &str) -> String {
    let text = text.trim();
    match text.char_indices().nth_back(EXCERPT_CHARACTERS) {
        Some((start, _)) => format!("…{}", &text[start..]),
        None if text.is_empty() => "(nothing)".into(),
        None => text.into(),
    }
}
