//! Bisects the optimisation passes with LLVM's `-opt-bisect-limit`.
//!
//! A verifier is not optional, so it runs at every limit. The first limit at which the case fails
//! therefore names the pass that did the damage, and not the one that noticed it.

use std::collections::BTreeMap;

use super::Blame;
use super::stage::{self, Stage, Watch};
use crate::config::matrix::catalog;
use crate::search::pass_log::{self, Pass};
use crate::search::{Match, SearchError, StopRule};
use crate::workflow::matcher::FailureMatcher;
use crate::workflow::runner::Job;
use crate::workflow::sampler::Sampler;

/// More passes than any run has. The option's own "no limit" differs between versions.
const ALL: u32 = 2_000_000_000;

/// The answer, and the IR from just before the pass that it names.
type Answer = (Blame, Option<String>);

fn no_pass(reason: &str) -> Answer {
    (Blame::NoPass { reason: reason.to_owned() }, None)
}

struct Search<'s, 'a, 'r> {
    matcher: &'s FailureMatcher<'a, 'r>,
    job: &'s Job<'s>,
    stages: Vec<Stage<'s>>,
    repeats: usize,
}

/// The result at one limit, and the log of the last passes that ran.
type Seen = (Match, String);

pub async fn find_pass(
    matcher: &FailureMatcher<'_, '_>,
    job: &Job<'_>,
) -> Result<Answer, SearchError> {
    let mut routes = catalog::option_routes();
    routes.extend(job.compiler.target.toolchain.llvm_options.clone());
    let stages = stage::find(&job.commands.lines, &routes);
    if stages.is_empty() {
        let programs = routes.keys().cloned().collect::<Vec<_>>().join(", ");
        return Err(SearchError::Refused(format!(
            "the case runs no program that is known to take LLVM's options ({programs}); add yours to the toolchain's `llvm_options`"
        )));
    }
    let _activity = matcher.runner.provider.fetcher.progress.begin("search the passes");
    let mut search = Search { matcher, job, stages, repeats: matcher.repeats };
    for _ in 0..3 {
        if let Some(blame) = Box::pin(search.run()).await? {
            return Ok(blame);
        }
        search.repeats *= 4;
    }
    Ok(no_pass("the failure comes and goes too much to tell; raise --repeat"))
}

impl Search<'_, '_, '_> {
    /// Returns `None` if a flaky failure misled the search by not showing on some run.
    async fn run(&self) -> Result<Option<Answer>, SearchError> {
        let give_up = |reason: &str| Ok(Some(no_pass(reason)));
        let at_zero = self.test(0, 0, self.repeats).await?;
        if at_zero.0 == Match::Same {
            return give_up(
                "it fails with every optional pass off, so the fault lies in the front end or in a pass that cannot be skipped, unless this build ignores -opt-bisect-limit",
            );
        }
        let mut seen = BTreeMap::from([(0, at_zero)]);
        let mut stage = 0;
        loop {
            match self.test(stage, ALL, self.repeats).await? {
                whole @ (Match::Same, _) => break drop(seen.insert(ALL, whole)),
                whole if stage + 1 < self.stages.len() => drop(seen.insert(0, whole)),
                (Match::Pass, _) => {
                    return give_up("it passes when -opt-bisect-limit is given at all");
                }
                (Match::Other(how), _) => {
                    return give_up(&format!("with -opt-bisect-limit it fails otherwise: {how}"));
                }
            }
            stage += 1;
        }

        let first = self.boundary(stage, &mut seen, |matched| *matched == Match::Same).await?;
        let (before, _) =
            self.test(stage, first - 1, self.repeats.max(self.matcher.decisive_repeats())).await?;
        let Some(pass) = pass_at(&seen, first).filter(|_| before != Match::Same) else {
            return Ok(None);
        };
        if let Match::Other(failure) = before {
            let onset = self.boundary(stage, &mut seen, |matched| *matched != Match::Pass).await?;
            let since = pass_at(&seen, onset).map_or("the start".into(), |pass| pass.to_string());
            return give_up(&format!(
                "the failure first shows at {pass}, but from {since} on the case fails otherwise: {failure}"
            ));
        }
        let dumping = stage::limited(self.job, &self.stages, stage, first - 1, Watch::Ir);
        let dump = self.matcher.runner.sample(&dumping, Sampler::new(StopRule::After(1))).await;
        let ir = pass_log::ir_before(&dump.collected, &pass);
        let program = self.stages[stage].program.clone();
        Ok(Some((Blame::Found { program, pass, ir: None }, ir)))
    }

    /// Finds the lowest limit that is bad, and makes sure that the limit just below it is not.
    async fn boundary(
        &self,
        stage: usize,
        seen: &mut BTreeMap<u32, Seen>,
        is_bad: impl Fn(&Match) -> bool,
    ) -> Result<u32, SearchError> {
        // A crash most often comes in the last pass that ran, or soon after the damage.
        let last = pass_log::passes(&seen[&ALL].1).map(|pass| pass.index).max().unwrap_or(1);
        loop {
            let first_bad = seen.iter().find(|(_, (matched, _))| is_bad(matched));
            let high = first_bad.map_or(ALL, |(limit, _)| *limit);
            let low = seen.range(..high).next_back().map_or(0, |(limit, _)| *limit);
            let near_the_end = [0, 1, 8, 64].map(|back| last.saturating_sub(back));
            let mut guesses = near_the_end.into_iter().chain([low.midpoint(high)]);
            let Some(limit) = guesses.find(|&limit| low < limit && limit < high) else {
                return Ok(high);
            };
            seen.insert(limit, self.test(stage, limit, self.repeats).await?);
        }
    }

    async fn test(&self, stage: usize, limit: u32, repeats: usize) -> Result<Seen, SearchError> {
        let job = stage::limited(self.job, &self.stages, stage, limit, Watch::Passes);
        self.matcher.test(&job, repeats).await
    }
}

fn pass_at(seen: &BTreeMap<u32, Seen>, limit: u32) -> Option<Pass> {
    pass_log::passes(&seen.get(&limit)?.1).rfind(|pass| pass.index == limit)
}
