//! Keeps the history of runs in SQLite.

mod cells;
mod observations;
mod runs;
mod trends;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use nix::unistd::{AccessFlags, access};
use reqwest::Url;
use rusqlite::{Connection, ErrorCode, OpenFlags, Params, TransactionBehavior};
use serde::de::DeserializeOwned;

pub use cells::RecordedCell;
pub use observations::ObservationId;
pub use runs::{Retention, RunSummary, Tally};
pub use trends::Trend;

const FILE_NAME: &str = "firstbad.sqlite";

/// Each step makes the next format of the one before it, starting from an empty file. The number of
/// the format is kept in `user_version`. A change to the tables is one more step.
const MIGRATIONS: [&str; 2] = [FIRST_TABLES, NOTES];
const FORMAT: i64 = MIGRATIONS.len() as i64;

const FIRST_TABLES: &str = "
    CREATE TABLE runs (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        header TEXT NOT NULL, -- JSON
        finished TEXT
    );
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
        run TEXT NOT NULL REFERENCES runs (id),
        ordinal INTEGER NOT NULL, -- its place in the plan
        outcome TEXT NOT NULL,
        seconds REAL NOT NULL,
        case_name TEXT NOT NULL,
        position TEXT NOT NULL, -- JSON
        cell TEXT NOT NULL, -- JSON, as `run --json` prints it
        observation INTEGER NOT NULL REFERENCES observations
    );
    CREATE INDEX cells_by_case ON cells (case_name, position);
    CREATE INDEX cells_by_run ON cells (run, ordinal);
    CREATE INDEX cells_by_observation ON cells (observation);
    CREATE INDEX long_cells ON cells (position) WHERE seconds >= 0.5;
    CREATE TABLE trials (key TEXT NOT NULL, failure TEXT NOT NULL); -- single runs of a bisect; JSON
    CREATE INDEX trials_by_key ON trials (key);
";

/// Format 1 kept each note as a JSON string among the trials, under its key with " note" added.
const NOTES: &str = "
    CREATE TABLE notes (key TEXT PRIMARY KEY, text TEXT NOT NULL);
    INSERT OR REPLACE INTO notes SELECT substr(key, 1, length(key) - 5), failure ->> '$'
        FROM trials WHERE key LIKE '% note' ORDER BY rowid;
    DELETE FROM trials WHERE key LIKE '% note';
";

pub struct Store {
    connection: Connection,
    path: PathBuf,
    /// Every user of the store holds a shared lock on this folder. Pruning takes an exclusive one.
    folder: File,
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        Self::connect(folder, |path| {
            fs_err::create_dir_all(folder)?;
            ensure!(is_writable(path), "it is read-only");
            let mut connection = Connection::open(path)?;
            connection.busy_timeout(Duration::from_secs(60))?;
            prepare(&mut connection)?;
            Ok(connection)
        })
    }

    fn connect(folder: &Path, connect: impl Fn(&Path) -> Result<Connection>) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        let open = || {
            let connection = connect(&path)?;
            let folder = File::open(folder)?;
            // Some network file systems cannot lock a folder. Only pruning needs that.
            let _ = folder.lock_shared();
            anyhow::Ok(Self { connection, path: path.clone(), folder })
        };
        open().with_context(|| {
            format!("cannot use {} (choose another folder with --results)", path.display())
        })
    }

    /// Opens the store without creating it, for commands that only read.
    pub fn open_if_present(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(FILE_NAME);
        let open = || match is_writable(&path) {
            true => Self::open(folder),
            false => Self::connect(folder, read_only),
        };
        path.exists().then(open).transpose()
    }

    fn read<T, C: FromIterator<T>>(
        &self,
        query: &str,
        values: impl Params,
        each: impl FnMut(&rusqlite::Row) -> Result<T>,
    ) -> Result<C> {
        let read = || -> Result<C> {
            self.connection.prepare_cached(query)?.query_and_then(values, each)?.collect()
        };
        read().with_context(|| format!("cannot read {}", self.path.display()))
    }

    fn write(&self, statement: &str, values: impl Params) -> Result<()> {
        let prepared = self.connection.prepare_cached(statement);
        prepared.and_then(|mut statement| statement.execute(values)).map(drop).with_context(|| {
            let path = self.path.display();
            format!("cannot record results in {path} (make room, or choose another --results)")
        })
    }
}

fn json<T: DeserializeOwned>(row: &rusqlite::Row, column: usize) -> Result<T> {
    Ok(serde_json::from_str(row.get_ref(column)?.as_str()?)?)
}

/// Checks both the file and its folder, because SQLite creates journal files beside the database.
fn is_writable(path: &Path) -> bool {
    let is_open = |path: &Path| !path.exists() || access(path, AccessFlags::W_OK).is_ok();
    is_open(path) && is_open(&path.with_file_name("."))
}

fn read_only(path: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY;
    let connection = if path.with_extension("sqlite-shm").exists() {
        // Another process may be writing, and SQLite synchronizes with it through the `-shm` file.
        Connection::open_with_flags(path, flags)?
    } else if path.with_extension("sqlite-wal").exists() {
        // Without locking, SQLite can read the write-ahead log without creating the `-shm` file.
        let connection = Connection::open_with_flags_and_vfs(path, flags, "unix-none")?;
        connection.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
        connection
    } else {
        let url = Url::from_file_path(std::path::absolute(path)?).ok();
        let url = format!("{}?immutable=1", url.context("its path is not usable")?);
        Connection::open_with_flags(url, flags | OpenFlags::SQLITE_OPEN_URI)?
    };
    connection.busy_timeout(Duration::from_secs(60))?;
    format(&connection)?;
    Ok(connection)
}

/// Returns the store's format, or an error if it is too new to read. An empty file has format 0.
fn format(connection: &Connection) -> Result<i64> {
    let found = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    ensure!(
        found <= FORMAT,
        "it has format {found}, and this firstbad reads up to {FORMAT}; upgrade firstbad"
    );
    Ok(found)
}

fn prepare(connection: &mut Connection) -> Result<()> {
    let found = format(connection)?;
    // SQLite does not wait for a lock to switch modes. Whoever holds it is making the same switch.
    match connection.pragma_update(None, "journal_mode", "WAL") {
        Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {}
        switched => switched?,
    }
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    if found < FORMAT {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // Another process may have done some of this while this one waited for the lock.
        for step in MIGRATIONS.iter().skip(format(&transaction)?.try_into()?) {
            transaction.execute_batch(step)?;
        }
        transaction.pragma_update(None, "user_version", FORMAT)?;
        transaction.commit()?;
    }
    Ok(())
}

#[test]
fn the_notes_of_format_1_move_to_their_own_table() {
    let folder = tempfile::tempdir().unwrap();
    let rows =
        r#"INSERT INTO trials VALUES ('a note', '"old"'), ('a', 'null'), ('a note', '"new\n"')"#;
    let first = Connection::open(folder.path().join(FILE_NAME)).unwrap();
    first.execute_batch(&format!("{FIRST_TABLES}; PRAGMA user_version = 1; {rows}")).unwrap();
    let store = Store::open(folder.path()).unwrap();
    assert_eq!(store.note("a").unwrap().as_deref(), Some("new\n"));
    assert_eq!((store.trials("a").unwrap(), store.trials("a note").unwrap()), (vec![None], vec![]));
}
