//! Runs a source's `build` script in a private copy of its code.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow};
use serde::Serialize;

use super::shared_build::SharedBuild;
use super::source::Request;
use super::source::url::Download;
use super::{Patch, Provider, machine, programs};
use crate::analysis::verdict;
use crate::exec::backend::{Backend, Sandbox};
use crate::exec::worker::protocol::Task;
use crate::fetch::cache::{Area, Cache, Entry, Installed};
use crate::fetch::git::Repository;
use crate::matrix::{Origin, Submodules};
use crate::model::{Arch, Ending, ToolchainError, ToolchainResult, on_off};
use crate::plan::BuildMode;
use crate::support::concurrency::blocking;
use crate::support::digest::{self, Links};
use crate::support::progress::Activity;
use crate::support::text::{cause_in, shell_word, shorten};
use crate::support::{files, settings, system};

/// The Debian packages that every build container has.
pub(super) const TOOLS: [&str; 7] =
    ["build-essential", "ccache", "cmake", "ninja-build", "python3", "git", "pkg-config"];

/// The variables through which curl, git, pip, OpenSSL and cargo find the trusted certificates.
const CERTIFICATE_SETTINGS: [&str; 5] =
    ["CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT", "SSL_CERT_FILE", "CARGO_HTTP_CAINFO"];
const NETWORK_SETTINGS: [&str; 6] =
    ["http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"];

/// The file that marks the product of an incremental build.
const INCREMENTAL_MARK: &str = ".firstbad-incremental";

/// Puts ccache in front of the C and C++ compilers on PATH, if it is installed. It runs in the
/// folder of the source code.
const USE_CCACHE: &str = r#"if ccache=$(type -P ccache); then
    mkdir -p ../ccache
    for name in cc c++ gcc g++ clang clang++; do
        if type -P $name >/dev/null; then ln -sf "$ccache" ../ccache/$name; fi
    done
    export PATH=${PWD%/*}/ccache:$PATH CCACHE_BASEDIR=${PWD%/*}
fi
"#;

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
    programs: Vec<String>,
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

/// The folders that one build works in.
struct BuildFolders {
    top: PathBuf,
    code: PathBuf,
    build_dir: PathBuf,
    prefix: PathBuf,
    log: PathBuf,
    /// Where ccache keeps what it has compiled, if this build uses it.
    ccache: Option<PathBuf>,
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
        let submodules = match &source.origin {
            Origin::Git(git) => git.submodules.paths().map(<[String]>::to_vec),
            _ => None,
        };
        let programs = source.programs.clone();
        let machine = machine::identity(provider, &script);
        let whole = Recipe {
            contents,
            script,
            arch,
            assertions,
            backend,
            packages,
            programs,
            submodules,
            machine,
            may_be_incremental: false,
        };
        let title = format!("{}-{title}", target.toolchain.name);
        let build = |programs: &[String], may_be_incremental| {
            let recipe =
                Recipe { programs: programs.to_vec(), may_be_incremental, ..whole.clone() };
            Self { request, recipe, title: title.clone() }
        };
        // A build that has every program serves as well as one with fewer, and so does a clean one
        // as well as an incremental one.
        let needed =
            if source.programs.is_empty() { Vec::new() } else { programs::needed(request) };
        let all = [&source.programs, &needed].map(|own| [build(own, false), build(own, true)]);
        let may_be_incremental = mode == BuildMode::Incremental;
        let serves = |own: &Self| {
            own.is_done() && (may_be_incremental || !is_incremental(&own.entry().path))
        };
        all.into_iter().flatten().find(serves).unwrap_or_else(|| build(&needed, may_be_incremental))
    }

    pub fn entry(&self) -> Entry<'a> {
        self.request.provider.fetcher.cache.entry(&self.title, &self.recipe)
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
        let whole = Recipe { programs: self.request.source.programs.clone(), ..own.clone() };
        let mut names =
            [&own, &whole].map(|own| Cache::name(&self.title, &(own, &system))).to_vec();
        names.dedup();
        names
    }

    async fn run(&self, entry: &Entry<'_>, tree: Tree<'_>) -> ToolchainResult<()> {
        let Request { provider, target, source, .. } = self.request;
        let Provider { fetcher, builder, .. } = provider;
        builder.confirm(self.request).await?;
        let place = builder.place_for(source).await;
        let mut sandbox = self.sandbox(place.backend).await?;
        // Only commits of one repository share build folders, because only git keeps the times of
        // unchanged files, which an incremental build relies on.
        let repository = match &tree {
            Tree::Commit { repository, .. } => {
                sandbox.inputs.extend(repository.objects().await?);
                Some(repository.location.clone())
            }
            _ => None,
        };
        let contents = repository.as_ref().unwrap_or(&self.recipe.contents).clone();
        let shared = Recipe {
            contents,
            programs: Vec::new(),
            may_be_incremental: false,
            ..self.recipe.clone()
        };
        let name = match place.number {
            0 => Cache::name(&target.toolchain.name, &shared),
            number => Cache::name(&target.toolchain.name, &(&shared, number)),
        };
        let _lock = fetcher.cache.lock(&name).await?;
        let builds = fetcher.cache.area(Area::Builds);
        // A remote engine keeps nothing from one build to the next.
        let uses_ccache = repository.is_some() && place.backend.remote().is_none();
        let ccache = uses_ccache.then(|| builds.join("firstbad-ccache"));
        let folders = BuildFolders::new(builds.join(name), entry, ccache);
        let cost = source.cost.as_ref().map(|cost| format!(" ({cost})")).unwrap_or_default();
        let activity = fetcher.progress.begin(format_args!("build {target}{cost}"));

        // A build that was cut off may have left half a file that looks up to date.
        let unfinished = folders.top.join("unfinished");
        let is_incremental = self.recipe.may_be_incremental
            && !unfinished.exists()
            && folders.build_dir.read_dir().is_ok_and(|mut files| files.next().is_some());
        let attempt = async |is_clean| {
            self.lay_out(&folders, &tree, is_clean).await?;
            fs_err::write(&unfinished, "")?;
            let built = self.run_script(place.backend, &folders, sandbox.clone(), &activity).await;
            if !matches!(built, Err(ToolchainError::Fault(_))) {
                // If the marker cannot be removed, the next build is merely a clean one.
                let _ = files::remove(&unfinished);
            }
            if built.is_ok() && !is_clean {
                fs_err::write(folders.prefix.join(INCREMENTAL_MARK), "")?;
            }
            built
        };
        let mut built = attempt(!is_incremental).await;
        if is_incremental && matches!(built, Err(ToolchainError::Unusable(_))) {
            built = attempt(true).await;
        }
        if repository.is_none() {
            // A failure to clean up must not discard the finished toolchain.
            let _ = files::remove(&folders.top);
        }
        if let Err(ToolchainError::Unusable(reason)) = &built
            && !verdict::build_lacks_something(&folders.log_tail())
        {
            entry.note_failure(reason)?;
        }
        built
    }

    async fn sandbox(&self, backend: &Backend) -> ToolchainResult<Sandbox> {
        let Provider { fetcher, builder, .. } = self.request.provider;
        let system = match backend.is_local() {
            true => backend.base_system(fetcher, Arch::HOST, &[]).await?,
            false => self.request.system_on(backend).await?,
        };
        Ok(Sandbox {
            system,
            toolchain: Vec::new(),
            shared: None,
            inputs: Vec::from_iter(system::certificates()),
            writable: Vec::new(),
            products: Vec::new(),
            is_build: true,
            memory: builder.limits.memory,
            processes: builder.limits.processes,
        })
    }

    async fn lay_out(
        &self,
        folders: &BuildFolders,
        tree: &Tree<'_>,
        is_clean: bool,
    ) -> ToolchainResult<()> {
        files::renew(&folders.prefix)?;
        if is_clean {
            files::renew(&folders.build_dir)?;
        }
        if !matches!(tree, Tree::Commit { .. }) {
            files::renew(&folders.code)?;
        }
        match *tree {
            Tree::Archive(download) => download.unpack(&folders.code).await,
            Tree::Folder(Installed { path, digest }) => {
                let Provider { fetcher, own_folders, .. } = self.request.provider;
                let (from, to, skipped) =
                    (path.clone(), folders.code.clone(), own_folders.to_vec());
                blocking(move || files::copy_tree(&from, &to, &skipped)).await?;
                if fetcher.cache.digest(path, Links::Follow, own_folders).await? != *digest {
                    Err(anyhow!("{} changed during the run; run again", path.display()))?;
                }
                Ok(())
            }
            Tree::Commit { repository, commit, submodules, patch } => {
                repository.check_out(commit, submodules, &folders.code).await?;
                let Some(patch) = patch else { return Ok(()) };
                let file = folders.top.join("patch");
                fs_err::write(&file, &patch.contents)?;
                let failed =
                    || format!("{} does not apply to {}", patch.name, digest::short(commit));
                Ok(Repository::apply(&file, &folders.code).await.with_context(failed)?)
            }
        }
    }

    async fn run_script(
        &self,
        backend: &Backend,
        folders: &BuildFolders,
        mut sandbox: Sandbox,
        activity: &Activity,
    ) -> ToolchainResult<()> {
        let builder = &self.request.provider.builder;
        builder.started.update(|count| count + 1);
        fs_err::write(&folders.log, "")?;
        sandbox.products = vec![folders.prefix.clone(), folders.log.clone()];
        sandbox.writable = [std::slice::from_ref(&folders.top), &sandbox.products].concat();
        folders.ccache.iter().try_for_each(fs_err::create_dir_all)?;
        sandbox.writable.extend(folders.ccache.clone());
        let ccache = if folders.ccache.is_some() { USE_CCACHE } else { "" };
        let quoted = |path: &Path| shell_word(&path.to_string_lossy()).into_owned();
        let (log, code) = (quoted(&folders.log), quoted(&folders.code));
        let script = format!(
            "exec >>{log} 2>&1\nset -eo pipefail\ncd {code}\n{ccache}{}",
            self.recipe.script
        );
        let env = self.env(folders, &sandbox);
        let task = Task { script, env, limits: builder.limits, ..Task::default() };
        let follow_log = async {
            loop {
                tokio::time::sleep(Duration::from_secs(1)).await;
                activity.show(folders.log_tail().lines().last().unwrap_or_default());
            }
        };
        let output = tokio::select! {
            output = backend.run(&sandbox, &task) => output?,
            never = follow_log => never,
        };
        let (tail, log) = (folders.log_tail(), folders.log.display());
        let fault = |cause: &str| {
            Err(ToolchainError::Fault(format!("the build was stopped: {cause} (log: {log})")))
        };
        match (output.ending, verdict::build_fault(&tail)) {
            (Ending::Success, _) => Ok(()),
            (Ending::TimedOut, _) => fault("it exceeded limits.build_timeout"),
            (Ending::OutOfMemory | Ending::TooManyProcesses, _) => {
                fault("it exceeded limits.build_memory; raise that, or lower -j")
            }
            (Ending::Status(129 | 130 | 137 | 143), _) => fault("it was killed from outside"),
            (Ending::Status(_), Some(line)) => fault(&shorten(line, 200)),
            _ if output.machine_was_out_of_memory => fault("the machine ran out of memory"),
            // On a full disk, the error message may never have reached the log.
            _ if files::free_space(&folders.top).is_ok_and(|free| free < 1 << 20) => {
                fault("the disk is full")
            }
            (Ending::Status(status), None) => {
                let cause = shorten(cause_in(&tail), 200);
                let reason = format!("the build failed with status {status}: {cause} (log: {log})");
                Err(ToolchainError::Unusable(reason))
            }
        }
    }

    fn env(&self, folders: &BuildFolders, sandbox: &Sandbox) -> BTreeMap<String, String> {
        let (Provider { backend, builder, .. }, recipe) = (self.request.provider, &self.recipe);
        let mut env = sandbox.system.env.clone();
        // The host's tools may need any of the user's settings. A container needs only the proxy.
        let is_passed = |name: &str| backend.is_local() || NETWORK_SETTINGS.contains(&name);
        env.extend(settings::environment().into_iter().filter(|(name, _)| is_passed(name)));
        if backend.is_local() {
            env.extend(std::env::var("HOME").map(|home| ("HOME".to_owned(), home)));
        } else if let Some(file) = system::certificates() {
            let path = file.display().to_string();
            env.extend(CERTIFICATE_SETTINGS.map(|name| (name.to_owned(), path.clone())));
        }
        if let Some(folder) = &folders.ccache {
            env.entry("CCACHE_DIR".to_owned()).or_insert_with(|| folder.display().to_string());
        }
        let documented = [
            ("PROGRAMS", recipe.programs.join(" ")),
            ("PREFIX", folders.prefix.display().to_string()),
            ("BUILD_DIR", folders.build_dir.display().to_string()),
            ("JOBS", builder.jobs.to_string()),
            ("ARCH", recipe.arch.to_string()),
            ("ASSERTIONS", on_off(recipe.assertions).to_owned()),
        ];
        env.extend(documented.map(|(name, value)| (name.to_owned(), value)));
        env
    }
}

impl BuildFolders {
    fn new(top: PathBuf, entry: &Entry, ccache: Option<PathBuf>) -> Self {
        let (code, build_dir) = (top.join("source"), top.join("build"));
        Self { top, code, build_dir, prefix: entry.path.clone(), log: entry.log(), ccache }
    }

    fn log_tail(&self) -> String {
        files::tail(&self.log, 16 << 10)
    }
}
