//! Says why a command has no result, and whose fault that is.

use crate::model::{Outcome, ToolchainError};
use crate::search::SearchError;

/// Why a command has no result.
#[derive(Debug, thiserror::Error)]
pub enum CommandError {
    /// The options, the matrix or a case are wrong.
    #[error("{0:#}")]
    Usage(anyhow::Error),
    /// The command needs one of several things. Each choice has the options that select one, and
    /// its outcome where that helps to choose.
    #[error("{} {things} fit; choose one:", choices.len())]
    Ambiguous { things: &'static str, choices: Vec<(Vec<String>, Option<Outcome>)> },
    /// The case gives the command nothing to work on.
    #[error("{0}")]
    Refused(String),
    #[error("{0:#}")]
    Machine(#[from] anyhow::Error),
}

pub type CommandResult<T> = Result<T, CommandError>;

impl From<ToolchainError> for CommandError {
    fn from(error: ToolchainError) -> Self {
        Self::Machine(error.into())
    }
}

impl From<SearchError> for CommandError {
    fn from(error: SearchError) -> Self {
        match error {
            SearchError::Refused(reason) => Self::Refused(reason),
            broken => Self::Machine(broken.into()),
        }
    }
}

pub trait OrUsage<T> {
    /// Marks an error as the user's. One that is not marked counts as a fault of the machine.
    fn or_usage(self) -> CommandResult<T>;
}

impl<T> OrUsage<T> for anyhow::Result<T> {
    fn or_usage(self) -> CommandResult<T> {
        self.map_err(CommandError::Usage)
    }
}
