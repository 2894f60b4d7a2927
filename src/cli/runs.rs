//! Finding the run that a command line names, and what its cells add up to.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::options::Places;
use super::{Exit, print, print_json, status};
use crate::analysis::Baseline;
use crate::outcome::Outcome;
use crate::progress::Progress;
use crate::record::{FORMAT, Row, Run, Scope};
use crate::report::table;
use crate::store::{Listed, Store};
use crate::text::excerpt;

pub const LATEST: &str = "latest";

pub fn read(file: &Path) -> Result<Run> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u64,
    }
    let read = || {
        let text = std::fs::read_to_string(file)?;
        let text = text.trim_start_matches('\u{feff}');
        let advice = "it is cut short, or not the JSON of a run; write it again with `run --json`";
        let Versioned { format } = serde_json::from_str(text).context(advice)?;
        ensure!(
            format <= FORMAT.into(),
            "it has format {format}, and this firstbad reads up to {FORMAT}; upgrade firstbad"
        );
        serde_json::from_str(text).context(advice)
    };
    read().with_context(|| file.display().to_string())
}

/// A run by its JSON's path, its id, or `latest`. With no name, the last that finished.
pub fn find(places: &Places, name: Option<&str>) -> Result<Run> {
    lookup(places, name)?.with_context(|| {
        let folder = places.results();
        match name.filter(|name| *name != LATEST) {
            Some(name) => format!(
                "`{name}` is no file, and no run in {}; `firstbad results` lists them",
                folder.display()
            ),
            None => {
                format!("no run is recorded in {}; start with `firstbad run`", folder.display())
            }
        }
    })
}

fn lookup(places: &Places, name: Option<&str>) -> Result<Option<Run>> {
    if let Some(file) = name.map(Path::new).filter(|file| file.exists() && !file.is_dir()) {
        return read(file).map(Some);
    }
    let Some(store) = Store::open_if_present(&places.results())? else { return Ok(None) };
    let last = |fits: fn(&Listed) -> bool| -> Result<_> {
        Ok(store.runs()?.into_iter().rfind(fits).map(|listed| listed.run))
    };
    let id = match name {
        None => last(|listed| listed.finished)?,
        Some(LATEST) => last(Listed::is_whole)?,
        Some(id) => Some(id.to_owned()),
    };
    id.map_or(Ok(None), |id| store.run(&id))
}

/// On a first night there is no `latest`, and no JSON file yet. An unknown id is a mistake.
pub fn baseline(
    places: &Places,
    name: &str,
    scope: &Scope,
    progress: &Progress,
) -> Result<Baseline> {
    let baseline = match name {
        LATEST => latest_baseline(places, scope)?,
        _ if name.ends_with(".json") => lookup(places, Some(name))?.as_ref().map(Baseline::of),
        _ => Some(Baseline::of(&find(places, Some(name))?)),
    };
    if baseline.is_none() {
        progress.say(format_args!("no baseline: `{}` does not exist yet", excerpt(name)));
    }
    Ok(baseline.unwrap_or_default())
}

fn latest_baseline(places: &Places, scope: &Scope) -> Result<Option<Baseline>> {
    let Some(store) = Store::open_if_present(&places.results())? else { return Ok(None) };
    let mut baseline = None;
    for listed in store.baselines(scope)? {
        let Some(run) = store.run(&listed.run)? else { continue };
        match &mut baseline {
            None if listed.scope == *scope => baseline = Some(Baseline::of(&run)),
            baseline => baseline.get_or_insert_default().borrow_from(&run),
        }
    }
    Ok(baseline)
}

/// Judges a finished run anew.
pub fn compare(run: &mut Run, baseline: &Baseline) {
    run.cells.iter_mut().for_each(|row| baseline.judge(row));
    run.header.baseline = Some(baseline.compare(&run.cells, run.header.shard.is_some()));
}

/// Prints a run that is recorded as unannounced, and then records that it has been told.
pub fn announce(
    run: &mut Run,
    store: &Store,
    is_json: bool,
    show: &str,
    progress: &Progress,
) -> Exit {
    run.header.is_unannounced = false;
    if is_json {
        table::alerts(run).lines().for_each(|line| progress.say(line));
        print_json(run)?;
    } else {
        print(&table::news(run, show))?;
    }
    store.finish_run(&run.id, &run.header)?;
    Ok(if run.header.unreadable.is_empty() { exit_status(&run.cells) } else { status::USAGE })
}

pub fn exit_status(rows: &[Row]) -> u8 {
    let any = |outcome| rows.iter().any(|row| row.outcome() == outcome);
    let nothing_on_offer =
        any(Outcome::Unavailable) && !rows.iter().any(|row| row.outcome().is_verdict());
    if rows.iter().any(Row::is_surprise) {
        status::UNEXPECTED
    } else if any(Outcome::Broken) || nothing_on_offer {
        status::BROKEN
    } else {
        status::AS_EXPECTED
    }
}
