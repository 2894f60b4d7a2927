//! What is recorded of a cell. What was observed stays apart from what was expected.

use serde::{Deserialize, Serialize};

use crate::axis::Position;
use crate::outcome::{Failure, Outcome};

/// What the runs of a cell showed. Later runs may reuse it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Observation {
    pub outcome: Outcome,
    pub signature: Option<String>,
    pub runs: u32,
    pub failures: u32,
    /// The mean of its runs.
    pub seconds: f64,
    /// Why there is no verdict.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// What `firstbad show` has to say of an observation.
#[derive(Default, Serialize)]
pub struct Evidence {
    pub command: String,
    pub log: String,
    pub source: String,
    pub identity: String,
}

/// A cell of one run, as the JSON has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Row {
    #[serde(flatten)]
    pub position: Position,
    #[serde(flatten)]
    pub observation: Observation,
    pub expected: bool,
    pub cached: bool,
    /// The exact version behind `version`, which conditions compare.
    pub release: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
}

impl Observation {
    pub fn without_verdict(outcome: Outcome, reason: String) -> Self {
        Self { outcome, signature: None, runs: 0, failures: 0, seconds: 0.0, reason: Some(reason) }
    }

    pub fn failure(&self) -> Option<Failure> {
        Some(Failure { outcome: self.outcome, signature: self.signature.clone()? })
    }

    pub fn is_flaky(&self) -> bool {
        0 < self.failures && self.failures < self.runs
    }
}

impl Row {
    pub fn outcome(&self) -> Outcome {
        self.observation.outcome
    }

    /// A pass or a failure that the case's XFAIL lines did not foresee.
    pub fn is_surprise(&self) -> bool {
        !self.expected && self.outcome().is_verdict()
    }
}
