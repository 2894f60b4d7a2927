//! What became of a cell.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Pass,
    Crash,
    Error,
    WrongResult,
    Timeout,
    OutOfMemory,
    Skipped,
    Unavailable,
    Broken,
}

impl Outcome {
    pub const FAILURES: [Self; 5] =
        [Self::Crash, Self::Error, Self::WrongResult, Self::Timeout, Self::OutOfMemory];

    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Crash => "crash",
            Self::Error => "error",
            Self::WrongResult => "wrong-result",
            Self::Timeout => "timeout",
            Self::OutOfMemory => "out-of-memory",
            Self::Skipped => "skipped",
            Self::Unavailable => "unavailable",
            Self::Broken => "broken",
        }
    }

    pub fn is_failure(self) -> bool {
        Self::FAILURES.contains(&self)
    }

    /// Whether it says anything about the compiler.
    pub fn is_verdict(self) -> bool {
        self == Self::Pass || self.is_failure()
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.name())
    }
}

/// A way in which a compiler failed. Two equal values are taken for one bug.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Failure {
    pub outcome: Outcome,
    pub signature: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: {}", self.outcome, self.signature)
    }
}
