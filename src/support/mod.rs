//! General utilities that know nothing about compilers.

pub mod concurrency;
pub mod cpu;
pub mod digest;
pub mod files;
pub mod memory;
pub mod progress;
pub mod read_log;
pub mod settings;
pub mod system;
pub mod text;
pub mod text_file;
pub mod watch;
