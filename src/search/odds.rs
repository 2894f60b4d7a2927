//! How many runs are enough.
//!
//! One failure proves that a commit has the bug, but passes only suggest that it has not. Say one
//! commit took `n` runs to fail `k` times, and another passed all of `m`. If both fail equally
//! often, each failure fell on the first with a chance of `n / (n + m)`, and all of them with at
//! most that to the power `k`. The bound holds at any rate of failure, so none is assumed.

use std::time::Duration;

/// The runs from which a case's rate of failure is estimated.
pub const ESTIMATE_RUNS: usize = 20;
/// A slow case whose runs all agree is estimated from the runs that fit in this time.
pub const ESTIMATE_TIME: Duration = Duration::from_secs(10);

/// The runs to wait for a failure. One that shows in 10% of runs is missed once in 850 searches.
pub const PATIENCE: usize = 64;

/// Runs at commits that have the bug, and how many of them showed it.
#[derive(Debug, Clone, Copy)]
pub struct Rate {
    pub failures: usize,
    pub runs: usize,
}

impl Rate {
    /// Like [`Self::passes_for`], but `None` if the failure has shown on every run.
    pub fn passes_if_flaky(self, risk: f64) -> Option<usize> {
        (self.failures < self.runs).then(|| self.passes_for(risk))
    }

    /// A bound on the chance that a commit which fails this often passes so many runs.
    pub fn chance_of(self, passes: usize) -> f64 {
        (self.runs as f64 / (self.runs + passes) as f64).powf(self.failures as f64)
    }

    /// Enough passes to bring that chance under `risk`.
    pub fn passes_for(self, risk: f64) -> usize {
        let passes_per_run = risk.powf(-1.0 / self.failures as f64) - 1.0;
        (self.runs as f64 * passes_per_run) as usize + 1
    }
}

/// The failures to collect at a commit before others are compared with it. A lower risk takes more
/// of them, which keeps the passes needed to a few times the failing runs.
pub fn failures_for(risk: f64) -> usize {
    (-risk.log(3.0)).ceil().max(5.0) as usize
}

/// The failures in a row that a nightly job needs before it announces one as new. A cell that was
/// flaky before gets more, since it may fail a few times in a row by chance.
pub fn failures_to_confirm(was_flaky: bool) -> usize {
    failures_for(0.01) * if was_flaky { 4 } else { 1 }
}
