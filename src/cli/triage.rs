//! `firstbad triage`.

use std::path::PathBuf;
use std::time::Duration;

use super::options::{CaseOptions, time};
use super::{Exit, in_session, print, print_json};
use crate::workflow::triage::{TriageRequest, triage};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: CaseOptions,
    /// The time limit for all the steps together
    #[arg(long, value_name = "TIME", default_value = "15m", value_parser = time)]
    budget: Duration,
    /// Allow builds that take hours, such as LLVM from git
    #[arg(long)]
    build: bool,
    /// Where to write the reduced case [default: in the results folder]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub async fn main(Arguments { mut options, budget, build, output }: Arguments) -> Exit {
    options.execution.yes |= build;
    let (grid, output) = (options.request(), output.as_deref());
    let request = TriageRequest { grid, budget, allows_long_builds: build, output };
    let project = options.filters.load(vec![options.case], options.revisions)?;
    in_session(options.execution.settings(), async |session| {
        let triage = triage(session, &project, request).await?;
        if options.json { print_json(&triage) } else { print(&triage.to_markdown()) }
    })
    .await
}
