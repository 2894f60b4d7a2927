//! General utilities that know nothing about compilers.

pub mod concurrency;
pub mod digest;
pub mod files;
pub mod host;
pub mod progress;
pub mod text;
pub mod watch;
