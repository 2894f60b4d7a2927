//! `firstbad run`.

use std::time::Duration;

use super::options::GridOptions;
use super::output::announce;
use super::{Exit, in_session};
use crate::commands::nightly::{self, NightlyRequest};
use crate::engine::grid::save::Saving;
use crate::engine::{OrUsage, grid, runs};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    grid: GridOptions,
    /// Compare with this run instead of XFAIL: a run's id, the path of its JSON, or `latest`
    #[arg(long, value_name = "RUN")]
    baseline: Option<String>,
    /// Bisect each new failure of a moving version, such as master [default baseline: latest]
    #[arg(long)]
    bisect_new: bool,
    /// The time limit for all of those bisects together
    #[arg(long, value_name = "TIME", default_value = "1h", value_parser = crate::model::duration, requires = "bisect_new")]
    bisect_budget: Duration,
    /// Copy the file to the cases folder, adding its command and XFAIL lines for its failures
    #[arg(long, conflicts_with_all = ["shard", "rev", "patch", "repo"])]
    save: bool,
}

pub async fn main(arguments: Arguments) -> Exit {
    let (grid, options) = (arguments.grid.request(), arguments.grid);
    let suite = options.filters.load(options.cases, options.revisions).await?;
    let saving = arguments.save.then(|| Saving::prepare(&suite)).transpose().or_usage()?;
    let bisect_budget = arguments.bisect_new.then_some(arguments.bisect_budget);
    let baseline = arguments.baseline.as_deref().or(arguments.bisect_new.then_some(runs::LATEST));
    in_session(options.execution.settings(), async |session| {
        let new = match baseline.map(|baseline| NightlyRequest { grid, baseline, bisect_budget }) {
            Some(request) => nightly::run(session, &suite, request).await?,
            None => grid::run(session, &suite, grid).await?,
        };
        let status = announce(&new, options.json, &suite.command("show"))?;
        saving.map(|saving| saving.write(&new.run.cells, &session.progress)).transpose()?;
        Ok(status)
    })
    .await
}
