//! Defines what is known of the program that a cell builds and runs.

use serde::{Deserialize, Serialize};

/// What a program printed, and how it ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Behaviour {
    /// The digest of the whole output and the exit status.
    pub digest: String,
    /// Such as `prints "1" and exits with 3`.
    pub summary: String,
}

/// A sign that a program's behaviour is undefined.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sign {
    pub kind: SignKind,
    /// The sanitizer, the warning's option or the flag.
    pub name: String,
    pub text: String,
}

/// The kinds of signs, from the strongest to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SignKind {
    /// A sanitizer saw it happen. This is the only proof.
    Sanitizer,
    /// The result depends on a flag that concerns only undefined behaviour.
    Cure,
    /// The compiler warns of it, though perhaps in code that never runs.
    Warning,
}

impl SignKind {
    pub fn strongest(signs: &[Sign]) -> Option<Self> {
        signs.iter().map(|sign| sign.kind).min()
    }

    /// What can be said of a program with such a sign.
    pub fn conclusion(self) -> &'static str {
        match self {
            Self::Sanitizer => "the program has undefined behaviour, so this is no compiler bug",
            Self::Cure | Self::Warning => {
                "the program is suspect: it may have undefined behaviour, but that is not proved"
            }
        }
    }
}
