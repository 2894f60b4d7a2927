//! `firstbad diff`.

use serde_json::json;

use super::options::Places;
use super::{Exit, Stop, print, print_json, runs};
use crate::analysis::Baseline;
use crate::record::FORMAT;
use crate::report::table;

#[derive(clap::Args)]
pub struct Arguments {
    /// The baseline: a run's id, the path of its JSON, or `latest`
    old: String,
    /// The run to judge, named in the same way
    new: String,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    places: Places,
}

pub fn main(arguments: &Arguments) -> Exit {
    let find = |name| runs::find(&arguments.places, Some(name)).map_err(Stop::Usage);
    let (old, mut new) = (find(&arguments.old)?, find(&arguments.new)?);
    // Its commits were sought against its own baseline.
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
        print(&table::difference(&new, &arguments.places.command("show")))?;
    }
    Ok(runs::exit_status(&new.cells))
}
