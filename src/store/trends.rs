//! Follows the figures of cells through the recorded runs.

use anyhow::Result;
use rusqlite::params;
use serde::Serialize;

use super::{Store, Tally, json};
use crate::model::{Measure, Row, Run};

/// Only this many cells are followed, so that the page of a large grid stays small.
const MAX_CELLS: usize = 200;

#[derive(Serialize)]
pub struct Trend {
    /// The cell's place in its run.
    pub cell: usize,
    /// Its time, memory and size in each run of the history.
    pub figures: Vec<[Option<f64>; 3]>,
}

impl Store {
    /// Returns the trends of the cells that take the most time.
    pub fn trends(&self, run: &Run, history: &[Tally]) -> Result<Vec<Trend>> {
        let time = |row: &Row| row.observation.figure(Measure::Time).unwrap_or_default();
        let mut cells: Vec<_> =
            run.cells.iter().enumerate().filter(|(_, row)| time(row) > 0.0).collect();
        cells.sort_by(|(_, a), (_, b)| time(b).total_cmp(&time(a)));
        cells.truncate(MAX_CELLS);
        cells.sort_by_key(|(place, _)| *place);
        let trend = |(cell, row): (usize, &Row)| {
            let records: Vec<(String, bool, Row)> = self.read(
                "SELECT run, header ->> 'measure' IS 'size', cell FROM cells JOIN runs ON runs.id = run
                 WHERE case_name = ? AND position = ? ORDER BY cells.id DESC LIMIT 100",
                params![row.position.case, serde_json::to_string(&row.position)?],
                |found| Ok((found.get(0)?, found.get(1)?, json(found, 2)?)),
            )?;
            let figures = |night: &Tally| {
                let (_, has_size, row) = records.iter().find(|(run, ..)| *run == night.run)?;
                let [time, memory, size] = [Measure::Time, Measure::Memory, Measure::Size]
                    .map(|own| row.observation.figure(own));
                Some([time, memory, size.filter(|_| *has_size)])
            };
            Ok(Trend {
                cell,
                figures: history.iter().map(|night| figures(night).unwrap_or_default()).collect(),
            })
        };
        cells.into_iter().map(trend).collect()
    }
}
