//! Checks the repository and the revisions that a command names, before anything is built.

use anyhow::anyhow;

use super::{CommandError, CommandResult, OrUsage};
use crate::model::ToolchainError;
use crate::plan::Target;
use crate::toolchain::{GitSource, Provider};

/// Refuses a revision that does not exist, and a `--repo` that cannot serve. Any other error is left
/// for the cells to meet. Unless it `may_fetch`, a repository that has yet to be cloned is not checked.
pub async fn check_revision(
    provider: &Provider<'_>,
    target: &Target<'_>,
    may_fetch: bool,
) -> CommandResult<()> {
    let words = Vec::from_iter(target.is_revision.then(|| target.label.clone()));
    check_users_repository(provider, target, &words, may_fetch).await?;
    if !target.is_revision {
        return Ok(());
    }
    let git = match may_fetch {
        true => GitSource::open(provider, target).await.ok(),
        false => GitSource::locate(provider, target).await.ok(),
    };
    let Some(git) = git.filter(|git| !git.repository.needs_cloning()) else { return Ok(()) };
    let commit = match may_fetch {
        true => git.resolve(&target.label).await,
        false => Ok(git.repository.resolve(&target.label).await),
    };
    match commit {
        Ok(None) => Err(CommandError::Usage(git.repository.unknown_revision(&target.label))),
        _ => Ok(()),
    }
}

/// Checks `--repo` at those of some words that are its revisions, or else at its HEAD.
pub async fn check_users_repository(
    provider: &Provider<'_>,
    target: &Target<'_>,
    words: &[String],
    may_fetch: bool,
) -> CommandResult<()> {
    if !target.source.and_then(|source| source.git()).is_some_and(|git| git.is_users_own) {
        return Ok(());
    }
    let git = GitSource::locate(provider, target).await.or_usage()?;
    if git.repository.needs_cloning() {
        if !may_fetch {
            return Ok(());
        }
        let is_no_repository =
            regex::regex!("(?i)not found|not exist|not (?:appear to be )?a git repo");
        match GitSource::open(provider, target).await {
            Err(ToolchainError::Fault(cause)) if is_no_repository.is_match(&cause) => {
                return Err(CommandError::Usage(anyhow!("--repo is no git repository: {cause}")));
            }
            cloned => cloned?,
        };
    }
    let mut commits = Vec::new();
    for word in words {
        commits.extend(git.repository.resolve(word).await);
    }
    if commits.is_empty() {
        commits.extend(git.repository.resolve("HEAD").await);
    }
    git.check_users_repository(&commits).await.or_usage()
}
