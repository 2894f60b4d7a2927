//! The `conda` and `pypi` sources: packages from conda-forge, and wheels for one of its Pythons.

use std::collections::BTreeMap;
use std::path::Path;

use async_trait::async_trait;
use futures_util::future::try_join;

use super::{Installation, Installer, Request};
use crate::exec::backend::Sandbox;
use crate::exec::worker::protocol::Task;
use crate::fetch::cache::Entry;
use crate::matrix::Template;
use crate::model::{Ending, ToolchainError, ToolchainResult};
use crate::support::text::{cause_in, one_line, shorten};
use crate::toolchain::{Provenance, Provider};

pub struct Packages<'a> {
    pub specs: &'a [Template],
    /// If this is set, the specs name wheels, which are installed with this version of Python.
    pub python: Option<&'a str>,
}

#[async_trait(?Send)]
impl Installer for Packages<'_> {
    async fn pending(&self, request: &Request) -> ToolchainResult<Option<String>> {
        let specs = request.fill_all(self.specs);
        match self.entry(request, &specs).get().await? {
            Some(_) => request.pending_system().await,
            None => Ok(Some(format!("download {} from {}", specs.join(" "), self.registry()))),
        }
    }

    async fn install(&self, request: &Request) -> ToolchainResult<Installation> {
        let (specs, fetcher) = (request.fill_all(self.specs), request.provider.fetcher);
        let (entry, arch) = (self.entry(request, &specs), request.target.arch);
        let install = async {
            match self.python {
                Some(python) => fetcher.wheels(&specs, python, arch, &entry.path).await?,
                None => fetcher.conda(&specs, arch, &entry.path).await?,
            }
            set_up(request, &entry.path).await
        };
        // If there turns out to be nowhere to run the compiler, its download is dropped.
        let (_, prefix) = try_join(request.system(), entry.get_or_make(Box::pin(install))).await?;
        let provenance = Provenance::new(format!("{} {}", self.registry(), specs.join(" ")));
        request.in_folder(prefix, provenance).await
    }
}

impl Packages<'_> {
    fn registry(&self) -> &'static str {
        if self.python.is_some() { "PyPI" } else { "conda-forge" }
    }

    fn entry<'a>(&self, request: &Request<'a>, specs: &[String]) -> Entry<'a> {
        let recipe = (specs, request.target.arch, self.python, &request.source.setup);
        request.provider.fetcher.cache.entry(&request.title, &recipe)
    }
}

/// Runs the source's `setup`, if it has one.
async fn set_up(request: &Request<'_>, prefix: &Path) -> ToolchainResult<()> {
    let Some(commands) = &request.source.setup else { return Ok(()) };
    let Provider { backend, builder, fetcher, .. } = request.provider;
    let _activity = fetcher.progress.begin(format_args!("set up {}", request.target));
    let (system, limits) = (request.system().await?, builder.limits);
    let mut env = BTreeMap::from([("PREFIX".to_owned(), prefix.display().to_string())]);
    env.extend(system.env.clone());
    let sandbox = Sandbox {
        system,
        toolchain: Vec::new(),
        shared: None,
        inputs: Vec::new(),
        writable: vec![prefix.to_owned()],
        products: vec![prefix.to_owned()],
        is_build: false,
        memory: limits.memory,
        processes: limits.processes,
    };
    let script = format!("set -eo pipefail\ncd \"$PREFIX\"\n{commands}");
    let output = backend.run(&sandbox, &Task { script, env, limits, ..Task::default() }).await?;
    if output.ending == Ending::Success {
        return Ok(());
    }
    let cause = one_line(cause_in(&output.stderr.text));
    Err(ToolchainError::Fault(format!("the source's `setup` failed: {}", shorten(&cause, 300))))
}
