//! Takes a search through its stages, each within the range that the one before it left.

use anyhow::anyhow;

use super::build_list::BuildList;
use super::cell::Subject;
use super::commits::Commits;
use super::ends::{self, Ends, oriented};
use super::prefetch::Prefetcher;
use super::report::{Report, Status};
use super::revisions::{Kind, Revisions};
use super::sources::Sources;
use super::stage::{Finding, Narrowed};
use super::tester::Tester;
use super::timeline::{Point, enclosing};
use super::{BisectRequest, Stage};
use crate::config::matrix::{Numbering, Source};
use crate::config::plan::Method;
use crate::model::ToolchainError;
use crate::search::bisect::Side;
use crate::store::Store;
use crate::support::digest::short_if_hash;
use crate::support::text::counted;
use crate::toolchain::GitSource;
use crate::workflow::runner::Runner;
use crate::workflow::{CommandError, CommandResult, OrUsage};

/// With no ends given, this many of the newest releases may be tried to find one that works.
const NEWEST_RELEASES: usize = 4;

struct Narrowing<'a, 'r, 's> {
    sources: &'s Sources<'a, 'r>,
    tester: Tester<'a, 's>,
    ends: Option<&'s Ends>,
    is_fix: bool,
    /// The older and the newer point between which the next stage looks first.
    bounds: [Point; 2],
    /// The result of the finest stage that has one.
    answer: Option<Report>,
    notes: Vec<String>,
}

/// Why a stage stopped early.
enum Stop {
    Toolchain(ToolchainError),
    Command(CommandError),
}

type StageResult = Result<(), Stop>;

pub async fn search<'a>(
    runner: &Runner<'a>,
    subject: Subject<'a>,
    request: &BisectRequest,
) -> CommandResult<Report> {
    let Subject { target, cells, ends: words } = subject;
    // With this method, cloning the repository does not ask whether to build.
    let target = target.obtained_by(Method::Download);
    let sources = Sources::new(
        runner,
        &target,
        &cells[0],
        words.as_ref().map_or(&[], |words| &words[..]),
        request,
    );
    sources.timeline.open_if_cheap().await?;
    let ends = match &words {
        Some(words) => Some(Box::pin(sources.ends(words)).await?),
        None if sources.releases.builds.len() > 1 => None,
        None => {
            return Err(CommandError::Usage(anyhow!(
                "the recorded grid has no version that passes beside one that fails, and there are no releases to try; run the case on more versions, or give --good and --bad"
            )));
        }
    };
    let mut skipped = Vec::new();
    for word in &request.skip {
        let build = Box::pin(sources.end(word)).await?.point.build;
        skipped.extend([build.id].into_iter().chain(build.commit));
    }
    let store = Store::open(&runner.project.paths.results()).or_usage()?;
    Prefetcher::beside(&runner.provider, async |prefetcher| {
        let mut narrowing = Narrowing {
            sources: &sources,
            tester: Tester::new(runner, &store, prefetcher, cells, request),
            ends: ends.as_ref(),
            is_fix: ends.as_ref().is_some_and(|ends| ends.is_fix),
            bounds: ends.as_ref().map(Ends::in_order).unwrap_or_default(),
            answer: None,
            notes: Vec::new(),
        };
        narrowing.tester.skipped.extend(skipped);
        narrowing.run().await?;
        let Narrowing { tester, answer, notes, is_fix, .. } = narrowing;
        let refusal =
            || Report::refused(is_fix, "no two builds that could be tested show the change");
        Ok(answer.unwrap_or_else(refusal).completed(&tester, &sources, notes))
    })
    .await
}

impl<'a, 's> Narrowing<'a, '_, 's> {
    async fn run(&mut self) -> CommandResult<()> {
        let Sources { dailies, target, .. } = self.sources;
        let started = match self.ends {
            Some(ends) => Box::pin(self.learn_at_bad_end(ends)).await,
            None => Box::pin(self.search_back_from_newest_release()).await,
        };
        self.go_on_after(started, false)?;
        if self.needs(Stage::Releases) && self.ends.is_some() {
            let searched = Box::pin(self.search_list(Kind::Release)).await;
            self.go_on_after(searched, false)?;
        }
        for (number, source) in dailies.iter().enumerate() {
            if self.needs(Stage::Dailies) {
                let searched = Box::pin(self.search_list(Kind::Daily(number))).await;
                self.go_on_after(searched, source.is_from_catalog)?;
            }
        }
        if self.needs(Stage::Commits) && self.sources.has_downloads_of_commits() {
            let searched = Box::pin(self.search_downloads()).await;
            self.go_on_after(
                searched,
                target.per_commit_sources().all(|source| source.is_from_catalog),
            )?;
        }
        if self.needs(Stage::Builds) {
            let searched = Box::pin(self.search_builds()).await;
            self.go_on_after(searched, false)?;
        } else if self.needs(Stage::Commits) && self.sources.timeline.source().is_some() {
            self.notes.push("The search stopped before its first build.".to_owned());
        }
        Ok(())
    }

    /// Whether the answer is still open, and the request allows a stage.
    fn needs(&self, stage: Stage) -> bool {
        let is_open = self.answer.as_ref().is_none_or(|answer| answer.status == Status::Between);
        is_open && stage <= self.sources.request.last_stage
    }

    /// Decides whether the search can do without a stage that has stopped early. It can if the user
    /// never asked for the stage's store and has no connection to it, or has declined a build.
    fn go_on_after(&mut self, result: StageResult, is_from_catalog: bool) -> CommandResult<()> {
        match result {
            Ok(()) => {}
            Err(Stop::Command(error)) => return Err(error),
            Err(Stop::Toolchain(ToolchainError::Unreachable(cause))) if is_from_catalog => {
                self.note(format!("A store of builds was left out: {cause}."));
            }
            Err(Stop::Toolchain(ToolchainError::Declined(cause))) if self.answer.is_some() => {
                self.note(format!("The search stopped, as {cause}."));
            }
            Err(Stop::Toolchain(fault)) => {
                return Err(CommandError::Machine(anyhow!(
                    "{fault}. That is no verdict on the compiler: the same command resumes the search, and --skip leaves a commit or a build out"
                )));
            }
        }
        Ok(())
    }

    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Learns the failure at the user's own bad end, so that no other failure is taken for it.
    async fn learn_at_bad_end(&mut self, ends: &Ends) -> StageResult {
        let (sources, bad) = (self.sources, &ends.bad);
        if !sources.has_downloads() {
            return Ok(());
        }
        let mut refusal = None;
        if let Some(kind) = bad.point.kind {
            let (list, id) = (sources.list(kind, &self.bounds).await?, &bad.point.build.id);
            let good = list.find(&ends.good.point).map(|_| ends.good.point.build.id.as_str());
            match self.tester.learn(&list, id, good).await {
                Ok(None) => return Ok(()),
                Ok(refused) => refusal = refused,
                Err(ToolchainError::Absent(_) | ToolchainError::Unreachable(_))
                    if bad.is_revision => {}
                Err(ToolchainError::Absent(cause)) => {
                    return Err(ends::missing(&list, id, &cause).await.into());
                }
                Err(error) => return Err(error.into()),
            }
        }
        if let (true, Some(git), Some(commit)) =
            (bad.is_revision, sources.timeline.git(), &bad.point.build.commit)
        {
            let builds = sources.commits(git, Method::Build);
            let (is_built, may_build) = (builds.cached()(commit), self.needs(Stage::Builds));
            let has_download = sources.has_downloads_of_commits() && !is_built;
            if has_download {
                match self.tester.learn(&sources.commits(git, Method::Download), commit, None).await
                {
                    Ok(None) => return Ok(()),
                    Ok(refused) => refusal = refused,
                    // The stage of downloads will meet these again, and judge them.
                    Err(ToolchainError::Absent(_) | ToolchainError::Unreachable(_)) => {}
                    Err(error) => return Err(error.into()),
                }
            }
            if is_built || may_build {
                if !is_built {
                    let cost = git.cost_of_a_build();
                    self.tester.runner.say(format_args!("no download shows the failure at the bad end, so that takes 1 build first ({cost})"));
                }
                refusal = self.tester.learn(&builds, commit, None).await?;
            } else if refusal.is_none() {
                self.note(
                    "The bad end has no download, so the failure was learned from a build near it."
                        .to_owned(),
                );
            }
        }
        self.answer = refusal.map(|refusal| Report::new(&refusal, self.is_fix));
        Ok(())
    }

    /// Looks for a regression if the newest release fails, and for a fix if it passes.
    async fn search_back_from_newest_release(&mut self) -> StageResult {
        let (list, mut ids) = (&self.sources.releases, self.sources.releases.ids());
        for _ in 0..NEWEST_RELEASES {
            let [.., _, newest] = ids[..] else { break };
            let side = self.tester.side_of(list, newest, false).await?;
            if let Side::Old | Side::New = side {
                self.is_fix = side == Side::Old;
                let guess = [ids.len() - 2, ids.len() - 1];
                if let Narrowed::To(finding) =
                    self.tester.search_near(list, &ids, guess, self.is_fix).await?
                {
                    return self.accept(&finding, Some(list)).await;
                }
                let reason = match self.is_fix {
                    true => format!(
                        "{newest} passes, and no older release that was tried shows a failure other than an error"
                    ),
                    false => format!("{newest} fails, and no older release that was tried passes"),
                };
                self.answer =
                    Some(Report::refused(self.is_fix, &format!("{reason}; give --good and --bad")));
                return Ok(());
            }
            ids.pop();
        }
        self.answer = Some(Report::refused(
            false,
            "none of the newest releases could be tested; give --good and --bad",
        ));
        Ok(())
    }

    async fn search_list(&mut self, kind: Kind) -> StageResult {
        let sources = self.sources;
        let own_ends = self.ends.filter(|ends| {
            self.answer.is_none()
                && [&ends.good, &ends.bad].iter().all(|end| end.point.kind == Some(kind))
        });
        if own_ends.is_none() && kind != Kind::Release {
            self.open_repository().await?;
        }
        let list = match sources.list(kind, &self.located_bounds().await).await {
            Err(error @ (ToolchainError::Absent(_) | ToolchainError::Unusable(_))) => match kind {
                Kind::Daily(number) if sources.dailies[number].is_from_catalog => {
                    self.note(format!("A store of builds was left out: {error}."));
                    return Ok(());
                }
                _ => return Err(ends::index_error(error).into()),
            },
            list => list?,
        };
        if let Some(ends) = own_ends {
            return self.search_between_own_ends(&list, ends).await;
        }
        let Some(guess) = self.guess_in(&list).await else { return Ok(()) };
        match self.tester.search_near(&list, &list.ids(), guess, self.is_fix).await? {
            Narrowed::To(finding) => return self.accept(&finding, Some(&list)).await,
            Narrowed::Guess(places) => {
                self.move_bounds(kind, places.map(|place| Some(list.point(place?))))
            }
        }
        Ok(())
    }

    async fn search_between_own_ends(
        &mut self,
        list: &BuildList<'a, '_>,
        ends: &Ends,
    ) -> StageResult {
        let (good, bad) = (&ends.good.point.build.id, &ends.bad.point.build.id);
        // Two revisions have the last word when they are built, whatever their releases do.
        let can_build = ends.revisions().is_some() && self.needs(Stage::Builds);
        match self.tester.search(list, good, bad).await {
            Ok(finding) if finding.is_refused() && can_build => Ok(()),
            Ok(finding) => self.accept(&finding, Some(list)).await,
            Err(ToolchainError::Absent(_) | ToolchainError::Unreachable(_)) if can_build => Ok(()),
            Err(ToolchainError::Absent(cause)) => {
                let id =
                    if self.tester.check_exists(list.kind(), bad).is_err() { bad } else { good };
                Err(ends::missing(list, id, &cause).await.into())
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Returns the places in a list that enclose the bounds, unless it has nothing between them.
    async fn guess_in(&self, list: &BuildList<'a, '_>) -> Option<[usize; 2]> {
        let timeline = &self.sources.timeline;
        let mut line: Vec<_> = (0..list.builds.len()).map(|place| list.point(place)).collect();
        for point in &mut line {
            match &point.build.commit {
                Some(commit) => point.height = timeline.height_of(commit).await,
                None if list.kind() == Kind::Release => timeline.locate(point).await,
                None => {}
            }
        }
        let is_placed =
            |point: &Point| self.bounds.iter().all(|bound| point.compare(bound).is_some());
        let is_listed =
            |(_, source): &(_, &Source)| matches!(source.numbering, Numbering::Listed(_));
        // If nothing tells where the user's own listed builds lie, any of them may help.
        let tries_all = line.len() > 1
            && !line.iter().any(is_placed)
            && !list.is_from_catalog()
            && list.builds.iter().all(is_listed);
        enclosing(&line, &self.bounds).or(tries_all.then(|| [0, line.len() - 1]))
    }

    /// Searches the downloads of merges first, since few projects publish the commits within them.
    async fn search_downloads(&mut self) -> StageResult {
        let Some(git) = self.open_repository().await? else { return Ok(()) };
        let commits = self.sources.commits(git, Method::Download);
        let mut merges = commits.clone();
        merges.first_parent = true;
        let Some((line, guess)) = self.line_of_commits().await? else { return Ok(()) };
        let ids: Vec<_> = line.iter().map(String::as_str).collect();
        match self.tester.search_near(&merges, &ids, guess, self.is_fix).await? {
            Narrowed::To(finding) => self.accept(&finding, None).await?,
            Narrowed::Guess(places) => {
                self.move_bounds(
                    Kind::Download,
                    places.map(|place| Some(Point::at_commit(ids[place?]))),
                );
                return Ok(());
            }
        }
        if self.needs(Stage::Commits) && !commits.first_parent {
            let [good, bad] =
                oriented(self.bounds.clone().map(|bound| bound.build.id), self.is_fix);
            let finding = self.tester.search(&commits, &good, &bad).await?;
            if self.commit_found_by(&finding, None).await?.is_some() {
                self.accept(&finding, None).await?;
            }
        }
        Ok(())
    }

    async fn search_builds(&mut self) -> StageResult {
        let Some(git) = self.open_repository().await? else { return Ok(()) };
        let commits = self.sources.commits(git, Method::Build);
        let revisions = self.ends.and_then(Ends::revisions);
        let bounds = oriented(self.bounds.clone().map(|bound| bound.build.commit), self.is_fix);
        let has_narrowed = revisions
            .is_none_or(|ends| ends.map(Some) != [bounds[0].as_deref(), bounds[1].as_deref()]);
        if has_narrowed {
            if let Some((line, guess)) = self.line_of_commits().await? {
                let ids: Vec<_> = line.iter().map(String::as_str).collect();
                self.announce_builds(&commits, guess.map(|place| ids[place])).await?;
                if let Narrowed::To(finding) =
                    self.tester.search_near(&commits, &ids, guess, self.is_fix).await?
                {
                    return self.accept(&finding, None).await;
                }
            }
            if revisions.is_none() {
                self.note(
                    "The commits that could be built from git do not show the change.".to_owned(),
                );
            }
        }
        let Some([good, bad]) = revisions else { return Ok(()) };
        self.announce_builds(&commits, [good, bad]).await?;
        let finding = self.tester.search(&commits, good, bad).await?;
        match Report::new(&finding, self.is_fix).reason {
            Some(reason) if self.answer.is_some() => {
                self.note(format!("Builds from git do not show the change: {reason}."))
            }
            _ => self.accept(&finding, None).await?,
        }
        Ok(())
    }

    async fn announce_builds(
        &self,
        commits: &Commits<'a, '_>,
        [one, other]: [&str; 2],
    ) -> StageResult {
        let (count, is_built) =
            (commits.history(one, other).await?.size().saturating_sub(1), commits.cached());
        let ends = [one, other].into_iter().filter(|end| !is_built(end)).count();
        let builds = count.next_power_of_two().ilog2() as usize + ends;
        self.tester.runner.say(format_args!(
            "{} left, which will take about {} ({})",
            counted(count, "commit"),
            counted(builds, "build"),
            commits.git.cost_of_a_build()
        ));
        Ok(())
    }

    /// Once there is an answer, the search can do without a catalog's repository that it cannot clone.
    async fn open_repository(&mut self) -> Result<Option<&'s GitSource<'s>>, Stop> {
        let timeline = &self.sources.timeline;
        match timeline.open().await {
            Err(error)
                if self.answer.is_some()
                    && timeline.source().is_some_and(|source| source.is_from_catalog) =>
            {
                self.note(format!(
                    "Finer steps need the compiler's repository, which could not be cloned: {error}"
                ));
                Ok(None)
            }
            git => Ok(git?),
        }
    }

    async fn located_bounds(&mut self) -> [Point; 2] {
        for bound in &mut self.bounds {
            self.sources.timeline.locate(bound).await;
        }
        self.bounds.clone()
    }

    /// The search of commits stays between the user's ends, if those are revisions.
    async fn line_of_commits(&mut self) -> anyhow::Result<Option<(Vec<String>, [usize; 2])>> {
        let limits = self.ends.and_then(Ends::revisions).map(|ends| oriented(ends, self.is_fix));
        let bounds = self.located_bounds().await;
        self.sources.timeline.line_of_commits(&bounds, limits).await
    }

    /// Records that a stage found no pair of builds, and takes over any better bound that it found.
    fn move_bounds(&mut self, kind: Kind, better: [Option<Point>; 2]) {
        let what = if kind == Kind::Download { "download" } else { kind.noun() };
        self.note(format!("No two {what}s that could be tested show the change."));
        for (bound, point) in self.bounds.iter_mut().zip(better) {
            let Some(mut point) = point else { continue };
            let record = self.tester.record(kind, &point.build.id);
            point.build.commit = point.build.commit.or_else(|| record?.commit.clone());
            *bound = point;
        }
    }

    /// Returns what is known of a build that a stage has tested.
    async fn point(&self, kind: Kind, id: &str, list: Option<&BuildList<'a, '_>>) -> Point {
        let Some(mut point) = list.and_then(|list| Some(list.point(list.place_of(id)?))) else {
            return Point::at_commit(id);
        };
        point.build.commit =
            point.build.commit.or_else(|| self.tester.record(kind, id)?.commit.clone());
        self.sources.timeline.locate(&mut point).await;
        point
    }

    /// Returns the commit that a stage has found, if it has tested that commit and all its parents.
    async fn commit_found_by(
        &self,
        finding: &Finding,
        list: Option<&BuildList<'a, '_>>,
    ) -> anyhow::Result<Option<String>> {
        let (Some((witnesses, first)), Some(git)) = (finding.sides(), self.sources.timeline.git())
        else {
            return Ok(None);
        };
        let commit = async |id| {
            git.repository.resolve(&self.point(finding.kind, id, list).await.build.commit?).await
        };
        let Some(first) = commit(first).await.filter(|_| finding.is_found()) else {
            return Ok(None);
        };
        let mut parents = git.repository.parents(&first).await?;
        if self.sources.request.first_parent {
            parents.truncate(1);
        }
        let is_root = parents.is_empty();
        for witness in witnesses {
            let witness = commit(witness).await;
            parents.retain(|parent| Some(parent) != witness.as_ref());
        }
        Ok((finding.kind == Kind::Build || (parents.is_empty() && !is_root)).then_some(first))
    }

    /// Makes a stage's finding the answer so far, and its two sides the bounds of the next stage.
    async fn accept(&mut self, finding: &Finding, list: Option<&BuildList<'a, '_>>) -> StageResult {
        let mut report = Report::new(finding, self.is_fix);
        if let Some((witnesses, first)) = finding.sides() {
            let commit = self.commit_found_by(finding, list).await?;
            let mut older = witnesses.last().map(|id| (*id).to_owned());
            if let (Some(commit), Some(git)) = (&commit, self.sources.timeline.git()) {
                report.name_commit(&git.repository, commit).await?;
                // A parent that is not in the history changes nothing of the build before it.
                let parent = git.repository.parents(commit).await?.into_iter().next();
                let has_passed = |parent: &String| {
                    witnesses.contains(&parent.as_str()) || finding.history.number(parent).is_none()
                };
                older = parent
                    .filter(|parent| finding.kind.is_commit() && has_passed(parent))
                    .or(older);
            } else if finding.kind != Kind::Build {
                report.leave_between();
            }
            if let Some(older) = older {
                self.bounds = [
                    self.point(finding.kind, &older, list).await,
                    self.point(finding.kind, first, list).await,
                ];
                report.set_neighbours(&self.bounds);
                if report.status == Status::Between {
                    let [old, new] =
                        self.bounds.each_ref().map(|bound| short_if_hash(&bound.build.id));
                    self.tester.runner.say(format_args!("the change lies between {old} and {new}"));
                }
            }
        }
        self.answer = Some(report);
        Ok(())
    }
}

impl From<ToolchainError> for Stop {
    fn from(error: ToolchainError) -> Self {
        Self::Toolchain(error)
    }
}

impl From<anyhow::Error> for Stop {
    fn from(error: anyhow::Error) -> Self {
        Self::Toolchain(error.into())
    }
}

impl From<CommandError> for Stop {
    fn from(error: CommandError) -> Self {
        Self::Command(error)
    }
}
