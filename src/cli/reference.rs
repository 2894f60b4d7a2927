//! Finding a cell in which a case gives the right result.
//!
//! Without one, a reduction would soon arrive at a program whose "wrong" result is right.

use super::choice::{Choice, Choices};
use super::inquiry::Inquiry;
use crate::axis::{Level, Position};
use crate::condition::Condition;
use crate::outcome::Outcome;
use crate::plan::{self, Cell, Selection};
use crate::runner::{Halt, Subject};
use crate::version;

/// Each may cost a download.
const MAX_TRIED: usize = 6;

pub async fn find<'a>(
    inquiry: &Inquiry<'a, '_>,
    failing: &Choice<'a>,
    wanted: Option<&Condition>,
) -> Result<(Subject<'a>, Cell<'a>), Halt> {
    let mut tried = Vec::new();
    for Choice { target, cell, position } in
        candidates(inquiry, failing, wanted)?.into_iter().take(MAX_TRIED)
    {
        let attempt = async {
            let subject = inquiry.runner.subject(&target).await?;
            let failure =
                inquiry.runner.trial(&inquiry.runner.probe(&subject, &cell).await?).await.result?;
            Ok::<_, Halt>(failure.map_or(Ok(subject), |failure| Err(failure.outcome)))
        };
        match Box::pin(attempt).await.unwrap_or(Err(Outcome::Broken)) {
            Ok(subject) => {
                inquiry.progress.say(format_args!("reference: {position}"));
                return Ok((subject, cell));
            }
            Err(outcome) => tried.push(format!("; {position}: {outcome}")),
        }
    }
    Err(Halt::Refused(format!(
        "a wrong result needs a reference that passes, and none does{}. Name a level or a version of the matrix with --reference",
        tried.concat()
    )))
}

/// The likeliest first: those known to pass, then other levels, then other versions.
fn candidates<'a>(
    inquiry: &Inquiry<'a, '_>,
    failing: &Choice<'a>,
    wanted: Option<&Condition>,
) -> anyhow::Result<Vec<Choice<'a>>> {
    let project = inquiry.project;
    let groups = plan::plan(&project.matrix, &project.cases, &Selection::default())?;
    let Choices { mut all, recorded } = Choices::new(groups, &project.places).unwrap_or_default();
    // The matrix need not list these levels.
    for level in failing.cell.opt.map(|_| Level::ALL).into_iter().flatten() {
        let cell = Cell { opt: Some(level), ..failing.cell.clone() };
        all.push(Choice {
            position: failing.target.position_of(&cell),
            target: failing.target.clone(),
            cell,
        });
    }
    let own = &failing.position;
    let axes = &failing.cell.case.directives.axes;
    all.retain(|Choice { target, cell, position }| {
        let facts = target.facts_of(cell);
        let is_free = position.version == own.version || !target.is_costly();
        position != own
            && axes.keys().all(|axis| position.axes.get(axis) == own.axes.get(axis))
            && cell.case.reason_to_skip(&facts).is_none()
            && wanted.map_or(is_free && position.assertions == own.assertions, |wanted| {
                wanted.holds(&facts)
            })
    });
    all.sort_by_cached_key(|Choice { position, .. }| {
        let known = recorded.iter().find(|row| row.position == *position).map(|row| row.outcome());
        let Position { toolchain, version, arch, opt, .. } = position;
        let is_promising =
            if *version == own.version { *opt == Some(Level::O0) } else { *opt == own.opt };
        let differences = (
            *toolchain != own.toolchain,
            *arch != own.arch,
            !is_promising,
            *version != own.version,
        );
        (
            known != Some(Outcome::Pass),
            known.is_some(),
            differences,
            std::cmp::Reverse(version::sort_key(version)),
            *opt,
        )
    });
    all.dedup_by(|a, b| a.position == b.position);
    Ok(all)
}
