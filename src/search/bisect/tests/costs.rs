//! What a search among 1,000 commits may cost, and how often it may end without a commit.

use super::flaky::flaky_search;
use super::*;

/// Checks that each search names its culprit alone, and returns the most builds that one took.
fn most_builds(search: impl Fn(Commit) -> Ending, culprits: impl Iterator<Item = Commit>) -> usize {
    let builds = |culprit| {
        let ending = search(culprit);
        assert_eq!(ending.found(), Some(culprit));
        ending.builds()
    };
    culprits.step_by(41).map(builds).max().unwrap()
}

#[test]
fn a_steady_failure_takes_one_build_for_each_halving_and_the_two_ends() {
    let regression = |culprit| finish(start(&line(1000), 0, 1000), |c| bug_if(c >= culprit));
    assert_eq!(most_builds(regression, 1..=1000), 12);
    let fix = |culprit| finish(start(&line(1000), 1000, 0), |c| bug_if(c < culprit));
    assert_eq!(most_builds(fix, 1..=1000), 12);
}

#[test]
fn a_stretch_of_300_commits_that_do_not_build_costs_few_more_builds() {
    let search = |culprit| {
        let run = |c| if (350..650).contains(&c) { unbuildable() } else { bug_if(c >= culprit) };
        finish(start(&line(1000), 0, 1000), run)
    };
    let builds = most_builds(search, (1..350).chain(651..=1000));
    assert!(builds <= 24, "{builds}");
}

#[test]
fn a_failure_on_a_tenth_of_the_runs_is_found() {
    let mut rng = Rng::with_seed(1);
    let searches = (0..50).map(|_| flaky_search(&mut rng, 1000, 0.1, 0.99));
    let found = searches.filter(|(culprit, ending)| ending.found() == Some(*culprit)).count();
    assert!(found >= 48, "{found}");
}
