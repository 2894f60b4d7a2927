//! Runs commands in isolation. A backend starts workers, and a worker runs one task at a time.

pub mod backend;
pub mod harness;
pub mod worker;
