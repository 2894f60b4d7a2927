//! Places releases, daily builds and commits in one order, so that each stage of a search can
//! start where the one before it stopped. The order is only a guess, which the stage then checks.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};

use tokio::sync::OnceCell;

use super::revisions::Kind;
use crate::matrix::Source;
use crate::matrix::index::PublishedBuild;
use crate::model::ToolchainResult;
use crate::model::version::{self, MASTER};
use crate::plan::Target;
use crate::toolchain::{GitSource, Provider};

/// A build or a commit, with whatever is known of its place in history.
#[derive(Clone, Debug, Default)]
pub struct Point {
    pub build: PublishedBuild,
    /// The list of builds that has it, if one does.
    pub kind: Option<Kind>,
    /// How far along the default branch it lies. For a release, that is where its branch forked.
    pub height: Option<usize>,
}

/// The toolchain's repository, which is cloned only when a stage needs it.
pub struct Timeline<'r> {
    provider: &'r Provider<'r>,
    target: &'r Target<'r>,
    git: OnceCell<ToolchainResult<GitSource<'r>>>,
    heights: OnceCell<BTreeMap<String, usize>>,
}

impl Point {
    pub fn at_commit(commit: &str) -> Self {
        let build = PublishedBuild {
            id: commit.to_owned(),
            commit: Some(commit.to_owned()),
            ..PublishedBuild::default()
        };
        Self { build, ..Self::default() }
    }

    /// Compares by the best measure that both have.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        let (own, others) = (&self.build, &other.build);
        let by_height = self.height.zip(other.height).map(|(a, b)| a.cmp(&b));
        let by_date = own.date.zip(others.date).map(|(a, b)| a.cmp(&b));
        let by_version =
            || {
                let order =
                    version::compare(others.version.as_ref()?, own.version.as_ref()?)?.reverse();
                // The daily builds of a version come before its release.
                Some(order.then(
                    (self.kind == Some(Kind::Release)).cmp(&(other.kind == Some(Kind::Release))),
                ))
            };
        by_height.or(by_date).or_else(by_version)
    }
}

/// Returns the places in a line of points that enclose an older and a newer bound, as closely as
/// the line allows. Returns `None` unless some point is known to lie strictly between the bounds.
pub fn enclosing(line: &[Point], [old, new]: &[Point; 2]) -> Option<[usize; 2]> {
    let is_same = |a: &Point, b: &Point| a.kind == b.kind && a.build.id == b.build.id;
    let is_inside = |point: &Point| {
        point.compare(old) == Some(Ordering::Greater) && point.compare(new) == Some(Ordering::Less)
    };
    let first_inside = line.iter().position(is_inside)?;
    let own = |bound| line.iter().position(|point| is_same(point, bound));
    let after = |point: &Point| point.compare(new) == Some(Ordering::Greater);
    let start = own(old).unwrap_or(first_inside.saturating_sub(1));
    let end = own(new).or_else(|| line.iter().position(after)).unwrap_or(line.len() - 1);
    (start < end).then_some([start, end])
}

impl<'r> Timeline<'r> {
    pub fn new(provider: &'r Provider<'r>, target: &'r Target<'r>) -> Self {
        Self { provider, target, git: OnceCell::new(), heights: OnceCell::new() }
    }

    pub fn source(&self) -> Option<&'r Source> {
        self.target.source.filter(|source| source.is_git())
    }

    /// Returns the repository, after cloning it if need be, or `None` if there is no git source.
    pub async fn open(&self) -> ToolchainResult<Option<&GitSource<'r>>> {
        if self.source().is_none() {
            return Ok(None);
        }
        let open = || Box::pin(GitSource::open(self.provider, self.target));
        self.git.get_or_init(open).await.as_ref().map(Some).map_err(Clone::clone)
    }

    /// Opens the repository, unless that takes a clone of which its source warns.
    pub async fn open_if_cheap(&self) -> ToolchainResult<()> {
        let Some(source) = self.source() else { return Ok(()) };
        let git = GitSource::locate(self.provider, self.target).await?;
        if source.cost.is_none() || !git.repository.needs_cloning() {
            self.open().await?;
        }
        Ok(())
    }

    /// The repository, if it is open.
    pub fn git(&self) -> Option<&GitSource<'r>> {
        self.git.get()?.as_ref().ok()
    }

    /// Adds what the repository knows of a point: its full commit, its date and its height.
    pub async fn locate(&self, point: &mut Point) {
        let Some(git) = self.git() else { return };
        let tag = (point.kind == Some(Kind::Release) && point.build.id != MASTER)
            .then(|| self.target.revision_of(&point.build.id));
        for revision in [point.build.commit.clone(), tag].into_iter().flatten() {
            if let Ok(Some(commit)) = git.resolve(&revision).await {
                point.build.commit = Some(commit);
                break;
            }
        }
        let Some(commit) = self.commit_near(point).await else { return };
        let fork = git.repository.fork_point(&commit).await;
        point.height = self.height_of(&fork).await;
        if point.build.date.is_none() {
            point.build.date = git.repository.date_of(&fork).await;
        }
    }

    /// Returns a point's commit, or for a daily build that names none, the likeliest one.
    pub async fn commit_near(&self, point: &Point) -> Option<String> {
        let repository = &self.git()?.repository;
        match &point.build.commit {
            Some(commit) if let Some(known) = repository.resolve(commit).await => Some(known),
            _ => repository.last_before(point.build.date?).await,
        }
    }

    /// Returns the height of a commit on the default branch, given the start of its hash.
    pub async fn height_of(&self, commit: &str) -> Option<usize> {
        let repository = &self.git()?.repository;
        let read = async || {
            let tip = repository.resolve(MASTER).await.unwrap_or_default();
            let line = repository.first_parents(&tip).await.unwrap_or_default();
            line.into_iter().zip(0..).collect()
        };
        let (hash, height) =
            self.heights.get_or_init(read).await.range(commit.to_owned()..).next()?;
        hash.starts_with(commit).then_some(*height)
    }

    /// Returns a line of first parents, oldest first, and the places on it that are nearest to an
    /// older and a newer bound. If `limits` gives two commits, the line stays between them.
    pub async fn line_of_commits(
        &self,
        [old, new]: &[Point; 2],
        limits: Option<[&str; 2]>,
    ) -> anyhow::Result<Option<(Vec<String>, [usize; 2])>> {
        let (Some(git), Some(old), Some(new)) =
            (self.git(), self.commit_near(old).await, self.commit_near(new).await)
        else {
            return Ok(None);
        };
        let repository = &git.repository;
        let tip = match limits {
            Some([_, newest]) => Some(newest.to_owned()),
            None if self.height_of(&new).await.is_some() => repository.resolve(MASTER).await,
            None => None,
        };
        let mut line = repository.first_parents(tip.as_ref().unwrap_or(&new)).await?;
        // A commit on another branch gets the place at which that branch forked.
        let place_of = async |commit: &str, line: &[String]| {
            let places: HashMap<_, _> = line.iter().zip(0_usize..).collect();
            let own_line = repository.first_parents(commit).await?;
            anyhow::Ok(
                own_line.iter().rev().find_map(|commit| places.get(commit).copied()).unwrap_or(0),
            )
        };
        if let Some([oldest, _]) = limits {
            line = line.split_off(place_of(oldest, &line).await?);
        }
        let end = place_of(&new, &line).await?.max(1);
        let start = place_of(&old, &line).await?.min(end - 1);
        Ok((end < line.len()).then_some((line, [start, end])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn point(kind: Kind, id: &str, version: Option<&str>, height: Option<usize>) -> Point {
        let (date, version) = (version::find_date(id), version.map(String::from));
        Point {
            build: PublishedBuild { id: id.to_owned(), commit: None, date, version },
            kind: Some(kind),
            height,
        }
    }

    #[test]
    fn a_line_encloses_the_bounds_only_if_it_has_something_between_them() {
        let line = [10, 20, 30, 40]
            .map(|height| point(Kind::Daily(0), &format!("b{height}"), None, Some(height)));
        let release = |height| point(Kind::Release, "1.0", None, Some(height));
        for (bounds, places) in [
            ([15, 35], Some([0, 3])),
            ([20, 35], Some([1, 3])),
            ([0, 99], Some([0, 3])),
            ([21, 29], None),
            ([20, 30], None),
        ] {
            assert_eq!(enclosing(&line, &bounds.map(release)), places, "{bounds:?}");
        }
    }

    #[test]
    fn daily_builds_of_a_version_lie_before_its_release() {
        let line =
            ["15", "16", "16", "17"].map(|version| point(Kind::Daily(0), "b", Some(version), None));
        let bounds = ["15.0.7", "16.0.6"].map(|id| point(Kind::Release, id, Some(id), None));
        assert_eq!(enclosing(&line, &bounds), Some([0, 3]));
    }
}
