//! `firstbad toolchains`.

use super::options::PathOptions;
use super::{Exit, print, print_json};
use crate::commands::toolchains::list;
use crate::engine::OrUsage;
use crate::model::FORMAT;
use crate::report::toolchains::{overview, releases};

#[derive(clap::Args)]
pub struct Arguments {
    /// List each release of this toolchain
    name: Option<String>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    paths: PathOptions,
}

pub async fn main(Arguments { name, json, paths }: Arguments) -> Exit {
    let toolchains = list(&paths.get(), name.as_deref()).await.or_usage()?;
    match (&toolchains[..], name) {
        _ if json => print_json(&serde_json::json!({"format": FORMAT, "toolchains": toolchains})),
        ([only], Some(_)) => print(&releases(only)),
        (all, _) => print(&overview(all)),
    }
}
