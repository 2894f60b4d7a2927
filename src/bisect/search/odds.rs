//! How many runs are enough.
//!
//! One failure proves that a commit has the bug, but passes only suggest that it has not. Say one
//! commit took `n` runs to fail `k` times, and another passed all of `m`. If both fail equally
//! often, each failure fell on the first with a chance of `n / (n + m)`, and all of them with at
//! most that to the power `k`. The bound holds at any rate of failure, so none is assumed.

use super::evidence::{Findings, Seen};

/// The runs to wait for each failure. One that shows in 10% of runs is missed once in 850 times.
pub(super) const PATIENCE: usize = 64;

/// The chance of taking a flaky commit for a good one on the way. It costs builds, not the answer.
const DETOUR_RISK: f64 = 0.005;

/// The passes to ask for on the way, while the failure has shown on every run that could show it.
const STEADY_PASSES: usize = 2;

/// Runs at commits that have the bug, and how many of them showed it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Rate {
    failures: usize,
    runs: usize,
}

impl Rate {
    pub fn of(seen: &Seen) -> Self {
        Self { failures: seen.failures, runs: seen.runs }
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

/// The failures to collect at a commit before others are measured against it. The less risk is
/// allowed the more are taken, which keeps the passes needed to a few times the failing runs.
pub(super) fn failures_for(risk: f64) -> usize {
    (-risk.log(3.0)).ceil().max(5.0) as usize
}

/// The runs without the failure after which the search moves on from a commit.
pub(super) fn runs_to_move_on(findings: &Findings) -> usize {
    let failing = || findings.values().filter(|seen| seen.fails());
    let pooled = Rate {
        failures: failing().map(|seen| seen.failures).sum(),
        runs: failing().map(|seen| seen.runs).sum(),
    };
    if pooled.failures == pooled.runs { STEADY_PASSES } else { pooled.passes_for(DETOUR_RISK) }
}
