//! Defines the results that a search can end with.

use std::fmt;

use super::evidence::Seen;
use super::graph::Commit;
use crate::model::Failure;

#[derive(Debug, Clone, PartialEq)]
pub struct Conclusion {
    pub verdict: Verdict,
    pub looking_for: LookingFor,
    /// The failure as the bad end shows it, unless it showed none that matches.
    pub failure: Option<Failure>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LookingFor {
    /// The old state is passing, and the new one failing.
    Regression,
    /// The old state is failing, and the new one passing.
    Fix,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    Found {
        commit: Commit,
        /// The commits that showed the old state: the parents, or in place of one that cannot be
        /// tested, a descendant of it on another branch.
        witnesses: Vec<Commit>,
        confidence: f64,
    },
    Range {
        /// Parents first. The last is the first commit known to show the new state.
        candidates: Vec<Candidate>,
        /// The commits whose old state rules out everything before the range.
        witnesses: Vec<Commit>,
        confidence: f64,
    },
    Refused(Refusal),
}

impl Conclusion {
    /// The different failures within a range, latest first. Any of them may be the same bug
    /// under another signature, so they belong beside [`Conclusion::failure`] in a report.
    pub fn other_failures(&self) -> Vec<&Failure> {
        let mut failures = Vec::new();
        if let Verdict::Range { candidates, .. } = &self.verdict {
            for candidate in candidates.iter().rev() {
                if let Some(Why::OtherFailure(failure)) = &candidate.why
                    && !failures.contains(&failure)
                {
                    failures.push(failure);
                }
            }
        }
        failures
    }
}

/// A commit that may be the culprit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Candidate {
    pub commit: Commit,
    /// `None` for the commit that shows the new state.
    pub why: Option<Why>,
}

/// Why a commit is neither good nor bad.
#[derive(Debug, Clone, PartialEq, Eq, strum::Display)]
pub enum Why {
    #[strum(to_string = "could not be tested: {0}")]
    Untestable(String),
    #[strum(to_string = "failed in another way ({0})")]
    OtherFailure(Failure),
    /// The failure showed, but could not be made to show again often enough.
    #[strum(to_string = "showed the failure in only {failures} of {runs} runs")]
    TooRare { failures: usize, runs: usize },
    #[strum(to_string = "was not tried: too many around it could not be tested")]
    Untried,
    /// Its branch shows the new state as far back as it can be tested, so a run there says nothing.
    #[strum(to_string = "is on a branch that never showed the old behaviour")]
    Inherited,
}

/// An end of the range, or a merge base, did not behave as the search requires.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    pub role: Role,
    pub commit: Commit,
    pub seen: Seen,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    GoodEnd,
    BadEnd,
    MergeBase,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seen = &self.seen;
        let no_direction = "no other commit tells a regression from a fix";
        match self.role {
            Role::GoodEnd => write!(f, "the good end {seen}"),
            Role::BadEnd => write!(f, "the bad end {seen}"),
            Role::MergeBase => write!(f, "the merge base {seen}, and {no_direction}"),
        }
    }
}
