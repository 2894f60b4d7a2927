//! Stores each run's rows, and looks them up by position.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use rusqlite::params;

use super::{ObservationId, Store, json};
use crate::model::{CellVerdict, Position, Row};

/// A row, with the run and the observation that it belongs to.
pub struct RecordedCell {
    pub run: String,
    pub row: Row,
    pub observation: ObservationId,
}

impl Store {
    pub fn add_cell(
        &self,
        run: &str,
        ordinal: usize,
        row: &Row,
        seen: ObservationId,
    ) -> Result<()> {
        self.write(
            "INSERT INTO cells (run, ordinal, outcome, seconds, case_name, position, cell, observation)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                run,
                i64::try_from(ordinal)?,
                row.outcome().name(),
                row.observation.seconds,
                row.position.case,
                serde_json::to_string(&row.position)?,
                serde_json::to_string(row)?,
                seen.0
            ],
        )
    }

    /// The latest record of each cell of a case.
    pub fn latest_cells(&self, case: &str) -> Result<Vec<RecordedCell>> {
        self.latest_cells_under(case, "")
    }

    /// The same among the runs that were given these options.
    pub fn latest_cells_under(&self, case: &str, options: &str) -> Result<Vec<RecordedCell>> {
        self.read(
            "SELECT run, cell, observation, max(id) FROM cells WHERE case_name = ?1 AND (?2 = '' OR run IN
                (SELECT id FROM runs WHERE instr(' ' || (header ->> '$.scope.selection') || ' ', ?2 || ' ')))
             GROUP BY position",
            [case, options],
            recorded,
        )
    }

    /// Returns a run's cells in the order of its plan.
    pub fn cells_of(&self, run: &str) -> Result<Vec<RecordedCell>> {
        let query = "SELECT run, cell, observation FROM cells WHERE run = ? ORDER BY ordinal";
        self.read(query, [run], recorded)
    }

    /// Returns a cell's last verdict that was not flaky, according to its latest record.
    pub fn steady_verdict(&self, position: &Position) -> Result<Option<CellVerdict>> {
        let latest: Vec<Row> = self.read(
            "SELECT cell FROM cells WHERE case_name = ? AND position = ? ORDER BY id DESC LIMIT 1",
            params![position.case, serde_json::to_string(position)?],
            |row| json(row, 0),
        )?;
        Ok(latest.first().and_then(Row::steady_verdict))
    }

    pub fn positions(&self) -> Result<HashSet<Position>> {
        self.read("SELECT position FROM cells GROUP BY case_name, position", [], |row| json(row, 0))
    }

    /// Returns, for each cell that has ever taken half a second or more, the latest such duration.
    pub fn long_cells(&self) -> Result<HashMap<Position, f64>> {
        self.read(
            "SELECT position, seconds, max(id) FROM cells WHERE seconds >= 0.5 GROUP BY position",
            [],
            |row| Ok((json(row, 0)?, row.get(1)?)),
        )
    }
}

fn recorded(row: &rusqlite::Row) -> Result<RecordedCell> {
    let observation = ObservationId(row.get(2)?);
    Ok(RecordedCell { run: row.get(0)?, row: json(row, 1)?, observation })
}
