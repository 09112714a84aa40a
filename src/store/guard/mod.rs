//! What the stores without a conditional write share. Each looks at what a write covered, and
//! takes the write back if someone got there first. Knows no service.

mod change;
mod intent;
mod landmarks;
mod search;
mod stray;

pub use change::{Change, Mark, Sighting, Write, can_copy, pasted, same_entry};
pub use intent::IntentFile;
pub use landmarks::{Landmarks, same_value};
pub use search::{Lookout, search};
pub use stray::Stray;

/// Repairs that are themselves disturbed this often in a row wait for the next use.
pub const MOST_ROUNDS: usize = 12;
