//! `firstbad merge`.

use std::path::PathBuf;

use anyhow::Result;

use super::options::Places;
use super::{Exit, Stop, runs};
use crate::plan;
use crate::progress::Progress;
use crate::store::Store;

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
    places: Places,
}

pub fn main(arguments: &Arguments) -> Exit {
    let (places, progress) = (&arguments.places, Progress::new());
    let assemble = || {
        let named = |file: &PathBuf| Ok((file.display().to_string(), runs::read(file)?));
        let mut run = plan::reunite(arguments.files.iter().map(named).collect::<Result<_>>()?)?;
        if let Some(name) = &arguments.baseline {
            let baseline = runs::baseline(places, name, &run.header.scope, &progress)?;
            runs::compare(&mut run, &baseline);
        }
        anyhow::Ok((run, Store::open(&places.results())?))
    };
    let (mut run, store) = assemble().map_err(Stop::Usage)?;
    run.header.is_unannounced = true;
    run.id = store.import(&run)?;
    runs::announce(&mut run, &store, arguments.json, &places.command("show"), &progress)
}
