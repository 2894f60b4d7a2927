//! `firstbad triage`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::time::Instant;

use super::choice::Choice;
use super::inquiry::{Inquiry, Options, until};
use super::options::time;
use super::reduce::Start;
use super::{Exit, blame, print, print_json};
use crate::bisect::ends::changes;
use crate::bisect::{Culprit, Lead};
use crate::blame::Blame;
use crate::case::{Text, Wording};
use crate::harness;
use crate::outcome::{Failure, Outcome};
use crate::plan::Group;
use crate::record::{FORMAT, Row, Run};
use crate::reduce::Size;
use crate::report::triage::{Blamed, Omission, Small, Triage};
use crate::runner::{Halt, Hunt, Probe, Subject};
use crate::text::counted;

const OUT_OF_TIME: &str = "its share of the time ran out; raise --budget";

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: Options,
    /// Time for all the steps together
    #[arg(long, value_name = "TIME", default_value = "15m", value_parser = time)]
    budget: Duration,
    /// Also make the builds that take hours, such as LLVM's from git
    #[arg(long)]
    build: bool,
    /// Where to keep the small case [default: among the results]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

/// A step's result, or why it has none.
type Step<T> = Result<T, String>;

struct Steps<'a, 'r> {
    arguments: &'r Arguments,
    inquiry: &'r Inquiry<'a, 'r>,
    choice: &'r Choice<'a>,
    end: Instant,
}

pub async fn main(mut arguments: Arguments) -> Exit {
    arguments.options.machinery.yes |= arguments.build;
    let end = Instant::now() + arguments.budget;
    let work = async |inquiry: &Inquiry| {
        let (groups, costly): (Vec<_>, Vec<_>) =
            (inquiry.groups.iter().cloned()).partition(|group| {
                arguments.build || group.target.is_revision || !group.target.is_costly()
            });
        let mut run = inquiry.run_grid(&groups, Some(share(end, 2))).await?;
        let choice = inquiry.failing_in(&run)?;
        let omissions = gaps(&run, &groups, &costly);
        // To a reader of the report, what XFAIL foresaw is beside the point.
        run.cells.iter_mut().for_each(|row| row.expected = true);
        let steps = Steps { arguments: &arguments, inquiry, choice: &choice, end };
        let triage = Box::pin(steps.take(run, omissions)).await.map_err(Halt::into_stop)?;
        if arguments.options.json { print_json(&triage) } else { print(&triage.to_markdown()) }
    };
    arguments.options.inquire(arguments.output.as_deref(), work).await
}

/// When a step has had its part of the time that is left.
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

/// A case from outside the cases folder goes by its whole path, which a report's reader lacks.
fn hide_own_folder(case: &mut String) {
    if let Some(file) = Path::new(case).file_name().filter(|_| case.starts_with('/')) {
        *case = file.to_string_lossy().into_owned();
    }
}

impl<'a> Steps<'a, '_> {
    async fn take(&self, mut run: Run, mut not_done: Vec<Omission>) -> Result<Triage, Halt> {
        let (runner, Choice { target, cell, position }) = (self.inquiry.runner, self.choice);
        let subject = runner.subject(target).await?;
        let probe = runner.probe(&subject, cell).await?;
        let row = run.cells.iter().position(|row| row.position == *position).unwrap_or_default();
        let failure = run.cells[row]
            .observation
            .failure()
            .ok_or_else(|| Halt::Refused("the case does not fail".to_owned()))?;
        let hunt = match step(until(Some(share(self.end, 2)), self.inquiry.hunt(&probe)).await) {
            Ok(hunt) if hunt.failure != failure => {
                Err(format!("run again, it fails otherwise: {}", hunt.failure))
            }
            hunt => hunt,
        };
        let ends = self.ends(&run, &failure);
        let (pass, small) = match &hunt {
            Ok(hunt) => {
                let pass = Box::pin(self.blame(hunt, &probe)).await;
                let deadline = share(self.end, if ends.is_ok() { 2 } else { 1 });
                (pass, step(Some(Box::pin(self.reduce(hunt, &subject, deadline)).await)))
            }
            Err(reason) => (Err(reason.clone()), Err(reason.clone())),
        };
        let commit = match ends {
            Ok((choice, [good, bad])) => {
                let lead = Lead {
                    target: &choice.target,
                    cell: &choice.cell,
                    failure: failure.clone(),
                    good,
                    bad,
                    forgiven: None,
                };
                Ok::<Culprit, _>(lead.follow(runner, &self.inquiry.store, self.end).await)
            }
            Err(reason) => Err(reason),
        };
        for (name, reason) in [
            ("reduce", small.as_ref().err()),
            ("blame", pass.as_ref().err()),
            ("bisect", commit.as_ref().err()),
        ] {
            not_done.extend(
                reason.map(|reason| Omission { step: name.to_owned(), reason: reason.clone() }),
            );
        }
        let facts = subject.target.facts_of(cell);
        let commands =
            harness::standalone(&cell.case.commands(target.toolchain, &facts, Wording::Standalone));
        run.cells.iter_mut().for_each(|row| hide_own_folder(&mut row.position.case));
        let position = &run.cells[row].position;
        Ok(Triage {
            format: FORMAT,
            cell: position.clone(),
            release: run.cells[row].release.clone(),
            failure,
            pass: pass.ok(),
            commit: commit.ok(),
            small: small.ok(),
            commands,
            expected_output: cell.case.expected_stdout(&facts),
            again: format!(
                "{} {}{}",
                self.inquiry.project.command("run"),
                position.selector(),
                self.inquiry.project.revision_options
            ),
            not_done,
            run,
        })
    }

    async fn blame(&self, hunt: &Hunt<'a, '_>, probe: &Probe<'_>) -> Step<Blamed> {
        match step(until(Some(share(self.end, 3)), crate::blame::blame(hunt, probe)).await)? {
            Blame::Found { program, pass, ir } => {
                let ir =
                    ir.and_then(|ir| blame::save(self.inquiry, self.choice, &pass, &ir, None).ok());
                Ok(Blamed::Found { program, pass, ir })
            }
            Blame::Nobody(reason) => Ok(Blamed::Nobody { reason }),
        }
    }

    async fn reduce(
        &self,
        hunt: &Hunt<'a, '_>,
        subject: &Subject<'a>,
        deadline: Instant,
    ) -> Result<Small, Halt> {
        let (inquiry, choice) = (self.inquiry, self.choice);
        let text = Text::read(choice.cell.case, choice.target.toolchain)?;
        let name = choice.cell.case.path.file_name().unwrap_or_default().to_string_lossy();
        let file = self
            .arguments
            .output
            .clone()
            .map_or_else(|| inquiry.keepsake(&format!("small-{name}")), Ok)?;
        let probe = inquiry.runner.probe_with(subject, &choice.cell, Wording::StandIn).await?;
        let (start, mut held) =
            (Start { inquiry, choice, hunt, text: &text, reference: None }, None);
        let reduction = until(Some(deadline), start.reduction(probe, Some(&file), &mut held)).await;
        let reduction = reduction.ok_or_else(|| Halt::Refused(OUT_OF_TIME.to_owned()))??;
        let finished = until(Some(deadline), reduction.shrink(false)).await.transpose()?.is_some();
        let best = reduction.best();
        Ok(Small {
            file: file.to_string_lossy().into_owned(),
            before: Size::of(&text.whole()),
            after: Size::of(&best),
            text: String::from_utf8_lossy(&best).into_owned(),
            finished,
        })
    }

    /// The cell to bisect, with a revision at which it passes and one at which it fails.
    fn ends(&self, run: &Run, failure: &Failure) -> Step<(Choice<'a>, [String; 2])> {
        let rows: Vec<_> = run.cells.iter().collect();
        let changes = changes(&rows);
        let change = changes
            .iter()
            .find(|change| change.bad.observation.failure().as_ref() == Some(failure));
        let change = change.ok_or("no version that passes is next to one that fails")?;
        let choices = self.inquiry.choices().map_err(|_| "the cell is not selected")?;
        let choice = choices.of(change.bad).ok_or("the cell is not selected")?;
        let git = choice.target.in_git("HEAD");
        let source = git.source.ok_or("the toolchain has no git source")?;
        if let (Some(cost), false) = (&source.cost, self.arguments.build) {
            return Err(format!("it takes {cost}; give --build and a larger --budget"));
        }
        let revision =
            |row: &Row| row.commit.clone().unwrap_or_else(|| git.revision_of(&row.release));
        Ok((choice.clone(), [revision(change.good), revision(change.bad)]))
    }
}

fn step<T>(ended: Option<Result<T, Halt>>) -> Step<T> {
    ended.ok_or(OUT_OF_TIME)?.map_err(|halt| halt.to_string())
}
