//! `firstbad blame`.

use std::path::PathBuf;

use super::options::CaseOptions;
use super::{Exit, in_session, print, print_json, status};
use crate::workflow::blame::{Blame, blame};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: CaseOptions,
    /// Where to save the IR from just before the pass [default: in the results folder]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub async fn main(Arguments { options, output }: Arguments) -> Exit {
    let request = options.request();
    let project = options.filters.load(vec![options.case], options.revisions)?;
    in_session(options.execution.settings(), async |session| {
        let result = blame(session, &project, request, output.as_deref()).await?;
        if options.json { print_json(&result.to_json()) } else { print(&result.to_text()) }?;
        let is_found = matches!(result.blame, Blame::Found { .. });
        Ok(if is_found { status::AS_EXPECTED } else { status::UNEXPECTED })
    })
    .await
}
