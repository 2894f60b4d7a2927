//! Decides when a cell has been run often enough. Each run is a failure, or `None` for a pass.

use std::time::Duration;

use super::odds::{ESTIMATE_RUNS, ESTIMATE_TIME};
use crate::model::Failure;

#[derive(Clone, Copy)]
pub enum StopRule<'a> {
    /// Stops after this many runs.
    After(usize),
    /// Stops at the first run that settles the question, or at the limit.
    AtFirst { settles: &'a dyn Fn(Option<&Failure>) -> bool, limit: usize },
    /// Stops when there are enough runs to estimate how often the case fails, or when the first
    /// `steady_after` have all failed in one way.
    WhenRateIsKnown { at_least: usize, steady_after: usize },
}

impl StopRule<'_> {
    /// Returns how many runs to make before asking again, of which `parallel` can run at once.
    pub fn more(self, runs: &[Option<Failure>], elapsed: Duration, parallel: usize) -> usize {
        match self {
            Self::After(total) => total.saturating_sub(runs.len()),
            Self::AtFirst { settles, limit } => {
                usize::from(runs.len() < limit && !runs.iter().any(|run| settles(run.as_ref())))
            }
            Self::WhenRateIsKnown { at_least, steady_after } => {
                let agree = runs.len() >= 2 && runs.iter().all(|run| *run == runs[0]);
                let is_steady = agree && runs[0].is_some() && runs.len() >= steady_after;
                let is_known =
                    is_steady || runs.len() >= ESTIMATE_RUNS || (agree && elapsed > ESTIMATE_TIME);
                if is_known && runs.len() >= at_least { 0 } else { parallel.min(ESTIMATE_RUNS) }
            }
        }
    }
}

#[test]
fn only_equal_failures_end_an_estimate_early() {
    let crash = |name| Some(Failure::new(crate::model::Outcome::Crash, name));
    let rule = StopRule::WhenRateIsKnown { at_least: 1, steady_after: 3 };
    let more = |runs: &[_]| rule.more(runs, Duration::ZERO, 1);
    assert_eq!(more(&[crash("a"), crash("a"), crash("a")]), 0);
    assert_eq!(more(&[crash("a"), crash("a")]), 1);
    assert_eq!(more(&[crash("a"), crash("b"), crash("a")]), 1);
    assert_eq!(more(&[None, None, None]), 1);
}
