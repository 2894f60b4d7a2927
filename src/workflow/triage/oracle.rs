//! Gives a triage something to work on where no cell fails by itself.

use super::TriageRequest;
use crate::analysis::disagreement::disagreements;
use crate::analysis::steps;
use crate::config::matrix::catalog;
use crate::model::{Position, Run, quoted};
use crate::workflow::investigation::Investigation;
use crate::workflow::project::Project;
use crate::workflow::{CommandResult, OrUsage};

/// Returns the project with another oracle, if the run calls for one: a budget across a step in
/// time or memory, or another compiler for a program's output to be compared with.
pub async fn better(
    investigation: &Investigation<'_>,
    run: &Run,
    request: &TriageRequest<'_>,
) -> CommandResult<Option<Project>> {
    let project = investigation.grid.runner.project;
    let oracles = &project.adhoc.oracles;
    let has_failure =
        request.failure.is_some() || run.cells.iter().any(|row| row.outcome().is_failure());
    if let Some(reference) = second_opinion(project, run).filter(|_| !has_failure) {
        investigation
            .grid
            .runner
            .say(format_args!("the levels agree, so the reference is now `{reference}`"));
        let reference = Some(reference.parse()?);
        return project
            .changed(|request| request.adhoc.oracles.same_as = reference)
            .map(Some)
            .or_usage();
    }
    let largest = steps::notable(run).into_iter().max_by(|a, b| a.factor().total_cmp(&b.factor()));
    let unasked = largest.filter(|_| !has_failure && oracles.budgets.is_empty());
    let Some(measure) = oracles.step_to_follow().or(unasked.map(|step| step.measure)) else {
        return Ok(None);
    };
    Box::pin(investigation.held_to_step(run, measure, Position::condition_of_any_version))
        .await
        .map(Some)
}

/// Under `--execute`, names a compiler whose output the others do not all share or, if no compiler
/// was asked for, the catalog's other compiler for the language.
fn second_opinion(project: &Project, run: &Run) -> Option<String> {
    let oracles = &project.adhoc.oracles;
    let case = project.cases.first().filter(|_| oracles.executes && oracles.same_as.is_none())?;
    if let Some(disagreement) = disagreements(&run.cells).first() {
        let Position { toolchain, version, arch, .. } = &disagreement.groups[0].1.last()?.position;
        return Some(format!("{toolchain} && version == {} && {arch}", quoted(version)));
    }
    let is_free =
        project.has_adhoc_matrix && project.adhoc.toolchain.is_none() && !case.has_own_commands();
    let is_other = |name: &&str| {
        project.matrix.toolchain(name).is_none()
            && project.matrix.any_toolchain(name).is_some_and(|other| other.claims(&case.name))
    };
    catalog::names()
        .filter(|_| is_free && project.matrix.toolchains.len() == 1)
        .find(is_other)
        .map(String::from)
}
