//! `firstbad plan`.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use futures_util::{StreamExt, stream};
use serde::Serialize;

use super::project::Project;
use super::session::{Purpose, Session, check_revisions};
use super::{Exit, Stop, print, print_exactly, status};
use crate::axis::Position;
use crate::obstacle::Obstacle;
use crate::outcome::Outcome;
use crate::plan::{Cell, Group};
use crate::progress::Progress;
use crate::record::FORMAT;
use crate::runner::Runner;
use crate::runner::grid::{Prepared, triage};
use crate::store::Store;
use crate::text::{counted, inert_json, one_line};

pub use super::options::GridOptions as Arguments;

/// A plan may have millions of cells, so it is printed as it is made.
struct Printer {
    is_json: bool,
    unprinted: String,
    counts: BTreeMap<&'static str, usize>,
}

/// What earlier runs have left to reuse.
struct History {
    store: Store,
    positions: HashSet<Position>,
    repeat: u32,
}

#[derive(Serialize)]
struct PlannedToolchain {
    name: String,
    ready: bool,
    work: String,
}

#[derive(Serialize)]
struct PlannedCell {
    #[serde(flatten)]
    position: Position,
    /// `run`, `reuse`, `skipped` or `unavailable`.
    action: &'static str,
}

pub async fn main(arguments: Arguments) -> Exit {
    let Arguments { cases, narrowing, revisions, machinery, places, .. } = &arguments;
    let progress = Progress::new();
    let project = Project::load(places, cases, narrowing, revisions).map_err(Stop::Usage)?;
    let (groups, _) = project.share(arguments.shard, &progress).map_err(Stop::Usage)?;
    let store = Store::open_if_present(&places.results())
        .map_err(Stop::Usage)?
        .filter(|_| !arguments.rerun);
    let history = match store {
        Some(store) => {
            Some(History { positions: store.positions()?, store, repeat: arguments.repeat.get() })
        }
        None => None,
    };
    let session =
        Session::open(places.cache.as_deref(), machinery, &progress, Purpose::Plan).await?;
    let runner = session.runner(&project);
    let work = async {
        check_revisions(&runner, groups.iter().map(|group| &group.target)).await?;
        let (mut printer, mut toolchains) = (Printer::new(arguments.json), Vec::new());
        let mut all_prepared = stream::iter(&groups)
            .map(async |group| (group, runner.prepare(group).await))
            .buffered(16);
        while let Some((group, prepared)) = all_prepared.next().await {
            toolchains.extend(toolchain(group, &prepared));
            for cell in &group.cells {
                let position = group.target.position_of(cell);
                // A key is dear to work out, and of no use for a cell that never ran.
                let history = history.as_ref().filter(|known| known.positions.contains(&position));
                let action = action(&runner, history, group, &prepared, cell).await?;
                printer.cell(&PlannedCell { position, action })?;
                tokio::task::coop::consume_budget().await;
            }
        }
        printer.finish(&toolchains)?;
        Ok(if project.unreadable.is_empty() { status::AS_EXPECTED } else { status::USAGE })
    };
    session.conduct(work).await
}

fn toolchain(group: &Group, prepared: &Prepared) -> Option<PlannedToolchain> {
    let (ready, work) = match prepared.as_ref()? {
        Ok(subject) => (true, format!("reuse {}", subject.compiler.provenance.description)),
        Err(Obstacle::Missing(work)) => (false, work.clone()),
        Err(obstacle) => (false, format!("would be broken: {obstacle}")),
    };
    Some(PlannedToolchain { name: group.target.to_string(), ready, work })
}

async fn action(
    runner: &Runner<'_>,
    history: Option<&History>,
    group: &Group<'_>,
    prepared: &Prepared<'_>,
    cell: &Cell<'_>,
) -> Result<&'static str> {
    Ok(match (triage(&group.target, prepared, cell), history) {
        (Err(observation), _) if observation.outcome != Outcome::Broken => {
            observation.outcome.name()
        }
        (Ok(subject), Some(History { store, repeat, .. })) => {
            match runner.probe(subject, cell).await.ok().and_then(|probe| probe.key) {
                Some(key) if store.reusable(&key, *repeat)?.is_some() => "reuse",
                _ => "run",
            }
        }
        _ => "run",
    })
}

impl Printer {
    fn new(is_json: bool) -> Self {
        let start =
            if is_json { format!(r#"{{"format":{FORMAT},"cells":["#) } else { String::new() };
        Self { is_json, unprinted: start, counts: BTreeMap::new() }
    }

    fn cell(&mut self, cell: &PlannedCell) -> Result<(), Stop> {
        self.unprinted += &match self.is_json {
            true => {
                let comma = if self.counts.is_empty() { "" } else { "," };
                format!("{comma}{}", serde_json::to_string(cell)?)
            }
            false => format!("{:11} {}\n", cell.action, one_line(&cell.position.to_string())),
        };
        *self.counts.entry(cell.action).or_insert(0) += 1;
        if self.unprinted.len() > 1 << 16 {
            self.flush()?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Exit {
        let text = std::mem::take(&mut self.unprinted);
        if self.is_json { print_exactly(&inert_json(&text)) } else { print(&text) }
    }

    fn finish(mut self, toolchains: &[PlannedToolchain]) -> Exit {
        self.flush()?;
        if self.is_json {
            let toolchains = inert_json(&serde_json::to_string(toolchains)?);
            return print_exactly(&format!("],\"toolchains\":{toolchains}}}\n"));
        }
        let line = |own: &PlannedToolchain| one_line(&format!("{}: {}", own.name, own.work)) + "\n";
        let toolchains: String = toolchains.iter().map(line).collect();
        let counts: Vec<_> =
            self.counts.iter().map(|(action, count)| format!("{count} {action}")).collect();
        let cells = counted(self.counts.values().sum(), "cell");
        print(&format!("\n{toolchains}\n{cells}: {}.\n", counts.join(", ")))
    }
}
