//! Drives a search: it checks the ends and the merge bases, narrows the range, and confirms.

use std::collections::{BTreeMap, BTreeSet};

use super::choice::choose;
use super::conclusion::{Conclusion, LookingFor, Refusal, Role, Verdict};
use super::evidence::{Findings, Log, Matching, Observation, Seen};
use super::graph::{Commit, Graph, InvalidHistory};
use super::window::{NewerHistory, Window};
use crate::model::Failure;
use crate::search::odds::{self, PATIENCE, Rate};

/// The fewest passes required at the good end, however reliably the bad end fails.
const GOOD_END_PASSES: usize = 8;

/// The runs allowed at a bad end that only fails in another way. Each may be a slow timeout.
const WRONG_FAILURE_RUNS: usize = 16;
/// The accepted chance of mistaking a bad commit for a good one while narrowing. Confirmation
/// catches such a mistake, so it costs only builds.
const DETOUR_RISK: f64 = 0.005;
/// The passes required while narrowing, if every run at a bad commit has failed so far.
const STEADY_PASSES: usize = 2;

#[derive(Debug, Clone, PartialEq)]
pub struct Options {
    /// The minimum confidence of the answer. It is clamped between 0.5 and 0.999999999.
    pub confidence: f64,
    pub matching: Matching,
    /// Commits that cost no build. They are tried first.
    pub already_built: BTreeSet<Commit>,
    /// Settle for a range once this many of the commits left have proved untestable. At least 1.
    pub max_untestable: usize,
    /// How likely each commit is to be the one. Weights only order the tests, and may be empty.
    pub weights: Vec<u32>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            confidence: 0.99,
            matching: Matching::Learn,
            already_built: BTreeSet::new(),
            max_untestable: 32,
            weights: Vec::new(),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "there is only one at a time")]
pub enum Step {
    /// Run the case this many times and record each run. It is fine to stop early and ask again.
    Test {
        commit: Commit,
        runs: usize,
    },
    Done(Conclusion),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Progress {
    /// The commits that may still be the culprit.
    pub commits_left: usize,
    /// The commits still to test, if all of them can be tested.
    pub steps_left: usize,
}

#[derive(Debug, Clone)]
pub struct Search {
    graph: Graph,
    good: Commit,
    bad: Commit,
    merge_bases: Vec<Commit>,
    options: Options,
    log: Log,
}

impl Search {
    pub fn new(
        graph: Graph,
        good: Commit,
        bad: Commit,
        options: Options,
    ) -> Result<Self, InvalidHistory> {
        if good.max(bad) >= graph.size() {
            return Err(InvalidHistory::UnknownEnd(good.max(bad)));
        }
        if good == bad {
            return Err(InvalidHistory::EqualEnds);
        }
        let merge_bases = graph.merge_bases(good, bad);
        if merge_bases.is_empty() {
            return Err(InvalidHistory::UnrelatedEnds);
        }
        Ok(Self { graph, good, bad, merge_bases, options, log: Log::default() })
    }

    /// Adds one run, asked for or not. A commit outside the graph is ignored.
    pub fn record(&mut self, commit: Commit, observation: Observation) {
        if commit < self.graph.size() {
            self.log.record(commit, observation);
        }
    }

    /// What to do now. It depends only on the runs recorded, and not on their order.
    pub fn next(&self) -> Step {
        let findings = self.tested();
        self.check_bad_end(&findings)
            .or_else(|| repeat_lone_failure(&findings))
            .or_else(|| self.check_good_end(&findings))
            .or_else(|| repeat_until_settled(&findings))
            .or_else(|| self.check_merge_bases(&findings))
            .unwrap_or_else(|| self.narrow(&findings))
    }

    /// What was seen at each commit that has been tested.
    pub fn tested(&self) -> BTreeMap<Commit, Seen> {
        self.log.findings(self.bad, &self.options.matching)
    }

    /// Returns up to `count` untested commits that are worth testing at the same time.
    pub fn batch(&self, count: usize) -> Vec<Commit> {
        let findings = self.tested();
        let mut starts = [&[self.bad, self.good], &self.merge_bases[..]].concat();
        let mut listed = BTreeSet::new();
        starts.retain(|commit| !findings.contains_key(commit) && listed.insert(*commit));
        starts.truncate(count);
        match self.window(&findings) {
            Some(window) if starts.is_empty() => {
                choose(&self.graph, &window, &findings, &self.options, count)
            }
            _ => starts,
        }
    }

    /// Guesses which commit will be tested after `current`, which is assumed to pass if nothing
    /// is known of it yet.
    pub fn likely_after(&self, current: Commit) -> Option<Commit> {
        let mut findings = self.tested();
        if current == self.bad && !findings.contains_key(&self.good) {
            return Some(self.good);
        }
        findings.entry(current).or_insert(Seen { runs: 1, passes: 1, ..Seen::default() });
        let base = self.merge_bases.iter().find(|base| !findings.contains_key(base));
        let next =
            || choose(&self.graph, &self.window(&findings)?, &findings, &self.options, 1).pop();
        base.copied().or_else(next)
    }

    /// The tested commits on which the answer may yet rest: the ends, and the window's edges.
    pub fn still_needed(&self) -> Vec<Commit> {
        let edges = self
            .window(&self.tested())
            .map(|window| [window.witnesses, vec![window.first]].concat());
        [vec![self.good, self.bad], edges.unwrap_or_default()].concat()
    }

    /// The runs without the failure after which a commit is taken to pass, on the way.
    pub fn passes_needed(&self) -> usize {
        runs_to_move_on(&self.tested())
    }

    /// The failure as the bad end has shown it so far.
    pub fn failure(&self) -> Option<&Failure> {
        self.log.learned(self.bad, &self.options.matching)
    }

    pub fn progress(&self) -> Progress {
        let findings = self.tested();
        let mut starts = BTreeSet::from([self.good, self.bad]);
        starts.extend(&self.merge_bases);
        starts.retain(|commit| !findings.contains_key(commit));
        let commits_left = match self.window(&findings) {
            Some(window) if starts.is_empty() => window.candidates(&findings).len(),
            _ => self.graph.size() - self.merge_bases.len(),
        };
        let halvings = commits_left.next_power_of_two().ilog2() as usize;
        Progress { commits_left, steps_left: starts.len() + halvings }
    }

    /// Learns the failure, and how often it shows.
    fn check_bad_end(&self, findings: &Findings) -> Option<Step> {
        let Some(seen) = findings.get(&self.bad) else { return Some(first_run(self.bad)) };
        if seen.fails() {
            return self.collect_failures(self.bad, seen);
        }
        let runs = if seen.passes == 0 { WRONG_FAILURE_RUNS } else { PATIENCE };
        await_failure(self.bad, seen, runs)
            .or_else(|| Some(self.refuse(Role::BadEnd, self.bad, findings)))
    }

    fn check_good_end(&self, findings: &Findings) -> Option<Step> {
        let Some(seen) = findings.get(&self.good) else { return Some(first_run(self.good)) };
        if !seen.always_passes() {
            return Some(self.refuse(Role::GoodEnd, self.good, findings));
        }
        let runs = runs_to_move_on(findings).max(GOOD_END_PASSES);
        await_failure(self.good, seen, runs)
    }

    /// If any merge base fails, the search is for a fix, and the others need no test.
    fn check_merge_bases(&self, findings: &Findings) -> Option<Step> {
        let untested = self.merge_bases.iter().find(|base| !findings.contains_key(base))?;
        (!self.a_merge_base_fails(findings)).then(|| first_run(*untested))
    }

    fn a_merge_base_fails(&self, findings: &Findings) -> bool {
        self.merge_bases.iter().any(|base| findings.get(base).is_some_and(Seen::fails))
    }

    /// When no merge base gives the direction, the change is looked for on one side and then on
    /// the other. A change that is seen from parent to child is real whatever the base does.
    fn window(&self, findings: &Findings) -> Option<Window> {
        let limit = self.options.max_untestable.max(1);
        let look = |what, end| NewerHistory::new(&self.graph, findings, what, end, limit).window();
        if self.a_merge_base_fails(findings) {
            look(LookingFor::Fix, self.good)
        } else {
            look(LookingFor::Regression, self.bad).or_else(|| look(LookingFor::Fix, self.good))
        }
    }

    fn narrow(&self, findings: &Findings) -> Step {
        let Some(window) = self.window(findings) else {
            return self.refuse(Role::MergeBase, self.merge_bases[0], findings);
        };
        choose(&self.graph, &window, findings, &self.options, 1)
            .pop()
            .or(window.unchecked_parent)
            .map(first_run)
            .or_else(|| self.confirm(&window, findings))
            .unwrap_or_else(|| self.conclude(window, findings))
    }

    /// Measures the failure right at the change, where it may be rarer than at the bad end, and
    /// runs the passing side until luck is ruled out. A failure there simply moves the window.
    fn confirm(&self, window: &Window, findings: &Findings) -> Option<Step> {
        let risk = self.risk() / chances_to_err(findings);
        window.contrasts().find_map(|(failing, passing)| {
            let seen = &findings[&failing];
            self.collect_failures(failing, seen).or_else(|| {
                await_failure(passing, &findings[&passing], seen.rate().passes_for(risk))
            })
        })
    }

    fn conclude(&self, window: Window, findings: &Findings) -> Step {
        let luck = window
            .contrasts()
            .map(|(failing, passing)| findings[&failing].rate().chance_of(findings[&passing].runs))
            .fold(0.0, f64::max);
        let confidence = 1.0 - luck * chances_to_err(findings);
        let candidates = window.candidates(findings);

        // The change may be older than an untestable merge base, and so outside any range.
        let is_untestable_root = |&&base: &&Commit| {
            self.graph.parents(base).is_empty() && candidates.iter().any(|c| c.commit == base)
        };
        if window.looking_for == LookingFor::Regression
            && let Some(&base) = self.merge_bases.iter().find(is_untestable_root)
        {
            return self.refuse(Role::MergeBase, base, findings);
        }

        let Window { looking_for, first: commit, witnesses, .. } = window;
        let verdict = match candidates.len() {
            1 => Verdict::Found { commit, witnesses, confidence },
            _ => Verdict::Range { candidates, witnesses, confidence },
        };
        self.done(verdict, looking_for)
    }

    fn refuse(&self, role: Role, commit: Commit, findings: &Findings) -> Step {
        let seen = findings.get(&commit).cloned().unwrap_or_default();
        let bad_is_older = self.merge_bases == [self.bad];
        let looking_for = if bad_is_older { LookingFor::Fix } else { LookingFor::Regression };
        self.done(Verdict::Refused(Refusal { role, commit, seen }), looking_for)
    }

    fn done(&self, verdict: Verdict, looking_for: LookingFor) -> Step {
        Step::Done(Conclusion { verdict, looking_for, failure: self.failure().cloned() })
    }

    fn collect_failures(&self, commit: Commit, seen: &Seen) -> Option<Step> {
        let runs = odds::failures_for(self.risk()).saturating_sub(seen.failures);
        (runs > 0).then_some(Step::Test { commit, runs })
    }

    /// The accepted chance of a wrong answer.
    fn risk(&self) -> f64 {
        let risk = 1.0 - self.options.confidence;
        if risk > 1e-9 { risk.min(0.5) } else { 1e-9 }
    }
}

/// Counts the commits that were judged. Any could have passed by luck, so they share the risk.
fn chances_to_err(findings: &Findings) -> f64 {
    findings.values().filter(|seen| seen.failures > 0 || seen.always_passes()).count() as f64
}

fn first_run(commit: Commit) -> Step {
    Step::Test { commit, runs: 1 }
}

/// Asks for up to `total` runs of a commit that has yet to show the failure. The batches double,
/// since the first failure makes the rest needless.
fn await_failure(commit: Commit, seen: &Seen, total: usize) -> Option<Step> {
    let runs = total.saturating_sub(seen.runs).min(seen.runs);
    let undecided = seen.failures == 0 && seen.untestable.is_none();
    (undecided && runs > 0).then_some(Step::Test { commit, runs })
}

/// One failure among passes may be a fluke. It has to show again before it counts for anything.
fn repeat_lone_failure(findings: &Findings) -> Option<Step> {
    let is_lone = |seen: &Seen| seen.fails() && seen.failures == 1 && seen.runs > 1;
    let (&commit, _) = findings.iter().find(|(_, seen)| is_lone(seen))?;
    Some(Step::Test { commit, runs: 1 })
}

/// Reruns earlier commits too, since their passes prove less if the failure turns out to be rarer.
fn repeat_until_settled(findings: &Findings) -> Option<Step> {
    let total = runs_to_move_on(findings);
    findings.iter().find_map(|(&commit, seen)| await_failure(commit, seen, total))
}

/// The runs without the failure after which the search moves on from a commit.
fn runs_to_move_on(findings: &Findings) -> usize {
    let failing = || findings.values().filter(|seen| seen.fails());
    let pooled = Rate {
        failures: failing().map(|seen| seen.failures).sum(),
        runs: failing().map(|seen| seen.runs).sum(),
    };
    pooled.passes_if_flaky(DETOUR_RISK).unwrap_or(STEADY_PASSES)
}
