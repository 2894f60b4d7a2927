//! Runs one stage of a search, on any kind of revision: it asks what to test, and tests it.

use std::collections::HashSet;
use std::time::Instant;

use super::ends::oriented;
use super::pace::Pace;
use super::revisions::{Kind, Revisions};
use super::tester::Tester;
use crate::model::{Outcome, ToolchainResult};
use crate::search::bisect::{
    Commit, Conclusion, EndFinder, History, Matching, Next, Observation, Options, Search, Side,
    Step, Verdict,
};
use crate::support::digest::short_if_hash;
use crate::support::text::{counted, joined, one_line, shorten};
use crate::toolchain::BuildInputs;

/// A missing build is simply dropped from the history. After this many, the rest count as
/// untestable, which makes the search step clear of a long stretch of them.
const MAX_GAPS: usize = 128;
/// How many compilers may be downloaded, or built, in looking for two ends that disagree.
const MAX_DOWNLOADS_FOR_ENDS: usize = 12;
const MAX_BUILDS_FOR_ENDS: usize = 6;
/// An end that seemed to pass may fail a flaky case later. Then new ends are looked for.
const TRIES_AT_ENDS: usize = 3;

/// How a stage ended.
pub struct Finding {
    pub kind: Kind,
    pub history: History,
    pub conclusion: Conclusion,
}

pub enum Narrowed {
    To(Box<Finding>),
    /// No two builds showed the change. These places, if any, are better guesses for its bounds.
    Guess([Option<usize>; 2]),
}

impl Finding {
    pub fn is_found(&self) -> bool {
        matches!(self.conclusion.verdict, Verdict::Found { .. })
    }

    /// The revisions that showed the old behaviour, and the first one that showed the new.
    pub fn sides(&self) -> Option<(Vec<&str>, &str)> {
        let (witnesses, first) = match &self.conclusion.verdict {
            Verdict::Found { commit, witnesses, .. } => (witnesses, *commit),
            Verdict::Range { candidates, witnesses, .. } => (witnesses, candidates.last()?.commit),
            Verdict::Refused(_) => return None,
        };
        Some((
            witnesses.iter().map(|&witness| self.history.hash(witness)).collect(),
            self.history.hash(first),
        ))
    }
    pub fn is_refused(&self) -> bool {
        matches!(self.conclusion.verdict, Verdict::Refused(_))
    }
}

impl<'a> Tester<'a, '_> {
    /// Runs the bad end until its failure and the failure's rate are known, or else refuses it.
    /// The good end, if it is given, is made ready meanwhile.
    pub async fn learn(
        &mut self,
        revisions: &impl Revisions<'a>,
        bad: &str,
        good: Option<&str>,
    ) -> ToolchainResult<Option<Finding>> {
        loop {
            let refusal = Box::pin(self.learn_on_present_builds(revisions, bad, good)).await?;
            if refusal.is_none() || !self.build_more_for_bad_end(revisions, bad) {
                return Ok(refusal);
            }
        }
    }

    async fn learn_on_present_builds(
        &mut self,
        revisions: &impl Revisions<'a>,
        bad: &str,
        good: Option<&str>,
    ) -> ToolchainResult<Option<Finding>> {
        let (kind, history) = (revisions.kind(), History::line(["", bad], "", bad));
        if self.record(kind, bad).is_none() {
            self.begin_step(revisions, bad, "the bad end", None).await?;
            let good = good
                .filter(|good| self.record(kind, good).is_none() && !self.skipped.contains(*good));
            match good {
                Some(good) if revisions.at_once() > 1 => {
                    self.prepare(revisions, &[bad, good], &[bad, good]).await
                }
                Some(good) if !revisions.is_built(good) => {
                    self.prefetcher.fetch(revisions.target(good))
                }
                _ => {}
            }
        }
        self.prepare(revisions, &[bad], &[bad]).await;
        loop {
            self.check_exists(kind, bad)?;
            let search = self.replay(kind, &history, history.search(self.options())?);
            match search.next() {
                Step::Test { commit: 1, runs } => self.test(revisions, bad, runs).await?,
                Step::Done(conclusion) => return Ok(Some(Finding { kind, history, conclusion })),
                Step::Test { .. } => {
                    self.failure = self.failure.take().or(search.failure().cloned());
                    if let (Matching::Learn, Some(failure)) = (&self.matching, &self.failure) {
                        self.matching = Matching::Exactly(failure.clone());
                    }
                    if self.spellings.is_empty() {
                        self.spellings.extend(self.failure.clone().map(|failure| (kind, failure)));
                    }
                    self.passes_needed = search.passes_needed();
                    self.keep_level();
                    return Ok(None);
                }
            }
        }
    }

    /// Searches between two ends, and refuses them if they do not behave as they are labelled.
    pub async fn search(
        &mut self,
        revisions: &impl Revisions<'a>,
        good: &str,
        bad: &str,
    ) -> ToolchainResult<Finding> {
        let mut history = revisions.history(good, bad).await?;
        if self.learn(revisions, bad, Some(good)).await?.is_none()
            && revisions.kind() == Kind::Build
        {
            history = Box::pin(self.without_unread_changes(revisions, history)).await?;
        }
        self.follow_the_grid(revisions, &history).await?;
        // The answer rests on the whole history, so wrong paths cost builds but cannot mislead it.
        if let Some(shortlist) = revisions.shortlist(&history).await? {
            let finding = self.narrow(revisions, &shortlist, &[]).await?;
            if let Verdict::Found { commit, .. } = finding.conclusion.verdict {
                for parent in history.parents(finding.history.hash(commit)) {
                    if self.record(finding.kind, parent).is_none() {
                        self.test(revisions, parent, 1).await?;
                    }
                }
            }
        }
        let hints = match self.clues(revisions, &history).await? {
            Some(clues) => revisions.hints(&history, &clues).await,
            None => Vec::new(),
        };
        let finding = self.narrow(revisions, &history, &hints).await?;
        Box::pin(self.checked(revisions, finding, &hints)).await
    }

    /// Builds the good end too, and drops the commits that change nothing that either end's build has read.
    async fn without_unread_changes(
        &mut self,
        revisions: &impl Revisions<'a>,
        history: History,
    ) -> ToolchainResult<History> {
        let (good, bad) = (history.good.as_str(), history.bad.as_str());
        if self.seen(Kind::Build, good).runs == 0 {
            self.begin_step(revisions, good, "the good end", None).await?;
            self.pace.iter_mut().for_each(|(_, pace)| pace.discard_step());
            self.prepare(revisions, &[good], &[good]).await;
            self.test(revisions, good, 1).await?;
        }
        let prefix = |id| self.record(Kind::Build, id)?.compiler()?.installed.prefix.as_deref();
        let Some(inputs) =
            prefix(good).zip(prefix(bad)).and_then(|(good, bad)| BuildInputs::of_all([good, bad]))
        else {
            return Ok(history);
        };
        let narrowed = revisions.reading(&history, &inputs).await?;
        if narrowed.size() < history.size() {
            let all = counted(history.size() - 1, "commit");
            self.runner.say(format_args!(
                "{} of {all} change files that the build reads",
                narrowed.size() - 1
            ));
        }
        Ok(narrowed)
    }

    /// Searches a line of revisions, starting from a guess at the places between which the change
    /// lies. It checks the guess first, and widens it if need be.
    pub async fn search_near(
        &mut self,
        revisions: &impl Revisions<'a>,
        line: &[&str],
        guess: [usize; 2],
        is_fix: bool,
    ) -> ToolchainResult<Narrowed> {
        let [_, failing] = oriented([Side::Old, Side::New], is_fix);
        let max_tests = if revisions.is_built(line[guess[0]]) {
            MAX_BUILDS_FOR_ENDS
        } else {
            MAX_DOWNLOADS_FOR_ENDS
        };
        let guessed = guess.map(|place| line[place]);
        if revisions.at_once() > 1 && self.failure.is_some() {
            self.prepare(revisions, &guessed, &guessed).await;
        }
        for _ in 0..TRIES_AT_ENDS {
            let mut finder = EndFinder {
                length: line.len(),
                guess,
                failing,
                max_tests,
                seen: Default::default(),
            };
            let ends = loop {
                match finder.next() {
                    Next::Test(place) => finder
                        .seen
                        .insert(place, self.side_of(revisions, line[place], is_fix).await?),
                    Next::Found(ends) => break ends,
                    Next::GiveUp => return Ok(Narrowed::Guess(finder.narrower_guess())),
                };
            };
            let [good, bad] = oriented(ends.map(|place| line[place]), is_fix);
            let finding = Box::pin(self.search(revisions, good, bad)).await?;
            if !finding.is_refused() {
                return Ok(Narrowed::To(Box::new(finding)));
            }
        }
        Ok(Narrowed::Guess([None, None]))
    }

    /// Finds out roughly how one revision behaves. If no failure is known yet, it learns this one's.
    pub async fn side_of(
        &mut self,
        revisions: &impl Revisions<'a>,
        id: &str,
        is_fix: bool,
    ) -> ToolchainResult<Side> {
        let (kind, [passing, failing]) =
            (revisions.kind(), oriented([Side::Old, Side::New], is_fix));
        let is_first = self.records.iter().all(|record| record.runs.is_empty());
        if self.record(kind, id).is_none() {
            self.begin_step(revisions, id, "looking for the ends", None).await?;
        }
        self.prepare(revisions, &[id], &[id]).await;
        loop {
            let seen = self.seen(kind, id);
            if self.check_exists(kind, id).is_err() {
                return Ok(Side::Missing);
            } else if seen.runs == 0 || (seen.always_passes() && seen.runs < self.passes_needed) {
                self.test(revisions, id, seen.runs.clamp(1, self.passes_needed - seen.runs))
                    .await?;
                self.trim(kind, &[id])?;
            } else if seen.always_passes() {
                return Ok(passing);
            } else if !seen.fails() || self.failure.is_some() {
                return Ok(if seen.fails() { failing } else { Side::Unclear });
            } else {
                // An older compiler may refuse the case only because it is too new for it.
                let is_error = |run: &Observation| matches!(run, Observation::Failure(own) if own.outcome == Outcome::Error);
                let has_error =
                    self.record(kind, id).is_some_and(|record| record.runs.iter().any(is_error));
                let is_doubtful = has_error && !is_first && self.matching == Matching::Learn;
                if is_doubtful
                    || Box::pin(self.learn_on_present_builds(revisions, id, None)).await?.is_some()
                {
                    return Ok(Side::Unclear);
                }
            }
        }
    }

    pub async fn narrow(
        &mut self,
        revisions: &impl Revisions<'a>,
        whole: &History,
        hints: &[HashSet<String>],
    ) -> ToolchainResult<Finding> {
        let (kind, is_cached) = (revisions.kind(), revisions.cached(self.build_mode));
        loop {
            self.check_exists(kind, &whole.good)?;
            self.check_exists(kind, &whole.bad)?;
            let gaps = self.gaps(kind);
            let history = if gaps.is_empty() {
                whole.clone()
            } else {
                whole.narrowed(|id| !gaps.contains(id))
            };
            let already_built = history
                .hashes()
                .filter(|id| is_cached(id))
                .flat_map(|id| history.number(id))
                .collect();
            let blank = history.search(Options {
                already_built,
                weights: history.weights(hints),
                ..self.options()
            })?;
            while self.gaps(kind) == gaps && self.check_exists(kind, &whole.good).is_ok() {
                let search = self.replay(kind, &history, blank.clone());
                match search.next() {
                    Step::Done(conclusion) => return Ok(Finding { kind, history, conclusion }),
                    Step::Test { commit, .. }
                        if self.seen(kind, history.hash(commit)).runs == 0 =>
                    {
                        Box::pin(self.visit(revisions, &history, &search, commit)).await?;
                    }
                    Step::Test { commit, runs } => {
                        self.test(revisions, history.hash(commit), runs).await?
                    }
                }
                self.passes_needed = search.passes_needed();
            }
        }
    }

    /// Makes the first run of a commit, and of any others that can be built beside it.
    async fn visit(
        &mut self,
        revisions: &impl Revisions<'a>,
        history: &History,
        search: &Search,
        commit: Commit,
    ) -> ToolchainResult<()> {
        let (kind, at_once) = (revisions.kind(), revisions.at_once());
        let batch = (at_once > 1).then(|| search.batch(at_once)).filter(|batch| !batch.is_empty());
        let ids: Vec<_> =
            batch.unwrap_or(vec![commit]).into_iter().map(|commit| history.hash(commit)).collect();
        let left = search.progress();
        let steps = left.steps_left.div_ceil((at_once + 1).ilog2() as usize);
        let what = format!(
            "{} and {} left",
            counted(left.commits_left, kind.noun()),
            counted(steps, "step")
        );
        let edges = search.still_needed().into_iter().skip(2);
        let edges = joined(edges.map(|commit| short_if_hash(history.hash(commit))), " and ");
        self.standing =
            edges.contains(' ').then(|| format!("The change lies between {edges}, with {what}."));
        self.begin_step(revisions, ids[0], &what, Some(steps)).await?;
        // A merge base decides the direction of the search, so it is an end too.
        let bases = ids.iter().copied().filter(|id| history.parents(id).is_empty());
        let ends = Vec::from_iter(bases.chain([history.good.as_str(), &history.bad]));
        self.prepare(revisions, &ids, &ends).await;
        let needed = search.still_needed().into_iter().map(|commit| history.hash(commit));
        self.trim(kind, &needed.chain(ids.iter().copied()).collect::<Vec<_>>())?;
        if !revisions.is_built(ids[0])
            && let Some(next) = search.likely_after(commit).map(|next| history.hash(next))
            && !revisions.is_built(next)
            && !self.skipped.contains(next)
        {
            self.prefetcher.guess(revisions.target(next));
        }
        for id in ids {
            self.test(revisions, id, 1).await?;
        }
        Ok(())
    }

    /// Says which revision is tested next, after `what` and the time that some steps will take.
    pub async fn begin_step(
        &mut self,
        revisions: &impl Revisions<'a>,
        id: &str,
        what: &str,
        steps_left: Option<usize>,
    ) -> ToolchainResult<()> {
        self.pace.take_if(|(kind, _)| *kind != revisions.kind());
        let (_, pace) = self
            .pace
            .get_or_insert_with(|| (revisions.kind(), Pace::new(revisions.earlier_times())));
        pace.begin_step(Instant::now(), revisions.cached(self.build_mode)(id));
        self.prefetcher.begin_step();
        let time = steps_left.and_then(|steps| pace.time_for(steps));
        let time = time.map(|time| format!(", about {} to go", humantime::format_duration(time)));
        let title = one_line(&revisions.title(id).await?);
        let line = format!(
            "{what}{}: testing {} {}",
            time.unwrap_or_default(),
            short_if_hash(id),
            shorten(&title, 60)
        );
        self.runner.say(line.trim_end());
        Ok(())
    }

    fn options(&self) -> Options {
        Options { matching: self.matching.clone(), ..self.request.options.clone() }
    }

    /// Tells a search of every run so far.
    fn replay(&self, kind: Kind, history: &History, mut search: Search) -> Search {
        for record in self.records.iter().filter(|record| record.kind == kind) {
            let Some(commit) = history.number(&record.id) else { continue };
            let gap = record.gap.iter().map(|gap| Observation::Untestable(gap.to_string()));
            record.runs.iter().cloned().chain(gap).for_each(|run| search.record(commit, run));
        }
        search
    }

    fn gaps(&self, kind: Kind) -> HashSet<String> {
        let gaps = self.records.iter().filter(|record| record.kind == kind && record.gap.is_some());
        gaps.take(MAX_GAPS).map(|record| record.id.clone()).collect()
    }

    pub fn check_exists(&self, kind: Kind, id: &str) -> ToolchainResult<()> {
        self.record(kind, id).and_then(|record| record.gap.clone()).map_or(Ok(()), Err)
    }
}
