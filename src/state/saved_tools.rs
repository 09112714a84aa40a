//! Each user's saved tools, by name. What a definition holds is not this module's concern.

use rusqlite::{OptionalExtension, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{State, from_json, to_json};
use crate::error::Result;

impl State {
    /// In order of name.
    pub fn saved_tools<T: DeserializeOwned>(&self, user: &str) -> Result<Vec<T>> {
        let sql = "SELECT definition FROM saved_tools WHERE user = ? ORDER BY name";
        self.read(|db| db.prepare(sql)?.query_map([user], |row| from_json(row, 0))?.collect())
    }

    pub fn saved_tool<T: DeserializeOwned>(&self, user: &str, name: &str) -> Result<Option<T>> {
        let sql = "SELECT definition FROM saved_tools WHERE user = ? AND name = ?";
        self.read(|db| db.query_row(sql, [user, name], |row| from_json(row, 0)).optional())
    }

    /// False if the name is taken.
    pub fn add_tool(&self, user: &str, name: &str, definition: &impl Serialize) -> Result<bool> {
        let sql = "INSERT OR IGNORE INTO saved_tools (user, name, definition) VALUES (?, ?, ?)";
        self.write(|db| Ok(db.execute(sql, params![user, name, to_json(definition)?])? > 0))
    }

    /// False if the tool is no longer `old`.
    pub fn replace_tool<T: Serialize>(
        &self,
        user: &str,
        name: &str,
        old: &T,
        new: &T,
    ) -> Result<bool> {
        let sql =
            "UPDATE saved_tools SET definition = ? WHERE user = ? AND name = ? AND definition = ?";
        self.write(|db| Ok(db.execute(sql, params![to_json(new)?, user, name, to_json(old)?])? > 0))
    }

    pub fn delete_tool(&self, user: &str, name: &str) -> Result<()> {
        let sql = "DELETE FROM saved_tools WHERE user = ? AND name = ?";
        self.write(|db| db.execute(sql, [user, name]).map(drop))
    }
}
