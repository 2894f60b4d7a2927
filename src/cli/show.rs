//! `firstbad show`.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Serialize;

use super::choice::several;
use super::options::{Machinery, Narrowing, Places};
use super::project::Project;
use super::{Exit, Stop, print, print_json};
use crate::axis::Position;
use crate::matrix::{Matrix, catalog};
use crate::record::FORMAT;
use crate::record::{Evidence, Row};
use crate::store::{Recorded, Store};
use crate::text::{one_line, printable};
use crate::{analysis, case, version};

#[derive(clap::Args)]
pub struct Arguments {
    /// A file, by path or by name under the cases folder
    case: PathBuf,
    #[command(flatten)]
    narrowing: Narrowing,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    places: Places,
    /// Taken so that a `run` command line can be turned into this one.
    #[command(flatten)]
    _machinery: Machinery,
}

#[derive(Serialize)]
struct Shown<'a> {
    format: u32,
    run: &'a str,
    #[serde(flatten)]
    row: &'a Row,
    #[serde(flatten)]
    evidence: Evidence,
}

pub fn main(arguments: &Arguments) -> Exit {
    let (store, cell) = find(arguments).map_err(Stop::Usage)?;
    let shown = Shown {
        format: FORMAT,
        run: &cell.run,
        row: &cell.row,
        evidence: store.evidence(cell.observation)?,
    };
    if arguments.json { print_json(&shown) } else { print(&shown.to_text()) }
}

fn find(arguments: &Arguments) -> Result<(Store, Recorded)> {
    let places = &arguments.places;
    let (cases, narrowing) = (std::slice::from_ref(&arguments.case), &arguments.narrowing);
    let store = Store::open_if_present(&places.results())?;
    // A command that firstbad has suggested names its cell exactly, whatever has changed since.
    let exactly = |name: &str| -> Result<_> {
        let cells = store.as_ref().map(|store| store.latest_cells(name)).transpose()?;
        Ok(cells
            .into_iter()
            .flatten()
            .find(|cell| narrowing.only.contains(&cell.row.position.condition())))
    };
    let typed = arguments.case.strip_prefix(".").unwrap_or(&arguments.case);
    let suggested = exactly(&typed.to_string_lossy())?;
    let matrix = match suggested.is_none() && places.has_matrix() {
        true => narrowing.question.matrix(places, cases)?,
        false => Matrix::of_catalog(catalog::names())?,
    };
    let name = case::name_of(&matrix, &arguments.case);
    let cell = suggested.or(exactly(&name)?);
    let nothing = || {
        format!(
            "no such cell of {name} is recorded in {}; run it first",
            places.results().display()
        )
    };
    let store = store.with_context(nothing)?;
    if let Some(cell) = cell {
        return Ok((store, cell));
    }

    let mut project = Project::around(matrix, places, narrowing);
    // Its results outlive a case.
    let _ = project.find_cases(cases);
    project.narrow(narrowing, false)?;

    let mut cells = store.latest_cells(&name)?;
    cells.retain(|cell| project.selects(&cell.row));
    cells.sort_by_cached_key(|cell| {
        let Position { toolchain, version, arch, assertions, opt, .. } = &cell.row.position;
        (toolchain.clone(), version::sort_key(version), *arch, *assertions, *opt)
    });
    anyhow::ensure!(!cells.is_empty(), nothing());
    let rows: Vec<_> = cells.iter().map(|cell| &cell.row).collect();
    let command = |row: &&Row| {
        format!("{} {}  # {}", project.command("show"), row.position.selector(), row.outcome())
    };
    let choices = || several("cells", rows.iter().map(command).collect());
    let chosen = analysis::pointed_to(&rows).ok_or_else(choices)?.position.clone();
    let cell = cells.into_iter().find(|cell| cell.row.position == chosen).with_context(nothing)?;
    Ok((store, cell))
}

impl Shown<'_> {
    fn to_text(&self) -> String {
        let Self { run, row, evidence, .. } = self;
        let seen = &row.observation;
        let expectation = if row.is_surprise() { ", unexpected" } else { "" };
        let fields = [
            ("cell", Some(row.position.to_string())),
            ("outcome", Some(format!("{}{expectation}", seen.outcome))),
            ("signature", seen.signature.clone()),
            ("reason", seen.reason.clone()),
            (
                "runs",
                (seen.runs > 0).then(|| {
                    format!("{}, {} failing, {} s each", seen.runs, seen.failures, seen.seconds)
                }),
            ),
            ("toolchain", Some(evidence.source.clone())),
            ("digest", row.digest.clone()),
            ("identity", Some(evidence.identity.clone())),
            ("run", Some((*run).to_owned())),
        ];
        let mut text = String::new();
        for (name, value) in fields {
            if let Some(value) = value.filter(|value| !value.is_empty()) {
                let _ = writeln!(text, "{name:10} {}", one_line(&value));
            }
        }
        if !evidence.command.is_empty() {
            text += &printable(&format!("--- command\n{}\n", evidence.command));
        }
        text + &printable(&evidence.log)
    }
}
