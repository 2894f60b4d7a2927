//! Stores observations and single bisect runs, under the keys by which they are reused.

use anyhow::Result;
use rusqlite::{OptionalExtension, params};

use super::{Store, json};
use crate::model::{Evidence, Failure, Observation};

#[derive(Clone, Copy)]
pub struct ObservationId(pub(super) i64);

#[derive(serde::Serialize, serde::Deserialize)]
struct Trial {
    #[serde(flatten)]
    failure: Failure,
    #[serde(default)]
    details: crate::model::Details,
}

impl Store {
    /// Returns the latest observation under a key, if it covers at least `runs` runs.
    pub fn reusable(&self, key: &str, runs: usize) -> Result<Option<(ObservationId, Observation)>> {
        let query = "SELECT id, result FROM observations WHERE key = ? ORDER BY id DESC LIMIT 1";
        let mut query = self.connection.prepare_cached(query)?;
        let found: Option<(i64, String)> =
            query.query_row([key], |row| row.try_into()).optional()?;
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
        let mut query = self.connection.prepare_cached(query)?;
        let (command, log, source, identity) = query.query_row([id.0], |row| row.try_into())?;
        Ok(Evidence { command, log, source, identity })
    }

    /// Records one run of a bisect. `None` is a pass.
    pub fn add_trial(&self, key: &str, failure: Option<&Failure>) -> Result<()> {
        let trial = failure.map(|own| Trial { details: own.details.clone(), failure: own.clone() });
        let failure = serde_json::to_string(&trial)?;
        self.write("INSERT INTO trials (key, failure) VALUES (?, ?)", [key, &failure])
    }

    pub fn trials(&self, key: &str) -> Result<Vec<Option<Failure>>> {
        let whole = |Trial { failure, details }| Failure { details, ..failure };
        let query = "SELECT failure FROM trials WHERE key = ?";
        self.read(query, [key], |row| Ok(json::<Option<_>>(row, 0)?.map(whole)))
    }

    /// Keeps a text that belongs to the trials under a key, and is pruned with them.
    pub fn add_note(&self, key: &str, text: &str) -> Result<()> {
        self.write("INSERT OR REPLACE INTO notes (key, text) VALUES (?, ?)", [key, text])
    }

    pub fn note(&self, key: &str) -> Result<Option<String>> {
        let query = "SELECT text FROM notes WHERE key = ?";
        Ok(self.read::<_, Vec<_>>(query, [key], |row| Ok(row.get(0)?))?.pop())
    }

    pub fn forget_trials(&self, key: &str) -> Result<()> {
        self.write("DELETE FROM trials WHERE key = ?", [key])
    }
}
