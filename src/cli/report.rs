//! `firstbad report`.

use super::options::PathOptions;
use super::{Exit, print, print_exactly, print_json};
use crate::engine::{OrUsage, runs};
use crate::report::{html, junit, markdown, table};
use crate::store::Store;
use crate::support::progress::Progress;

#[derive(clap::Args)]
pub struct Arguments {
    /// A run's id, or the path of its JSON [default: the latest]
    run: Option<String>,
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Compare with this run: a run's id, the path of its JSON, or `latest`
    #[arg(long, value_name = "RUN")]
    baseline: Option<String>,
    #[command(flatten)]
    paths: PathOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    /// Short enough for GitHub's job summary
    Markdown,
    /// A self-contained web page
    Html,
    Junit,
    Json,
}

pub fn main(arguments: &Arguments) -> Exit {
    let paths = &arguments.paths.get();
    let mut run = runs::find(paths, arguments.run.as_deref()).or_usage()?;
    if let Some(name) = &arguments.baseline {
        let baseline = runs::baseline(paths, name, &run.header.scope, &Progress::new());
        runs::compare(&mut run, &baseline.or_usage()?);
    }
    match if arguments.json { Format::Json } else { arguments.format } {
        Format::Table => print(&table::render(&run, &paths.command("show"))),
        Format::Markdown => print(&markdown::render(&run)),
        Format::Junit => print_exactly(&junit::render(&run)?),
        Format::Json => print_json(&run),
        Format::Html => {
            let store = Store::open_if_present(&paths.results()).or_usage()?;
            let Some(store) = store else { return print_exactly(&html::render(&run, &[], &[])?) };
            let history = store.history(&run, html::HISTORY)?;
            print_exactly(&html::render(&run, &history, &store.trends(&run, &history)?)?)
        }
    }
}
