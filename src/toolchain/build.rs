//! Runs a source's `build` script in a private copy of its code.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow};
use serde::Serialize;

use super::source::Request;
use super::source::url::Download;
use super::{Patch, Provider};
use crate::analysis::verdict;
use crate::exec::backend::Sandbox;
use crate::exec::worker::protocol::Task;
use crate::fetch::cache::{Area, Cache, Entry, Installed};
use crate::fetch::git::Repository;
use crate::model::{Arch, Ending, Limits, ToolchainError, ToolchainResult, on_off};
use crate::support::concurrency::{OnceMap, blocking};
use crate::support::digest::{self, Links};
use crate::support::progress::Activity;
use crate::support::text::{shell_word, shorten};
use crate::support::{files, host};

/// The Debian packages that every build container has.
pub(super) const TOOLS: [&str; 6] =
    ["build-essential", "cmake", "ninja-build", "python3", "git", "pkg-config"];

const CERTIFICATES: &str = "/etc/ssl/certs/ca-certificates.crt";
const NETWORK_SETTINGS: [&str; 6] =
    ["http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"];

/// The settings and the state that all builds of a run share.
#[derive(Default)]
pub struct Builder {
    limits: Limits,
    jobs: usize,
    asks_before_long_builds: bool,
    answers: OnceMap<(String, String), bool>,
    pub started: Cell<usize>,
    /// Serialises builds, which use every core, and pulls, which collide on a multi-arch tag.
    pub(super) one_at_a_time: tokio::sync::Mutex<()>,
}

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
}

/// Where the code of a build comes from.
pub(super) enum Tree<'a> {
    Folder(&'a Installed),
    Archive(&'a Download<'a>),
    Commit { repository: &'a Repository, commit: &'a str, patch: Option<&'a Patch> },
}

/// The folders that one build works in.
struct BuildFolders {
    top: PathBuf,
    code: PathBuf,
    build_dir: PathBuf,
    prefix: PathBuf,
    log: PathBuf,
}

impl Builder {
    pub fn new(limits: Limits, jobs: usize, asks_before_long_builds: bool) -> Self {
        Self { limits, jobs, asks_before_long_builds, ..Self::default() }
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
}

impl<'a> Build<'a> {
    /// Returns `None` for a source with no `build`. `contents` identifies the code.
    pub fn of(request: &'a Request<'a>, contents: &str) -> Option<Self> {
        let script = request.fill(request.source.build.as_ref()?);
        Some(Self::new(request, contents.to_owned(), script, "build"))
    }

    /// If the source has no `build`, the repository holds the compiler itself, which is copied.
    pub fn of_commit(request: &'a Request<'a>, commit: &str) -> Self {
        const COPY: &str = r#"tar -c --exclude=.git . | tar -x -C "$PREFIX""#;
        let mut values = request.values.clone();
        values.insert("commit".to_owned(), commit.to_owned());
        let script = request.source.build.as_ref().map_or(COPY.into(), |build| build.fill(&values));
        let patch = request.provider.patch.map_or("", |patch| &patch.digest);
        let title = format!("build-{}", digest::short(commit));
        Self::new(request, format!("{commit}{patch}"), script, &title)
    }

    fn new(request: &'a Request<'a>, contents: String, script: String, title: &str) -> Self {
        let Request { provider, target, source, .. } = request;
        let (arch, assertions) = (target.arch, target.assertions);
        let (backend, packages) = (provider.backend.name(), source.system_packages.clone());
        let recipe = Recipe { contents, script, arch, assertions, backend, packages };
        Self { request, recipe, title: format!("{}-{title}", target.toolchain.name) }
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
        let estimate = self.request.source.cost.is_none().then(|| self.estimate());
        Ok(Some(format!("build from source{}", estimate.unwrap_or_default())))
    }

    pub async fn get_or_run(&self, tree: Tree<'_>) -> ToolchainResult<Installed> {
        let entry = self.entry();
        entry.get_or_make(Box::pin(self.run(&entry, tree))).await
    }

    async fn run(&self, entry: &Entry<'_>, tree: Tree<'_>) -> ToolchainResult<()> {
        let Request { provider, target, source, .. } = self.request;
        let Provider { fetcher, builder, .. } = provider;
        builder.confirm(self.request).await?;
        let mut sandbox = self.sandbox().await?;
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
        let name = Cache::name(&target.toolchain.name, &Recipe { contents, ..self.recipe.clone() });
        let _turn = builder.one_at_a_time.lock().await;
        let _lock = fetcher.cache.lock(&name).await?;
        let folders = BuildFolders::new(fetcher.cache.area(Area::Builds).join(name), entry);
        let cost = source.cost.as_ref().map(|cost| format!(" ({cost})")).unwrap_or_default();
        let activity = fetcher.progress.begin(format_args!("build {target}{cost}"));

        // A build that was cut off may have left half a file that looks up to date.
        let unfinished = folders.top.join("unfinished");
        let is_incremental = repository.is_some()
            && !unfinished.exists()
            && folders.build_dir.read_dir().is_ok_and(|mut files| files.next().is_some());
        let attempt = async |is_clean| {
            self.lay_out(&folders, &tree, is_clean).await?;
            fs_err::write(&unfinished, "")?;
            let built = self.run_script(&folders, sandbox.clone(), &activity).await;
            if !matches!(built, Err(ToolchainError::Fault(_))) {
                // If the marker cannot be removed, the next build is merely a clean one.
                let _ = files::remove(&unfinished);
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

    /// Says how long this toolchain's longest build in the cache took.
    fn estimate(&self) -> String {
        let prefix = format!("{}-build-", self.request.target.toolchain.name);
        let entries = self.request.provider.fetcher.cache.entries().unwrap_or_default();
        let builds = entries.iter().filter(|entry| entry.name.starts_with(&prefix));
        let times = builds.filter_map(Entry::manifest).map(|manifest| manifest.seconds.max(1));
        match times.max().map(Duration::from_secs).map(humantime::format_duration) {
            Some(longest) => format!(": earlier builds took up to {longest}"),
            None => ": time unknown, as it has not been built here".to_owned(),
        }
    }

    async fn sandbox(&self) -> ToolchainResult<Sandbox> {
        let Provider { backend, fetcher, builder, .. } = self.request.provider;
        let system = match backend.is_local() {
            true => backend.base_system(fetcher, Arch::HOST, &[]).await?,
            false => self.request.system().await?,
        };
        Ok(Sandbox {
            system,
            toolchain: Vec::new(),
            inputs: Vec::from_iter(Some(PathBuf::from(CERTIFICATES)).filter(|file| file.exists())),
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
            Tree::Commit { repository, commit, patch } => {
                repository.check_out(commit, &folders.code).await?;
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
        folders: &BuildFolders,
        mut sandbox: Sandbox,
        activity: &Activity,
    ) -> ToolchainResult<()> {
        let Provider { backend, builder, .. } = self.request.provider;
        builder.started.update(|count| count + 1);
        fs_err::write(&folders.log, "")?;
        sandbox.products = vec![folders.prefix.clone(), folders.log.clone()];
        sandbox.writable = [std::slice::from_ref(&folders.top), &sandbox.products].concat();
        let quoted = |path: &Path| shell_word(&path.to_string_lossy()).into_owned();
        let (log, code) = (quoted(&folders.log), quoted(&folders.code));
        let script =
            format!("exec >>{log} 2>&1\nset -eo pipefail\ncd {code}\n{}", self.recipe.script);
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
                let error = tail.lines().find(|line| line.to_lowercase().contains("error:"));
                let cause = shorten(error.or(tail.lines().last()).unwrap_or("no output"), 200);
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
        env.extend(host::environment().into_iter().filter(|(name, _)| is_passed(name)));
        if backend.is_local() {
            env.extend(std::env::var("HOME").map(|home| ("HOME".to_owned(), home)));
        }
        let documented = [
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
    fn new(top: PathBuf, entry: &Entry) -> Self {
        let (code, build_dir) = (top.join("source"), top.join("build"));
        Self { top, code, build_dir, prefix: entry.path.clone(), log: entry.log() }
    }

    fn log_tail(&self) -> String {
        files::tail(&self.log, 16 << 10)
    }
}
