//! Records, finds and prunes whole runs.

use std::collections::{BTreeMap, HashSet};
use std::time::SystemTime;

use anyhow::{Result, ensure};
use rusqlite::{Transaction, TransactionBehavior, params};
use serde::Serialize;

use super::{Store, json};
use crate::model::{FORMAT, Header, Run, Scope, timestamp};
use crate::support::digest;

#[derive(Serialize)]
pub struct RunSummary {
    pub run: String,
    pub started: String,
    pub finished: bool,
    pub shard: Option<String>,
    /// The run that it was judged against.
    pub baseline: Option<String>,
    pub cells: u32,
    #[serde(skip)]
    pub scope: Scope,
    /// It was judged against a baseline, or would have been if there were one.
    #[serde(skip)]
    is_nightly: bool,
    #[serde(skip)]
    is_unannounced: bool,
}

/// How many cells of each case had each outcome in one run.
#[derive(Serialize)]
pub struct Tally {
    pub run: String,
    pub cases: BTreeMap<String, BTreeMap<String, u32>>,
}

/// The age and the total size of the runs that pruning keeps.
pub struct Retention {
    pub since: SystemTime,
    pub bytes: u64,
}

impl Store {
    /// Returns the new run's id, which sorts by time.
    pub fn begin_run(&self, header: &Header) -> Result<String> {
        let now = SystemTime::now();
        let time = timestamp(now).replace(['-', ':', 'Z'], "").replace('T', "-");
        let id = format!("{time}-{}", &digest::of(&(now, std::process::id()))[..6]);
        let header = serde_json::to_string(header)?;
        self.write("INSERT INTO runs (id, header) VALUES (?, ?)", params![id, header])?;
        Ok(id)
    }

    pub fn finish_run(&self, run: &str, header: &Header) -> Result<()> {
        self.write(
            "UPDATE runs SET finished = ?, header = ? WHERE id = ?",
            params![timestamp(SystemTime::now()), serde_json::to_string(header)?, run],
        )
    }

    /// Removes a run from the list. What its cells observed can still be reused.
    pub fn forget_run(&self, run: &str) -> Result<()> {
        self.write("DELETE FROM cells WHERE run = ?", [run])?;
        self.write("DELETE FROM runs WHERE id = ?", [run])
    }

    /// Records a run that was made elsewhere, under a new id. None of its results is reused.
    pub fn import(&self, run: &Run) -> Result<String> {
        let whole = Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
        let id = self.begin_run(&run.header)?;
        for (ordinal, row) in run.cells.iter().enumerate() {
            let evidence = run.evidence.get(ordinal).cloned().unwrap_or_default();
            let seen = self.add_observation(None, &row.observation, &evidence)?;
            self.add_cell(&id, ordinal, row, seen)?;
        }
        self.finish_run(&id, &run.header)?;
        whole.commit()?;
        Ok(id)
    }

    pub fn run(&self, id: &str) -> Result<Option<Run>> {
        let mut headers: Vec<Header> =
            self.read("SELECT header FROM runs WHERE id = ?", [id], |row| json(row, 0))?;
        let Some(header) = headers.pop() else { return Ok(None) };
        let cells = self.cells_of(id)?;
        let evidence = (cells.iter())
            .map(|cell| Ok(self.evidence(cell.observation)?.abridged(cells.len())))
            .collect::<Result<_>>()?;
        let cells = cells.into_iter().map(|cell| cell.row).collect();
        Ok(Some(Run { format: FORMAT, id: id.to_owned(), header, cells, evidence }))
    }

    /// Lists all runs, oldest first.
    pub fn runs(&self) -> Result<Vec<RunSummary>> {
        let query = "SELECT id, header ->> 'started', finished IS NOT NULL,
                (header ->> '$.shard.index') || '/' || (header ->> '$.shard.count'),
                header ->> '$.baseline.run', (SELECT count(*) FROM cells WHERE run = runs.id),
            coalesce(header -> 'scope', 'null'), header -> 'baseline' IS NOT NULL, header -> 'is_unannounced' IS NOT NULL
            FROM runs ORDER BY number";
        self.read(query, [], |row| {
            Ok(RunSummary {
                run: row.get(0)?,
                started: row.get(1)?,
                finished: row.get(2)?,
                shard: row.get(3)?,
                baseline: row.get(4)?,
                cells: row.get(5)?,
                scope: json::<Option<_>>(row, 6)?.unwrap_or_default(),
                is_nightly: row.get(7)?,
                is_unannounced: row.get(8)?,
            })
        })
    }

    /// Returns the runs that `--baseline latest` means for a nightly job, highest priority first.
    ///
    /// Normally that is the job's last run whose changes were printed. A new job uses the last run
    /// of each other nightly job, then the last ordinary run of its own cells or of the default
    /// grid.
    pub fn baselines(&self, scope: &Scope) -> Result<Vec<RunSummary>> {
        let (mut nights, mut plain) = self.last_of_each_scope()?;
        if nights.iter().any(|night| night.scope == *scope) {
            nights.retain(|night| night.scope == *scope);
            return Ok(nights);
        }
        nights.retain(|night| !night.scope.is_altered);
        plain.retain(|run| run.scope == *scope || run.scope == Scope::default());
        Ok(nights.into_iter().chain(plain).collect())
    }

    /// Returns the last nightly run and the last ordinary run of each scope, newest first.
    fn last_of_each_scope(&self) -> Result<(Vec<RunSummary>, Vec<RunSummary>)> {
        let mut seen = HashSet::new();
        let runs =
            self.runs()?.into_iter().rev().filter(|run| run.is_whole() && !run.is_unannounced);
        let last = runs.filter(|run| seen.insert((run.is_nightly, run.scope.selection.clone())));
        Ok(last.partition(|run| run.is_nightly))
    }

    /// The last `count` whole runs that started no later than `run`, oldest first.
    pub fn history(&self, run: &Run, count: usize) -> Result<Vec<Tally>> {
        let mut runs = self.runs()?;
        runs.retain(|listed| listed.is_whole() && listed.started <= run.header.started);
        let end =
            runs.iter().position(|listed| listed.run == run.id).map_or(runs.len(), |at| at + 1);
        let tally = |listed: &RunSummary| {
            let counts: Vec<(String, String, u32)> = self.read(
                "SELECT case_name, outcome, count(*) FROM cells WHERE run = ? GROUP BY 1, 2",
                [&listed.run],
                |row| Ok(row.try_into()?),
            )?;
            let mut cases = BTreeMap::<_, BTreeMap<_, _>>::new();
            for (case, outcome, count) in counts {
                cases.entry(case).or_default().insert(outcome, count);
            }
            Ok(Tally { run: listed.run.clone(), cases })
        };
        runs[end.saturating_sub(count)..end].iter().map(tally).collect()
    }

    pub fn bytes(&self) -> Result<u64> {
        let query = "SELECT (page_count - freelist_count) * page_size
            FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
        Ok(self.connection.query_row(query, [], |row| row.get::<_, i64>(0))?.unsigned_abs())
    }

    /// Removes the oldest runs, and returns them. It keeps the latest run, the last baseline that
    /// was used, and each nightly job's last run.
    pub fn prune(&self, retention: &Retention) -> Result<Vec<RunSummary>> {
        let path = self.path.display();
        ensure!(super::is_writable(&self.path), "{path} is read-only");

        ensure!(
            self.folder.try_lock().is_ok(),
            "another firstbad is using {}; try again when it has ended",
            self.path.display()
        );
        let runs = self.runs()?;
        let mut kept = vec![
            runs.iter().rfind(|run| run.is_whole()).map(|run| run.run.clone()),
            runs.iter().rev().find_map(|run| run.baseline.clone()),
        ];
        let (nights, _) = self.last_of_each_scope()?;
        kept.extend(nights.into_iter().map(|night| Some(night.run)));
        let since = timestamp(retention.since);
        let mut removed = Vec::new();
        let whole = self.connection.unchecked_transaction()?;
        for run in runs.into_iter().filter(|run| !kept.iter().flatten().any(|id| *id == run.run)) {
            if run.started > since && self.bytes()? <= retention.bytes {
                continue;
            }
            // Only the first removal looks through all observations, since some belong to no run.
            let candidates: Vec<i64> = match removed.is_empty() {
                true => self.read("SELECT id FROM observations", [], |row| Ok(row.get(0)?))?,
                false => {
                    self.read("SELECT observation FROM cells WHERE run = ?", [&run.run], |row| {
                        Ok(row.get(0)?)
                    })?
                }
            };
            self.forget_run(&run.run)?;
            for id in candidates {
                self.write(
                    "DELETE FROM observations WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM cells WHERE observation = ?1)",
                    [id],
                )?;
            }
            removed.push(run);
        }
        whole.commit()?;
        if self.bytes()? > retention.bytes {
            self.connection.execute_batch("DELETE FROM trials; DELETE FROM notes")?;
        }
        self.connection.execute_batch("VACUUM")?;
        Ok(removed)
    }
}

impl RunSummary {
    /// Whether the run finished and is not a shard, so that it can serve as a baseline.
    pub fn is_whole(&self) -> bool {
        self.finished && self.shard.is_none()
    }
}
