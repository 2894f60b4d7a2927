//! Turns what a stage has found into the answer so far, and into the bounds of the next stage.

use super::{Narrowing, StageResult};
use crate::commands::bisect::build_list::BuildList;
use crate::commands::bisect::report::{Report, Status};
use crate::commands::bisect::revisions::Kind;
use crate::commands::bisect::stage::Finding;
use crate::commands::bisect::timeline::Point;
use crate::plan::Method;
use crate::support::digest::short_if_hash;

impl<'a> Narrowing<'a, '_, '_> {
    /// Makes a stage's finding the answer so far, and its two sides the bounds of the next stage.
    pub(super) async fn accept(
        &mut self,
        finding: &Finding,
        list: Option<&BuildList<'a, '_>>,
    ) -> StageResult {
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

    /// Records that a stage found no pair of builds, and takes over any better bound that it found.
    pub(super) fn move_bounds(&mut self, kind: Kind, better: [Option<Point>; 2]) {
        let what = if kind == Kind::Download { "download" } else { kind.noun() };
        self.note(format!("No two {what}s that could be tested show the change."));
        for (bound, point) in self.bounds.iter_mut().zip(better) {
            let Some(mut point) = point else { continue };
            let record = self.tester.record(kind, &point.build.id);
            point.build.commit = point.build.commit.or_else(|| record?.commit.clone());
            *bound = point;
        }
    }

    /// Returns the commit that a stage has found, if it has tested that commit and all its parents.
    pub(super) async fn commit_found_by(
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
        let is_clear = finding.is_found()
            && self.are_made_alike(finding.kind, witnesses.iter().chain([&first]));
        let Some(first) = commit(first).await.filter(|_| is_clear) else {
            return Ok(None);
        };
        let mut parents = git.repository.parents(&first).await?;
        if self.sources.commits(git, Method::Build).first_parent {
            parents.truncate(1);
        }
        let is_root = parents.is_empty();
        for witness in witnesses {
            let witness = commit(witness).await;
            parents.retain(|parent| Some(parent) != witness.as_ref());
        }
        Ok((finding.kind == Kind::Build || (parents.is_empty() && !is_root)).then_some(first))
    }

    /// Two makers configure one commit differently, so their builds cannot show what a commit does.
    pub(super) fn are_made_alike(
        &self,
        kind: Kind,
        ids: impl Iterator<Item = impl AsRef<str>>,
    ) -> bool {
        let makers = ids.filter_map(|id| self.tester.record(kind, id.as_ref())?.maker.as_ref());
        makers.collect::<std::collections::HashSet<_>>().len() <= 1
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
}
