//! Decides when and where builds run: on which engine, how many at once, and whether to ask first.

use std::cell::Cell;

use futures_util::future::select_all;
use tokio::sync::{Mutex, MutexGuard};

use super::BuildType;
use super::source::Request;
use crate::exec::backend::Backend;
use crate::matrix::Source;
use crate::model::{Limits, ToolchainError, ToolchainResult};
use crate::support::concurrency::OnceMap;

/// Each further build at once saves fewer steps of a search, and takes a work tree of its own.
const MAX_SERIAL_BUILDS: usize = 7;

/// The settings and the state that all builds of a run share.
pub struct Builder<'a> {
    pub(super) limits: Limits,
    pub(super) jobs: usize,
    asks_before_long_builds: bool,
    answers: OnceMap<(String, String), bool>,
    pub started: Cell<usize>,
    /// How revisions are built. A bisect changes it if the failure does not show.
    pub build_type: Cell<BuildType>,
    /// There is at least one.
    backends: &'a [Backend],
    /// One lock for each build that may run at a time. They take turns over the backends.
    places: Vec<Mutex<()>>,
    /// Serialises pulls, which collide on a multi-arch tag, and builds of images.
    pub(super) images: Mutex<()>,
}

/// The right to run one build.
pub(super) struct Place<'a> {
    pub number: usize,
    pub backend: &'a Backend,
    _lock: MutexGuard<'a, ()>,
}

impl<'a> Builder<'a> {
    /// `serial_builds` is how many builds that use one core each may run on a backend at once.
    pub fn new(
        backends: &'a [Backend],
        limits: Limits,
        jobs: usize,
        serial_builds: usize,
        asks_before_long_builds: bool,
        build_type: BuildType,
    ) -> Self {
        let count = backends.len() * serial_builds.clamp(1, MAX_SERIAL_BUILDS);
        Self {
            limits,
            jobs,
            asks_before_long_builds,
            answers: OnceMap::default(),
            started: Cell::new(0),
            build_type: Cell::new(build_type),
            backends,
            places: (0..count).map(|_| Mutex::default()).collect(),
            images: Mutex::default(),
        }
    }

    /// At a terminal, asks before a build whose source warns of its cost. One answer serves for
    /// every build of that source.
    pub(super) async fn confirm(&self, request: &Request<'_>) -> ToolchainResult<()> {
        let Request { provider, target, source, .. } = request;
        let Some(cost) = source.cost.as_ref().filter(|_| self.asks_before_long_builds) else {
            return Ok(());
        };
        let question = format!("{target} has to be built, which takes {cost}. Build it?");
        let key = (target.toolchain.name.clone(), cost.clone());
        if self.answers.get(key, provider.fetcher.progress.confirm(&question)).await {
            return Ok(());
        }
        let reason = format!("the build of {target} was declined; give --yes to make it");
        Err(ToolchainError::Declined(reason))
    }

    /// How many of a source's builds may run at once. A recipe that reads `$JOBS` fills a machine.
    pub(super) fn places_for(&self, source: &Source) -> usize {
        let is_parallel = source.build.as_ref().is_some_and(|script| script.contains("JOBS"));
        if is_parallel { self.backends.len() } else { self.places.len() }
    }

    /// Waits for a free place, and takes the first if several are free.
    pub(super) async fn place_for(&self, source: &Source) -> Place<'_> {
        let locks =
            self.places[..self.places_for(source)].iter().map(|place| Box::pin(place.lock()));
        let (_lock, number, _) = select_all(locks).await;
        Place { number, backend: &self.backends[number % self.backends.len()], _lock }
    }
}
