//! Drives a search over any kind of revision: it asks what to test, tests it, and reports back.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::BisectRequest;
use crate::config::plan::{Cell, Target};
use crate::model::{Failure, ToolchainError, ToolchainResult};
use crate::search::StopRule;
use crate::search::bisect::{Conclusion, History, Observation, Options, Search, Step};
use crate::store::Store;
use crate::support::digest::{self, short};
use crate::support::text::{counted, one_line, shorten};
use crate::workflow::runner::{ReadyCompiler, Runner};
use crate::workflow::sampler::Sampler;

/// The revisions of a compiler that a search can test, each known by an id.
pub trait Revisions<'a> {
    /// Says how to get the compiler of a revision.
    fn target(&self, id: &str) -> Target<'a>;

    /// Returns a test of whether a revision's compiler is in the cache, and so costs nothing.
    fn cached(&self) -> impl Fn(&str) -> bool;

    /// Why an earlier call could not get the compiler of a revision, if it could not.
    fn earlier_failure(&self, id: &str) -> Option<String>;

    /// A line that describes a revision, such as a commit's subject.
    async fn title(&self, id: &str) -> Result<String>;
}

pub struct Driver<'a, 'r> {
    pub runner: &'r Runner<'a>,
    store: &'r Store,
    pub cell: &'r Cell<'a>,
    pub request: &'r BisectRequest,
    /// Every run so far, in order, with the id of its revision.
    pub runs: Vec<(String, Observation)>,
    pub compilers: HashMap<String, ReadyCompiler<'a>>,
    tested: HashSet<String>,
    started: Instant,
}

impl<'a, 'r> Driver<'a, 'r> {
    pub fn new(
        runner: &'r Runner<'a>,
        store: &'r Store,
        cell: &'r Cell<'a>,
        request: &'r BisectRequest,
    ) -> Self {
        let (runs, compilers, tested) = Default::default();
        Self { runner, store, cell, request, runs, compilers, tested, started: Instant::now() }
    }

    pub async fn search(
        &mut self,
        revisions: &impl Revisions<'a>,
        history: &History,
    ) -> Result<(Search, Conclusion)> {
        let is_cached = revisions.cached();
        let already_built =
            history.hashes().filter(|id| is_cached(id)).flat_map(|id| history.number(id)).collect();
        let mut search =
            history.search(Options { already_built, ..self.request.options.clone() })?;
        let mut recorded = 0;
        loop {
            for (id, observation) in &self.runs[recorded..] {
                if let Some(commit) = history.number(id) {
                    search.record(commit, observation.clone());
                }
            }
            recorded = self.runs.len();
            let (id, runs) = match search.next() {
                Step::Done(conclusion) => return Ok((search, conclusion)),
                Step::Test { commit, runs } => (history.hash(commit), runs),
            };
            if !self.tested.contains(id) {
                self.announce(id, &revisions.title(id).await?, &search);
            }
            self.test(revisions, history, id, runs).await?;
        }
    }

    /// Adds some runs of a revision. A fault of the machine ends the search with an error.
    pub async fn test(
        &mut self,
        revisions: &impl Revisions<'a>,
        history: &History,
        id: &str,
        runs: usize,
    ) -> Result<()> {
        // An end is built again even if that failed before, since a tool may have been missing.
        let is_retried = self.request.rerun || id == history.good || id == history.bad;
        let sampled = match revisions.earlier_failure(id).filter(|_| !is_retried) {
            Some(reason) => Err(ToolchainError::Unusable(reason)),
            None => Box::pin(self.sample(&revisions.target(id), runs)).await,
        };
        let is_pass = |failure: &Failure| {
            self.request.failure_at_good.iter().any(|old| old.is_same_as(failure))
        };
        let observed = |run: Option<Failure>| {
            run.filter(|own| !is_pass(own)).map_or(Observation::Pass, Observation::Failure)
        };
        let observations = match sampled {
            Ok(runs) => runs.into_iter().map(observed).collect(),
            Err(ToolchainError::Unusable(reason)) => vec![Observation::Untestable(reason)],
            Err(fault) => bail!(
                "at {}: {fault}. That is no verdict on the commit: the same command resumes the search, and --skip leaves a commit out",
                short(id)
            ),
        };
        self.tested.insert(id.to_owned());
        self.runs.extend(observations.into_iter().map(|observation| (id.to_owned(), observation)));
        Ok(())
    }

    /// Returns the runs of earlier calls on the first visit, if there are any, and else new ones.
    async fn sample(
        &mut self,
        target: &Target<'a>,
        runs: usize,
    ) -> ToolchainResult<Vec<Option<Failure>>> {
        let (id, runner) = (&target.label, self.runner);
        let is_first_visit = !self.compilers.contains_key(id);
        if is_first_visit {
            self.compilers.insert(id.clone(), runner.prepare(target).await?);
        }
        let compiler = &self.compilers[id];
        if let Some(reason) = self.cell.case.reason_to_skip(&compiler.target.facts_of(self.cell)) {
            return Err(ToolchainError::Unusable(format!("the case does not apply ({reason})")));
        }
        let job = runner.job(compiler, self.cell).await?;
        // Two revisions may give one compiler, and their runs must not count twice as evidence.
        let key = job.key.as_ref().map(|key| digest::of(&(key, id)));
        if let Some(key) = key.as_ref().filter(|_| is_first_visit) {
            if self.request.rerun {
                self.store.forget_trials(key)?;
            }
            let earlier = self.store.trials(key)?;
            tracing::debug!("{target}: reusing {} of earlier calls", counted(earlier.len(), "run"));
            if !earlier.is_empty() {
                return Ok(earlier);
            }
        }
        let journal = key.as_deref().map(|key| (self.store, key));
        let sampler =
            Sampler { parallel: runner.jobs, journal, ..Sampler::new(StopRule::After(runs)) };
        Ok(runner.sample(&job, sampler).await.complete()?.runs)
    }

    fn announce(&self, id: &str, title: &str, search: &Search) {
        let left = search.progress();
        let pace = self.started.elapsed().as_secs_f64() / self.tested.len() as f64;
        let time = Duration::try_from_secs_f64((pace * left.steps_left as f64).ceil());
        let time = time.map(|time| format!(", about {} to go", humantime::format_duration(time)));
        self.runner.say(format_args!(
            "{} and {} left{}: testing {} {}",
            counted(left.commits_left, "commit"),
            counted(left.steps_left, "step"),
            time.unwrap_or_default(),
            short(id),
            shorten(&one_line(title), 60),
        ));
    }
}
