//! `firstbad merge`.

use std::path::PathBuf;

use super::Exit;
use super::options::PathOptions;
use super::output::announce;
use crate::support::progress::Progress;
use crate::workflow::runs;

#[derive(clap::Args)]
pub struct Arguments {
    /// What `run --shard I/N --json` printed, for each I
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Judge against this run, not against XFAIL: an id, the path of a run's JSON, or `latest`
    #[arg(long, value_name = "RUN")]
    baseline: Option<String>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    paths: PathOptions,
}

pub fn main(Arguments { files, baseline, json, paths }: &Arguments) -> Exit {
    let new = runs::merge(&paths.get(), files, baseline.as_deref(), &Progress::new())?;
    announce(&new, *json, &paths.get().command("show"))
}
