//! Goes on from a merge that rolls up several pull requests to the one of them that makes the change.

use super::{Narrowing, StageResult};
use crate::commands::bisect::ends::oriented;
use crate::commands::bisect::report::{Report, Status};
use crate::commands::bisect::revisions::Kind;
use crate::commands::bisect::rollup::{RollupBuilds, build_of, request_in};
use crate::plan::Method;
use crate::search::bisect::Side;
use crate::support::digest::short;
use crate::support::text::joined;

impl Narrowing<'_, '_, '_> {
    /// The builds are not cumulative, so each is tried. The rollup stays the answer unless just one
    /// of them shows the change.
    pub(super) async fn enter_rollup(&mut self) -> StageResult {
        let answer = self
            .answer
            .as_ref()
            .filter(|own| own.status == Status::Found && own.kind() == Some(Kind::Download));
        let found = answer.and_then(|own| {
            Some((
                own.commit.clone()?,
                request_in(&own.details.as_ref()?.subject)?,
                own.is_for_fix(),
            ))
        });
        let listing = self
            .sources
            .target
            .per_commit_sources()
            .find_map(|own| Some((own, own.rollups.as_ref()?)));
        let (Some((merge, number, is_fix)), Some((store, rollups)), Some(git)) =
            (found, listing, self.sources.timeline.git())
        else {
            return Ok(());
        };
        let [parent, _] = &git.repository.parents(&merge).await?[..] else { return Ok(()) };
        let inner = git.repository.merges_within(&merge).await?.into_iter().rev();
        let requests = Vec::from_iter(
            inner.filter_map(|(commit, subject)| Some((request_in(&subject)?, commit))),
        );
        if requests.is_empty() {
            return Ok(());
        }
        let comments =
            self.tester.runner.provider.fetcher.github_comments(&rollups.github, number).await;
        let tables = match comments
            .map(|all| Vec::from_iter(all.into_iter().filter(|own| own.contains(&rollups.comment))))
        {
            Ok(tables) if !tables.is_empty() => tables.join("\n"),
            failed => {
                let cause = failed.map_or_else(
                    |error| error.to_string(),
                    |_| "no comment on it lists them".to_owned(),
                );
                self.remarks.push(format!("This is the rollup #{number}, and the builds of its pull requests were not tested: {cause}."));
                return Ok(());
            }
        };
        let trunk = self.sources.commits(git, Method::Download);
        let builds = RollupBuilds { trunk, parent: parent.clone(), store };
        let (mut showing, mut untested) = (Vec::new(), Vec::new());
        for (request, commit) in &requests {
            let build = build_of(*request, &tables).filter(|own| own != parent);
            let side = match build {
                Some(build) => self.tester.side_of(&builds, build, is_fix).await?,
                None => Side::Missing,
            };
            match (side, build) {
                (Side::New, Some(build)) => showing.push((*request, commit, build)),
                (Side::Old, _) => {}
                _ => untested.push(*request),
            }
        }
        let listed = |numbers: &[u64]| joined(numbers.iter().map(|own| format!("#{own}")), ", ");
        let mut remark = match showing[..] {
            [] => format!(
                "This is the rollup #{number}. None of its pull requests that were tested makes the change alone."
            ),
            _ => format!(
                "This is the rollup #{number}. These of its pull requests make the change alone: {}.",
                listed(&Vec::from_iter(showing.iter().map(|own| own.0)))
            ),
        };
        if let [(request, commit, build)] = showing[..] {
            let [good, bad] = oriented([parent.as_str(), build], is_fix);
            let finding = self.tester.search(&builds, good, bad).await?;
            if finding.is_found() {
                let mut report = Report::new(&finding, is_fix);
                report.name_commit(&git.repository, commit).await?;
                report.set_request(request, parent, build);
                self.answer = Some(report);
                remark = format!(
                    "This is the pull request #{request} of the rollup #{number} ({}). It was tested as {}, which merges it alone onto the rollup's parent.",
                    short(&merge),
                    short(build)
                );
            }
        }
        self.remarks.push(remark);
        if !untested.is_empty() {
            self.remarks.push(format!("No verdict could be had on {}.", listed(&untested)));
        }
        Ok(())
    }
}
