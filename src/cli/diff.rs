//! `firstbad diff`.

use serde_json::json;

use super::options::PathOptions;
use super::{Exit, print, print_json};
use crate::analysis::Baseline;
use crate::engine::{OrUsage, runs};
use crate::model::FORMAT;
use crate::report::table;

#[derive(clap::Args)]
pub struct Arguments {
    /// The baseline: a run's id, the path of its JSON, or `latest`
    old: String,
    /// The run to compare with the baseline, named in the same way
    new: String,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    paths: PathOptions,
}

pub fn main(arguments: &Arguments) -> Exit {
    let find = |name| runs::find(&arguments.paths.get(), Some(name)).or_usage();
    let (old, mut new) = (find(&arguments.old)?, find(&arguments.new)?);
    // The run's culprit commits only apply to the baseline that it was bisected against.
    if new.header.baseline.as_ref().is_none_or(|since| since.run.as_ref() != Some(&old.id)) {
        new.header.culprits.clear();
    }
    runs::compare(&mut new, &Baseline::of(&old));
    if arguments.json {
        let changes = new.header.baseline.as_ref().map(|since| &since.changes);
        print_json(
            &json!({"format": FORMAT, "old": old.id, "new": new.id, "changes": changes, "culprits": new.header.culprits}),
        )?;
    } else {
        print(&table::difference(&new, &arguments.paths.get().command("show")))?;
    }
    Ok(super::output::exit_status(&new))
}
