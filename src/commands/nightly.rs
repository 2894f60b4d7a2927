//! The nightly job: runs the grid, compares it with a baseline, and bisects what is new.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use tokio::time::Instant;

use crate::commands::bisect::Regression;
use crate::engine::grid::{Grid, GridRequest};
use crate::engine::runs::{self, NewRun};
use crate::engine::session::Session;
use crate::engine::suite::Suite;
use crate::engine::{CommandResult, OrUsage};
use crate::model::{Arch, Comparison, Culprit};
use crate::plan::Group;

pub struct NightlyRequest<'a> {
    pub grid: GridRequest,
    /// A run's id, the path of its JSON, or `latest`.
    pub baseline: &'a str,
    /// The time for bisecting all new failures. With `None`, they are not bisected.
    pub bisect_budget: Option<Duration>,
}

pub async fn run(
    session: &Session,
    suite: &Suite,
    request: NightlyRequest<'_>,
) -> CommandResult<NewRun> {
    let Suite { paths, scope, .. } = suite;
    let baseline = runs::baseline(paths, request.baseline, scope, &session.progress).or_usage()?;
    let grid = Grid::open(session, suite, request.grid).await?;
    let (mut run, _) = grid.run(&grid.groups, Some(&baseline), None).await?;
    let since = baseline.compare(&run.cells, run.header.shard.is_some());
    if let Some(budget) = request.bisect_budget {
        run.header.culprits = bisect_new(&grid, &since, Instant::now() + budget).await;
    }
    run.header.baseline = Some(since);
    Ok(NewRun::new(run, grid.store)?)
}

/// Bisects each new failure of each toolchain once, in the cell that is cheapest to build and run.
async fn bisect_new(grid: &Grid<'_>, since: &Comparison, deadline: Instant) -> Vec<Culprit> {
    let new = since.changes.iter().filter(|change| change.fails);
    let new: HashMap<_, _> = new.map(|change| (&change.position, change)).collect();
    let mut regressions = Vec::new();
    for Group { target, cells } in &grid.groups {
        regressions.extend(cells.iter().filter_map(|cell| {
            let change = new.get(&target.position_of(cell))?;
            let (before, after) = (change.before.as_ref()?, change.after.as_ref()?);
            let (good, bad) = (before.commit.clone()?, after.commit.clone()?);
            let (failure, failure_at_good) = (after.failure()?, before.failure());
            Some(Regression { target, cell, failure, good, bad, failure_at_good })
        }));
    }
    regressions.sort_by_key(|Regression { target, good, bad, failure_at_good, .. }| {
        (good == bad, failure_at_good.is_some(), target.arch != Arch::HOST, target.assertions)
    });
    let mut seen = BTreeSet::new();
    regressions.retain(|own| seen.insert((&own.target.toolchain.name, own.failure.clone())));
    let mut culprits = Vec::new();
    for regression in regressions {
        let position = regression.target.position_of(regression.cell);
        grid.runner.say(format_args!("bisecting {position}"));
        culprits.push(regression.bisect(&grid.runner, deadline).await);
    }
    culprits
}
