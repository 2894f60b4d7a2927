//! Running a source's `build` in a private copy of its code.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow};
use serde::Serialize;

use super::url::Download;
use super::{Patch, Provider, Request};
use crate::axis::{Arch, on_off};
use crate::backend::Sandbox;
use crate::cache::{Area, Cache, Entry, Installed};
use crate::digest::Links;
use crate::git::Repository;
use crate::obstacle::{Obstacle, Result};
use crate::progress::Activity;
use crate::task::blocking;
use crate::text::shell_word;
use crate::worker::protocol::{Ending, Job};
use crate::{digest, files, host, verdict};

/// What every build container has.
pub(super) const TOOLS: [&str; 6] =
    ["build-essential", "cmake", "ninja-build", "python3", "git", "pkg-config"];

const CERTIFICATES: &str = "/etc/ssl/certs/ca-certificates.crt";
const NETWORK_SETTINGS: [&str; 6] =
    ["http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"];

/// Everything that a build's product depends on.
#[derive(Clone, Serialize)]
pub(super) struct Recipe {
    /// Identifies the code that is built.
    pub contents: String,
    /// Goes into the name of the build's folder.
    #[serde(skip)]
    pub commit: Option<String>,
    pub script: String,
    pub arch: Arch,
    pub assertions: bool,
    pub backend: &'static str,
    pub packages: Vec<String>,
}

pub(super) enum Tree<'a> {
    Folder { folder: &'a Path, digest: &'a str },
    Archive(&'a Download<'a>),
    Commit { repository: &'a Repository, commit: &'a str, patch: Option<&'a Patch> },
}

/// The folders that one build works in.
struct Site {
    top: PathBuf,
    code: PathBuf,
    /// `$BUILD_DIR`.
    kept: PathBuf,
    prefix: PathBuf,
    log: PathBuf,
}

impl Provider<'_> {
    /// `None` for a source with no `build`. The caller fills in the contents.
    pub(super) fn recipe(&self, request: &Request) -> Option<Recipe> {
        Some(self.recipe_of(request, request.fill(request.source.build.as_ref()?)))
    }

    pub(super) fn recipe_of(&self, request: &Request, script: String) -> Recipe {
        Recipe {
            contents: String::new(),
            commit: None,
            script,
            arch: request.target.arch,
            assertions: request.target.assertions,
            backend: self.backend.name(),
            packages: request.source.system_packages.clone(),
        }
    }

    pub(super) fn build_entry(&self, request: &Request, recipe: &Recipe) -> Entry<'_> {
        let commit = recipe.commit.as_ref().map(|commit| format!("-{}", digest::short(commit)));
        let title =
            format!("{}-build{}", request.target.toolchain.name, commit.unwrap_or_default());
        self.fetcher.cache.entry(&title, recipe)
    }

    pub(super) async fn build(
        &self,
        request: &Request<'_>,
        recipe: &Recipe,
        tree: Tree<'_>,
    ) -> Result<Installed> {
        let entry = self.build_entry(request, recipe);
        entry.get_or_make(Box::pin(self.build_into(&entry, request, recipe, tree))).await
    }

    async fn build_into(
        &self,
        entry: &Entry<'_>,
        request: &Request<'_>,
        recipe: &Recipe,
        tree: Tree<'_>,
    ) -> Result<()> {
        let (cache, target) = (&self.fetcher.cache, request.target);
        if self.fetcher.is_planning {
            let estimate = request.source.cost.is_none().then(|| self.estimate(request));
            return Err(Obstacle::Missing(format!(
                "build from source{}",
                estimate.unwrap_or_default()
            )));
        }
        self.ask_leave(request).await?;
        let mut sandbox = self.sandbox(request).await?;
        // Only revisions of one repository share a site, for only their files' times can be trusted.
        let line = match &tree {
            Tree::Commit { repository, .. } => {
                sandbox.inputs.extend(repository.objects().await?);
                Some(repository.location.clone())
            }
            _ => None,
        };
        let name = Cache::name(
            &target.toolchain.name,
            &Recipe {
                contents: line.clone().unwrap_or_else(|| recipe.contents.clone()),
                ..recipe.clone()
            },
        );
        let _turn = self.memory.one_at_a_time.lock().await;
        let _lock = cache.lock(&name).await?;
        let site = Site::new(cache.area(Area::Builds).join(name), entry);
        let cost = request.source.cost.as_ref().map(|cost| format!(" ({cost})"));
        let activity =
            self.fetcher.begin(format_args!("build {target}{}", cost.unwrap_or_default()))?;

        // A build that was cut off may have left half a file that looks up to date.
        let unfinished = site.top.join("unfinished");
        let is_incremental = line.is_some()
            && !unfinished.exists()
            && site.kept.read_dir().is_ok_and(|mut kept| kept.next().is_some());
        let attempt = async |is_clean| {
            self.lay_out(&site, &tree, is_clean).await?;
            fs_err::write(&unfinished, "")?;
            let built = self.run_build(&site, recipe, sandbox.clone(), &activity).await;
            if !matches!(built, Err(Obstacle::Fault(_))) {
                // If the mark stays, the next build is a clean one.
                let _ = files::remove(&unfinished);
            }
            built
        };
        let mut built = attempt(!is_incremental).await;
        if is_incremental && matches!(built, Err(Obstacle::Unusable(_))) {
            built = attempt(true).await;
        }
        if line.is_none() {
            // The toolchain is finished, and must not be lost over its leftovers.
            let _ = files::remove(&site.top);
        }
        if let Err(Obstacle::Unusable(reason)) = &built
            && !verdict::build_lacks_something(&site.log_tail())
        {
            entry.note_failure(reason)?;
        }
        built
    }

    /// At a terminal, asks before a build whose source warns of its cost. One answer serves for
    /// every build of that source.
    pub(super) async fn ask_leave(&self, request: &Request<'_>) -> Result<()> {
        let Some(cost) = request.source.cost.as_ref().filter(|_| self.asks_before_long_builds)
        else {
            return Ok(());
        };
        let target = request.target;
        let question = format!("{target} has to be built, which takes {cost}. Build it?");
        let key = (target.toolchain.name.clone(), cost.clone());
        match self.memory.answers.get(key, self.fetcher.progress.confirm(&question)).await {
            true => Ok(()),
            false => Err(Obstacle::Declined(format!(
                "the build of {target} was declined; give --yes to make it"
            ))),
        }
    }

    pub fn builds_started(&self) -> usize {
        self.memory.builds_started.get()
    }

    /// How long this toolchain's longest build in the cache took.
    fn estimate(&self, request: &Request) -> String {
        let prefix = format!("{}-build-", request.target.toolchain.name);
        let entries = self.fetcher.cache.entries().unwrap_or_default();
        let times = entries
            .iter()
            .filter(|entry| entry.name.starts_with(&prefix))
            .filter_map(Entry::manifest);
        match times.map(|manifest| manifest.seconds.max(1)).max() {
            Some(seconds) => format!(
                ": earlier builds took up to {}",
                humantime::format_duration(Duration::from_secs(seconds))
            ),
            None => ": time unknown, as it has not been built here".to_owned(),
        }
    }

    async fn sandbox(&self, request: &Request<'_>) -> Result<Sandbox> {
        let system = match self.backend.is_local() {
            true => self.backend.base_system(self.fetcher, Arch::HOST, &[]).await?,
            false => self.system(request).await?,
        };
        Ok(Sandbox {
            system,
            toolchain: Vec::new(),
            inputs: Some(PathBuf::from(CERTIFICATES))
                .filter(|file| file.exists())
                .into_iter()
                .collect(),
            writable: Vec::new(),
            products: Vec::new(),
            is_build: true,
            memory: self.build_limits.memory,
            processes: self.build_limits.processes,
        })
    }

    async fn lay_out(&self, site: &Site, tree: &Tree<'_>, is_clean: bool) -> Result<()> {
        files::renew(&site.prefix)?;
        if is_clean {
            files::renew(&site.kept)?;
        }
        if !matches!(tree, Tree::Commit { .. }) {
            files::renew(&site.code)?;
        }
        match *tree {
            Tree::Archive(download) => download.unpack(&site.code).await,
            Tree::Folder { folder, digest } => {
                let (from, to, skipped) =
                    (folder.to_owned(), site.code.clone(), self.own_folders.to_owned());
                blocking(move || files::copy_tree(&from, &to, &skipped)).await?;
                if self.fetcher.cache.digest(folder, Links::Follow, self.own_folders).await?
                    != digest
                {
                    return Err(
                        anyhow!("{} changed during the run; run again", folder.display()).into()
                    );
                }
                Ok(())
            }
            Tree::Commit { repository, commit, patch } => {
                repository.check_out(commit, &site.code).await?;
                let Some(patch) = patch else { return Ok(()) };
                let file = site.top.join("patch");
                fs_err::write(&file, &patch.contents)?;
                let applied = Repository::apply(&file, &site.code).await;
                Ok(applied.with_context(|| {
                    format!("{} does not apply to {}", patch.name, digest::short(commit))
                })?)
            }
        }
    }

    async fn run_build(
        &self,
        site: &Site,
        recipe: &Recipe,
        mut sandbox: Sandbox,
        activity: &Activity,
    ) -> Result<()> {
        self.memory.builds_started.update(|count| count + 1);
        fs_err::write(&site.log, "")?;
        sandbox.products = vec![site.prefix.clone(), site.log.clone()];
        sandbox.writable = [std::slice::from_ref(&site.top), &sandbox.products].concat();
        let quoted = |path: &Path| shell_word(&path.to_string_lossy()).into_owned();
        let job = Job {
            script: format!(
                "exec >>{} 2>&1\nset -eo pipefail\ncd {}\n{}",
                quoted(&site.log),
                quoted(&site.code),
                recipe.script
            ),
            env: self.build_env(site, recipe, &sandbox),
            limits: self.build_limits,
            ..Job::default()
        };
        let follow_log = async {
            loop {
                tokio::time::sleep(Duration::from_secs(1)).await;
                activity.show(site.log_tail().lines().last().unwrap_or_default());
            }
        };
        let raw = tokio::select! {
            raw = self.backend.run(&sandbox, &job) => raw?,
            never = follow_log => never,
        };
        let (tail, log) = (site.log_tail(), site.log.display());
        let fault = |cause: &str| {
            Err(Obstacle::Fault(format!("the build was stopped: {cause} (log: {log})")))
        };
        match (raw.ending, verdict::build_fault(&tail)) {
            (Ending::Success, _) => Ok(()),
            (Ending::TimedOut, _) => fault("it passed limits.build_timeout"),
            (Ending::OutOfMemory | Ending::TooManyProcesses, _) => {
                fault("it passed limits.build_memory; raise that, or lower -j")
            }
            (Ending::Status(129 | 130 | 137 | 143), _) => fault("it was killed from outside"),
            (Ending::Status(_), Some(line)) => fault(&crate::text::shorten(line, 200)),
            _ if raw.machine_was_short => fault("the machine ran out of memory"),
            // The log itself may have had no room for the complaint.
            _ if files::free_space(&site.top).is_ok_and(|free| free < 1 << 20) => {
                fault("the disk is full")
            }
            (Ending::Status(status), None) => {
                let mut lines = tail.lines();
                let cause = lines
                    .clone()
                    .find(|line| line.to_lowercase().contains("error:"))
                    .or_else(|| lines.next_back());
                let cause = crate::text::shorten(cause.unwrap_or("no output"), 200);
                Err(Obstacle::Unusable(format!(
                    "the build failed with status {status}: {cause} (log: {log})"
                )))
            }
        }
    }

    fn build_env(
        &self,
        site: &Site,
        recipe: &Recipe,
        sandbox: &Sandbox,
    ) -> BTreeMap<String, String> {
        let mut env = sandbox.system.env.clone();
        // The host's tools may need any of the user's settings. A container needs only the proxy.
        let is_passed = |name: &str| self.backend.is_local() || NETWORK_SETTINGS.contains(&name);
        env.extend(host::environment().into_iter().filter(|(name, _)| is_passed(name)));
        if self.backend.is_local() {
            env.extend(std::env::var("HOME").map(|home| ("HOME".to_owned(), home)));
        }
        let promised = [
            ("PREFIX", site.prefix.display().to_string()),
            ("BUILD_DIR", site.kept.display().to_string()),
            ("JOBS", self.jobs.to_string()),
            ("ARCH", recipe.arch.to_string()),
            ("ASSERTIONS", on_off(recipe.assertions).to_owned()),
        ];
        env.extend(promised.map(|(name, value)| (name.to_owned(), value)));
        env
    }
}

impl Site {
    fn new(top: PathBuf, entry: &Entry) -> Self {
        Self {
            code: top.join("source"),
            kept: top.join("build"),
            top,
            prefix: entry.path.clone(),
            log: entry.log(),
        }
    }

    fn log_tail(&self) -> String {
        files::tail(&self.log, 16 << 10)
    }
}
