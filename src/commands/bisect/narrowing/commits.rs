//! The stages that search commits: first their downloads, then builds from git.

use super::{Narrowing, StageResult};
use crate::commands::bisect::Stage;
use crate::commands::bisect::commits::Commits;
use crate::commands::bisect::ends::{Ends, oriented};
use crate::commands::bisect::report::Report;
use crate::commands::bisect::revisions::{Kind, Revisions};
use crate::commands::bisect::stage::Narrowed;
use crate::commands::bisect::timeline::Point;
use crate::plan::{BuildMode, Method};
use crate::support::text::counted;

impl<'a> Narrowing<'a, '_, '_> {
    /// Searches the downloads of merges first, since few projects publish the commits within them.
    pub(super) async fn search_downloads(&mut self) -> StageResult {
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

    pub(super) async fn search_builds(&mut self) -> StageResult {
        let Some(git) = self.open_repository().await? else { return Ok(()) };
        let commits = self.sources.commits(git, Method::Build);
        self.tester.choose_build_type(&commits);
        let revisions = self.ends.and_then(Ends::revisions);
        let bounds = oriented(self.bounds.clone().map(|bound| bound.build.commit), self.is_fix);
        let has_narrowed = revisions
            .is_none_or(|ends| ends.map(Some) != [bounds[0].as_deref(), bounds[1].as_deref()]);
        if has_narrowed {
            if let Some((line, guess)) = self.line_of_commits().await? {
                let ids: Vec<_> = line.iter().map(String::as_str).collect();
                self.announce_builds(&commits, guess.map(|place| ids[place])).await?;
                loop {
                    if let Narrowed::To(finding) =
                        self.tester.search_near(&commits, &ids, guess, self.is_fix).await?
                    {
                        return self.accept(&finding, None).await;
                    }
                    if !self.tester.build_more_for_guess(&commits) {
                        break;
                    }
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
        let mut finding = self.tester.search(&commits, good, bad).await?;
        while self.tester.build_more_for_good_end(&commits, &finding) {
            finding = self.tester.search(&commits, good, bad).await?;
        }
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
        let (count, is_built) = (
            commits.history(one, other).await?.size().saturating_sub(1),
            commits.cached(BuildMode::Clean),
        );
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

    /// The search of commits stays between the user's ends, if those are revisions.
    async fn line_of_commits(&mut self) -> anyhow::Result<Option<(Vec<String>, [usize; 2])>> {
        let limits = self.ends.and_then(Ends::revisions).map(|ends| oriented(ends, self.is_fix));
        let bounds = self.located_bounds().await;
        self.sources.timeline.line_of_commits(&bounds, limits).await
    }
}
