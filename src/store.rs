//! The history of runs, in SQLite.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, ErrorCode, OptionalExtension, TransactionBehavior, params};

use crate::digest;
use crate::outcome::Failure;
use crate::record::{Evidence, Observation, Row};

const FILE_NAME: &str = "firstbad.sqlite";

/// Kept in `user_version`. A change to the tables needs a new number and a migration.
const FORMAT: i64 = 1;

const TABLES: &str = "
    CREATE TABLE runs (id TEXT PRIMARY KEY, started TEXT NOT NULL, finished TEXT, backend TEXT NOT NULL);
    CREATE TABLE observations (
        id INTEGER PRIMARY KEY,
        key TEXT, -- of all that can change the result; NULL if it may not be reused
        result TEXT NOT NULL, -- JSON
        command TEXT NOT NULL,
        log TEXT NOT NULL,
        source TEXT NOT NULL,
        identity TEXT NOT NULL
    );
    CREATE INDEX observations_by_key ON observations (key);
    CREATE TABLE cells (
        id INTEGER PRIMARY KEY,
        run TEXT NOT NULL REFERENCES runs,
        case_name TEXT NOT NULL,
        position TEXT NOT NULL, -- JSON
        cell TEXT NOT NULL, -- JSON, as `run --json` prints it
        observation INTEGER NOT NULL REFERENCES observations
    );
    CREATE INDEX cells_by_case ON cells (case_name, position);
    CREATE INDEX cells_by_run ON cells (run);
    CREATE TABLE trials (key TEXT NOT NULL, failure TEXT NOT NULL); -- single runs of a bisect; JSON
    CREATE INDEX trials_by_key ON trials (key);
";

pub struct Store {
    connection: Connection,
    path: PathBuf,
}

#[derive(Clone, Copy)]
pub struct ObservationId(i64);

/// A row, with where it is recorded.
pub struct Recorded {
    pub run: String,
    pub row: Row,
    pub observation: ObservationId,
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        let open = || {
            fs_err::create_dir_all(folder)?;
            let mut connection = Connection::open(&path)?;
            connection.busy_timeout(Duration::from_secs(60))?;
            prepare(&mut connection)?;
            anyhow::Ok(connection)
        };
        let connection = open().with_context(|| {
            format!("cannot use {} (choose another folder with --results)", path.display())
        })?;
        Ok(Self { connection, path })
    }

    /// For commands that only read, and should leave no file behind.
    pub fn open_if_present(folder: &Path) -> Result<Option<Self>> {
        folder.join(FILE_NAME).exists().then(|| Self::open(folder)).transpose()
    }

    /// Returns the new run's id, which sorts by time.
    pub fn begin_run(&self, backend: &str) -> Result<String> {
        let now = SystemTime::now();
        let started = humantime::format_rfc3339_seconds(now).to_string();
        let time = started.replace(['-', ':', 'Z'], "").replace('T', "-");
        let id = format!("{time}-{}", &digest::of(&(now, std::process::id()))[..6]);
        self.write(
            "INSERT INTO runs (id, started, backend) VALUES (?, ?, ?)",
            params![id, started, backend],
        )?;
        Ok(id)
    }

    pub fn finish_run(&self, run: &str) -> Result<()> {
        let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        self.write("UPDATE runs SET finished = ? WHERE id = ?", params![now, run])
    }

    /// The latest observation under a key, if it is of `runs` runs or more.
    pub fn reusable(&self, key: &str, runs: u32) -> Result<Option<(ObservationId, Observation)>> {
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

    pub fn add_cell(&self, run: &str, row: &Row, observation: ObservationId) -> Result<()> {
        self.write(
            "INSERT INTO cells (run, case_name, position, cell, observation) VALUES (?, ?, ?, ?, ?)",
            params![run, row.position.case, serde_json::to_string(&row.position)?, serde_json::to_string(row)?, observation.0],
        )
    }

    /// The latest record of each cell of a case.
    pub fn latest_cells(&self, case: &str) -> Result<Vec<Recorded>> {
        let mut query = (self.connection)
            .prepare("SELECT run, cell, observation, max(id) FROM cells WHERE case_name = ? GROUP BY position")?;
        let rows = query.query_and_then([case], |row| {
            let cell: String = row.get(1)?;
            Ok(Recorded {
                run: row.get(0)?,
                row: serde_json::from_str(&cell)?,
                observation: ObservationId(row.get(2)?),
            })
        })?;
        rows.collect()
    }

    pub fn evidence(&self, id: ObservationId) -> Result<Evidence> {
        let query = "SELECT command, log, source, identity FROM observations WHERE id = ?";
        Ok(self.connection.query_row(query, [id.0], |row| {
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
        let mut query =
            self.connection.prepare_cached("SELECT failure FROM trials WHERE key = ?")?;
        query
            .query_and_then([key], |row| Ok(serde_json::from_str(&row.get::<_, String>(0)?)?))?
            .collect()
    }

    pub fn forget_trials(&self, key: &str) -> Result<()> {
        self.write("DELETE FROM trials WHERE key = ?", [key])
    }

    fn write(&self, statement: &str, values: impl rusqlite::Params) -> Result<()> {
        let written = self
            .connection
            .prepare_cached(statement)
            .and_then(|mut statement| statement.execute(values));
        written
            .map(drop)
            .with_context(|| format!("cannot record results in {}", self.path.display()))
    }
}

fn prepare(connection: &mut Connection) -> Result<()> {
    let format = |connection: &Connection| {
        connection.pragma_query_value(None, "user_version", |row| row.get::<_, i64>(0))
    };
    let found = format(connection)?;
    ensure!(
        found <= FORMAT,
        "it has format {found}, and this firstbad reads up to {FORMAT}; upgrade firstbad"
    );
    // SQLite does not wait for a lock to switch modes. Whoever holds it is making the same switch.
    match connection.pragma_update(None, "journal_mode", "WAL") {
        Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {}
        switched => switched?,
    }
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    if found == 0 {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if format(&transaction)? == 0 {
            transaction.execute_batch(TABLES)?;
            transaction.pragma_update(None, "user_version", FORMAT)?;
        }
        transaction.commit()?;
    }
    Ok(())
}
