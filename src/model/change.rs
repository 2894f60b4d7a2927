//! Describes what changed between a baseline and a later run.

use serde::{Deserialize, Serialize};
use strum::Display;

use super::{CellVerdict, Position};

#[derive(Clone, Serialize, Deserialize)]
pub struct Comparison {
    /// The id of the baseline run, or `None` if a nightly job has no baseline yet.
    pub run: Option<String>,
    pub changes: Vec<Change>,
    /// The last verdicts of cells that are missing from this run, kept in case they come back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub absent: Vec<(Position, CellVerdict)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Change {
    #[serde(flatten)]
    pub position: Position,
    #[serde(rename = "change")]
    pub kind: ChangeKind,
    pub before: Option<CellVerdict>,
    pub after: Option<CellVerdict>,
    /// Whether this change makes the command exit with status 1.
    pub fails: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub enum ChangeKind {
    #[strum(to_string = "newly failing")]
    NewlyFailing,
    #[strum(to_string = "failing differently")]
    FailingDifferently,
    Fixed,
    Flaky,
    New,
    Gone,
    Broken,
}
