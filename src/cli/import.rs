//! `firstbad import`.

use std::path::PathBuf;

use super::options::Filters;
use super::{Exit, status};
use crate::commands::import::import;
use crate::engine::OrUsage;
use crate::support::progress::Progress;

#[derive(clap::Args)]
pub struct Arguments {
    /// A compiler's crash file, an issue in Markdown, or a source file of a project
    file: PathBuf,
    /// Where to write the case
    #[arg(short, long, value_name = "CASE")]
    output: PathBuf,
    #[command(flatten)]
    filters: Filters,
}

pub fn main(Arguments { file, output, filters }: Arguments) -> Exit {
    import(&filters.request(vec![file]), &output, &Progress::new()).or_usage()?;
    Ok(status::AS_EXPECTED)
}
