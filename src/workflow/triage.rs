//! Runs the grid, blames, reduces and bisects within one time budget, for a bug report.

use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use serde::Serialize;
use tokio::time::Instant;

use super::bisect::Regression;
use super::blame::{Blame, find_pass};
use super::cell_selection::Choice;
use super::grid::{Grid, GridRequest};
use super::investigation::Investigation;
use super::matcher::FailureMatcher;
use super::project::Project;
use super::reduce::{Reduction, Size, reference};
use super::runner::{Job, ReadyCompiler};
use super::session::Session;
use super::{CommandResult, until};
use crate::analysis::ends::changes;
use crate::config::case::CaseText;
use crate::config::plan::Group;
use crate::exec::harness;
use crate::model::{Culprit, FORMAT, Failure, Outcome, Position, Row, Run};
use crate::search::SearchError;
use crate::support::text::counted;

const OUT_OF_TIME: &str = "its share of the time ran out; raise --budget";

pub struct TriageRequest<'a> {
    pub grid: GridRequest,
    /// The time for all the steps together.
    pub budget: Duration,
    pub allows_long_builds: bool,
    /// Where to keep the small case.
    pub output: Option<&'a Path>,
}

#[derive(Serialize)]
pub struct Triage {
    pub format: u32,
    /// The cell that was reduced and blamed.
    pub cell: Position,
    pub release: String,
    pub failure: Failure,
    pub pass: Option<Blame>,
    pub commit: Option<Culprit>,
    pub small: Option<Small>,
    /// The cell's commands, for someone with the case in the current folder.
    pub commands: String,
    /// What the case's `STDOUT` lines say that the commands should print.
    pub expected_output: Vec<String>,
    /// The command that runs the cell in firstbad.
    pub again: String,
    pub not_done: Vec<Omission>,
    pub run: Run,
}

#[derive(Serialize)]
pub struct Small {
    pub file: String,
    pub text: String,
    pub before: Size,
    pub after: Size,
    /// `false` if the time ran out first.
    pub finished: bool,
}

#[derive(Serialize)]
pub struct Omission {
    pub step: String,
    pub reason: String,
}

/// A step's result, or why it has none.
type Step<T> = Result<T, String>;

struct Steps<'a, 'r> {
    request: TriageRequest<'r>,
    investigation: &'r Investigation<'a>,
    choice: Choice<'a>,
    end: Instant,
}

pub async fn triage(
    session: &Session,
    project: &Project,
    request: TriageRequest<'_>,
) -> CommandResult<Triage> {
    let end = Instant::now() + request.budget;
    let investigation = Investigation::open(session, project, request.grid, request.output).await?;
    let (groups, costly): (Vec<_>, Vec<_>) =
        investigation.grid.groups.iter().cloned().partition(|group| {
            request.allows_long_builds || group.target.is_revision || !group.target.is_costly()
        });
    let mut run = investigation.run_grid(&groups, Some(share(end, 2))).await?;
    let choice = investigation.failing_in(&run)?;
    let omissions = gaps(&run, &groups, &costly);
    // The reader of a bug report does not care which failures XFAIL predicted.
    run.cells.iter_mut().for_each(|row| row.expected = true);
    let steps = Steps { request, investigation: &investigation, choice, end };
    Ok(Box::pin(steps.take(run, omissions)).await?)
}

/// Returns the deadline for a step that may use one of `parts` equal parts of the remaining time.
fn share(end: Instant, parts: u32) -> Instant {
    Instant::now() + end.saturating_duration_since(Instant::now()) / parts
}

fn gaps(run: &Run, groups: &[Group], costly: &[Group]) -> Vec<Omission> {
    let cells = |groups: &[Group]| groups.iter().map(|group| group.cells.len()).sum::<usize>();
    let broken = run.cells.iter().filter(|row| row.outcome() == Outcome::Broken).count();
    let gaps = [
        (cells(costly), "a long build is needed; give --build"),
        (cells(groups) - run.cells.len(), OUT_OF_TIME),
        (broken, "broken; `firstbad report` says why"),
    ];
    let omission = |(count, reason): (usize, &str)| Omission {
        step: format!("{} of the grid", counted(count, "cell")),
        reason: reason.to_owned(),
    };
    gaps.into_iter().filter(|(count, _)| *count > 0).map(omission).collect()
}

/// Shortens the absolute path that names a case outside the cases folder, since readers lack it.
fn hide_own_folder(case: &mut String) {
    if let Some(file) = Path::new(case).file_name().filter(|_| case.starts_with('/')) {
        *case = file.to_string_lossy().into_owned();
    }
}

impl<'a> Steps<'a, '_> {
    async fn take(&self, mut run: Run, mut not_done: Vec<Omission>) -> Result<Triage, SearchError> {
        let Grid { runner, .. } = &self.investigation.grid;
        let Choice { target, cell, position } = &self.choice;
        let compiler = runner.prepare(target).await?;
        let job = runner.job(&compiler, cell).await?;
        let row = run.cells.iter().position(|row| row.position == *position).unwrap_or_default();
        let failure = run.cells[row].observation.failure().context("the case does not fail")?;
        let learned = until(Some(share(self.end, 2)), self.investigation.matcher(&job)).await;
        let matcher = match step(learned) {
            Ok(matcher) if matcher.failure != failure => {
                Err(format!("run again, it fails otherwise: {}", matcher.failure))
            }
            matcher => matcher,
        };
        let ends = self.ends(&run, &failure);
        let (pass, small) = match &matcher {
            Ok(matcher) => {
                let pass = Box::pin(self.blame(matcher, &job)).await;
                let deadline = share(self.end, if ends.is_ok() { 2 } else { 1 });
                (pass, step(Some(Box::pin(self.reduce(matcher, &compiler, deadline)).await)))
            }
            Err(reason) => (Err(reason.clone()), Err(reason.clone())),
        };
        let commit = match ends {
            Ok((Choice { target, cell, .. }, [good, bad])) => {
                let (target, cell, failure) = (&target, &cell, failure.clone());
                let regression =
                    Regression { target, cell, failure, good, bad, failure_at_good: None };
                Ok(regression.bisect(runner, self.end).await)
            }
            Err(reason) => Err(reason),
        };
        let reasons = [small.as_ref().err(), pass.as_ref().err(), commit.as_ref().err()];
        for (name, reason) in ["reduce", "blame", "bisect"].into_iter().zip(reasons) {
            let step = name.to_owned();
            not_done.extend(reason.cloned().map(|reason| Omission { step, reason }));
        }
        let facts = compiler.target.facts_of(cell);
        let commands = cell.case.commands(target.toolchain, &facts, CaseText::Standalone);
        run.cells.iter_mut().for_each(|row| hide_own_folder(&mut row.position.case));
        let (position, command) = (&run.cells[row].position, runner.project.command("run"));
        Ok(Triage {
            format: FORMAT,
            cell: position.clone(),
            release: run.cells[row].release.clone(),
            failure,
            pass: pass.ok(),
            commit: commit.ok(),
            small: small.ok(),
            commands: harness::standalone(&commands),
            expected_output: cell.case.expected_stdout(&facts),
            again: format!("{command} {}{}", position.selector(), runner.project.revision_options),
            not_done,
            run,
        })
    }

    async fn blame(&self, matcher: &FailureMatcher<'a, '_>, job: &Job<'_>) -> Step<Blame> {
        let (mut blame, ir) = step(until(Some(share(self.end, 3)), find_pass(matcher, job)).await)?;
        // The pass is worth reporting even if its IR cannot be saved.
        let _ = blame.save_ir(ir, self.investigation, &self.choice, None);
        Ok(blame)
    }

    async fn reduce(
        &self,
        matcher: &FailureMatcher<'a, '_>,
        compiler: &ReadyCompiler<'a>,
        deadline: Instant,
    ) -> Result<Small, SearchError> {
        let cell = &self.choice.cell;
        let name = format!("small-{}", cell.case.path.file_name().unwrap_or_default().display());
        let file = self.investigation.artifact_path(self.request.output, &name)?;
        let too_late = || SearchError::Refused(OUT_OF_TIME.to_owned());
        let reference = until(Some(deadline), reference::find(matcher, &self.choice, None)).await;
        let reference = reference.ok_or_else(too_late)??;
        let start = Reduction::new(matcher, (compiler, cell), reference.as_ref(), Some(&file));
        let reduction = until(Some(deadline), start).await.ok_or_else(too_late)??;
        let finished = until(Some(deadline), reduction.shrink(false)).await.transpose()?.is_some();
        let (before, after) = reduction.sizes();
        let text = String::from_utf8_lossy(&reduction.best()).into_owned();
        Ok(Small { file: file.to_string_lossy().into_owned(), text, before, after, finished })
    }

    /// Returns the cell to bisect, with a revision at which it passes and one at which it fails.
    fn ends(&self, run: &Run, failure: &Failure) -> Step<(Choice<'a>, [String; 2])> {
        let rows: Vec<_> = run.cells.iter().collect();
        let changes = changes(&rows);
        let is_same = |row: &Row| row.observation.failure().as_ref() == Some(failure);
        let change = changes.iter().find(|change| is_same(change.bad));
        let change = change.ok_or("no version that passes is next to one that fails")?;
        let choices = self.investigation.choices().map_err(|_| "the cell is not selected")?;
        let choice = choices.of(change.bad).ok_or("the cell is not selected")?;
        let git = choice.target.in_git("HEAD");
        let source = git.source.ok_or("the toolchain has no git source")?;
        if let (Some(cost), false) = (&source.cost, self.request.allows_long_builds) {
            return Err(format!("it takes {cost}; give --build and a larger --budget"));
        }
        let revision =
            |row: &Row| row.commit.clone().unwrap_or_else(|| git.revision_of(&row.release));
        Ok((choice.clone(), [revision(change.good), revision(change.bad)]))
    }
}

fn step<T>(ended: Option<Result<T, SearchError>>) -> Step<T> {
    ended.ok_or(OUT_OF_TIME)?.map_err(|error| error.to_string())
}
