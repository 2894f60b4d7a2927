//! `firstbad bisect`.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::options::{Execution, Filters, Revisions};
use super::{Exit, in_session, print, print_json, status};
use crate::model::version::MASTER;
use crate::search::bisect::{Matching, Options};
use crate::workflow::bisect::{BisectRequest, Status, bisect};

#[derive(clap::Args)]
pub struct Arguments {
    /// A file, by path or by name under the cases folder
    case: PathBuf,
    /// A revision at which the case passes [default: from the recorded grid]
    #[arg(long, value_name = "REV", requires = "bad")]
    good: Option<String>,
    /// A revision at which it fails. If that is the older one, the search is for the fix
    #[arg(long, value_name = "REV", requires = "good")]
    bad: Option<String>,
    /// Look for any failure with this in its signature, not just the bad end's
    #[arg(long, value_name = "TEXT", conflicts_with = "any_failure")]
    signature: Option<String>,
    /// Count every failure as the one that is looked for
    #[arg(long)]
    any_failure: bool,
    /// Stay on the trunk, and name a merge rather than a commit within it
    #[arg(long)]
    first_parent: bool,
    /// How sure the answer has to be, from 0.5 to below 1
    #[arg(long, value_name = "P", default_value = "0.99", value_parser = confidence)]
    confidence: f64,
    /// Do not test this commit; repeatable
    #[arg(long, value_name = "REV")]
    skip: Vec<String>,
    /// Settle for a range once this many of its commits have proved untestable
    #[arg(long, value_name = "N", default_value_t = Options::default().max_untestable)]
    max_untestable: usize,
    /// Ignore the runs and failed builds of earlier searches
    #[arg(long)]
    rerun: bool,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    execution: Execution,

    /// Look first at the commits that change these paths of the repository
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<String>,
}

fn confidence(text: &str) -> Result<f64> {
    let confidence = match text.strip_suffix('%') {
        Some(percent) => percent.parse::<f64>()? / 100.0,
        None => text.parse()?,
    };
    ensure!((0.5..1.0).contains(&confidence), "write it like 0.99 or 99%");
    Ok(confidence)
}

pub async fn main(arguments: Arguments) -> Exit {
    let Arguments { confidence, max_untestable, first_parent, skip, paths, rerun, .. } = arguments;
    let matching = match arguments.signature {
        Some(text) => Matching::Signature(text),
        None if arguments.any_failure => Matching::AnyFailure,
        None => Matching::Learn,
    };
    let options = Options { confidence, matching, max_untestable, ..Options::default() };
    let ends = arguments.good.zip(arguments.bad).map(Into::into);
    let request =
        BisectRequest { ends, options, first_parent, skip, paths, rerun, failure_at_good: None };
    let revisions = Revisions { rev: vec![MASTER.to_owned()], patch: None };
    let project = arguments.filters.load(vec![arguments.case], revisions)?;
    in_session(&arguments.execution, async |session| {
        let report = bisect(session, &project, &request).await?;
        let backend = if session.runs_locally() { " --backend local" } else { "" };
        let run = format!(
            "{}{backend} {}",
            project.command("run"),
            report.cell.selector_of_any_version()
        );
        if arguments.json { print_json(&report) } else { print(&report.to_text(&run)) }?;
        Ok(if report.status == Status::Found { status::AS_EXPECTED } else { status::UNEXPECTED })
    })
    .await
}
