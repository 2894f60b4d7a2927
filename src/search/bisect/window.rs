//! Works out which commits may still be the culprit.

use super::conclusion::{Candidate, LookingFor, Why};
use super::evidence::{Findings, Seen};
use super::graph::{Commit, Graph};

#[derive(Debug)]
pub(super) struct Window {
    pub looking_for: LookingFor,
    /// The earliest commit known to show the new state.
    pub first: Commit,
    /// `first` and those of its ancestors that are neither cleared nor `inherited`, ascending.
    pub suspects: Vec<Commit>,
    /// Commits that show the old state and clear the suspects' parents.
    pub witnesses: Vec<Commit>,
    /// Ancestors of `first` that are not cleared, on branches that never showed the old state.
    inherited: Vec<Commit>,
    /// A cleared parent that has to show the old state itself before there is an answer.
    pub unchecked_parent: Option<Commit>,
    /// Whether a suspect is left to try, within the limit on untestable ones.
    pub can_narrow: bool,
}

/// The history of the end that shows the new state, and what is known about it.
pub(super) struct NewerHistory<'a> {
    graph: &'a Graph,
    findings: &'a Findings,
    looking_for: LookingFor,
    max_untestable: usize,
    old: Vec<Commit>,
    new: Vec<Commit>,
}

impl<'a> NewerHistory<'a> {
    pub fn new(
        graph: &'a Graph,
        findings: &'a Findings,
        looking_for: LookingFor,
        end: Commit,
        max_untestable: usize,
    ) -> Self {
        let on_side = graph.ancestors(&[end]);
        let those_that = |behave: fn(&Seen) -> bool| {
            let tested = findings.iter().filter(|&(&c, seen)| on_side[c] && behave(seen));
            tested.map(|(&commit, _)| commit).collect()
        };
        let (passing, failing) = (those_that(Seen::always_passes), those_that(Seen::fails));
        let (old, new) = match looking_for {
            LookingFor::Regression => (passing, failing),
            LookingFor::Fix => (failing, passing),
        };
        Self { graph, findings, looking_for, max_untestable, old, new }
    }

    /// The window to work on, or `None` if this side shows the new state all the way back.
    ///
    /// A commit in the new state proves a change only if an ancestor is in the old state. A branch
    /// that forked before the bug came in passes without fixing anything. So a branch with no such
    /// ancestor is set aside, and the search goes on from the next commit in the new state.
    pub fn window(&self) -> Option<Window> {
        let after_old = self.graph.descendants(&self.old);
        let mut set_aside = vec![false; self.graph.size()];
        for &first in &self.new {
            if set_aside[first] {
                continue;
            }
            let window = self.window_before(first, after_old[first], &set_aside);
            if after_old[first] || window.can_narrow || window.unchecked_parent.is_some() {
                return Some(window);
            }
            let before = self.graph.ancestors(&[first]);
            let after = self.graph.descendants(&[first]);
            for (commit, aside) in set_aside.iter_mut().enumerate() {
                *aside |= (before[commit] || after[commit]) && !after_old[commit];
            }
        }
        None
    }

    fn window_before(&self, first: Commit, after_old: bool, set_aside: &[bool]) -> Window {
        let cleared_by = self.cleared_by(first);
        let before = self.graph.ancestors(&[first]);
        let open = (0..=first).filter(|&commit| before[commit] && cleared_by[commit].is_none());
        let (inherited, suspects): (Vec<_>, Vec<_>) = open.partition(|&commit| set_aside[commit]);

        let parents = suspects.iter().chain(&inherited).flat_map(|&c| self.graph.parents(c));
        let border: Vec<_> = parents.copied().filter(|&p| cleared_by[p].is_some()).collect();
        let mut witnesses: Vec<_> = border.iter().filter_map(|&p| cleared_by[p]).collect();
        witnesses.sort_unstable();
        witnesses.dedup();

        // A range can have many parents and names no culprit, so its parents need not be tested.
        let needs_parents = suspects.len() + inherited.len() == 1 || !after_old;
        let unchecked_parent =
            border.into_iter().find(|parent| needs_parents && !self.findings.contains_key(parent));

        // Any tested suspect before `first` is untestable, or it would have moved the window.
        let is_earlier_suspect = |&&c: &&Commit| c != first && suspects.binary_search(&c).is_ok();
        let untestable = self.findings.keys().filter(is_earlier_suspect).count();
        let can_narrow = untestable + 1 < suspects.len() && untestable < self.max_untestable;

        let looking_for = self.looking_for;
        Window { looking_for, first, suspects, witnesses, inherited, unchecked_parent, can_narrow }
    }

    /// For each commit, one in the old state that shows it is not the culprit.
    fn cleared_by(&self, first: Commit) -> Vec<Option<Commit>> {
        // The old state after `first` is a lucky pass or a later change, and clears nothing.
        let after = self.graph.descendants(&[first]);
        let old: Vec<_> = self.old.iter().copied().filter(|&commit| !after[commit]).collect();
        let mut cleared_by = self.graph.nearest_descendant(&old);
        // What a parent was seen to do outweighs what was inferred.
        for &parent in self.graph.parents(first) {
            if self.new.contains(&parent) {
                cleared_by[parent] = None;
            }
        }
        cleared_by
    }
}

impl Window {
    /// Every commit that may be the culprit, parents first.
    pub fn candidates(&self, findings: &Findings) -> Vec<Candidate> {
        let candidate = |commit, otherwise| {
            let why = findings.get(&commit).and_then(Seen::why_inconclusive).unwrap_or(otherwise);
            Candidate { commit, why: (commit != self.first).then_some(why) }
        };
        let suspects = self.suspects.iter().map(|&commit| candidate(commit, Why::Untried));
        let inherited = self.inherited.iter().map(|&commit| candidate(commit, Why::Inherited));
        let mut candidates: Vec<_> = suspects.chain(inherited).collect();
        candidates.sort_by_key(|candidate| candidate.commit);
        candidates
    }

    /// Pairs `first` with each witness, in the order (failing commit, passing commit).
    pub fn contrasts(&self) -> impl Iterator<Item = (Commit, Commit)> {
        self.witnesses.iter().map(|&witness| match self.looking_for {
            LookingFor::Regression => (self.first, witness),
            LookingFor::Fix => (witness, self.first),
        })
    }
}
