//! Opens a shell in the environment of one cell.

use crate::engine::cell_selection::{Choice, Choices};
use crate::engine::revisions::check_revision;
use crate::engine::session::Session;
use crate::engine::suite::Suite;
use crate::engine::{CommandResult, OrUsage};
use crate::exec::harness;

/// Returns the shell's exit status.
pub async fn open(session: &Session, suite: &Suite) -> CommandResult<u8> {
    let groups = suite.plan(&session.progress).or_usage()?;
    let Choice { target, cell, position } = Choices::new(groups, &suite.paths).or_usage()?.one()?;
    let runner = session.runner(suite).await?;
    check_revision(&runner.provider, &target, true).await?;
    let compiler = runner.prepare(&target).await?;
    let mut job = runner.job(&compiler, &cell).await?;
    runner.say(format_args!("{position}\nType `run`, or press Up to edit:\n{}", job.commands));
    job.task.script = harness::shell_startup(&job.commands);
    job.task.env.extend(std::env::var("TERM").map(|term| ("TERM".to_owned(), term)));
    Ok(runner.provider.backend.shell(&job.sandbox, job.task).await?)
}
