//! A search over the commits of a git repository.

use anyhow::{Result, ensure};

use super::driver::{Driver, Revisions};
use super::{BisectRequest, Report};
use crate::config::plan::{Cell, Target};
use crate::fetch::git::Repository;
use crate::search::bisect::{Conclusion, History, Observation, Verdict};
use crate::store::Store;
use crate::toolchain::GitSource;
use crate::workflow::runner::Runner;
use crate::workflow::{CommandError, CommandResult, OrUsage};

struct Commits<'a, 'r> {
    git: GitSource<'r>,
    target: Target<'a>,
}

impl<'a> Revisions<'a> for Commits<'a, '_> {
    fn target(&self, id: &str) -> Target<'a> {
        self.target.at_commit(id)
    }

    fn cached(&self) -> impl Fn(&str) -> bool {
        self.git.built_commits()
    }

    fn earlier_failure(&self, id: &str) -> Option<String> {
        self.git.earlier_failure(id)
    }

    async fn title(&self, id: &str) -> Result<String> {
        self.git.repository.describe(id, "%s").await
    }
}

pub async fn search<'a>(
    runner: &Runner<'a>,
    (target, cell): (&Target<'a>, &Cell<'a>),
    [good, bad]: &[String; 2],
    request: &BisectRequest,
) -> CommandResult<Report> {
    let git = GitSource::open(&runner.provider, target).await?;
    let commit = async |revision: &str| {
        let unknown = || CommandError::Usage(git.repository.unknown_revision(revision));
        git.resolve(revision).await?.ok_or_else(unknown)
    };
    let (good, bad) = (commit(good).await?, commit(bad).await?);
    let (history, narrowed) = histories(&git.repository, &good, &bad, request).await.or_usage()?;
    let store = Store::open(&runner.project.paths.results()).or_usage()?;
    let mut driver = Driver::new(runner, &store, cell, request);
    for revision in &request.skip {
        let skipped = Observation::Untestable("left out by --skip".to_owned());
        driver.runs.push((commit(revision).await?, skipped));
    }
    let mut commits = Commits { git, target: target.clone() };
    // The answer rests on the whole history, so wrong paths cost builds but cannot mislead it.
    if let Some(narrowed) = narrowed
        && let Verdict::Found { commit, .. } = driver.search(&commits, &narrowed).await?.1.verdict
    {
        for parent in history.parents(narrowed.hash(commit)) {
            if driver.runs.iter().all(|(known, _)| known != parent) {
                driver.test(&commits, &history, parent, 1).await?;
            }
        }
    }
    let (mut search, mut conclusion) = driver.search(&commits, &history).await?;
    let downloaded =
        driver.compilers.iter().filter(|(_, own)| own.installed.provenance.is_published_build);
    let downloaded: Vec<_> = downloaded.map(|(id, _)| id.clone()).collect();
    if mixes_builds(&history, &conclusion, &downloaded) {
        runner.say("the change lies between a downloaded and a built commit, so the search starts again with builds alone");
        driver.runs.retain(|(id, _)| !downloaded.contains(id));
        driver.compilers.retain(|id, _| !downloaded.contains(id));
        commits.target.must_be_built = true;
        (search, conclusion) = driver.search(&commits, &history).await?;
    }
    let order = driver.runs.iter().map(|(id, _)| id.as_str());
    let (repository, cell) = (&commits.git.repository, target.position_of(driver.cell));
    let builds = runner.provider.builder.started.get();
    Ok(Report::new(repository, &history, (&search, &conclusion), order, builds, cell).await?)
}

/// Returns the whole history between the ends, and the part that the request's paths pick out.
async fn histories(
    repository: &Repository,
    good: &str,
    bad: &str,
    request: &BisectRequest,
) -> Result<(History, Option<History>)> {
    ensure!(
        good != bad,
        "--good and --bad are the same commit, {good}; choose one that passes and one that fails"
    );
    let links = match request.first_parent {
        true => repository.first_parents_between(good, bad).await?,
        false => repository.between(good, bad).await?,
    };
    let history = History::new(links, good, bad);
    if request.paths.is_empty() {
        return Ok((history, None));
    }
    let touching = repository.touching(good, bad, &request.paths).await?;
    let paths = request.paths.join(" or ");
    ensure!(!touching.is_empty(), "no commit between the ends changes {paths}; check the paths");
    let narrowed = history.narrowed(|commit| touching.contains(commit));
    Ok((history, Some(narrowed)))
}

/// Whether the answer compares a downloaded compiler with a built one. The two may differ for
/// reasons that have nothing to do with their commits.
fn mixes_builds(history: &History, conclusion: &Conclusion, downloaded: &[String]) -> bool {
    let (first, witnesses) = match &conclusion.verdict {
        Verdict::Found { commit, witnesses, .. } => (Some(*commit), witnesses),
        Verdict::Range { candidates, witnesses, .. } => {
            (candidates.last().map(|last| last.commit), witnesses)
        }
        Verdict::Refused(_) => return false,
    };
    let is_downloaded = |commit| downloaded.iter().any(|id| id == history.hash(commit));
    witnesses.iter().any(|&witness| first.map(is_downloaded) != Some(is_downloaded(witness)))
}
