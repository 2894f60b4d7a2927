//! The commit behind a failure, as a run records it.

use serde::{Deserialize, Serialize};

use super::{Failure, Position};

/// What is known of the commit behind a failure.
#[derive(Clone, Serialize, Deserialize)]
pub struct Culprit {
    /// The cell that was bisected.
    #[serde(flatten)]
    pub position: Position,
    #[serde(flatten)]
    pub failure: Failure,
    pub good: String,
    pub bad: String,
    /// Whether the search was for the commit that ended the failure.
    pub is_fix: bool,
    pub commit: Option<String>,
    pub subject: Option<String>,
    pub author: Option<String>,
    /// If no one commit can be named, those that may be the one.
    pub candidates: Vec<String>,
    /// Why there is no commit.
    pub reason: Option<String>,
}
