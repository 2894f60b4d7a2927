//! `firstbad run`.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use tokio::time::Instant;

use super::options::{GridOptions, time};
use super::project::Project;
use super::save::Saving;
use super::session::{Purpose, Session, check_revisions};
use super::{Exit, Stop, runs};
use crate::analysis::Comparison;
use crate::axis::Arch;
use crate::bisect::{Culprit, Lead};
use crate::plan::Group;
use crate::progress::Progress;
use crate::record::{Header, Run, timestamp};
use crate::runner::Runner;
use crate::runner::grid::Grid;
use crate::store::Store;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    grid: GridOptions,
    /// Judge against this run, not against XFAIL: an id, the path of a run's JSON, or `latest`
    #[arg(long, value_name = "RUN")]
    baseline: Option<String>,
    /// Bisect each new failure of a version that moves [default baseline: latest]
    #[arg(long)]
    bisect_new: bool,
    /// Time for all of those bisects together
    #[arg(long, value_name = "TIME", default_value = "1h", value_parser = time, requires = "bisect_new")]
    bisect_budget: Duration,
    /// Keep the file in the cases folder, with its command and XFAIL lines for what was seen
    #[arg(long, conflicts_with_all = ["shard", "rev", "patch"])]
    save: bool,
}

pub async fn main(arguments: Arguments) -> Exit {
    let options = &arguments.grid;
    let GridOptions { cases, narrowing, revisions, machinery, places, .. } = options;
    let progress = Progress::new();
    let project = Project::load(places, cases, narrowing, revisions).map_err(Stop::Usage)?;
    let (groups, shard) = project.share(options.shard, &progress).map_err(Stop::Usage)?;
    let saving = arguments.save.then(|| Saving::prepare(&project, places));
    let saving = saving.transpose().map_err(Stop::Usage)?;
    let baseline = (arguments.baseline.as_deref().or(arguments.bisect_new.then_some(runs::LATEST)))
        .map(|name| runs::baseline(places, name, &project.scope, &progress))
        .transpose()
        .map_err(Stop::Usage)?;
    let session =
        Session::open(places.cache.as_deref(), machinery, &progress, Purpose::Run).await?;
    let runner = session.runner(&project);
    let work = async {
        check_revisions(&runner, groups.iter().map(|group| &group.target)).await?;
        let store = Store::open(&places.results()).map_err(Stop::Usage)?;
        let id = store.begin_run(&Header { shard, ..header(&project, &session) })?;
        let grid = Grid {
            runner: &runner,
            store: &store,
            run: &id,
            repeat: options.repeat.get(),
            rerun: options.rerun,
            baseline: baseline.as_ref(),
        };
        grid.run(&groups).await?;
        let mut run = recorded(&store, &id)?;
        if let Some(baseline) = &baseline {
            let since = baseline.compare(&run.cells, run.header.shard.is_some());
            if arguments.bisect_new {
                let deadline = Instant::now() + arguments.bisect_budget;
                run.header.culprits = bisect_new(&runner, &store, &groups, &since, deadline).await;
            }
            run.header.baseline = Some(since);
        }
        run.header.is_unannounced = true;
        store.finish_run(&id, &run.header)?;
        let status =
            runs::announce(&mut run, &store, options.json, &project.command("show"), &progress)?;
        if let Some(saving) = saving {
            saving.write(&run.cells, &progress)?;
        }
        Ok(status)
    };
    session.conduct(work).await
}

pub fn header(project: &Project, session: &Session) -> Header {
    let toolchains = project.matrix.toolchains.iter();
    Header {
        started: timestamp(SystemTime::now()),
        backend: session.backend.name().to_owned(),
        versions: toolchains.map(|own| (own.name.clone(), own.versions.clone())).collect(),
        scope: project.scope.clone(),
        unreadable: project.unreadable.clone(),
        ..Header::default()
    }
}

pub fn recorded(store: &Store, id: &str) -> Result<Run> {
    store.run(id)?.context("the run has gone from the store; do not change it during a run")
}

/// One search for each failure of each toolchain, in its plainest cell.
async fn bisect_new<'a>(
    runner: &Runner<'a>,
    store: &Store,
    groups: &[Group<'a>],
    since: &Comparison,
    deadline: Instant,
) -> Vec<Culprit> {
    let news = since.changes.iter().filter(|change| change.fails);
    let news: HashMap<_, _> = news.map(|change| (&change.position, change)).collect();
    let mut leads = Vec::new();
    for Group { target, cells } in groups {
        leads.extend(cells.iter().filter_map(|cell| {
            let change = news.get(&target.position_of(cell))?;
            let (before, after) = (change.before.as_ref()?, change.after.as_ref()?);
            let (good, bad) = (before.commit.clone()?, after.commit.clone()?);
            Some(Lead {
                target,
                cell,
                failure: after.failure()?,
                good,
                bad,
                forgiven: before.failure(),
            })
        }));
    }
    leads.sort_by_key(|lead| {
        let target = lead.target;
        (
            lead.good == lead.bad,
            lead.forgiven.is_some(),
            target.arch != Arch::HOST,
            target.assertions,
        )
    });
    let mut sought = BTreeSet::new();
    leads.retain(|lead| sought.insert((&lead.target.toolchain.name, lead.failure.clone())));

    let mut culprits = Vec::new();
    for lead in leads {
        let progress = &runner.provider.fetcher.progress;
        progress.say(format_args!("bisecting {}", lead.target.position_of(lead.cell)));
        culprits.push(lead.follow(runner, store, deadline).await);
    }
    culprits
}
