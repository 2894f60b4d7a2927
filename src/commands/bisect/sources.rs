//! Lists the builds that a toolchain's sources publish.

use jiff::civil::{Date, date};
use jiff::tz::Offset;
use jiff::{Timestamp, ToSpan};

use super::build_list::BuildList;
use super::commits::Commits;
use super::revisions::Kind;
use super::timeline::{Point, Timeline};
use super::{BisectRequest, Stage};

use crate::engine::runner::Runner;
use crate::matrix::index::PublishedBuild;
use crate::matrix::{Numbering, Source};
use crate::model::{ToolchainResult, version};
use crate::plan::{Cell, Method, Target};
use crate::support::concurrency::OnceMap;
use crate::toolchain::GitSource;

/// Dates outside these years are typing mistakes, and would make a list of millions of days.
const DAYS: [Date; 2] = [date(1990, 1, 1), date(2100, 1, 1)];

pub struct Sources<'a, 'r> {
    pub runner: &'r Runner<'a>,
    pub target: &'r Target<'a>,
    pub request: &'r BisectRequest,
    pub timeline: Timeline<'r>,
    pub releases: BuildList<'a, 'r>,
    /// The sources of daily and listed builds, in the order of the matrix.
    pub dailies: Vec<&'a Source>,
    /// Whether the catalog's stores have builds of the repository's commits.
    is_makers_history: bool,
    indexes: OnceMap<usize, ToolchainResult<Vec<PublishedBuild>>>,
}

impl<'a, 'r> Sources<'a, 'r> {
    /// `words` name the ends, if those are given.
    pub fn new(
        runner: &'r Runner<'a>,
        target: &'r Target<'a>,
        cell: &Cell<'a>,
        words: &[String],
        request: &'r BisectRequest,
    ) -> Self {
        let (provider, toolchain) = (&runner.provider, target.toolchain);
        let timeline = Timeline::new(provider, target);
        let labels: Vec<_> = match runner.suite.adhoc.versions.is_empty() {
            true => toolchain.releases().collect(),
            false => toolchain.versions.iter().map(String::as_str).collect(),
        };
        // An archive of source code is worth building only where there is no repository.
        let may_build = request.last_stage == Stage::Builds && timeline.source().is_none();
        let mut releases = releases(target, cell, &labels, words);
        releases.retain(|(_, source)| source.build.is_none() || may_build);
        Self {
            runner,
            target,
            request,
            timeline,
            releases: BuildList::new(provider, target, Kind::Release, releases),
            dailies: target
                .snapshot_sources()
                .filter(|source| source.build.is_none() || may_build)
                .collect(),
            is_makers_history: true,
            indexes: OnceMap::default(),
        }
    }

    /// Leaves out the catalog's stores if `--repo` has a history of its own.
    pub async fn fit_to_repository(&mut self) {
        if let Some(git) = self.timeline.git() {
            self.is_makers_history = git.is_makers_history().await;
            self.dailies.retain(|source| self.is_makers_history || !source.is_from_catalog);
        }
    }

    pub fn has_downloads_of_commits(&self) -> bool {
        let mut stores = self.target.per_commit_sources();
        self.timeline.source().is_some()
            && stores.any(|store| self.is_makers_history || !store.is_from_catalog)
    }

    pub fn has_downloads(&self) -> bool {
        !self.releases.builds.is_empty()
            || !self.dailies.is_empty()
            || self.has_downloads_of_commits()
    }

    pub fn commits<'s>(&'s self, git: &'s GitSource<'s>, method: Method) -> Commits<'a, 's> {
        Commits::new(git, &self.runner.provider.fetcher.cache, self.target, method, self.request)
    }

    /// Returns the builds of a kind. Daily builds cannot be listed, so it guesses those `around` some points.
    pub async fn list(&self, kind: Kind, around: &[Point]) -> ToolchainResult<BuildList<'a, 'r>> {
        let Kind::Daily(number) = kind else { return Ok(self.releases.clone()) };
        let source = self.dailies[number];
        let builds = match &source.numbering {
            Numbering::Listed(index) => {
                let target = self.target.at_snapshot(source, "");
                self.indexes
                    .get(number, Box::pin(self.runner.provider.listed_builds(&target, index)))
                    .await?
            }
            _ => days_around(around.iter().filter_map(|point| point.build.date).collect()),
        };
        let builds = builds.into_iter().map(|build| (build, source)).collect();
        Ok(BuildList::new(&self.runner.provider, self.target, kind, builds))
    }
}

/// Returns the published releases that a search may use, oldest first.
fn releases<'a>(
    target: &Target<'a>,
    cell: &Cell,
    labels: &[&str],
    ends: &[String],
) -> Vec<(PublishedBuild, &'a Source)> {
    let is_version =
        |word: &str| !version::numbers(word).is_empty() && version::parse_date(word).is_none();
    // A source that lists no releases offers any word, so only one that looks like a version counts.
    let named = ends.iter().filter(|word| {
        version::is_numeric(word) || target.toolchain.releases().any(|own| own == *word)
    });
    let ends: Vec<_> = named.filter_map(|word| target.published_release(word)).collect();
    let mut others: Vec<_> = labels
        .iter()
        .filter(|label| is_version(label))
        .filter_map(|label| target.published_release(label))
        .collect();
    others.retain(|(source, release)| {
        cell.case.reason_to_skip(&target.at_release(source, release).facts_of(cell)).is_none()
    });
    // Releases come from several makers. If the ends are of one maker, the search stays there.
    if let [(one, _), (other, _)] = ends[..]
        && one.maker() == other.maker()
    {
        others.retain(|(source, _)| !source.is_from_catalog || source.maker() == one.maker());
    }
    let mut all = [ends, others].concat();
    all.sort_by_cached_key(|(_, release)| {
        (version::sort_key(release), version::is_numeric(release), release.clone())
    });
    all.dedup_by(|a, b| a.1 == b.1);
    let build = |release: String| PublishedBuild {
        id: release.clone(),
        version: Some(release),
        ..PublishedBuild::default()
    };
    all.into_iter().map(|(source, release)| (build(release), source)).collect()
}

/// Lists the days between some dates, and enough on both sides for a search to widen its range.
fn days_around(dates: Vec<Date>) -> Vec<PublishedBuild> {
    let within = |date: &Date| (*date).clamp(DAYS[0], DAYS[1]);
    let (Some(first), Some(last)) =
        (dates.iter().map(within).min(), dates.iter().map(within).max())
    else {
        return Vec::new();
    };
    let margin = ((last - first).get_days() * 4).clamp(64, 3650).days();
    let tomorrow = Offset::UTC.to_datetime(Timestamp::now()).date() + 1.day();
    let end = (last + margin).min(tomorrow.max(last));
    let days = (first.min(tomorrow) - margin).series(1.day()).take_while(|day| *day <= end);
    days.map(|day| PublishedBuild {
        id: day.to_string(),
        date: Some(day),
        ..PublishedBuild::default()
    })
    .collect()
}
