//! Building a commit and running the case on it, with what earlier calls did reused.

use std::collections::HashMap;

use anyhow::{Result, bail};
use futures_util::{StreamExt, stream};

use super::search::Observation;
use crate::digest;
use crate::obstacle::Obstacle;
use crate::outcome::Failure;
use crate::plan::{Cell, Target};
use crate::runner::{Runner, Subject};
use crate::store::Store;

pub struct Tester<'a, 'r> {
    pub runner: &'r Runner<'a>,
    pub store: &'r Store,
    pub target: &'r Target<'a>,
    pub cell: &'r Cell<'a>,
    /// Ignore the runs and failed builds of earlier calls.
    pub rerun: bool,
    /// A failure that counts as a pass.
    pub forgiven: Option<Failure>,
    pub subjects: HashMap<String, Subject<'a>>,
    pub builds_only: bool,
}

impl Tester<'_, '_> {
    /// Some observations of a commit: those of earlier calls if there are any, else `runs` new
    /// ones. A fault of the machine is an `Err`.
    ///
    /// An end is built again even if that failed before, since its failure may be a missing tool.
    pub async fn test(
        &mut self,
        commit: &str,
        runs: usize,
        is_end: bool,
    ) -> Result<Vec<Observation>> {
        let is_first_visit = !self.subjects.contains_key(commit);
        if is_first_visit {
            let mut target = self.target.at_commit(commit);
            target.must_be_built = self.builds_only;
            let provider = &self.runner.provider;
            if let Some(reason) =
                provider.earlier_failure(&target, commit).filter(|_| !self.rerun && !is_end)
            {
                return Ok(vec![Observation::Untestable(reason)]);
            }
            match self.runner.subject(&target).await {
                Ok(subject) => self.subjects.insert(commit.to_owned(), subject),
                Err(obstacle) => return Ok(vec![untestable(commit, obstacle)?]),
            };
        }
        let subject = &self.subjects[commit];
        if let Some(reason) = self.cell.case.reason_to_skip(&subject.target.facts_of(self.cell)) {
            return Ok(vec![Observation::Untestable(format!(
                "the case does not apply ({reason})"
            ))]);
        }
        let probe = match self.runner.probe(subject, self.cell).await {
            Ok(probe) => probe,
            Err(obstacle) => return Ok(vec![untestable(commit, obstacle)?]),
        };
        // Two commits may give one compiler, and their runs must not count twice as evidence.
        let key = probe.key.as_ref().map(|key| digest::of(&(key, commit)));
        if let Some(key) = key.as_ref().filter(|_| is_first_visit) {
            if self.rerun {
                self.store.forget_trials(key)?;
            }
            let earlier = self.store.trials(key)?;
            if !earlier.is_empty() {
                return Ok(earlier.into_iter().map(|failure| self.observed(failure)).collect());
            }
        }

        let mut trials = stream::iter(0..runs)
            .map(|_| self.runner.trial(&probe))
            .buffered(self.runner.provider.jobs);
        let mut observations = Vec::new();
        while let Some(trial) = trials.next().await {
            let failure = match trial.result {
                Ok(failure) => failure,
                Err(obstacle) => return Ok(vec![untestable(commit, obstacle)?]),
            };
            if let Some(key) = key.as_ref().filter(|_| trial.is_reusable) {
                self.store.add_trial(key, failure.as_ref())?;
            }
            observations.push(self.observed(failure));
        }
        Ok(observations)
    }

    pub fn is_downloaded(&self, commit: &str) -> bool {
        self.subjects
            .get(commit)
            .is_some_and(|subject| subject.compiler.provenance.is_published_build)
    }

    /// From now on, no commit is downloaded.
    pub fn build_everything(&mut self) {
        self.builds_only = true;
        self.subjects.retain(|_, subject| !subject.compiler.provenance.is_published_build);
    }

    fn observed(&self, failure: Option<Failure>) -> Observation {
        let counts =
            |failure: &Failure| !self.forgiven.as_ref().is_some_and(|old| old.is_same_as(failure));
        failure.filter(counts).map_or(Observation::Pass, Observation::Failure)
    }
}

fn untestable(commit: &str, obstacle: Obstacle) -> Result<Observation> {
    match obstacle {
        Obstacle::Unusable(reason) => Ok(Observation::Untestable(reason)),
        fault => bail!(
            "at {}: {fault}. That is no verdict on the commit: the same command resumes the search, and --skip leaves a commit out",
            digest::short(commit)
        ),
    }
}
