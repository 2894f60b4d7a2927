//! Defines the outcomes that a cell can have, and how two failures are compared.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[derive(strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Outcome {
    Pass,
    Crash,
    Error,
    WrongResult,
    Timeout,
    OutOfMemory,
    OverBudget,
    Skipped,
    Unavailable,
    Broken,
}

impl Outcome {
    pub const FAILURES: [Self; 6] = [
        Self::Crash,
        Self::Error,
        Self::WrongResult,
        Self::Timeout,
        Self::OutOfMemory,
        Self::OverBudget,
    ];

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn is_failure(self) -> bool {
        Self::FAILURES.contains(&self)
    }

    /// Whether this outcome says anything about the compiler.
    pub fn is_verdict(self) -> bool {
        self == Self::Pass || self.is_failure()
    }
}

/// A way in which a compiler failed. Two equal values are treated as the same bug.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Failure {
    pub outcome: Outcome,
    pub signature: String,
    #[serde(default, skip_serializing_if = "Former::is_empty")]
    pub former: Former,
}

/// How earlier releases of firstbad classified the same output. Old stores and `XFAIL` lines still
/// use those signatures. All values compare equal, so that comparing two `Failure`s ignores them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Former(pub Vec<Failure>);

impl Failure {
    pub fn new(outcome: Outcome, signature: impl Into<String>) -> Self {
        Self { outcome, signature: signature.into(), former: Former::default() }
    }

    /// Lists the failure under its current signature, then under each earlier one.
    pub fn spellings(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.former.0)
    }

    /// Whether the current signature, or an earlier one, contains the text.
    pub fn mentions(&self, text: &str) -> bool {
        self.spellings().any(|spelling| spelling.signature.contains(text))
    }

    /// Compares two failures of which one may have been recorded by an earlier release.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.spellings().any(|own| own == other) || other.spellings().any(|theirs| theirs == self)
    }
}

impl Former {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl PartialEq for Former {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Former {}

impl PartialOrd for Former {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Former {
    fn cmp(&self, _: &Self) -> Ordering {
        Ordering::Equal
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: {}", self.outcome, self.signature)
    }
}
