//! Searches with hints, and searches that test several commits at once.

use super::*;

/// Returns the builds of a search along 1,000 commits, ends included.
fn builds(hinted: &[Commit], culprit: Commit) -> usize {
    let ids: Vec<_> = (0..=1000).map(|commit| commit.to_string()).collect();
    let history = History::line(ids.iter().map(String::as_str), "0", "1000");
    let weights = history.weights(&[hinted.iter().map(Commit::to_string).collect()]);
    let ending = finish(history.search(Options { weights, ..Options::default() }).unwrap(), |c| {
        bug_if(c >= culprit)
    });
    assert_eq!(ending.found(), Some(culprit));
    ending.builds()
}

#[test]
fn a_right_hint_saves_builds_and_a_wrong_one_costs_at_most_two() {
    let mut rng = Rng::with_seed(1);
    let scattered: Vec<_> = (0..15).map(|_| rng.usize(1..=1000)).collect();
    for hinted in [scattered, (1..=15).map(|at| at * 64).collect(), (400..415).collect()] {
        let total: usize = hinted.iter().map(|&culprit| builds(&hinted, culprit)).sum();
        assert!(total <= 9 * hinted.len(), "{total} builds for {hinted:?}");
        for culprit in (1..=1000).step_by(37).chain([1000]) {
            assert!(builds(&hinted, culprit) <= 14, "{culprit} beside {hinted:?}");
        }
    }
    assert_eq!(builds(&[], 617), 12);
}

#[test]
fn three_commits_at_once_take_half_the_rounds() {
    for culprit in [1, 333, 617, 1000] {
        let (mut search, mut rounds) = (start(&line(1000), 0, 1000), 0);
        while let batch @ [_, ..] = &search.batch(3)[..] {
            batch.iter().for_each(|&commit| search.record(commit, bug_if(commit >= culprit)));
            rounds += 1;
        }
        assert!(rounds <= 6, "{rounds} rounds for {culprit}");
        assert_eq!(finish(search, |c| bug_if(c >= culprit)).found(), Some(culprit));
    }
}
