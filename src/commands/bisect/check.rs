//! Keeps a stage from an answer that only a shortcut, or an earlier stretch of the failure, gives.

use std::collections::HashSet;

use super::revisions::{Kind, Revisions};
use super::stage::Finding;
use super::tester::{Record, Tester};
use crate::model::{Outcome, Position, Row, ToolchainResult};
use crate::plan::{BuildMode, Target};
use crate::search::bisect::{History, Seen};
use crate::support::digest::short_if_hash;

impl<'a> Tester<'a, '_> {
    /// Repeats the end of a search on clean builds of the very commits, if any build was incremental or
    /// any commit was taken for its parent. If the two sides of the change agree, they are all that is built.
    pub async fn checked(
        &mut self,
        revisions: &impl Revisions<'a>,
        finding: Finding,
        hints: &[HashSet<String>],
    ) -> ToolchainResult<Finding> {
        let matching = self.matching.clone();
        let seen = |record: &Record| Seen::of(&record.runs, &matching);
        let is_suspect =
            |record: &Record| record.is_incremental && seen(record).why_inconclusive().is_none();
        let Some((witnesses, first)) = finding.sides().filter(|_| finding.kind == Kind::Build)
        else {
            return Ok(finding);
        };
        let history = revisions.exact_history(&finding.history.good, &finding.history.bad).await?;
        if history.size() == finding.history.size() && !self.records.iter().any(is_suspect) {
            return Ok(finding);
        }
        self.build_mode = BuildMode::Exact;
        self.retired.extend(self.records.extract_if(.., |record| is_suspect(record)));
        // A witness may have stood in for a parent that seemed to change nothing of the build.
        let stood_in =
            |own: &&str| finding.history.parents(first).iter().any(|parent| parent == own);
        let mut is_settled = finding.is_found() && witnesses.iter().all(stood_in);
        if is_settled {
            let parents = history.parents(first).iter().map(String::as_str);
            self.test_on_clean_builds(revisions, parents.clone().chain([first])).await?;
            let fails = |id| self.seen(Kind::Build, id).fails();
            is_settled = parents.into_iter().all(|parent| fails(parent) != fails(first));
        }
        if !is_settled {
            self.test_on_clean_builds(revisions, witnesses.into_iter().chain([first])).await?;
        }
        let checked = self.narrow(revisions, &history, hints).await?;
        let is_overturned = |old: &Record| {
            self.record(old.kind, &old.id).is_some_and(|new| seen(new).fails() != seen(old).fails())
        };
        if self.retired.iter().any(is_overturned) {
            self.retired.clear();
            self.was_misled = true;
        }
        Ok(checked)
    }

    async fn test_on_clean_builds(
        &mut self,
        revisions: &impl Revisions<'a>,
        ids: impl Iterator<Item = &str>,
    ) -> ToolchainResult<()> {
        for id in ids {
            if self.record(Kind::Build, id).is_none() {
                self.runner.say(format_args!(
                    "checking the answer: building {} in an empty folder",
                    short_if_hash(id)
                ));
                self.test(revisions, id, 1).await?;
            }
        }
        Ok(())
    }

    /// The recorded verdicts of the search's cell, on any version.
    pub fn grid(&self, target: &Target) -> impl Iterator<Item = &Row> + use<'_> {
        let any_version =
            |position: &Position| Position { version: String::new(), ..position.clone() };
        let own = any_version(&target.position_of(self.cell()));
        self.recorded.iter().filter(move |row| any_version(&row.position) == own)
    }

    /// If the recorded grid has the failure come and go between the ends, tests the passing version
    /// that is nearest to the bad end. The search then finds the change that leads to that end.
    pub async fn follow_the_grid(
        &mut self,
        revisions: &impl Revisions<'a>,
        history: &History,
    ) -> ToolchainResult<()> {
        let place = |row: &Row| {
            let id = if revisions.kind().is_commit() { row.commit.as_ref()? } else { &row.release };
            history.number(id).or_else(|| history.number(&row.position.version))
        };
        let Some(bad) = history.number(&history.bad) else { return Ok(()) };
        let mut rows: Vec<_> = self
            .grid(&revisions.target(&history.bad))
            .filter_map(|row| Some((place(row)?, row)))
            .collect();
        rows.sort_by_key(|(place, _)| place.abs_diff(bad));
        let mut from_pass = rows.into_iter().skip_while(|(_, row)| row.outcome() != Outcome::Pass);
        let Some((pass, _)) = from_pass.next() else { return Ok(()) };
        let shows_failure =
            |row: &Row| row.observation.failure().is_some_and(|own| self.matching.allows(&own));
        if pass != bad && from_pass.any(|(_, row)| shows_failure(row)) {
            self.side_of(revisions, history.hash(pass), false).await?;
        }
        Ok(())
    }
}
