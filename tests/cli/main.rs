//! The binary as a user runs it: on a real engine, with real git and real compilers.

mod axes;
mod bad_input;
mod bisect;
mod cells;
mod check;
mod commands;
mod display;
mod engine;
mod faults;
mod nightly;
mod outcomes;
mod real;
mod reduce;
mod remote;
mod reports;
mod reuse;
mod shards;
mod sources;
mod suggestions;
mod support;
mod triage;
