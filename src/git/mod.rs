//! The `git` program. The user's repository is only ever read.

mod checkout;
mod history;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, bail};
use tokio::process::Command;

use crate::cache::{Area, Cache};
use crate::fetch::Fetcher;
use crate::version::MASTER;
use crate::{files, obstacle};
pub use history::Link;

#[derive(Clone)]
pub struct Repository {
    /// As the matrix gives it, with a path made absolute.
    pub location: String,
    /// The user's own folder, or a mirror in the cache.
    folder: PathBuf,
    is_remote: bool,
}

/// Runs git in `folder` and returns what it printed.
async fn git(folder: &Path, arguments: &[&(dyn AsRef<OsStr> + Sync)]) -> Result<String> {
    let mut command = Command::new("git");
    command.arg("-C").arg(folder).args(["-c", "core.hooksPath=/dev/null", "-c", "gc.auto=0"]);
    command.args(arguments.iter().map(|argument| argument.as_ref()));
    // Inside a hook or `git bisect run`, these would point every command at the user's repository.
    for variable in
        ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"]
    {
        command.env_remove(variable);
    }
    command.env("GIT_TERMINAL_PROMPT", "0").env("GIT_OPTIONAL_LOCKS", "0");
    let output = command
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .output()
        .await
        .context("cannot run git; install it")?;
    if !output.status.success() {
        bail!("git: {}", String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
}

fn is_remote(location: &str) -> bool {
    // Both `scheme://host/path` and `host:path` have a colon before any slash.
    location.split('/').next().is_some_and(|first| first.contains(':'))
}

impl Repository {
    /// A remote one is mirrored in the cache, and brought up to date.
    pub async fn open(fetcher: &Fetcher, base: &Path, location: &str) -> obstacle::Result<Self> {
        if !is_remote(location) {
            let folder = files::resolve(base, location)?;
            let location = folder.to_string_lossy().into_owned();
            git(&folder, &[&"rev-parse", &"--git-dir"]).await.with_context(|| location.clone())?;
            return Ok(Self { location, folder, is_remote: false });
        }
        let name = Cache::name(location.rsplit('/').next().unwrap_or_default(), &location);
        let mirrors = fetcher.cache.area(Area::Repositories);
        let repository =
            Self { location: location.to_owned(), folder: mirrors.join(&name), is_remote: true };
        let _lock = fetcher.cache.lock(&name).await?;
        if !repository.folder.exists() {
            let _activity = fetcher.begin(format_args!("clone {}", Fetcher::shown(location)))?;
            let scratch = fetcher.cache.scratch()?;
            git(scratch.path(), &[&"clone", &"--quiet", &"--bare", &"--", &location, &"mirror"])
                .await?;
            fs_err::rename(scratch.path().join("mirror"), &repository.folder)?;
        }
        Ok(repository)
    }

    /// Fetches what is new upstream.
    pub async fn update(&self, fetcher: &Fetcher) -> obstacle::Result<()> {
        if self.is_remote && !fetcher.is_planning {
            let _lock = fetcher.cache.lock(&Cache::name("fetch", &self.location)).await?;
            let _activity =
                fetcher.begin(format_args!("fetch {}", Fetcher::shown(&self.location)))?;
            self.git(&[
                &"fetch",
                &"--quiet",
                &"--prune",
                &"origin",
                &"+refs/heads/*:refs/heads/*",
                &"+refs/tags/*:refs/tags/*",
            ])
            .await?;
        }
        Ok(())
    }

    async fn git(&self, arguments: &[&(dyn AsRef<OsStr> + Sync)]) -> Result<String> {
        git(&self.folder, arguments).await
    }

    /// The full hash of a revision. `master` is the tip of the default branch, whatever its name.
    pub async fn resolve(&self, revision: &str) -> Option<String> {
        let revision = match revision.strip_prefix(MASTER) {
            Some(steps) if steps.is_empty() || steps.starts_with(['~', '^']) => {
                self.default_branch().await + steps
            }
            _ => revision.to_owned(),
        };
        self.commit(&revision).await
    }

    async fn commit(&self, revision: &str) -> Option<String> {
        let object = self
            .git(&[&"rev-parse", &"--verify", &"--quiet", &"--end-of-options", &revision])
            .await
            .ok()?;
        let is_hash = object.chars().all(|c| c.is_ascii_hexdigit());
        is_hash.then_some(
            self.git(&[&"rev-parse", &"--verify", &format!("{object}^{{commit}}")]).await.ok()?,
        )
    }

    /// A working repository's HEAD is wherever its owner is at work, so it is the last resort.
    async fn default_branch(&self) -> String {
        let target = async |name| self.git(&[&"symbolic-ref", &"--quiet", &name]).await.ok();
        let upstream = target("refs/remotes/origin/HEAD").await;
        let usual = ["main", MASTER, "trunk"].map(|name| format!("refs/heads/{name}"));
        let current =
            target("HEAD").await.filter(|branch| self.is_remote || usual.contains(branch));
        let tracking = upstream.as_ref().map(|name| name.replacen("remotes/origin", "heads", 1));
        for branch in [tracking, upstream, current].into_iter().flatten().chain(usual) {
            if self.commit(&branch).await.is_some() {
                return branch;
            }
        }
        "HEAD".to_owned()
    }

    /// Whether a revision names the same commit for good, so that nothing needs fetching.
    pub async fn has_fixed(&self, revision: &str) -> bool {
        let is_own_hash =
            self.commit(revision).await.is_some_and(|commit| commit.starts_with(revision));
        is_own_hash || self.commit(&format!("refs/tags/{revision}")).await.is_some()
    }

    pub fn unknown_revision(&self, revision: &str) -> anyhow::Error {
        let location = Fetcher::shown(&self.location);
        anyhow::anyhow!(
            "there is no revision `{revision}` in {location}; check the name, or fetch it (in a shallow clone, with `git fetch --unshallow`)"
        )
    }
}
