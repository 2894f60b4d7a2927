//! Records the result of bisecting a failure during a run.

use serde::{Deserialize, Serialize};

use super::{Failure, Position};

#[derive(Clone, Serialize, Deserialize)]
pub struct Culprit {
    /// The cell that was bisected.
    #[serde(flatten)]
    pub position: Position,
    #[serde(flatten)]
    pub failure: Failure,
    pub good: String,
    pub bad: String,
    /// Whether the search was for the commit that fixed the failure.
    pub is_fix: bool,
    pub commit: Option<String>,
    pub subject: Option<String>,
    pub author: Option<String>,
    /// The commits that remain possible, if the search could not narrow them to one.
    pub candidates: Vec<String>,
    /// Why the search named no commit.
    pub reason: Option<String>,
}
