//! `firstbad show`.

use std::path::PathBuf;

use super::options::{Execution, Filters};
use super::{Exit, print, print_json};
use crate::commands::show;

#[derive(clap::Args)]
pub struct Arguments {
    /// A file, by path or by name under the cases folder
    case: PathBuf,
    #[command(flatten)]
    filters: Filters,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    _execution: Execution,
}

pub fn main(Arguments { case, filters, json, .. }: Arguments) -> Exit {
    let cell = show::find(&filters.request(vec![case.clone()]), &case)?;
    if json { print_json(&cell) } else { print(&cell.to_text()) }
}
