//! `firstbad doctor`.

use super::options::{Execution, PathOptions};
use super::{Exit, print, print_json, status};
use crate::commands::doctor::{Check, examine};
use crate::model::FORMAT;
use crate::support::text::one_line;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    execution: Execution,
    #[command(flatten)]
    paths: PathOptions,
}

pub async fn main(arguments: Arguments) -> Exit {
    let checks = examine(&arguments.paths.get(), arguments.execution.backend).await;
    if arguments.json {
        print_json(&serde_json::json!({"format": FORMAT, "checks": checks}))?;
    } else {
        let line = |Check { name, ok, detail, .. }: &Check| {
            format!("{:7} {name:7} {}\n", if *ok { "ok" } else { "missing" }, one_line(detail))
        };
        print(&checks.iter().map(line).collect::<String>())?;
    }
    let can_run = checks.iter().all(|check| check.ok || !check.required);
    Ok(if can_run { status::AS_EXPECTED } else { status::BROKEN })
}
