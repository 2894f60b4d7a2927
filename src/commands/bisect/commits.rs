//! The commits of a git repository, each downloaded or built.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::BisectRequest;
use super::revisions::{Kind, Revisions};
use crate::analysis::clues::Clues;
use crate::fetch::cache::Cache;
use crate::fetch::git::Repository;
use crate::plan::{BuildMode, Method, Target};
use crate::search::bisect::{History, Link};
use crate::toolchain::{BuildInputs, BuildType, GitSource, Lack};

#[derive(Clone)]
pub struct Commits<'a, 'r> {
    pub git: &'r GitSource<'r>,
    cache: &'r Cache,
    target: Target<'a>,
    paths: &'r [String],
    /// Whether the commits within merges are left out.
    pub first_parent: bool,
}

impl<'a, 'r> Commits<'a, 'r> {
    pub fn new(
        git: &'r GitSource<'r>,
        cache: &'r Cache,
        target: &Target<'a>,
        method: Method,
        request: &'r BisectRequest,
    ) -> Self {
        let target = target.obtained_by(method);
        Self {
            git,
            cache,
            target,
            paths: &request.paths,
            first_parent: request.first_parent || git.origin.first_parent,
        }
    }

    /// Refuses ends, or paths, with which no search is possible.
    pub async fn check(&self, good: &str, bad: &str) -> Result<()> {
        ensure!(
            good != bad,
            "--good and --bad are the same commit, {good}; choose one that passes and one that fails"
        );
        links(&self.git.repository, good, bad, self.first_parent).await?;
        if !self.paths.is_empty() {
            let touching = self.git.repository.touching(good, bad, self.paths).await?;
            let paths = self.paths.join(" or ");
            ensure!(
                !touching.is_empty(),
                "no commit between the ends changes {paths}; check the paths"
            );
        }
        Ok(())
    }
}

async fn links(
    repository: &Repository,
    good: &str,
    bad: &str,
    first_parent: bool,
) -> Result<Vec<Link>> {
    match first_parent {
        true => repository.first_parents_between(good, bad).await,
        false => repository.between(good, bad).await,
    }
}

impl<'a> Revisions<'a> for Commits<'a, '_> {
    fn kind(&self) -> Kind {
        if self.target.method == Method::Build { Kind::Build } else { Kind::Download }
    }

    fn target(&self, id: &str) -> Target<'a> {
        self.target.at_commit(id)
    }

    /// Where commits are built, one that changes only `unbuilt` paths counts as its parent.
    async fn history(&self, good: &str, bad: &str) -> Result<History> {
        let GitSource { repository, origin, .. } = self.git;
        let history = self.exact_history(good, bad).await?;
        if self.kind() != Kind::Build || origin.unbuilt.is_empty() || repository.is_treeless().await
        {
            return Ok(history);
        }
        let changing = repository.changing_the_build(good, bad, &origin.unbuilt).await?;
        Ok(history.narrowed(|commit| changing.contains(commit)))
    }

    async fn exact_history(&self, good: &str, bad: &str) -> Result<History> {
        Ok(History::new(
            links(&self.git.repository, good, bad, self.first_parent).await?,
            good,
            bad,
        ))
    }

    async fn reading(&self, history: &History, inputs: &BuildInputs) -> Result<History> {
        if self.git.repository.is_treeless().await {
            return Ok(history.clone());
        }
        let with_parent = |commit| Some((commit, history.parents(commit).first()?.as_str()));
        let pairs = Vec::from_iter(history.hashes().filter_map(with_parent));
        let changing = self.git.repository.changing(&pairs, |file| inputs.has(file)).await?;
        Ok(history.narrowed(|commit| changing.contains(commit)))
    }

    fn build_more(&self, lack: Lack) -> Option<BuildType> {
        (self.kind() == Kind::Build).then(|| self.git.build_more(lack))?
    }

    fn cached(&self, mode: BuildMode) -> impl Fn(&str) -> bool {
        let (is_built, has_title) = (self.git.built_commits(mode), self.cache.titles());
        move |id| match self.kind() {
            Kind::Build => is_built(id),
            _ => has_title(&self.target(id).title()),
        }
    }

    fn is_built(&self, _: &str) -> bool {
        self.kind() == Kind::Build
    }

    fn at_once(&self) -> usize {
        if self.kind() == Kind::Build { self.git.builds_at_once() } else { 1 }
    }

    fn earlier_times(&self) -> Vec<Duration> {
        if self.kind() == Kind::Build { self.git.times_of_builds() } else { Vec::new() }
    }

    fn earlier_failure(&self, id: &str) -> Option<String> {
        (self.kind() == Kind::Build).then(|| self.git.earlier_failure(id))?
    }

    async fn title(&self, id: &str) -> Result<String> {
        self.git.repository.describe(id, "%s").await
    }

    async fn shortlist(&self, history: &History) -> Result<Option<History>> {
        if self.paths.is_empty() {
            return Ok(None);
        }
        let touching =
            self.git.repository.touching(&history.good, &history.bad, self.paths).await?;
        Ok(Some(history.narrowed(|commit| touching.contains(commit))))
    }

    async fn hints(&self, history: &History, clues: &Clues) -> Vec<HashSet<String>> {
        self.git.repository.hints(&history.good, &history.bad, clues).await
    }
}
