//! Finds the commit at which a failure appears or goes away.

mod commits;
mod culprit;
mod driver;
mod report;

use anyhow::{Context, anyhow};

use super::cell_selection::{Choice, Choices};
use super::project::Project;
use super::session::Session;
use super::{CommandError, CommandResult, OrUsage};
use crate::analysis::ends::{Change, changes};
use crate::model::{Failure, Row};
use crate::search::bisect::Options;

pub(super) use culprit::Regression;

pub use report::{Details, Report, Status};

#[derive(Default)]
pub struct BisectRequest {
    /// The good end and the bad end. With `None`, they are taken from the recorded grid.
    pub ends: Option<[String; 2]>,
    pub options: Options,
    pub first_parent: bool,
    pub skip: Vec<String>,
    /// The commits that change these paths are tried first.
    pub paths: Vec<String>,
    /// Whether the runs and the failed builds of earlier searches are ignored.
    pub rerun: bool,
    /// How the case fails at the good end, if it does. That failure then counts as a pass.
    pub failure_at_good: Option<Failure>,
}

pub async fn bisect(
    session: &Session,
    project: &Project,
    request: &BisectRequest,
) -> CommandResult<Report> {
    let groups = project.plan(&session.progress).or_usage()?;
    let choices = Choices::new(groups, &project.paths).or_usage()?;
    let (Choice { target, cell, .. }, ends) = match &request.ends {
        Some(ends) => (choices.one()?, ends.clone()),
        None => ends_from_grid(session, project, choices)?,
    };
    let runner = session.runner(project).await?;
    commits::search(&runner, (&target, &cell), &ends, request).await
}

fn ends_from_grid<'a>(
    session: &Session,
    project: &Project,
    mut choices: Choices<'a>,
) -> CommandResult<(Choice<'a>, [String; 2])> {
    choices.recorded.retain(|row| project.selects(row) && project.lists(row));
    let search = |change: Change| {
        let choice = choices.of(change.bad).context("the recorded cell is not selected")?;
        let revision = |row: &Row| {
            row.commit.clone().unwrap_or_else(|| choice.target.revision_of(&row.release))
        };
        anyhow::Ok((choice.clone(), [revision(change.good), revision(change.bad)]))
    };
    match changes(&choices.recorded.iter().collect::<Vec<_>>())[..] {
        [] => Err(CommandError::Usage(anyhow!(
            "the recorded grid has no version that passes beside one that fails; run the case on more versions, or give --good and --bad"
        ))),
        [change] => {
            let (bad, good) = (&change.bad.position, &change.good.position.version);
            session.progress.say(format_args!("from the grid: {bad} fails, and {good} passes"));
            search(change).or_usage()
        }
        ref all => {
            let options = |(choice, [good, bad]): (Choice, [String; 2])| {
                let only = choice.position.condition_of_any_version();
                (["--good", &good, "--bad", &bad, "--only", &only].map(String::from).into(), None)
            };
            let choices = all.iter().flat_map(|&change| search(change)).map(options).collect();
            Err(CommandError::Ambiguous { things: "changes in the recorded grid", choices })
        }
    }
}
