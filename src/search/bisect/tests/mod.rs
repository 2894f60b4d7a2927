//! Tests the search on synthetic histories. This file has the functions that build them.

mod costs;
mod edges;
mod flaky;
mod guided;
mod histories;
mod noisy;
mod properties;

use fastrand::Rng;

use super::conclusion::*;
use super::graph::*;
use super::machine::*;
use super::*;
use crate::model::{Failure, Outcome};

const PASS: Observation = Observation::Pass;

fn crash(signature: &str) -> Observation {
    Observation::Failure(Failure::new(Outcome::Crash, signature))
}

fn unbuildable() -> Observation {
    Observation::Untestable("did not build".into())
}

fn bug_if(fails: bool) -> Observation {
    if fails { crash("bug") } else { PASS }
}

fn graph(parents: &[&[Commit]]) -> Graph {
    Graph::new(parents.iter().map(|list| list.iter().copied())).unwrap()
}

/// The commits `0..=last` in a line.
fn line(last: Commit) -> Graph {
    Graph::new((0..=last).map(|commit| commit.checked_sub(1))).unwrap()
}

/// A trunk with branches that fork from it or from each other, up to `reach` commits back. Every
/// commit descends from the first and leads to the last.
fn branching(rng: &mut Rng, size: usize, reach: usize) -> Graph {
    let mut parents = vec![vec![]];
    let mut heads = vec![0];
    for commit in 1..size - 1 {
        let head = heads.swap_remove(rng.usize(..heads.len()));
        parents.push(match rng.u8(..10) {
            0..3 if !heads.is_empty() => vec![head, heads.swap_remove(rng.usize(..heads.len()))],
            3..6 if heads.len() < 20 => {
                heads.push(head);
                vec![rng.usize(commit.saturating_sub(reach)..commit)]
            }
            _ => vec![head],
        });
        heads.push(commit);
    }
    parents.push(heads);
    Graph::new(parents).unwrap()
}

fn start(graph: &Graph, good: Commit, bad: Commit) -> Search {
    start_with(graph, good, bad, Options::default())
}

fn start_with(graph: &Graph, good: Commit, bad: Commit, options: Options) -> Search {
    Search::new(graph.clone(), good, bad, options).unwrap()
}

/// A finished search.
struct Ending {
    search: Search,
    conclusion: Conclusion,
    runs: Vec<(Commit, Observation)>,
}

fn finish(mut search: Search, mut run: impl FnMut(Commit) -> Observation) -> Ending {
    let mut runs = Vec::new();
    loop {
        match search.next() {
            Step::Done(conclusion) => return Ending { search, conclusion, runs },
            Step::Test { commit, runs: count } => {
                assert!(count > 0 && runs.len() < 100_000, "the search does not end");
                for _ in 0..count {
                    let observation = run(commit);
                    search.record(commit, observation.clone());
                    runs.push((commit, observation));
                }
            }
        }
    }
}

impl Ending {
    fn builds(&self) -> usize {
        self.search.tested().len()
    }

    fn found(&self) -> Option<Commit> {
        match self.conclusion.verdict {
            Verdict::Found { commit, .. } => Some(commit),
            _ => None,
        }
    }

    fn range(&self) -> &[Candidate] {
        match &self.conclusion.verdict {
            Verdict::Range { candidates, .. } => candidates,
            other => panic!("expected a range, got {other:?}"),
        }
    }

    /// The commits that the verdict allows for.
    fn named(&self) -> Vec<Commit> {
        match &self.conclusion.verdict {
            Verdict::Found { commit, .. } => vec![*commit],
            Verdict::Range { candidates, .. } => candidates.iter().map(|c| c.commit).collect(),
            Verdict::Refused(_) => vec![],
        }
    }

    fn confidence(&self) -> Option<f64> {
        match self.conclusion.verdict {
            Verdict::Found { confidence, .. } | Verdict::Range { confidence, .. } => {
                Some(confidence)
            }
            Verdict::Refused(_) => None,
        }
    }

    fn refusal(&self) -> String {
        match &self.conclusion.verdict {
            Verdict::Refused(refusal) => refusal.to_string(),
            other => panic!("expected a refusal, got {other:?}"),
        }
    }
}
