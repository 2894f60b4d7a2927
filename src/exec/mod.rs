//! Runs commands in isolation. A backend starts workers, and a worker runs one task at a time.

pub mod backend;
#[cfg(any(test, fuzzing))]
mod fuzzing;
pub mod harness;
pub mod worker;
