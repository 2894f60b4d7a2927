//! `firstbad reduce`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;

use super::choice::Choice;
use super::inquiry::{Inquiry, Options, until};
use super::options::time;
use super::{Exit, print, print_json, reference};
use crate::case::{Text, Wording};
use crate::condition::Condition;
use crate::outcome::Outcome;
use crate::record::FORMAT;
use crate::reduce::{Culprits, Reduction, Size};
use crate::runner::{Halt, Hunt, Probe, Sighting, Subject};
use crate::text::{counted, one_line};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: Options,
    /// Where to keep the smallest case so far
    #[arg(short, long, value_name = "FILE", required_unless_present = "all_culprits")]
    output: Option<PathBuf>,
    /// Print each independent set of lines that is enough for the failure
    #[arg(long, conflicts_with = "budget")]
    all_culprits: bool,
    /// For a wrong result: the cell that has to keep passing, such as O0 [default: the nearest]
    #[arg(long, value_name = "CONDITION")]
    reference: Option<Condition>,
    /// Only remove lines; do not use llvm-reduce, cvise or their like
    #[arg(long)]
    by_lines: bool,
    /// Settle for the best result after this long
    #[arg(long, value_name = "TIME", value_parser = time)]
    budget: Option<Duration>,
}

pub async fn main(arguments: Arguments) -> Exit {
    let output = arguments.output.as_deref();
    let work = async |inquiry: &Inquiry| {
        let choice = inquiry.choose().await?;
        let report = Box::pin(arguments.reduce(inquiry, &choice)).await.map_err(Halt::into_stop)?;
        if arguments.options.json { print_json(&report.0) } else { print(&report.1) }
    };
    arguments.options.inquire(output, work).await
}

impl Arguments {
    /// Returns the report for programs, and the one for people.
    async fn reduce<'a>(
        &self,
        inquiry: &Inquiry<'a, '_>,
        choice: &Choice<'a>,
    ) -> Result<(serde_json::Value, String), Halt> {
        let deadline = self.budget.map(|budget| Instant::now() + budget);
        let subject = inquiry.runner.subject(&choice.target).await?;
        let text = Text::read(choice.cell.case, choice.target.toolchain)?;
        let hunt = inquiry.hunt(&inquiry.runner.probe(&subject, &choice.cell).await?).await?;
        let probe = inquiry.runner.probe_with(&subject, &choice.cell, Wording::StandIn).await?;
        let mut held = None;
        let start =
            Start { inquiry, choice, hunt: &hunt, text: &text, reference: self.reference.as_ref() };
        let reduction = start.reduction(probe, self.output.as_deref(), &mut held).await?;
        let mut json = json!({"format": FORMAT, "cell": choice.position, "failure": hunt.failure});
        let words = if self.all_culprits {
            let found = reduction.culprits(&text).await?;
            (json["culprits"], json["otherwise"]) = (json!(found.culprits), json!(found.otherwise));
            found.otherwise.iter().for_each(|failure| {
                inquiry.progress.say(format_args!(
                    "there may be more: without these lines, the case fails otherwise ({failure})"
                ));
            });
            listing(&found)
        } else {
            let ended = until(deadline, reduction.shrink(self.by_lines)).await.transpose()?;
            let (before, after) = (Size::of(&text.whole()), Size::of(&reduction.best()));
            (json["before"], json["after"]) = (json!(before), json!(after));
            (json["finished"], json["reducer"]) =
                (json!(ended.is_some()), json!(ended.clone().flatten()));
            let remark = ended.map_or(", when the budget ran out".to_owned(), |helper| {
                helper.map(|name| format!(", with {name}")).unwrap_or_default()
            });
            let output = one_line(&self.output.clone().unwrap_or_default().to_string_lossy());
            let (lines, runs) = (counted(after.lines, "line"), counted(hunt.runs.get(), "run"));
            format!(
                "{output}: {lines} of {}, {} bytes of {}, after {runs}{remark}\n",
                before.lines, after.bytes, before.bytes
            )
        };
        json["runs"] = json!(hunt.runs.get());
        Ok((json, words))
    }
}

/// What a reduction starts from.
pub struct Start<'a, 'r> {
    pub inquiry: &'r Inquiry<'a, 'r>,
    pub choice: &'r Choice<'a>,
    pub hunt: &'r Hunt<'a, 'r>,
    pub text: &'r Text,
    pub reference: Option<&'r Condition>,
}

impl<'a, 'r> Start<'a, 'r> {
    /// `held` keeps the reference's compiler for as long as the reduction needs it.
    pub async fn reduction(
        &self,
        probe: Probe<'r>,
        output: Option<&'r Path>,
        held: &'r mut Option<Subject<'a>>,
    ) -> Result<Reduction<'a, 'r>, Halt> {
        let copy = probe.with_text(&self.text.whole());
        let instead = match self.hunt.look(&copy, self.hunt.decisive_repeats()).await?.0 {
            Sighting::Same => None,
            Sighting::Pass => Some("passes".to_owned()),
            Sighting::Other(failure) => Some(format!("fails otherwise ({failure})")),
        };
        if let Some(instead) = instead {
            return Err(Halt::Refused(format!(
                "a copy of the case, with its commands as directives, {instead}; check the toolchain's `comment`, and that the case does not depend on its own path or line numbers"
            )));
        }
        let mut reference = None;
        if self.hunt.failure.outcome == Outcome::WrongResult || self.reference.is_some() {
            let (subject, cell) =
                Box::pin(reference::find(self.inquiry, self.choice, self.reference)).await?;
            reference = Some(
                self.inquiry
                    .runner
                    .probe_with(held.insert(subject), &cell, Wording::StandIn)
                    .await?,
            );
        }
        Reduction::new(self.hunt, probe, reference, self.text, output)
    }
}

fn listing(found: &Culprits) -> String {
    let sets = found.culprits.iter().map(|set| {
        set.iter()
            .map(|quote| format!("{}: {}\n", quote.line, one_line(&quote.text)))
            .collect::<String>()
    });
    match sets.collect::<Vec<_>>().join("\n") {
        none if none.is_empty() => {
            "No line is needed: the commands fail with the directives alone.\n".to_owned()
        }
        listing => listing,
    }
}
