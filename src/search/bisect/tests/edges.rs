//! Tests bad input, options, progress and resuming.

use std::collections::BTreeSet;

use super::*;

#[test]
fn a_history_that_cannot_be_searched_is_an_error() {
    let error = |graph, good, bad| Search::new(graph, good, bad, Options::default()).unwrap_err();
    assert_eq!(error(line(3), 0, 4), InvalidHistory::UnknownEnd(4));
    assert_eq!(error(line(3), 2, 2), InvalidHistory::EqualEnds);
    assert_eq!(error(graph(&[&[], &[]]), 0, 1), InvalidHistory::UnrelatedEnds);
    let unordered = Graph::new([vec![1], vec![]]).unwrap_err();
    assert_eq!(unordered, InvalidHistory::ParentOutOfOrder { commit: 0, parent: 1 });
}

#[test]
fn any_requested_confidence_ends_in_an_answer() {
    for confidence in [-1.0, 0.0, 0.9, 0.9999, 1.0, f64::NAN] {
        let options = Options { confidence, ..Options::default() };
        let ending = finish(start_with(&line(20), 0, 20, options), |c| bug_if(c >= 7));
        assert_eq!(ending.found(), Some(7));
        assert!(ending.confidence() >= Some(confidence.min(0.999_999_999)));
    }
}

#[test]
fn commits_that_are_built_save_builds() {
    let built = BTreeSet::from([100, 130, 140, 900]);
    let options = Options { already_built: built.clone(), ..Options::default() };
    let ending = finish(start_with(&line(1000), 0, 1000, options), |c| bug_if(c >= 133));
    assert_eq!(ending.found(), Some(133));
    let tested = ending.search.tested();
    assert!(tested.keys().filter(|commit| !built.contains(commit)).count() <= 6);
}

#[test]
fn progress_counts_down_to_one_commit() {
    let search = start(&line(1000), 0, 1000);
    assert_eq!(search.progress(), Progress { commits_left: 1000, steps_left: 12 });
    let ending = finish(search, |c| bug_if(c >= 133));
    assert_eq!(ending.search.progress(), Progress { commits_left: 1, steps_left: 0 });
}

#[test]
fn replaying_the_runs_in_any_order_resumes_the_search() {
    let mut rng = Rng::with_seed(1);
    let mut ending = finish(start(&line(50), 0, 50), |c| bug_if(c >= 17 && rng.bool()));
    rng.shuffle(&mut ending.runs);
    let mut resumed = start(&line(50), 0, 50);
    for (commit, observation) in ending.runs {
        resumed.record(commit, observation);
    }
    assert_eq!(resumed.next(), Step::Done(ending.conclusion));
}

#[test]
fn ancestor_counts_agree_with_walking_the_graph() {
    let graph = branching(&mut Rng::with_seed(1), 300, 200);
    let walked = |commit| graph.ancestors(&[commit]).into_iter().filter(|&is| is).count() as u64;
    assert_eq!(graph.ancestor_counts(), Vec::from_iter((0..300).map(walked)));
}

#[test]
fn ancestor_weights_agree_with_walking_the_graph() {
    let mut rng = Rng::with_seed(1);
    let (graph, weights) =
        (branching(&mut rng, 300, 200), Vec::from_iter((0..300).map(|_| rng.u32(..))));
    let walked = |commit| {
        let ancestors = graph.ancestors(&[commit]).into_iter().zip(&weights);
        ancestors.map(|(is, &weight)| u64::from(is) * u64::from(weight)).sum::<u64>()
    };
    assert_eq!(graph.ancestor_weights(&weights), Vec::from_iter((0..300).map(walked)));
}
