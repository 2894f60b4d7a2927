//! `firstbad merge`.

use std::path::PathBuf;

use super::Exit;
use super::options::PathOptions;
use super::output::announce;
use crate::engine::runs;
use crate::support::progress::Progress;

#[derive(clap::Args)]
pub struct Arguments {
    /// The output of `run --shard I/N --json`, one file for each shard
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Compare with this run instead of XFAIL: a run's id, the path of its JSON, or `latest`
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
