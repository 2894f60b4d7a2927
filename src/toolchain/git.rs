//! The `git` source: a compiler built from a commit, with a patch on top if one is being tried.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, anyhow};

use super::build::{Recipe, Tree};
use super::{Provenance, Provider, Request};
use crate::cache::Installed;
use crate::fetch::Fetcher;
use crate::git::Repository;
use crate::matrix::Origin;
use crate::obstacle::{Obstacle, Result};
use crate::plan::Target;
use crate::{digest, version};

pub struct Patch {
    pub name: String,
    pub(super) contents: Vec<u8>,
    pub digest: String,
}

impl Patch {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let contents = fs_err::read(path).context("cannot read the patch")?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { name, digest: digest::of_bytes(&contents), contents })
    }
}

impl Provider<'_> {
    /// The repository of the target's git source.
    pub async fn repository(&self, target: &Target<'_>) -> Result<Repository> {
        let request = Self::request(target)?;
        let Origin::Git { repository, .. } = &request.source.origin else {
            return Err(anyhow!("{target} has no git source").into());
        };
        let (base, location) = (&request.source.base, request.fill(repository));
        let open = Repository::open(self.fetcher, base, &location, self.ask_leave(&request));
        self.memory.repositories.get((base.clone(), location.clone()), open).await
    }

    /// The commit that a revision names now, or `None`. A mirror is updated at most once a run.
    pub async fn resolve(&self, repository: &Repository, revision: &str) -> Result<Option<String>> {
        if !repository.has_fixed(revision).await {
            self.memory
                .updates
                .get(repository.location.clone(), repository.update(self.fetcher))
                .await?;
        }
        Ok(repository.resolve(revision).await)
    }

    pub(super) async fn git(&self, request: &Request<'_>) -> Result<(Installed, Provenance)> {
        let repository = self.repository(request.target).await?;
        let target = request.target;
        let revision = if target.is_revision {
            target.label.clone()
        } else {
            target.revision_of(&target.version)
        };
        let commit = self
            .resolve(&repository, &revision)
            .await?
            .ok_or_else(|| repository.unknown_revision(&revision))?;
        let mut provenance =
            Provenance::new(format!("{} at {commit}", Fetcher::shown(&repository.location)));
        provenance.commit = Some(commit.clone());
        if let Some(patch) = &self.patch {
            provenance.description += &format!(" with {}", patch.name);
        } else if !self.is_built(request, &commit)
            && !target.must_be_built
            && let Some(prefix) = self.download_commit(request, &repository, &commit).await?
        {
            provenance.is_published_build = true;
            return Ok((prefix, provenance));
        }
        let tree = Tree::Commit { repository: &repository, commit: &commit, patch: self.patch };
        Ok((self.build(request, &self.recipe_at(request, &commit), tree).await?, provenance))
    }

    /// With no `build`, the repository holds the compiler itself.
    fn recipe_at(&self, request: &Request, commit: &str) -> Recipe {
        let mut values = request.values.clone();
        values.insert("commit".to_owned(), commit.to_owned());
        let recipe = self.recipe(&Request { values, ..*request });
        let patch = self.patch.as_ref().map(|patch| patch.digest.as_str());
        Recipe {
            contents: format!("{commit}{}", patch.unwrap_or_default()),
            commit: Some(commit.to_owned()),
            ..recipe.unwrap_or_else(|| {
                self.recipe_of(
                    request,
                    r#"tar -c --exclude=.git . | tar -x -C "$PREFIX""#.to_owned(),
                )
            })
        }
    }

    /// Tells whether a commit would cost no build. It looks at the cache once, as it is now.
    pub fn built_commits<'s>(&'s self, target: &'s Target) -> impl Fn(&str) -> bool {
        let entries = self.fetcher.cache.entries().unwrap_or_default();
        let named: HashSet<_> = entries
            .iter()
            .filter_map(|entry| entry.name.rsplit('-').nth(1))
            .map(String::from)
            .collect();
        move |commit| {
            named.contains(digest::short(commit))
                && Self::request(&target.at_commit(commit))
                    .is_ok_and(|request| self.is_built(&request, commit))
        }
    }

    /// Why the last build of a commit failed, if it did.
    pub fn earlier_failure(&self, target: &Target, commit: &str) -> Option<String> {
        let request = Self::request(target).ok()?;
        self.build_entry(&request, &self.recipe_at(&request, commit)).failure()
    }

    fn is_built(&self, request: &Request, commit: &str) -> bool {
        self.build_entry(request, &self.recipe_at(request, commit)).manifest().is_some()
    }

    /// The makers' own build of the commit, if one of the sources has it.
    async fn download_commit(
        &self,
        request: &Request<'_>,
        repository: &Repository,
        commit: &str,
    ) -> Result<Option<Installed>> {
        let mut target = request.target.clone();
        if let Some(file) = &target.toolchain.version_file
            && let Ok(text) = repository.read_file(commit, file).await
            && let Some(version) = version::find_in(&text)
        {
            target.version = version.to_owned();
        }
        let mut values = target.placeholders();
        values.insert("commit".to_owned(), commit.to_owned());
        for source in &request.target.toolchain.sources {
            let Some(archive) =
                source.per_commit().filter(|_| source.offer(&request.target.facts()).is_some())
            else {
                continue;
            };
            match self.url(&Request { source, values: values.clone(), ..*request }, archive).await {
                Err(Obstacle::Unusable(_)) => {}
                found => return Ok(Some(found?.0)),
            }
        }
        Ok(None)
    }
}
