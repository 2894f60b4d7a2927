//! The reasons why a compiler cannot be used. None of them says anything about a case.

#[derive(Clone, Debug, thiserror::Error)]
pub enum ToolchainError {
    /// It would take a long build, which the user has declined.
    #[error("{0}")]
    Declined(String),
    /// The source itself yields no working compiler.
    #[error("{0}")]
    Unusable(String),
    /// The machine, the engine or the network failed.
    #[error("{0}")]
    Fault(String),
}

pub type ToolchainResult<T> = Result<T, ToolchainError>;

impl From<anyhow::Error> for ToolchainError {
    fn from(error: anyhow::Error) -> Self {
        Self::Fault(format!("{error:#}"))
    }
}

impl From<std::io::Error> for ToolchainError {
    fn from(error: std::io::Error) -> Self {
        anyhow::Error::new(error).into()
    }
}
