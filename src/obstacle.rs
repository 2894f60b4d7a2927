//! Why a compiler is not at hand. None of these says anything about a case.

use std::fmt;

#[derive(Clone, Debug)]
pub enum Obstacle {
    /// It would have to be fetched or built, and only a plan was asked for. Says which.
    Missing(String),
    /// It would take a long build, which the user has declined.
    Declined(String),
    /// The source itself yields no working compiler.
    Unusable(String),
    /// The machine, the engine or the network failed.
    Fault(String),
}

pub type Result<T> = std::result::Result<T, Obstacle>;

impl<E: Into<anyhow::Error>> From<E> for Obstacle {
    fn from(error: E) -> Self {
        Self::Fault(format!("{:#}", error.into()))
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (Self::Missing(text) | Self::Declined(text) | Self::Unusable(text) | Self::Fault(text)) =
            self;
        out.write_str(text)
    }
}
