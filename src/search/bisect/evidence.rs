//! Records the runs, and judges each commit by its own runs alone.

use std::collections::BTreeMap;
use std::fmt;

use super::conclusion::Why;
use super::graph::Commit;
use crate::model::Failure;
use crate::search::odds::{PATIENCE, Rate};

/// The result of one run. A run that the machine spoiled is never recorded.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Observation {
    Pass,
    Failure(Failure),
    /// The commit did not build, or the case does not apply to it.
    Untestable(String),
}

/// Which failures count as the one being looked for.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Matching {
    /// The outcome and signature that the bad end shows most often.
    #[default]
    Learn,
    /// Any whose signature contains this text.
    Signature(String),
    AnyFailure,
    /// The one that an earlier part of the search has learned.
    Exactly(Failure),
}

impl Matching {
    /// Whether a failure may be the one that is looked for.
    pub fn allows(&self, failure: &Failure) -> bool {
        match self {
            Self::Signature(text) => failure.mentions(text),
            Self::Exactly(known) => known.is_same_as(failure),
            Self::Learn | Self::AnyFailure => true,
        }
    }
}

/// The runs at one commit.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Seen {
    pub runs: usize,
    pub passes: usize,
    /// Runs that showed the failure being looked for.
    pub failures: usize,
    /// The commonest failure of any other kind.
    pub other_failure: Option<Failure>,
    pub untestable: Option<String>,
}

impl Seen {
    /// Judges the runs at one commit on their own.
    pub fn of(runs: &[Observation], matching: &Matching) -> Self {
        let mut log = Log::default();
        runs.iter().for_each(|run| log.record(0, run.clone()));
        log.findings(0, matching).remove(&0).unwrap_or_default()
    }

    pub(super) fn rate(&self) -> Rate {
        Rate { failures: self.failures, runs: self.runs }
    }

    /// Whether the failure shows here often enough to work with.
    pub fn fails(&self) -> bool {
        self.failures > 0 && self.untestable.is_none() && !self.is_too_rare()
    }

    /// Whether every run passed. Even a different failure counts, since it may be the same bug.
    pub fn always_passes(&self) -> bool {
        self.runs > 0 && self.passes == self.runs
    }

    /// Why the runs make this commit neither good nor bad, if they do.
    pub fn why_inconclusive(&self) -> Option<Why> {
        if let Some(reason) = &self.untestable {
            Some(Why::Untestable(reason.clone()))
        } else if self.failures > 0 {
            let (failures, runs) = (self.failures, self.runs);
            self.is_too_rare().then_some(Why::TooRare { failures, runs })
        } else {
            self.other_failure.clone().map(Why::OtherFailure)
        }
    }

    fn is_too_rare(&self) -> bool {
        self.runs >= PATIENCE * (self.failures + 1)
    }
}

impl fmt::Display for Seen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { runs, passes, failures, .. } = self;
        match (self.why_inconclusive(), &self.other_failure) {
            (Some(Why::TooRare { .. }), Some(other)) => {
                write!(f, "showed the failure in only {failures} of {runs} runs, and also {other}")
            }
            (Some(why), _) => why.fmt(f),
            _ if self.fails() => write!(f, "showed the failure in {failures} of {runs} runs"),
            _ => write!(f, "passed {passes} of {runs} runs"),
        }
    }
}

/// Every commit that has been tested.
pub(super) type Findings = BTreeMap<Commit, Seen>;

/// The runs as they were observed. Which failure is being looked for may yet change.
#[derive(Debug, Clone, Default)]
pub(super) struct Log(BTreeMap<Commit, Tally>);

#[derive(Debug, Clone, Default)]
struct Tally {
    runs: usize,
    passes: usize,
    failures: BTreeMap<Failure, usize>,
    untestable: Option<String>,
}

impl Tally {
    fn commonest(&self, eligible: impl Fn(&Failure) -> bool) -> Option<&Failure> {
        let failures = self.failures.iter().filter(|(failure, _)| eligible(failure));
        failures.max_by_key(|&(_, count)| count).map(|(failure, _)| failure)
    }

    fn seen(&self, wanted: impl Fn(&Failure) -> bool) -> Seen {
        let matches = self.failures.iter().filter(|(failure, _)| wanted(failure));
        Seen {
            runs: self.runs,
            passes: self.passes,
            failures: matches.map(|(_, count)| count).sum(),
            other_failure: self.commonest(|failure| !wanted(failure)).cloned(),
            untestable: self.untestable.clone(),
        }
    }
}

impl Log {
    pub fn record(&mut self, commit: Commit, observation: Observation) {
        let tally = self.0.entry(commit).or_default();
        tally.runs += 1;
        match observation {
            Observation::Pass => tally.passes += 1,
            Observation::Failure(failure) => *tally.failures.entry(failure).or_default() += 1,
            Observation::Untestable(reason) => tally.untestable = Some(reason),
        }
    }

    /// The commonest failure at the bad end, of those that `matching` allows.
    pub fn learned(&self, bad: Commit, matching: &Matching) -> Option<&Failure> {
        self.0.get(&bad)?.commonest(|failure| matching.allows(failure))
    }

    pub fn findings(&self, bad: Commit, matching: &Matching) -> Findings {
        let learned = self.learned(bad, matching);
        let wanted = |failure: &Failure| match matching {
            Matching::Learn => learned.is_some_and(|learned| learned.is_same_as(failure)),
            _ => matching.allows(failure),
        };
        self.0.iter().map(|(&commit, tally)| (commit, tally.seen(wanted))).collect()
    }
}
