//! Finds one recorded cell, with its command and its log.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::analysis;
use crate::case;
use crate::engine::suite::{AdHocCase, Arrivals, Suite, SuiteRequest};
use crate::engine::{CommandError, CommandResult, OrUsage};
use crate::matrix::{Matrix, catalog};
use crate::model::{Evidence, FORMAT, Position, Row, version};
use crate::store::{RecordedCell, Store};

#[derive(Serialize)]
pub struct ShownCell {
    format: u32,
    pub run: String,
    #[serde(flatten)]
    pub row: Row,
    #[serde(flatten)]
    pub evidence: Evidence,
}

pub fn find(request: &SuiteRequest, case: &Path) -> CommandResult<ShownCell> {
    let (store, cells) = selected_cells(request, case).or_usage()?;
    let rows: Vec<_> = cells.iter().map(|cell| &cell.row).collect();
    let chosen = analysis::most_relevant(&rows).map(|row| &row.position);
    let Some(cell) = cells.iter().find(|cell| Some(&cell.row.position) == chosen) else {
        let options =
            |row: &&Row| (vec!["--only".into(), row.position.condition()], Some(row.outcome()));
        let choices = rows.iter().map(options).collect();
        return Err(CommandError::Ambiguous { things: "cells", choices });
    };
    let evidence = store.evidence(cell.observation)?;
    Ok(ShownCell { format: FORMAT, run: cell.run.clone(), row: cell.row.clone(), evidence })
}

/// Returns the latest record of each cell that the request selects. There is at least one.
fn selected_cells(request: &SuiteRequest, case: &Path) -> Result<(Store, Vec<RecordedCell>)> {
    let paths = &request.paths;
    let store = Store::open_if_present(&paths.results())?;
    // A cell that ran another command, or another block of an issue, is not the one that is asked for.
    let options =
        AdHocCase { toolchain: None, versions: Vec::new(), ..request.adhoc.clone() }.options();
    let recorded = |name: &str| {
        store.as_ref().map_or(Ok(Vec::new()), |own| own.latest_cells_under(name, &options))
    };
    let matrix = match paths.has_matrix() {
        true => request.matrix().map(|(matrix, ..)| matrix),
        false => Matrix::of_catalog(catalog::names()),
    };
    let as_given = || case.strip_prefix(".").unwrap_or(case).to_string_lossy().into_owned();
    let name = match &matrix {
        Ok(matrix) => case::name_of(matrix, case),
        Err(_) => as_given(),
    };
    let mut cells = recorded(&name)?;
    if cells.is_empty() && !case.exists() {
        cells = recorded(&as_given())?;
    }
    // A command that firstbad has suggested names its cell exactly, whatever has changed since.
    let is_named = |cell: &RecordedCell| request.only == [cell.row.position.condition()];
    if !cells.iter().any(is_named) {
        let mut suite = Suite::with_matrix(matrix?, request);
        if store.is_some() {
            // The results of a case can still be shown after its file has gone.
            let _ = suite.find_cases(request, &Arrivals::default());
            suite.select(request)?;
        }
        cells.retain(|cell| suite.selects(&cell.row) && request.adhoc.allows(&cell.row.position));
    }
    if let Some(named) = cells.iter().position(is_named) {
        cells = vec![cells.swap_remove(named)];
    }
    cells.sort_by_cached_key(|cell| {
        let Position { toolchain, version, arch, assertions, opt, .. } = &cell.row.position;
        (toolchain.clone(), version::sort_key(version), *arch, *assertions, *opt)
    });
    let store = store.filter(|_| !cells.is_empty()).with_context(|| {
        format!("no such cell of {name} is recorded in {}; run it first", paths.results().display())
    })?;
    Ok((store, cells))
}
