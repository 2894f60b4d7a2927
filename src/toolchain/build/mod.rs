//! Identifies a build by all that its product depends on, and finds it in the cache or has it run.

mod extent;
mod inputs;
mod machine;
mod needs;
mod run;
mod shared;

use std::path::Path;
use std::time::Duration;

use serde::Serialize;

use super::Patch;
use super::source::Request;
use super::source::url::Download;
use crate::fetch::cache::{Cache, Entry, Installed};
use crate::fetch::git::Repository;
use crate::matrix::Submodules;
use crate::model::{Arch, ToolchainResult};
use crate::plan::BuildMode;
use crate::support::digest;
pub(super) use extent::Extent;
pub use extent::{BuildType, Lack};
pub use inputs::BuildInputs;
use shared::SharedBuild;

/// The Debian packages that every build container has.
pub(super) const TOOLS: [&str; 7] =
    ["build-essential", "ccache", "cmake", "ninja-build", "python3", "git", "pkg-config"];

/// The file that marks the product of an incremental build.
const INCREMENTAL_MARK: &str = ".firstbad-incremental";

/// One build, which may have been done already.
pub(super) struct Build<'a> {
    request: &'a Request<'a>,
    recipe: Recipe,
    /// The readable part of the name of its folder in the cache.
    title: String,
}

/// Everything that a build's product depends on.
#[derive(Clone, Serialize)]
struct Recipe {
    /// Identifies the code that is built.
    contents: String,
    script: String,
    arch: Arch,
    assertions: bool,
    backend: &'static str,
    packages: Vec<String>,
    extent: Extent,
    needs: Option<String>,
    /// `None` stands for all.
    submodules: Option<Vec<String>>,
    /// A digest of what the machine adds to the build.
    machine: String,
    may_be_incremental: bool,
}

/// Where the code of a build comes from.
pub(super) enum Tree<'a> {
    Folder(&'a Installed),
    Archive(&'a Download<'a>),
    Commit {
        repository: &'a Repository,
        commit: &'a str,
        submodules: &'a Submodules,
        patch: Option<&'a Patch>,
    },
}

/// Returns how long each of the toolchain's builds in the cache took.
pub(super) fn earlier_times(request: &Request) -> Vec<Duration> {
    let prefix = format!("{}-build-", request.target.toolchain.name);
    let entries = request.provider.fetcher.cache.entries().unwrap_or_default();
    let builds = entries.iter().filter(|entry| entry.name.starts_with(&prefix));
    let times = builds.filter_map(Entry::manifest).map(|manifest| manifest.seconds.max(1));
    times.map(Duration::from_secs).collect()
}

pub(super) fn is_incremental(prefix: &Path) -> bool {
    prefix.join(INCREMENTAL_MARK).exists()
}

/// Says how long a build may take, going by earlier ones.
pub(super) fn estimate(request: &Request) -> String {
    match earlier_times(request).into_iter().max().map(humantime::format_duration) {
        Some(longest) => format!("earlier builds took up to {longest}"),
        None => "time unknown, as it has not been built here".to_owned(),
    }
}

impl Recipe {
    fn with_programs(&self, programs: &[String]) -> Self {
        Self {
            extent: Extent { programs: programs.to_vec(), ..self.extent.clone() },
            ..self.clone()
        }
    }
}

impl<'a> Build<'a> {
    /// Returns `None` for a source with no `build`. `contents` identifies the code.
    pub fn of(request: &'a Request<'a>, contents: &str) -> Option<Self> {
        let script = request.fill(request.source.build.as_ref()?);
        Some(Self::new(request, contents.to_owned(), script, "build", BuildMode::Clean))
    }

    /// If the source has no `build`, the repository holds the compiler itself, which is copied.
    pub fn of_commit(request: &'a Request<'a>, commit: &str, mode: BuildMode) -> Self {
        const COPY: &str = r#"tar -c --exclude=.git . | tar -x -C "$PREFIX""#;
        let mut values = request.values.clone();
        values.insert("commit".to_owned(), commit.to_owned());
        let script = request.source.build.as_ref().map_or(COPY.into(), |build| build.fill(&values));
        let patch = request.provider.patch.map_or("", |patch| &patch.digest);
        let title = format!("build-{}", digest::short(commit));
        Self::new(request, format!("{commit}{patch}"), script, &title, mode)
    }

    fn new(
        request: &'a Request<'a>,
        contents: String,
        script: String,
        title: &str,
        mode: BuildMode,
    ) -> Self {
        let Request { provider, target, source, .. } = request;
        let (arch, assertions) = (target.arch, target.assertions);
        let (backend, packages) = (provider.backend.name(), source.system_packages.clone());
        let submodules =
            source.git().and_then(|git| git.submodules.paths().map(<[String]>::to_vec));
        let extent = Extent::of(request, provider.builder.build_type.get());
        let machine = machine::identity(provider, &script);
        let own = Recipe {
            contents,
            script,
            arch,
            assertions,
            backend,
            packages,
            extent,
            needs: source.needs.clone(),
            submodules,
            machine,
            may_be_incremental: false,
        };
        let title = format!("{}-{title}", target.toolchain.name);
        let build = |programs: &[String], may_be_incremental| {
            let recipe = Recipe { may_be_incremental, ..own.with_programs(programs) };
            Self { request, recipe, title: title.clone() }
        };
        // A build that has every program serves as well as one with fewer, and so does a clean one
        // as well as an incremental one.
        let needed = &own.extent.programs;
        let all = [&source.programs, needed].map(|own| [build(own, false), build(own, true)]);
        let may_be_incremental = mode == BuildMode::Incremental;
        let serves = |own: &Self| {
            own.is_done() && (may_be_incremental || !is_incremental(&own.entry().path))
        };
        all.into_iter().flatten().find(serves).unwrap_or_else(|| build(needed, may_be_incremental))
    }

    pub fn entry(&self) -> Entry<'a> {
        self.request.provider.fetcher.cache.entry(&self.title, &self.recipe)
    }

    pub fn is_optimised(&self) -> bool {
        self.recipe.extent.is_optimised
    }

    pub fn is_done(&self) -> bool {
        self.entry().manifest().is_some()
    }

    /// Describes the work that is left before the built compiler can run, if there is any.
    pub async fn pending(&self) -> ToolchainResult<Option<String>> {
        if self.entry().get().await?.is_some() {
            return self.request.pending_system().await;
        }
        let estimate =
            self.request.source.cost.is_none().then(|| format!(": {}", estimate(self.request)));
        Ok(Some(format!("build from source{}", estimate.unwrap_or_default())))
    }

    pub async fn get_or_run(&self, tree: Tree<'_>) -> ToolchainResult<Installed> {
        let entry = self.entry();
        let shared = SharedBuild::of(self.request, self.shared_names())?;
        let make = async {
            if !Box::pin(shared.fetch(&entry.path)).await? {
                Box::pin(self.run(&entry, tree)).await?;
                if !is_incremental(&entry.path) {
                    Box::pin(shared.store(&entry.path)).await;
                }
            }
            Ok(())
        };
        entry.get_or_make(make).await
    }

    /// Returns the names of the shared builds that would serve, starting with this one's own.
    fn shared_names(&self) -> Vec<String> {
        // A build on the local backend links to the libraries of its distribution.
        let is_local = self.request.provider.backend.is_local();
        let system =
            is_local.then(|| std::fs::read_to_string("/etc/os-release").unwrap_or_default());
        let own = Recipe { may_be_incremental: false, ..self.recipe.clone() };
        let whole = own.with_programs(&self.request.source.programs);
        let mut names =
            [&own, &whole].map(|own| Cache::name(&self.title, &(own, &system))).to_vec();
        names.dedup();
        names
    }
}
