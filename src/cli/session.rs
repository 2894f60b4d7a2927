//! The machinery of a command that runs things, and its orderly end.

use std::io::IsTerminal;

use anyhow::Context;
use tokio::signal::unix::{SignalKind, signal};

use super::options::Machinery;
use super::project::Project;
use super::{Exit, Stop};
use crate::backend::Backend;
use crate::cache::{Cache, Claim};
use crate::fetch::Fetcher;
use crate::host;
use crate::obstacle::Obstacle;
use crate::plan::Target;
use crate::progress::Progress;
use crate::runner::Runner;
use crate::toolchain::{Memory, Provider};

pub struct Session {
    pub backend: Backend,
    pub fetcher: Fetcher,
    jobs: usize,
    total_memory: u64,
    asks: bool,
    _claim: Claim,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Run,
    Plan,
}

impl Session {
    pub async fn open(
        cache: Option<&std::path::Path>,
        machinery: &Machinery,
        progress: &Progress,
        purpose: Purpose,
    ) -> anyhow::Result<Self> {
        let mut cache = Cache::open(cache)?;
        let claim = cache.claim()?;
        let backend = Backend::open(machinery.backend, &cache, machinery.jobs()).await;
        progress.say(format_args!("backend: {}", backend.description));
        if purpose == Purpose::Run {
            // What cannot be removed now is in nobody's way, and the next run tries again.
            let _ = (backend.sweep().await, cache.sweep());
        }
        let total_memory =
            machinery.total_memory().or(backend.remote().map(|remote| remote.memory));
        let total_memory = total_memory.unwrap_or_else(host::available_memory);
        let fetcher = Fetcher::new(
            cache,
            progress.clone(),
            backend.engine().ok().cloned(),
            purpose == Purpose::Plan,
        );
        let is_at_terminal = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
        let asks = is_at_terminal && !machinery.yes && purpose == Purpose::Run;
        Ok(Self { backend, fetcher, jobs: machinery.jobs(), total_memory, asks, _claim: claim })
    }

    pub fn runner<'a>(&'a self, project: &'a Project) -> Runner<'a> {
        let provider = Provider {
            backend: &self.backend,
            fetcher: &self.fetcher,
            build_limits: project.matrix.build_limits,
            jobs: self.jobs,
            own_folders: &project.own_folders,
            patch: project.patch.as_ref(),
            asks_before_long_builds: self.asks,
            watcher: Default::default(),
            memory: Memory::default(),
        };
        Runner::new(&project.matrix, &project.cases, provider, self.total_memory)
    }

    /// Does the work unless a signal comes first, and leaves no worker behind either way.
    pub async fn conduct(&self, work: impl Future<Output = Exit>) -> Exit {
        let listen = |kind: SignalKind| {
            let mut listener = signal(kind).context("cannot listen for signals")?;
            anyhow::Ok(async move {
                listener.recv().await;
                Err(Stop::Signal(kind.as_raw_value()))
            })
        };
        let (interrupt, terminate) =
            (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
        let exit = tokio::select! {
            exit = Box::pin(work) => exit,
            exit = interrupt => exit,
            exit = terminate => exit,
        };
        self.backend.close().await;
        exit
    }
}

/// A revision that does not exist is a fault of usage, and is found before anything is built.
pub async fn check_revisions<'a>(
    runner: &Runner<'_>,
    targets: impl IntoIterator<Item = &'a Target<'a>>,
) -> Result<(), Stop> {
    for target in targets.into_iter().filter(|target| target.is_revision && target.source.is_some())
    {
        match commit(runner, target, &target.label).await {
            Err(Stop::Machine(_)) | Ok(_) => {}
            Err(stop) => return Err(stop),
        }
    }
    Ok(())
}

pub async fn commit(
    runner: &Runner<'_>,
    target: &Target<'_>,
    revision: &str,
) -> Result<String, Stop> {
    let repository = runner.provider.repository(target).await.map_err(Stop::obstructed)?;
    let commit = runner.provider.resolve(&repository, revision).await.map_err(Stop::obstructed)?;
    commit.ok_or_else(|| Stop::Usage(repository.unknown_revision(revision)))
}

impl Stop {
    pub(super) fn obstructed(obstacle: Obstacle) -> Self {
        Self::Machine(anyhow::anyhow!("{obstacle}"))
    }
}
