//! `firstbad plan`.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;
use futures_util::{StreamExt, stream};
use serde::Serialize;

use super::project::Project;
use super::session::{Purpose, Session, check_revisions};
use super::{Exit, Stop, print, print_json};
use crate::axis::Position;
use crate::obstacle::Obstacle;
use crate::outcome::Outcome;
use crate::plan::{Cell, Group};
use crate::progress::Progress;
use crate::report::FORMAT;
use crate::runner::Runner;
use crate::runner::grid::{Prepared, triage};
use crate::store::Store;
use crate::text::{counted, one_line};

pub use super::options::GridOptions as Arguments;

#[derive(Serialize)]
struct Plan {
    format: u32,
    toolchains: Vec<PlannedToolchain>,
    cells: Vec<PlannedCell>,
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
    let groups = project.plan(&progress).map_err(Stop::Usage)?;
    let store = Store::open_if_present(&places.results())
        .map_err(Stop::Usage)?
        .filter(|_| !arguments.rerun);
    let session =
        Session::open(places.cache.as_deref(), machinery, &progress, Purpose::Plan).await?;
    let runner = session.runner(&project);
    let work = async {
        check_revisions(&runner, groups.iter().map(|group| &group.target)).await?;
        let mut plan = Plan { format: FORMAT, toolchains: Vec::new(), cells: Vec::new() };
        let mut all_prepared = stream::iter(&groups)
            .map(async |group| (group, runner.prepare(group).await))
            .buffered(16);
        while let Some((group, prepared)) = all_prepared.next().await {
            plan.toolchains.extend(toolchain(group, &prepared));
            for cell in &group.cells {
                let history = store.as_ref().map(|store| (store, arguments.repeat.get()));
                let action = action(&runner, history, group, &prepared, cell).await?;
                plan.cells.push(PlannedCell { position: group.target.position_of(cell), action });
            }
        }
        if arguments.json { print_json(&plan) } else { print(&plan.to_text()) }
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
    history: Option<(&Store, u32)>,
    group: &Group<'_>,
    prepared: &Prepared<'_>,
    cell: &Cell<'_>,
) -> Result<&'static str> {
    Ok(match (triage(&group.target, prepared, cell), history) {
        (Err(observation), _) if observation.outcome != Outcome::Broken => {
            observation.outcome.name()
        }
        (Ok(subject), Some((store, repeat))) => {
            match runner.probe(subject, cell).await.ok().and_then(|probe| probe.key) {
                Some(key) if store.reusable(&key, repeat)?.is_some() => "reuse",
                _ => "run",
            }
        }
        _ => "run",
    })
}

impl Plan {
    fn to_text(&self) -> String {
        let mut text = String::new();
        let mut counts = BTreeMap::new();
        for cell in &self.cells {
            let _ = writeln!(text, "{:11} {}", cell.action, one_line(&cell.position.to_string()));
            *counts.entry(cell.action).or_insert(0) += 1;
        }
        text.push('\n');
        for toolchain in &self.toolchains {
            let _ =
                writeln!(text, "{}", one_line(&format!("{}: {}", toolchain.name, toolchain.work)));
        }
        let counts: Vec<_> =
            counts.iter().map(|(action, count)| format!("{count} {action}")).collect();
        format!("{text}\n{}: {}.\n", counted(self.cells.len(), "cell"), counts.join(", "))
    }
}
