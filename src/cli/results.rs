//! `firstbad results`.

use std::time::SystemTime;

use bytesize::ByteSize;
use clap::Subcommand;

use super::options::{PathOptions, Pruning};
use super::{Exit, print, print_json};
use crate::engine::OrUsage;
use crate::model::FORMAT;
use crate::store::{Retention, RunSummary, Store};
use crate::support::text::{counted, one_line};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print one JSON document
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    paths: PathOptions,
}

#[derive(Subcommand)]
enum Action {
    /// List the recorded runs, oldest first (the default)
    #[command(after_help = "Example:\n  firstbad results list --json")]
    List,
    /// Remove the oldest runs, but never the latest complete run or the last baseline
    #[command(after_help = "Example:\n  firstbad results prune --older-than 90d --max-size 1GiB")]
    Prune(Pruning),
}

pub fn main(arguments: &Arguments) -> Exit {
    let folder = arguments.paths.get().results();
    let store = Store::open_if_present(&folder).or_usage()?;
    let (verb, runs) = match (&arguments.action, &store) {
        (_, None) => ("in", Vec::new()),
        (Some(Action::Prune(pruning)), Some(store)) => {
            let since = SystemTime::now().checked_sub(pruning.older_than);
            let since = since.unwrap_or(SystemTime::UNIX_EPOCH).max(SystemTime::UNIX_EPOCH);
            ("removed from", store.prune(&Retention { since, bytes: pruning.max_bytes() })?)
        }
        (_, Some(store)) => ("in", store.runs()?),
    };
    let bytes = store.map_or(Ok(0), |store| store.bytes())?;
    if arguments.json {
        return print_json(&serde_json::json!({"format": FORMAT, "bytes": bytes, "runs": runs}));
    }
    let lines: String = runs.iter().map(line).collect();
    let (count, folder) = (counted(runs.len(), "run"), one_line(&folder.to_string_lossy()));
    print(&format!("{lines}{count} {verb} {folder}, which takes {}\n", ByteSize(bytes)))
}

fn line(run: &RunSummary) -> String {
    let remarks = [
        Some(counted(run.cells as usize, "cell")),
        run.shard.as_ref().map(|shard| format!("shard {shard}")),
        run.baseline.as_ref().map(|baseline| format!("against {baseline}")),
        (!run.finished).then(|| "unfinished".to_owned()),
    ];
    let remarks: Vec<_> = remarks.into_iter().flatten().collect();
    one_line(&format!("{}  {}", run.run, remarks.join(", "))) + "\n"
}
