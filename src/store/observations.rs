//! What was seen, under the key that it is reused by.

use anyhow::Result;
use rusqlite::{OptionalExtension, params};

use super::{Store, json};
use crate::model::{Evidence, Failure, Observation};

#[derive(Clone, Copy)]
pub struct ObservationId(pub(super) i64);

impl Store {
    /// The latest observation under a key, if it is of `runs` runs or more.
    pub fn reusable(&self, key: &str, runs: usize) -> Result<Option<(ObservationId, Observation)>> {
        let mut query = self.connection.prepare_cached(
            "SELECT id, result FROM observations WHERE key = ? ORDER BY id DESC LIMIT 1",
        )?;
        let found =
            query.query_row([key], |row| Ok((row.get(0)?, row.get::<_, String>(1)?))).optional()?;
        let Some((id, result)) = found else { return Ok(None) };
        let observation: Observation = serde_json::from_str(&result)?;
        Ok((observation.runs >= runs).then_some((ObservationId(id), observation)))
    }

    pub fn add_observation(
        &self,
        key: Option<&str>,
        observation: &Observation,
        evidence: &Evidence,
    ) -> Result<ObservationId> {
        let Evidence { command, log, source, identity } = evidence;
        let key = key.filter(|_| observation.outcome.is_verdict());
        self.write(
            "INSERT INTO observations (key, result, command, log, source, identity) VALUES (?, ?, ?, ?, ?, ?)",
            params![key, serde_json::to_string(observation)?, command, log, source, identity],
        )?;
        Ok(ObservationId(self.connection.last_insert_rowid()))
    }

    pub fn evidence(&self, id: ObservationId) -> Result<Evidence> {
        let query = "SELECT command, log, source, identity FROM observations WHERE id = ?";
        Ok(self.connection.prepare_cached(query)?.query_row([id.0], |row| {
            Ok(Evidence {
                command: row.get(0)?,
                log: row.get(1)?,
                source: row.get(2)?,
                identity: row.get(3)?,
            })
        })?)
    }

    /// Records one run of a bisect. `None` is a pass.
    pub fn add_trial(&self, key: &str, failure: Option<&Failure>) -> Result<()> {
        self.write(
            "INSERT INTO trials (key, failure) VALUES (?, ?)",
            params![key, serde_json::to_string(&failure)?],
        )
    }

    pub fn trials(&self, key: &str) -> Result<Vec<Option<Failure>>> {
        self.read("SELECT failure FROM trials WHERE key = ?", [key], |row| json(row, 0))
    }

    pub fn forget_trials(&self, key: &str) -> Result<()> {
        self.write("DELETE FROM trials WHERE key = ?", [key])
    }
}
