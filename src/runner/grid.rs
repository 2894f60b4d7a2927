//! Running many cells: a few compilers are fetched at a time, while the cells of others run.

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::sync::mpsc;

use super::{Runner, Subject};
use crate::obstacle;
use crate::outcome::Outcome;
use crate::plan::{Cell, Group, Target};
use crate::record::{Evidence, Observation, Row};
use crate::store::{ObservationId, Store};

const FETCHES_AT_ONCE: usize = 3;

pub struct Grid<'a, 'r> {
    pub runner: &'r Runner<'a>,
    pub store: &'r Store,
    pub run: &'r str,
    pub repeat: u32,
    pub rerun: bool,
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
    /// Records each cell as it ends. The rows come back in the plan's order.
    pub async fn run(&self, groups: &'a [Group<'a>]) -> Result<Vec<Row>> {
        let provider = &self.runner.provider;
        let total = groups.iter().map(|group| group.cells.len()).sum();
        let tally = RefCell::new(provider.fetcher.progress.tally(total));
        let (announce, mut ready) = mpsc::unbounded_channel();

        let prepare_all = async move {
            let prepare = async |(number, group)| {
                drop(announce.send((number, group, Rc::new(self.runner.prepare(group).await))))
            };
            stream::iter(groups.iter().enumerate())
                .for_each_concurrent(FETCHES_AT_ONCE, prepare)
                .await;
            Ok(())
        };
        let cells = stream::poll_fn(|context| ready.poll_recv(context)).flat_map(
            |(number, group, prepared)| {
                stream::iter(group.cells.iter().enumerate()).map(move |(index, cell)| {
                    ((number, index), &group.target, prepared.clone(), cell)
                })
            },
        );
        let run_all = cells
            .map(async |(order, target, prepared, cell)| {
                let row = self.cell(target, &prepared, cell).await?;
                tally.borrow_mut().count_one();
                anyhow::Ok((order, row))
            })
            .buffer_unordered(provider.jobs)
            .try_collect::<Vec<_>>();

        let ((), mut rows) = tokio::try_join!(prepare_all, run_all)?;
        rows.sort_by_key(|(order, _)| *order);
        Ok(rows.into_iter().map(|(_, row)| row).collect())
    }

    async fn cell(
        &self,
        target: &Target<'a>,
        prepared: &Prepared<'a>,
        cell: &Cell<'a>,
    ) -> Result<Row> {
        let (id, observation, cached) = match triage(target, prepared, cell) {
            Ok(subject) => self.observe(subject, cell).await?,
            Err(observation) => self.fresh(None, observation, &Evidence::default())?,
        };
        let subject = prepared.as_ref().and_then(|prepared| prepared.as_ref().ok());
        let target = subject.map_or(target, |subject| &subject.target);
        let provenance =
            subject.map(|subject| subject.compiler.provenance.clone()).unwrap_or_default();
        let expected = match observation.outcome {
            Outcome::Skipped | Outcome::Unavailable => true,
            Outcome::Broken => false,
            _ => cell.case.expects(&target.facts_of(cell), observation.failure().as_ref()),
        };
        let row = Row {
            position: target.position_of(cell),
            observation,
            expected,
            cached,
            release: target.version.clone(),
            commit: provenance.commit,
            digest: provenance.digest,
            patch: self.runner.provider.patch.as_ref().map(|patch| patch.name.clone()),
        };
        self.store.add_cell(self.run, &row, id)?;
        Ok(row)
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
                return self.fresh(
                    None,
                    Observation::without_verdict(Outcome::Broken, obstacle.to_string()),
                    &Evidence::default(),
                );
            }
        };
        let key = probe.key.as_deref();
        if let Some(key) = key.filter(|_| !self.rerun)
            && let Some((id, observation)) = self.store.reusable(key, self.repeat)?
        {
            return Ok((id, observation, true));
        }
        let (observation, evidence) = self.runner.observe(&probe, self.repeat).await;
        self.fresh(key, observation, &evidence)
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
