//! Chooses the cell to bisect, and takes the ends from the recorded grid if none are given.

use std::collections::BTreeSet;

use anyhow::Context;

use super::BisectRequest;
use crate::analysis::ends::{Change, changes};
use crate::engine::cell_selection::{Choice, Choices};
use crate::engine::grid::GridRequest;
use crate::engine::investigation::{Investigation, step_in};
use crate::engine::session::Session;
use crate::engine::suite::Suite;
use crate::engine::{CommandError, CommandResult, OrUsage};
use crate::matrix::Source;
use crate::model::{Measure, Position, Row, version};
use crate::plan::{Cell, Target};

/// What a search is about.
pub struct Subject<'a> {
    pub target: Target<'a>,
    /// One cell, or the same cell at several levels, of which the search picks one that fails.
    pub cells: Vec<Cell<'a>>,
    /// The words for the good end and the bad end.
    pub ends: Option<[String; 2]>,
}

pub fn choose<'a>(
    session: &Session,
    suite: &'a Suite,
    request: &BisectRequest,
) -> CommandResult<Subject<'a>> {
    let groups = suite.plan(&session.progress).or_usage()?;
    let mut choices = Choices::new(groups, &suite.paths).or_usage()?;
    if request.ends.is_none()
        && let Some(subject) = from_grid(session, suite, &choices)?
    {
        return Ok(subject);
    }
    let subject = |choices: &Choices<'a>| {
        let (target, cells) = one_at_any_level(choices)?;
        Ok(Subject { target, cells, ends: request.ends.clone() })
    };
    let is_published =
        |word: &String| version::is_numeric(word) || version::parse_date(word).is_some();
    if request.ends.iter().flatten().all(is_published)
        && let Ok(subject) = subject(&choices)
    {
        return Ok(subject);
    }
    if choices.all.iter().any(|choice| has_git(&choice.target)) {
        choices.all.retain(|choice| has_git(&choice.target));
        choices.recorded =
            choices.recorded.iter().filter(|row| choices.of(row).is_some()).cloned().collect();
    }
    subject(&choices)
}

/// Measures the case on the matrix's versions, and takes the ends from the clearest step. With no
/// matrix, the versions are those that it has been run on.
pub async fn at_step<'a>(
    session: &Session,
    suite: &'a Suite,
    measure: Measure,
) -> CommandResult<Subject<'a>> {
    let choices =
        Choices::new(suite.plan(&session.progress).or_usage()?, &suite.paths).or_usage()?;
    let name = |row: &Row| format!("{}:{}", row.position.toolchain, row.position.version);
    let recorded: BTreeSet<_> =
        choices.recorded.iter().filter(|row| row.outcome().is_verdict()).map(name).collect();
    let mut grid = suite
        .changed(|request| {
            request.is_for_bisect = false;
            if suite.has_adhoc_matrix && request.adhoc.versions.is_empty() && recorded.len() > 1 {
                request.adhoc.versions = recorded.into_iter().collect();
            }
        })
        .or_usage()?;
    grid.is_part = true;
    let request = GridRequest { shard: None, repeat: 1, rerun: false };
    let investigation = Investigation::open(session, &grid, request, None).await?;
    let mut groups = investigation.grid.groups.clone();
    groups.retain(|group| !group.target.is_costly());
    let run = investigation.run_grid(&groups, None).await?;
    let Change { good, bad } = step_in(&run, measure)?;
    session.progress.say(format_args!(
        "from the grid: {} differs from {}",
        bad.position, good.position.version
    ));
    let Choice { target, cell, .. } =
        choices.of(bad).context("the cell is not selected").or_usage()?;
    let ends = Some([good, bad].map(|row| word_for(row, target)));
    Ok(Subject { target: target.clone(), cells: vec![cell.clone()], ends })
}

fn has_git(target: &Target) -> bool {
    target.source.is_some_and(Source::is_git)
}

fn one_at_any_level<'a>(choices: &Choices<'a>) -> CommandResult<(Target<'a>, Vec<Cell<'a>>)> {
    let any_level = |choice: &Choice| Position { opt: None, ..choice.position.clone() };
    let first = &choices.all[0];
    let differ_only_in_level =
        choices.all.iter().all(|choice| any_level(choice) == any_level(first));
    let has_failed = choices.recorded.iter().any(|row| row.outcome().is_failure());
    match choices.one() {
        Ok(Choice { target, cell, .. }) if has_failed || !differ_only_in_level => {
            Ok((target, vec![cell]))
        }
        Err(ambiguous) if !differ_only_in_level => Err(ambiguous),
        _ => Ok((
            first.target.clone(),
            choices.all.iter().map(|choice| choice.cell.clone()).collect(),
        )),
    }
}

/// Returns `None` if the recorded grid has no version that passes beside one that fails.
fn from_grid<'a>(
    session: &Session,
    suite: &Suite,
    choices: &Choices<'a>,
) -> CommandResult<Option<Subject<'a>>> {
    let rows = choices.recorded.iter().filter(|row| suite.selects(row) && suite.lists(row));
    let search = |change: &Change| {
        let choice = choices.of(change.bad).context("the recorded cell is not selected")?;
        anyhow::Ok((choice, [change.good, change.bad].map(|row| word_for(row, &choice.target))))
    };
    match &changes(&rows.collect::<Vec<_>>())[..] {
        [] => Ok(None),
        [change] => {
            let (bad, good) = (&change.bad.position, &change.good.position.version);
            session.progress.say(format_args!("from the grid: {bad} fails, and {good} passes"));
            let (Choice { target, cell, .. }, ends) = search(change).or_usage()?;
            Ok(Some(Subject {
                target: target.clone(),
                cells: vec![cell.clone()],
                ends: Some(ends),
            }))
        }
        all => {
            let options = |(choice, [good, bad]): (&Choice, [String; 2])| {
                let only = choice.position.condition_of_any_version();
                (["--good", &good, "--bad", &bad, "--only", &only].map(String::from).into(), None)
            };
            let choices = all.iter().flat_map(search).map(options).collect();
            Err(CommandError::Ambiguous { things: "changes in the recorded grid", choices })
        }
    }
}

/// Names the compiler of a recorded cell as `--good` and `--bad` would.
fn word_for(row: &Row, target: &Target) -> String {
    row.commit.clone().filter(|_| has_git(target)).unwrap_or_else(|| row.position.version.clone())
}
