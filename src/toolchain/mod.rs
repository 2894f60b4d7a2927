//! From a target to a compiler that is ready to run. Each kind of source has a file.

mod build;
mod compiler;
mod git;
mod image;
mod loan;
mod path;
mod url;

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Context;

use crate::backend::{Backend, System};
use crate::cache::Installed;
use crate::fetch::Fetcher;
use crate::git::Repository;
use crate::limits::Limits;
use crate::matrix::{Origin, Placeholders, Source, Template};
use crate::obstacle::{Obstacle, Result};
use crate::plan::Target;
use crate::task::Shared;
pub use compiler::{Compiler, Provenance, View};
pub use git::Patch;
pub use loan::Borrowed;

pub struct Provider<'a> {
    pub backend: &'a Backend,
    pub fetcher: &'a Fetcher,
    pub build_limits: Limits,
    pub jobs: usize,
    /// The results and the cache, which may lie inside a source and are no part of it.
    pub own_folders: &'a [PathBuf],
    pub patch: Option<&'a Patch>,
    pub asks_before_long_builds: bool,
    pub watcher: crate::watch::Watcher,
    pub memory: Memory,
}

/// What a provider has worked out so far.
#[derive(Default)]
pub struct Memory {
    repositories: Shared<(PathBuf, String), Result<Repository>>,
    updates: Shared<String, Result<()>>,
    answers: Shared<(String, String), bool>,
    loans: Shared<String, Result<Borrowed>>,
    helpers: tokio::sync::OnceCell<Result<PathBuf>>,
    builds_started: std::cell::Cell<usize>,
    /// A build takes all the jobs, and pulls of one tag for two architectures would collide.
    one_at_a_time: tokio::sync::Mutex<()>,
}

/// A target with its source.
struct Request<'a> {
    target: &'a Target<'a>,
    source: &'a Source,
    values: Placeholders,
}

/// What a source yields.
struct Supply {
    system: Rc<System>,
    /// `None` if the compiler is part of the system.
    prefix: Option<Installed>,
    provenance: Provenance,
}

impl Request<'_> {
    fn fill(&self, template: &Template) -> String {
        template.fill(&self.values)
    }

    fn fill_all(&self, templates: &[Template]) -> Vec<String> {
        templates.iter().map(|template| self.fill(template)).collect()
    }

    /// Names a folder of the cache for people.
    fn title(&self) -> String {
        format!("{}-{}", self.target.toolchain.name, self.target.version)
    }

    fn is_moving(&self) -> bool {
        self.target.version == crate::version::MASTER
    }
}

impl Provider<'_> {
    /// Fetches or builds the target's compiler, unless the cache has it.
    pub async fn provide(&self, target: &Target<'_>) -> Result<Compiler> {
        let request = Self::request(target)?;
        let supply = Box::pin(self.supply(&request)).await.map_err(|obstacle| {
            match (obstacle, &request.source.cost) {
                (Obstacle::Missing(work), Some(cost)) => {
                    Obstacle::Missing(format!("{work}: {cost}"))
                }
                (obstacle, _) => obstacle,
            }
        })?;
        self.assemble(&request, supply).await
    }

    fn request<'t>(target: &'t Target<'t>) -> anyhow::Result<Request<'t>> {
        let source = target.source.with_context(|| format!("no source offers {target}"))?;
        Ok(Request { target, source, values: target.placeholders() })
    }

    async fn supply(&self, request: &Request<'_>) -> Result<Supply> {
        let (prefix, provenance) = match &request.source.origin {
            Origin::Debian { suite, packages } => {
                return self.debian(request, suite, packages).await;
            }
            Origin::Image(name) => return self.image(request, name).await,
            Origin::Dockerfile(file) => return self.dockerfile(request, file).await,
            Origin::Conda(specs) => {
                let specs = request.fill_all(specs);
                self.system_first(request).await?;
                let prefix =
                    self.fetcher.conda(&request.title(), &specs, request.target.arch).await?;
                (prefix, Provenance::new(format!("conda-forge {}", specs.join(" "))))
            }
            Origin::Url(archive) => self.url(request, archive).await?,
            Origin::Git { .. } => self.git(request).await?,
            Origin::Path(folder) => self.path(request, folder).await?,
        };
        Ok(Supply { system: self.system(request).await?, prefix: Some(prefix), provenance })
    }

    async fn debian(
        &self,
        request: &Request<'_>,
        suite: &Template,
        packages: &[Template],
    ) -> Result<Supply> {
        let (suite, mut packages) = (request.fill(suite), request.fill_all(packages));
        let provenance = Provenance::new(format!("Debian {suite} {}", packages.join(" ")));
        packages.extend(request.source.system_packages.iter().cloned());
        let system = self
            .backend
            .debian_system(self.fetcher, &suite, request.target.arch, &packages)
            .await?;
        Ok(Supply { system, prefix: None, provenance })
    }

    /// Where a compiler that has a folder of its own runs. One that was built runs among its tools.
    async fn system(&self, request: &Request<'_>) -> Result<Rc<System>> {
        let mut packages = request.source.system_packages.clone();
        if request.source.build.is_some() && !self.backend.is_local() {
            packages.extend(build::TOOLS.map(String::from));
        }
        self.backend.base_system(self.fetcher, request.target.arch, &packages).await
    }

    /// Spares a long download when there is nowhere to run it. A plan names the download instead.
    async fn system_first(&self, request: &Request<'_>) -> Result<()> {
        if !self.fetcher.is_planning {
            self.system(request).await?;
        }
        Ok(())
    }
}
