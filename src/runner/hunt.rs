//! Looking for one failure in variations of a case, however flaky it is.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use futures_util::future::join_all;

use super::{Probe, Runner};
use crate::obstacle::Obstacle;
use crate::outcome::{Failure, Outcome};
use crate::store::Store;
use crate::text::counted;

/// Runs of the case as it is, to learn how it fails and how often.
const FIRST_RUNS: u32 = 20;
/// A slow case whose runs agree gets fewer.
const FIRST_RUNS_TIME: Duration = Duration::from_secs(10);
/// The chance that all repeats of a flaky failure pass.
const RISK: f64 = 0.001;
const MAX_REPEATS: u32 = 100;

/// Why a search has no answer.
#[derive(Clone)]
pub enum Halt {
    /// The case gives it nothing to work on.
    Refused(String),
    Broken(String),
}

impl<E: Into<Obstacle>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Broken(error.into().to_string())
    }
}

impl fmt::Display for Halt {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Refused(reason) => out.write_str(reason),
            Self::Broken(reason) => write!(out, "the cell is broken: {reason}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Sighting {
    Same,
    Pass,
    /// Another failure, or no verdict.
    Other(String),
}

pub struct Hunt<'a, 'r> {
    pub runner: &'r Runner<'a>,
    /// Remembers runs for later calls.
    store: Option<&'r Store>,
    pub failure: Failure,
    /// How often a variation has to miss the failure before that is believed.
    pub repeats: u32,
    /// Not counting those that were remembered.
    pub runs: Cell<usize>,
}

impl<'a, 'r> Hunt<'a, 'r> {
    /// Learns the probe's failure, which has to be the `known` one if the grid has recorded any, and
    /// is otherwise the most common. `least_runs` is for one too rare to show otherwise.
    pub async fn begin(
        runner: &'r Runner<'a>,
        store: Option<&'r Store>,
        probe: &Probe<'_>,
        known: Option<&Failure>,
        least_runs: u32,
    ) -> Result<Self, Halt> {
        let (started, mut runs) = (Instant::now(), 0);
        let mut seen = BTreeMap::<_, u32>::new();
        let is_clear = |runs, kinds| runs >= 2 && kinds == 1 && started.elapsed() > FIRST_RUNS_TIME;
        while runs < least_runs || (runs < FIRST_RUNS && !is_clear(runs, seen.len())) {
            let batch = (0..FIRST_RUNS).take(runner.provider.jobs).map(|_| runner.trial(probe));
            for trial in join_all(batch).await {
                *seen.entry(trial.result?).or_default() += 1;
                runs += 1;
            }
        }
        let failures = seen.into_iter().filter_map(|(failure, count)| Some((count, failure?)));
        let best = failures.max_by_key(|(count, failure)| (Some(failure) == known, *count));
        let Some((hits, failure)) = best else {
            return Err(Halt::Refused(format!(
                "the case does not fail: it passed {} on {}; choose a cell that fails, or raise --repeat for a rare failure",
                counted(runs as usize, "run"),
                probe.subject.target
            )));
        };
        if let Some(known) = known.filter(|known| **known != failure) {
            return Err(Halt::Refused(format!(
                "the grid showed {known}, but run again, the case fails otherwise: {failure}; `run --rerun --repeat 20` shows how steady it is"
            )));
        }
        let repeats = repeats_for(hits, runs).max(least_runs);
        let progress = &runner.provider.fetcher.progress;
        progress.say(format_args!("looking for {failure}"));
        if hits < runs {
            progress.say(format_args!(
                "it showed in {hits} of {runs} runs, so each probe gets up to {repeats}"
            ));
        }
        Ok(Self { runner, store, failure, repeats, runs: Cell::new(0) })
    }

    /// Runs the probe until the failure shows, or `repeats` times. Also returns what the last new
    /// run sent back.
    pub async fn look(&self, probe: &Probe<'_>, repeats: u32) -> Result<(Sighting, String), Halt> {
        let memory = self.store.zip(probe.key.as_deref());
        let mut earlier =
            memory.map(|(store, key)| store.trials(key)).transpose()?.unwrap_or_default();
        // Sorted, the sightings come last, and so are taken first.
        earlier.sort_by_key(|failure| failure.as_ref() == Some(&self.failure));
        let (mut sighting, mut collected) = (Sighting::Pass, String::new());
        for _ in 0..repeats {
            let failure = match earlier.pop() {
                Some(failure) => failure,
                None => {
                    let trial = self.runner.trial(probe).await;
                    self.runs.update(|runs| runs + 1);
                    collected = trial.collected;
                    let failure = match trial.result {
                        Err(Obstacle::Unusable(reason)) => {
                            return Ok((Sighting::Other(reason), collected));
                        }
                        result => result?,
                    };
                    (memory.filter(|_| trial.is_reusable))
                        .map(|(store, key)| store.add_trial(key, failure.as_ref()))
                        .transpose()?;
                    failure
                }
            };
            match failure {
                None => {}
                Some(failure) if failure == self.failure => return Ok((Sighting::Same, collected)),
                Some(failure) => {
                    sighting = Sighting::Other(failure.to_string());
                    // A refusal does not come and go.
                    if failure.outcome == Outcome::Error {
                        break;
                    }
                }
            }
        }
        Ok((sighting, collected))
    }

    /// For a miss that an answer rests on. The first runs may have hidden that the case is flaky.
    pub fn decisive_repeats(&self) -> u32 {
        self.repeats.max(4)
    }
}

fn repeats_for(hits: u32, runs: u32) -> u32 {
    if hits == runs {
        return 1;
    }
    // The true rate may well be lower than the one that was seen.
    let rate = f64::from(hits) / f64::from(runs) / 1.5;
    ((RISK.ln() / (1.0 - rate).ln()).ceil() as u32).min(MAX_REPEATS)
}
