//! What is recorded of a cell and of a run. What was observed stays apart from what was expected.

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Comparison, Culprit, Failure, Former, Outcome, Position, Shard, ToolchainError};
use crate::support::text::{counted, without_middle};

/// The version of every JSON document.
pub const FORMAT: u32 = 1;

/// A run, whole, as its JSON has it.
#[derive(Serialize, Deserialize)]
pub struct Run {
    pub format: u32,
    #[serde(rename = "run")]
    pub id: String,
    #[serde(flatten)]
    pub header: Header,
    pub cells: Vec<Row>,
    /// For each cell, in the same order.
    #[serde(default)]
    pub evidence: Vec<Evidence>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Header {
    pub started: String,
    pub backend: String,
    /// What the matrix lists for each toolchain, whether it ran or not.
    pub versions: BTreeMap<String, Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Comparison>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub culprits: Vec<Culprit>,
    pub scope: Scope,
    /// A complaint for each file that could not be read as a case.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unreadable: Vec<String>,
    /// Its changes could not be printed, so the next run has to tell them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_unannounced: bool,
}

/// Which part of the grid a run was asked for. Runs with equal scopes are the nights of one job.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    /// The arguments that narrow or change the grid. Empty for the default grid.
    pub selection: String,
    /// Whether it ran other commands or compilers than those of the cases and the matrix.
    pub is_altered: bool,
}

pub fn timestamp(time: SystemTime) -> String {
    humantime::format_rfc3339_seconds(time).to_string()
}

/// What the runs of a cell showed. Later runs may reuse it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Observation {
    pub outcome: Outcome,
    pub signature: Option<String>,
    pub runs: usize,
    pub failures: usize,
    /// The mean of its runs.
    pub seconds: f64,
    /// Why there is no verdict.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Former::is_empty")]
    pub former: Former,
}

/// What `firstbad show` has to say of an observation.
#[derive(Clone, Default, Serialize, Deserialize)]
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
    #[serde(default)]
    pub release: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
    /// The last steady verdict of a cell that has none in this run, for the next run to compare with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_verdict: Option<CellVerdict>,
}

/// How a cell stood in some run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CellVerdict {
    pub outcome: Outcome,
    pub signature: Option<String>,
    pub flaky: bool,
    pub commit: Option<String>,
    #[serde(default, skip_serializing_if = "Former::is_empty")]
    pub former: Former,
}

impl CellVerdict {
    pub fn failure(&self) -> Option<Failure> {
        Some(Failure {
            outcome: self.outcome,
            signature: self.signature.clone()?,
            former: self.former.clone(),
        })
    }
}

impl Run {
    /// Such as "12 cells: 9 pass, 3 crash."
    pub fn counts(&self) -> String {
        let mut counts = BTreeMap::new();
        for row in &self.cells {
            *counts.entry(row.outcome()).or_insert(0) += 1;
        }
        let outcomes: Vec<_> =
            counts.iter().map(|(outcome, count)| format!("{count} {outcome}")).collect();
        match self.cells.len() {
            0 => "No cells.".to_owned(),
            cells => format!("{}: {}.", counted(cells, "cell"), outcomes.join(", ")),
        }
    }
}

impl Evidence {
    /// Short enough for a document with this many cells.
    pub fn abridged(self, cells: usize) -> Self {
        let room = ((16 << 20) / cells.max(1)).clamp(1 << 10, 16 << 10);
        Self { log: without_middle(&self.log, room), ..self }
    }
}

impl From<&ToolchainError> for Observation {
    fn from(error: &ToolchainError) -> Self {
        let is_declined = matches!(error, ToolchainError::Declined(_));
        let outcome = if is_declined { Outcome::Unavailable } else { Outcome::Broken };
        Self::without_verdict(outcome, error.to_string())
    }
}

impl Observation {
    /// Sums up some runs, each a failure or `None` for a pass. The first failure gives the outcome.
    pub fn of_runs(runs: &[Option<Failure>], total_seconds: f64) -> Self {
        let first = runs.iter().flatten().next();
        Self {
            outcome: first.map_or(Outcome::Pass, |failure| failure.outcome),
            signature: first.map(|failure| failure.signature.clone()),
            runs: runs.len(),
            failures: runs.iter().flatten().count(),
            seconds: (total_seconds / runs.len() as f64 * 1000.0).round() / 1000.0,
            reason: None,
            former: first.map(|failure| failure.former.clone()).unwrap_or_default(),
        }
    }

    pub fn without_verdict(outcome: Outcome, reason: String) -> Self {
        Self {
            outcome,
            signature: None,
            runs: 0,
            failures: 0,
            seconds: 0.0,
            reason: Some(reason),
            former: Former::default(),
        }
    }

    pub fn failure(&self) -> Option<Failure> {
        Some(Failure {
            outcome: self.outcome,
            signature: self.signature.clone()?,
            former: self.former.clone(),
        })
    }

    pub fn is_flaky(&self) -> bool {
        0 < self.failures && self.failures < self.runs
    }
}

impl Row {
    pub fn outcome(&self) -> Outcome {
        self.observation.outcome
    }

    /// What this run showed, unless it has no verdict.
    pub fn verdict(&self) -> Option<CellVerdict> {
        self.outcome().is_verdict().then(|| CellVerdict {
            outcome: self.outcome(),
            signature: self.observation.signature.clone(),
            flaky: self.observation.is_flaky(),
            commit: self.commit.clone(),
            former: self.observation.former.clone(),
        })
    }

    /// Its last steady verdict: this run's, or else the one that it carries along.
    pub fn steady_verdict(&self) -> Option<CellVerdict> {
        [self.verdict(), self.last_verdict.clone()].into_iter().flatten().find(|own| !own.flaky)
    }

    /// A pass or a failure that the case's XFAIL lines, or the baseline, did not foresee.
    pub fn is_unexpected(&self) -> bool {
        !self.expected && self.outcome().is_verdict()
    }
}
