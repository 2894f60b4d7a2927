//! Finding the optimisation pass that a failure starts with, by LLVM's `-opt-bisect-limit`.
//!
//! A verifier is not optional, so it runs at every limit. The first limit at which the case fails
//! therefore names the pass that did the damage, and not the one that noticed it.

mod log;
mod stage;

use std::collections::BTreeMap;

use crate::matrix::catalog;
use crate::runner::{Halt, Hunt, Probe, Sighting};
pub use log::Pass;
use stage::{Stage, Watch};

/// More passes than any run has. The option's own "no limit" differs between versions.
const ALL: u32 = 2_000_000_000;

pub enum Blame {
    Found {
        program: String,
        pass: Pass,
        ir: Option<String>,
    },
    /// No one pass can be named, for this reason.
    Nobody(String),
}

struct Search<'s, 'a, 'r> {
    hunt: &'s Hunt<'a, 'r>,
    probe: &'s Probe<'s>,
    stages: Vec<Stage<'s>>,
    repeats: u32,
}

/// What was seen at one limit, and the last passes that ran.
type Seen = (Sighting, String);

pub async fn blame(hunt: &Hunt<'_, '_>, probe: &Probe<'_>) -> Result<Blame, Halt> {
    let mut routes = catalog::option_routes();
    routes.extend(probe.subject.target.toolchain.llvm_options.clone());
    let stages = stage::find(&probe.commands.lines, &routes);
    if stages.is_empty() {
        let programs = routes.keys().cloned().collect::<Vec<_>>().join(", ");
        return Err(Halt::Refused(format!(
            "the case runs no program that is known to take LLVM's options ({programs}); add yours to the toolchain's `llvm_options`"
        )));
    }
    let _activity = hunt.runner.provider.fetcher.progress.begin("search the passes");
    let mut search = Search { hunt, probe, stages, repeats: hunt.repeats };
    for _ in 0..3 {
        if let Some(blame) = Box::pin(search.run()).await? {
            return Ok(blame);
        }
        search.repeats *= 4;
    }
    Ok(Blame::Nobody("the failure comes and goes too much to tell; raise --repeat".to_owned()))
}

impl Search<'_, '_, '_> {
    /// `None` if a lucky pass has misled it.
    async fn run(&self) -> Result<Option<Blame>, Halt> {
        let nobody = |reason: &str| Ok(Some(Blame::Nobody(reason.to_owned())));
        let at_zero = self.look(0, 0, self.repeats).await?;
        if at_zero.0 == Sighting::Same {
            return nobody(
                "it fails with every optional pass off, so the fault lies in the front end or in a pass that cannot be skipped, unless this build ignores -opt-bisect-limit",
            );
        }
        let mut seen = BTreeMap::from([(0, at_zero)]);
        let mut stage = 0;
        loop {
            match self.look(stage, ALL, self.repeats).await? {
                whole @ (Sighting::Same, _) => break drop(seen.insert(ALL, whole)),
                whole if stage + 1 < self.stages.len() => drop(seen.insert(0, whole)),
                (Sighting::Pass, _) => {
                    return nobody("it passes when -opt-bisect-limit is given at all");
                }
                (Sighting::Other(failure), _) => {
                    return nobody(&format!(
                        "with -opt-bisect-limit it fails otherwise: {failure}"
                    ));
                }
            }
            stage += 1;
        }

        let first = self.boundary(stage, &mut seen, |sighting| *sighting == Sighting::Same).await?;
        let (before, _) =
            self.look(stage, first - 1, self.repeats.max(self.hunt.decisive_repeats())).await?;
        let Some(pass) = pass_at(&seen, first).filter(|_| before != Sighting::Same) else {
            return Ok(None);
        };
        if let Sighting::Other(failure) = before {
            let onset =
                self.boundary(stage, &mut seen, |sighting| *sighting != Sighting::Pass).await?;
            let since = pass_at(&seen, onset)
                .map_or_else(|| "the start".to_owned(), |pass| pass.to_string());
            return nobody(&format!(
                "the failure first shows at {pass}, but from {since} on the case fails otherwise: {failure}"
            ));
        }
        let dumping = stage::limited(self.probe, &self.stages, stage, first - 1, Watch::Ir);
        let ir = log::ir_before(&self.hunt.runner.trial(&dumping).await.collected, &pass);
        Ok(Some(Blame::Found { program: self.stages[stage].program.clone(), pass, ir }))
    }

    /// The lowest limit that is bad, with the one below it not bad.
    async fn boundary(
        &self,
        stage: usize,
        seen: &mut BTreeMap<u32, Seen>,
        is_bad: impl Fn(&Sighting) -> bool,
    ) -> Result<u32, Halt> {
        // A crash most often comes in the last pass that ran, or soon after the damage.
        let last = log::passes(&seen[&ALL].1).map(|pass| pass.index).max().unwrap_or(1);
        loop {
            let high = seen
                .iter()
                .find(|(_, (sighting, _))| is_bad(sighting))
                .map_or(ALL, |(limit, _)| *limit);
            let low = seen.range(..high).next_back().map_or(0, |(limit, _)| *limit);
            let near_the_end = [0, 1, 8, 64].map(|back| last.saturating_sub(back));
            let mut guesses = near_the_end.into_iter().chain([low.midpoint(high)]);
            let Some(limit) = guesses.find(|&limit| low < limit && limit < high) else {
                return Ok(high);
            };
            seen.insert(limit, self.look(stage, limit, self.repeats).await?);
        }
    }

    async fn look(&self, stage: usize, limit: u32, repeats: u32) -> Result<Seen, Halt> {
        self.hunt
            .look(&stage::limited(self.probe, &self.stages, stage, limit, Watch::Passes), repeats)
            .await
    }
}

fn pass_at(seen: &BTreeMap<u32, Seen>, limit: u32) -> Option<Pass> {
    log::passes(&seen.get(&limit)?.1).rfind(|pass| pass.index == limit)
}
