//! `firstbad bugs`.

use serde_json::json;

use super::options::PathOptions;
use super::{Exit, print, print_json};
use crate::analysis::bugs;
use crate::engine::{OrUsage, runs};
use crate::model::FORMAT;
use crate::report;

#[derive(clap::Args)]
pub struct Arguments {
    /// A run's id, or the path of its JSON [default: the latest]
    run: Option<String>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    paths: PathOptions,
}

pub fn main(Arguments { run, json, paths }: &Arguments) -> Exit {
    let bugs = bugs(&runs::find(&paths.get(), run.as_deref()).or_usage()?);
    match json {
        true => print_json(&json!({"format": FORMAT, "bugs": bugs})),
        false => print(&report::bugs::render(&bugs)),
    }
}
