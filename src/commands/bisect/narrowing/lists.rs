//! The stages that search a list of published builds: releases, daily builds and listed builds.

use super::{Narrowing, StageResult};
use crate::commands::bisect::Stage;
use crate::commands::bisect::build_list::BuildList;
use crate::commands::bisect::ends::{self, Ends};
use crate::commands::bisect::revisions::{Kind, Revisions};
use crate::commands::bisect::stage::Narrowed;
use crate::commands::bisect::timeline::{Point, enclosing};
use crate::matrix::{Numbering, Source};
use crate::model::ToolchainError;

impl<'a> Narrowing<'a, '_, '_> {
    pub(super) async fn search_list(&mut self, kind: Kind) -> StageResult {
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
}
