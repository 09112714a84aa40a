//! The connector's clients, its users, and what each user has granted each client.
//!
//! Only hashes and ciphertext arrive here. Times are milliseconds since 1970.

#[cfg(test)]
mod tests;

use rusqlite::{OptionalExtension, params};
use serde::{Deserialize, Serialize};

use super::{State, from_json, to_json};
use crate::error::Result;

/// Anyone may register, so past this the oldest that no user has approved is forgotten.
const MOST_UNAPPROVED_CLIENTS: u32 = 2_000;
const MOST_GRANTS_OF_A_USER: u32 = 100;
/// More than one, so that a refresh does not fail the calls in flight.
const MOST_ACCESS_TOKENS_OF_A_GRANT: u32 = 5;

#[derive(Clone, Debug, PartialEq)]
pub struct Client {
    pub id: String,
    pub name: String,
    pub redirect_uris: Vec<String>,
    /// When it registered, or its document was fetched.
    pub time: i64,
    /// Some user has granted it access.
    pub approved: bool,
}

pub struct UserRecord {
    pub subject: String,
    pub email: String,
    pub sealed_tokens: String,
    pub default_sheet: Option<String>,
}

/// What a client asked for, and must match to spend its code.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Terms {
    pub client: String,
    pub resource: String,
    pub redirect_uri: String,
    pub challenge: String,
}

pub struct Grant {
    pub id: i64,
    pub subject: String,
    pub terms: Terms,
}

/// The hash by which a grant is looked for.
#[derive(Clone, Copy)]
pub enum GrantKey<'a> {
    Code(&'a str),
    /// The part that all of a grant's refresh tokens share.
    Family(&'a str),
    Access(&'a str),
}

/// The hashes of a new pair of tokens.
pub struct Renewal<'a> {
    /// The refresh token that is spent, or `None` for the code.
    pub spent: Option<&'a str>,
    pub family: &'a str,
    pub refresh: &'a str,
    pub refresh_expires: i64,
    pub access: &'a str,
    pub access_expires: i64,
}

impl State {
    pub fn put_client(&self, client: &Client) -> Result<()> {
        self.write(|db| {
            db.execute(
                "INSERT INTO clients (id, name, redirect_uris, time) VALUES (?1, ?2, ?3, ?4)
                 ON CONFLICT DO UPDATE SET name = ?2, redirect_uris = ?3, time = ?4",
                params![client.id, client.name, to_json(&client.redirect_uris)?, client.time],
            )?;
            let oldest = "DELETE FROM clients WHERE rowid IN (
                SELECT rowid FROM clients WHERE NOT approved ORDER BY time DESC LIMIT -1 OFFSET ?)";
            db.execute(oldest, params![MOST_UNAPPROVED_CLIENTS]).map(drop)
        })
    }

    pub fn client(&self, id: &str) -> Result<Option<Client>> {
        let sql = "SELECT name, redirect_uris, time, approved FROM clients WHERE id = ?";
        self.read(|db| {
            let found = db.query_row(sql, params![id], |row| {
                Ok(Client {
                    id: id.to_owned(),
                    name: row.get(0)?,
                    redirect_uris: from_json(row, 1)?,
                    time: row.get(2)?,
                    approved: row.get(3)?,
                })
            });
            found.optional()
        })
    }

    /// Keeps the default sheet that the user already has.
    pub fn add_grant(
        &self,
        user: &UserRecord,
        terms: &Terms,
        code: &str,
        expires: i64,
    ) -> Result<()> {
        let Terms { client, resource, redirect_uri, challenge } = terms;
        self.write(|db| {
            db.execute(
                "DELETE FROM grants WHERE id IN (
                     SELECT id FROM grants WHERE subject = ? ORDER BY expires DESC LIMIT -1 OFFSET ?)",
                params![user.subject, MOST_GRANTS_OF_A_USER - 1],
            )?;
            db.execute(
                "INSERT INTO users (subject, email, sealed_tokens) VALUES (?1, ?2, ?3)
                 ON CONFLICT DO UPDATE SET email = ?2, sealed_tokens = ?3",
                params![user.subject, user.email, user.sealed_tokens],
            )?;
            db.execute(
                "INSERT INTO grants (subject, client, resource, redirect_uri, challenge, code, expires)
                 VALUES (?, ?, ?, ?, ?, ?, ?)",
                params![user.subject, client, resource, redirect_uri, challenge, code, expires],
            )?;
            db.execute("UPDATE clients SET approved = 1 WHERE id = ?", params![client]).map(drop)
        })
    }

    /// A code that was spent still finds its grant, and so does an old refresh token's family.
    pub fn grant(&self, key: GrantKey, now: i64) -> Result<Option<Grant>> {
        let (condition, hash) = match key {
            GrantKey::Code(hash) => ("code = ?1", hash),
            GrantKey::Family(hash) => ("family = ?1", hash),
            GrantKey::Access(hash) => {
                ("id = (SELECT grant_id FROM access_tokens WHERE hash = ?1 AND expires > ?2)", hash)
            }
        };
        let sql = format!(
            "SELECT id, subject, client, resource, redirect_uri, challenge FROM grants
             WHERE {condition} AND expires > ?2"
        );
        self.read(|db| {
            let found = db.prepare_cached(&sql)?.query_row(params![hash, now], |row| {
                let terms = Terms {
                    client: row.get(2)?,
                    resource: row.get(3)?,
                    redirect_uri: row.get(4)?,
                    challenge: row.get(5)?,
                };
                Ok(Grant { id: row.get(0)?, subject: row.get(1)?, terms })
            });
            found.optional()
        })
    }

    /// If what is spent was spent before, someone has a copy of it: the grant ends, and this is false.
    pub fn renew_grant(&self, id: i64, renewal: &Renewal) -> Result<bool> {
        self.write(|db| {
            let renewed = db.execute(
                "UPDATE grants SET family = ?, refresh = ?, expires = ? WHERE id = ? AND refresh IS ?",
                params![renewal.family, renewal.refresh, renewal.refresh_expires, id, renewal.spent],
            )?;
            if renewed == 0 {
                return db.execute("DELETE FROM grants WHERE id = ?", params![id]).map(|_| false);
            }
            db.execute(
                "INSERT INTO access_tokens (hash, grant_id, expires) VALUES (?, ?, ?)",
                params![renewal.access, id, renewal.access_expires],
            )?;
            let oldest = "DELETE FROM access_tokens WHERE id IN (
                SELECT id FROM access_tokens WHERE grant_id = ? ORDER BY id DESC LIMIT -1 OFFSET ?)";
            db.execute(oldest, params![id, MOST_ACCESS_TOKENS_OF_A_GRANT]).map(|_| true)
        })
    }

    pub fn end_grant(&self, id: i64) -> Result<()> {
        self.write(|db| db.execute("DELETE FROM grants WHERE id = ?", params![id]).map(drop))
    }

    pub fn end_grants_of(&self, subject: &str) -> Result<()> {
        let sql = "DELETE FROM grants WHERE subject = ?";
        self.write(|db| db.execute(sql, params![subject]).map(drop))
    }

    pub fn sweep_grants(&self, now: i64) -> Result<()> {
        self.write(|db| {
            db.execute("DELETE FROM access_tokens WHERE expires <= ?", params![now])?;
            db.execute("DELETE FROM grants WHERE expires <= ?", params![now]).map(drop)
        })
    }

    /// `None` once the user's last grant has ended.
    pub fn user(&self, subject: &str) -> Result<Option<UserRecord>> {
        let sql = "SELECT email, sealed_tokens, default_sheet FROM users
                   WHERE subject = ? AND sealed_tokens IS NOT NULL";
        self.read(|db| {
            let found = db.query_row(sql, params![subject], |row| {
                Ok(UserRecord {
                    subject: subject.to_owned(),
                    email: row.get(0)?,
                    sealed_tokens: row.get(1)?,
                    default_sheet: row.get(2)?,
                })
            });
            found.optional()
        })
    }

    pub fn set_default_sheet(&self, subject: &str, sheet: &str) -> Result<()> {
        let sql = "UPDATE users SET default_sheet = ? WHERE subject = ?";
        self.write(|db| db.execute(sql, params![sheet, subject]).map(drop))
    }
}
