//! Chooses how much of the compiler a search builds: the least that shows the failure.

use super::revisions::{Kind, Revisions};
use super::stage::Finding;
use super::tester::Tester;
use crate::engine::runner::NEEDS_OPTIMISED;
use crate::model::{Failure, Outcome};
use crate::search::bisect::Matching;
use crate::toolchain::Lack;

impl<'a> Tester<'a, '_> {
    /// Starts with optimised builds if the failure is known to need them.
    pub fn choose_build_type(&self, revisions: &impl Revisions<'a>) {
        let mut known = Vec::from_iter(self.failure.clone());
        if let Matching::Signature(text) = &self.matching {
            let outcome =
                if text.contains("timed out") { Outcome::Timeout } else { Outcome::Crash };
            known.push(Failure::new(outcome, text));
        }
        if known.is_empty() {
            known.extend(self.recorded.iter().filter_map(|row| row.observation.failure()));
        }
        if known.iter().any(Failure::needs_optimised_compiler) {
            revisions.build_more(Lack::Optimisation);
        }
    }

    /// Turns to fuller builds if the bad end was built, and did not show the failure.
    pub fn build_more_for_bad_end(&mut self, revisions: &impl Revisions<'a>, bad: &str) -> bool {
        let lack = self
            .lack_of_untestable(bad)
            .or_else(|| self.seen(Kind::Build, bad).untestable.is_none().then_some(Lack::Either));
        lack.is_some_and(|lack| {
            self.build_more(revisions, lack, "the bad end does not show the failure")
        })
    }

    /// Turns to fuller builds if the good end was refused for what may be a lack of the build's.
    pub fn build_more_for_good_end(
        &mut self,
        revisions: &impl Revisions<'a>,
        finding: &Finding,
    ) -> bool {
        let (good, bad) = (&finding.history.good, &finding.history.bad);
        if !finding.is_refused() || !self.seen(Kind::Build, bad).fails() {
            return false;
        }
        let is_error = self.failure.as_ref().is_some_and(|own| own.outcome == Outcome::Error);
        let lack = self
            .lack_of_untestable(good)
            .or((is_error && self.seen(Kind::Build, good).fails()).then_some(Lack::Parts));
        lack.is_some_and(|lack| self.build_more(revisions, lack, "the good end does not pass"))
    }

    /// Turns to fuller builds if some commits were built, and none of them showed the failure.
    pub fn build_more_for_guess(&mut self, revisions: &impl Revisions<'a>) -> bool {
        let built =
            self.records.iter().filter(|own| own.kind == Kind::Build && own.compiler().is_some());
        let ids = Vec::from_iter(built.map(|record| &record.id));
        let lacks_speed =
            ids.iter().any(|id| self.lack_of_untestable(id) == Some(Lack::Optimisation));
        let lack = if lacks_speed { Lack::Optimisation } else { Lack::Either };
        let is_unseen = !ids.is_empty() && !ids.iter().any(|id| self.seen(Kind::Build, id).fails());
        is_unseen && self.build_more(revisions, lack, "no commit shows the failure")
    }

    /// What a compiler may lack, if it was built but could not judge the case.
    fn lack_of_untestable(&self, id: &str) -> Option<Lack> {
        let is_built = self.record(Kind::Build, id)?.compiler().is_some();
        let reason = self.seen(Kind::Build, id).untestable.filter(|_| is_built)?;
        let may_be_the_case = self.signs.as_ref().is_some_and(|signs| !signs.is_empty());
        match reason.starts_with(NEEDS_OPTIMISED) {
            true => Some(Lack::Optimisation),
            false => (!may_be_the_case).then_some(Lack::Parts),
        }
    }

    /// Forgets all that the builds so far have shown, since fuller ones take their place.
    fn build_more(&mut self, revisions: &impl Revisions<'a>, lack: Lack, why: &str) -> bool {
        let before = self.runner.provider.builder.build_type.get();
        let Some(after) = revisions.build_more(lack) else { return false };
        self.runner.say(format_args!(
            "{why} with the build type {before}, so the search goes on with {after}"
        ));
        self.records.retain(|record| record.kind != Kind::Build);
        self.spellings.retain(|(kind, _)| *kind != Kind::Build);
        self.pace = None;
        if self.spellings.is_empty() {
            (self.failure, self.log, self.diagnostic) = (None, None, None);
            self.matching = self.request.options.matching.clone();
        }
        true
    }
}
