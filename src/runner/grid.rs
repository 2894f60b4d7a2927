//! Running many cells: compilers are fetched and built while the cells of others run.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use anyhow::Result;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt, stream};

use super::{Runner, Subject};
use crate::analysis::Baseline;
use crate::obstacle::{self, Obstacle};
use crate::outcome::{Failure, Outcome};
use crate::plan::{Cell, Group, Target};
use crate::record::{Evidence, Observation, Row};
use crate::store::{ObservationId, Store};

/// Most of them only wait, since downloads and builds take turns.
const COMPILERS_AT_ONCE: usize = 64;

/// How often in a row a failure has to show before it is announced as new.
const CONFIRMING_RUNS: u32 = 5;

/// The same for a cell that was flaky in the baseline, and so may fail five times by chance.
const CONFIRMING_RUNS_IF_FLAKY: u32 = 20;

pub struct Grid<'a, 'r> {
    pub runner: &'r Runner<'a>,
    pub store: &'r Store,
    pub run: &'r str,
    pub repeat: u32,
    pub rerun: bool,
    pub baseline: Option<&'r Baseline>,
}

/// `None` if no cell needs the compiler, or no source has it.
pub type Prepared<'a> = Option<obstacle::Result<Subject<'a>>>;

impl<'a> Runner<'a> {
    pub async fn prepare(&self, group: &Group<'a>) -> Prepared<'a> {
        let is_wanted = group.target.source.is_some() && group.target.is_needed_by(&group.cells);
        if is_wanted { Some(self.subject(&group.target).await) } else { None }
    }
}

/// The subject to run a cell on, or else what is to be said of that cell.
pub fn triage<'s, 'a>(
    target: &Target,
    prepared: &'s Prepared<'a>,
    cell: &Cell,
) -> Result<&'s Subject<'a>, Observation> {
    let subject = prepared.as_ref().and_then(|prepared| prepared.as_ref().ok());
    // Until a revision is built, its version is unknown, and so is what applies to it.
    let known = subject.map(|subject| &subject.target).or((!target.is_revision).then_some(target));
    if let Some(reason) = known.and_then(|target| cell.case.reason_to_skip(&target.facts_of(cell)))
    {
        return Err(Observation::without_verdict(Outcome::Skipped, reason));
    }
    match prepared {
        Some(Ok(subject)) => Ok(subject),
        Some(Err(Obstacle::Declined(reason))) => {
            Err(Observation::without_verdict(Outcome::Unavailable, reason.clone()))
        }
        Some(Err(obstacle)) => {
            Err(Observation::without_verdict(Outcome::Broken, obstacle.to_string()))
        }
        None => Err(Observation::without_verdict(
            Outcome::Unavailable,
            format!("no source offers {target}"),
        )),
    }
}

impl<'a> Grid<'a, '_> {
    /// Records each cell as it ends. Of the cells whose compiler is ready, the longest go first.
    pub async fn run(&self, groups: &[Group<'a>]) -> Result<()> {
        let provider = &self.runner.provider;
        let sizes = || groups.iter().map(|group| group.cells.len());
        let mut tally = provider.fetcher.progress.tally(sizes().sum());
        let starts: Vec<_> =
            sizes().scan(0, |start, size| Some(std::mem::replace(start, *start + size))).collect();
        let long_cells = self.store.long_cells()?;
        let prepared: Vec<OnceCell<Prepared>> = groups.iter().map(|_| OnceCell::new()).collect();

        let mut preparing = stream::iter(groups.iter().enumerate())
            .map(|(number, group)| self.runner.prepare(group).map(move |ready| (number, ready)))
            .buffer_unordered(COMPILERS_AT_ONCE);
        let mut waiting = BinaryHeap::new();
        let mut running = FuturesUnordered::new();
        loop {
            while running.len() < provider.jobs
                && let Some((_, Reverse((number, index)))) = waiting.pop()
                && let Some(prepared) = prepared.get::<usize>(number).and_then(OnceCell::get)
            {
                running.push(self.cell(starts[number] + index, &groups[number], prepared, index));
            }
            tokio::select! {
                biased;
                Some((number, ready)) = preparing.next() => {
                    prepared[number].get_or_init(|| ready);
                    let Group { target, cells } = &groups[number];
                    waiting.extend(cells.iter().enumerate().map(|(index, cell)| {
                        let seconds = long_cells.get(&target.position_of(cell)).unwrap_or(&0.0);
                        ((seconds * 1000.0) as u64, Reverse((number, index)))
                    }));
                }
                Some(recorded) = running.next() => {
                    recorded?;
                    tally.count_one();
                }
                else => return Ok(()),
            }
            // Reused cells never wait, and a signal would not be noticed among them.
            tokio::task::coop::consume_budget().await;
        }
    }

    async fn cell(
        &self,
        ordinal: usize,
        group: &Group<'a>,
        prepared: &Prepared<'a>,
        index: usize,
    ) -> Result<()> {
        let cell = &group.cells[index];
        let (id, observation, cached) = match triage(&group.target, prepared, cell) {
            Ok(subject) => self.observe(subject, cell).await?,
            Err(observation) => self.fresh(None, observation, &Evidence::default())?,
        };
        let subject = prepared.as_ref().and_then(|prepared| prepared.as_ref().ok());
        let target = subject.map_or(&group.target, |subject| &subject.target);
        let provenance =
            subject.map(|subject| subject.compiler.provenance.clone()).unwrap_or_default();
        let position = target.position_of(cell);
        let (expected, last_verdict) = match observation.outcome {
            Outcome::Skipped | Outcome::Unavailable => (true, None),
            Outcome::Broken if self.baseline.is_some() => (false, None),
            Outcome::Broken => (false, self.store.standing(&position)?),
            _ => (cell.case.expects(&target.facts_of(cell), observation.failure().as_ref()), None),
        };
        let mut row = Row {
            position,
            observation,
            expected,
            cached,
            release: target.version.clone(),
            commit: provenance.commit,
            digest: provenance.digest,
            patch: self.runner.provider.patch.as_ref().map(|patch| patch.name.clone()),
            last_verdict,
        };
        self.baseline.inspect(|baseline| baseline.judge(&mut row));
        self.store.add_cell(self.run, ordinal, &row, id)
    }

    /// Also says whether the observation is an earlier one.
    async fn observe(
        &self,
        subject: &Subject<'a>,
        cell: &Cell<'a>,
    ) -> Result<(ObservationId, Observation, bool)> {
        let probe = match self.runner.probe(subject, cell).await {
            Ok(probe) => probe,
            Err(obstacle) => {
                let broken = Observation::without_verdict(Outcome::Broken, obstacle.to_string());
                return self.fresh(None, broken, &Evidence::default());
            }
        };
        let is_news = |failure: &Failure| {
            self.baseline.is_some_and(|baseline| {
                let is_known = cell.case.expects(&subject.target.facts_of(cell), Some(failure));
                baseline.is_news(&subject.target.position_of(cell), failure, is_known)
            })
        };
        let was_flaky = self
            .baseline
            .is_some_and(|baseline| baseline.was_flaky(&subject.target.position_of(cell)));
        let is_unconfirmed = |seen: &Observation| {
            seen.runs < if was_flaky { CONFIRMING_RUNS_IF_FLAKY } else { CONFIRMING_RUNS }
                && !seen.is_flaky()
                && seen.failure().as_ref().is_some_and(is_news)
        };
        let key = probe.key.as_deref();
        let earlier = match key.filter(|_| !self.rerun) {
            Some(key) => self.store.reusable(key, self.repeat)?,
            None => None,
        };
        let (mut seen, evidence, mut is_reusable) = match earlier {
            Some((id, seen)) if is_unconfirmed(&seen) => (seen, self.store.evidence(id)?, true),
            Some((id, seen)) => return Ok((id, seen, true)),
            None => self.runner.observe(&probe, self.repeat).await,
        };
        while is_unconfirmed(&seen) {
            let trial = self.runner.trial(&probe).await;
            is_reusable &= trial.is_reusable;
            match trial.result {
                Ok(failure) => {
                    seen.runs += 1;
                    seen.failures += u32::from(failure.as_ref().is_some_and(is_news));
                }
                Err(obstacle) => {
                    seen = Observation::without_verdict(Outcome::Broken, obstacle.to_string());
                }
            }
        }
        self.fresh(key.filter(|_| is_reusable), seen, &evidence)
    }

    fn fresh(
        &self,
        key: Option<&str>,
        observation: Observation,
        evidence: &Evidence,
    ) -> Result<(ObservationId, Observation, bool)> {
        Ok((self.store.add_observation(key, &observation, evidence)?, observation, false))
    }
}
