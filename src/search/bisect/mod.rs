//! The search for the commit at which a failure appears or goes away.
//!
//! A state machine with no I/O: ask [`Search::next`] what to run, and tell [`Search::record`]
//! what happened. Each step is worked out afresh from all the runs so far. There are no marks to
//! take back when a later run contradicts an earlier one, and replaying the runs resumes a search.

mod choice;
mod conclusion;
mod end_finder;
mod evidence;
mod graph;
mod history;
mod machine;
#[cfg(test)]
mod tests;
mod window;

pub use conclusion::{Conclusion, LookingFor, Verdict};
pub use end_finder::{EndFinder, Next, Side};
pub use evidence::{Matching, Observation, Seen};
pub use graph::{Commit, Graph};
pub use history::{History, Link};
pub use machine::{Options, Search, Step};
