//! One scripted search for each kind of history.

use super::*;

fn with_matching(matching: Matching) -> Options {
    Options { matching, ..Options::default() }
}

#[test]
fn a_line_takes_the_logarithm_and_two_builds() {
    let short = (1..=33).flat_map(|last| (1..=last).map(move |culprit| (last, culprit)));
    let long = [1, 2, 333, 500, 501, 999, 1000].map(|culprit| (1000, culprit));
    for (last, culprit) in short.chain(long) {
        let regression = finish(start(&line(last), 0, last), |c| bug_if(c >= culprit));
        let fix = finish(start(&line(last), last, 0), |c| bug_if(c < culprit));
        for ending in [regression, fix] {
            assert_eq!(ending.found(), Some(culprit));
            assert!(ending.builds() <= last.next_power_of_two().ilog2() as usize + 2);
            assert!(ending.runs.len() <= 55);
            assert!(ending.confidence() >= Some(0.99));
        }
    }
}

/// The trunk is 0, 1, 2, 6, 7, and 6 merges the branch 3, 4, 5.
fn merged() -> Graph {
    graph(&[&[], &[0], &[1], &[1], &[3], &[4], &[2, 5], &[6]])
}

#[test]
fn a_culprit_on_a_side_branch_is_found() {
    let ending = finish(start(&merged(), 0, 7), |c| bug_if(c >= 4));
    assert_eq!(ending.found(), Some(4));
}

#[test]
fn a_merge_is_the_culprit_when_both_parents_pass() {
    let ending = finish(start(&merged(), 0, 7), |c| bug_if(c >= 6));
    let Verdict::Found { commit, witnesses, .. } = ending.conclusion.verdict else {
        panic!("expected a commit");
    };
    assert_eq!((commit, witnesses), (6, vec![2, 5]));
}

#[test]
fn a_merge_is_not_blamed_while_a_parent_is_untestable() {
    let run = |c| if c == 5 { unbuildable() } else { bug_if(c >= 6) };
    assert_eq!(finish(start(&merged(), 0, 7), run).named(), [5, 6]);
}

#[test]
fn a_long_stretch_that_says_nothing_costs_few_builds() {
    let refused_flag = Observation::Failure(Failure::new(Outcome::Error, "unknown flag"));
    for why_inconclusive in [unbuildable(), crash("unrelated"), refused_flag] {
        for (culprit, builds) in [(100, 13), (300, 16), (700, 16), (900, 13)] {
            let ending = finish(start(&line(1000), 0, 1000), |c| match c {
                350..650 => why_inconclusive.clone(),
                _ => bug_if(c >= culprit),
            });
            assert_eq!(ending.found(), Some(culprit));
            assert!(ending.builds() <= builds, "{culprit}: {}", ending.builds());
        }
    }
}

#[test]
fn unbuildable_commits_around_the_culprit_give_the_exact_range() {
    let ending = finish(start(&line(100), 0, 100), |c| match c {
        40..43 => unbuildable(),
        _ => bug_if(c >= 41),
    });
    let unbuilt = Some(Why::Untestable("did not build".into()));
    let whys: Vec<_> = ending.range().iter().map(|c| c.why.clone()).collect();
    assert_eq!(ending.named(), [40, 41, 42, 43]);
    assert_eq!(whys, [unbuilt.clone(), unbuilt.clone(), unbuilt, None]);
}

#[test]
fn a_culprit_deep_in_a_stretch_gives_its_edges_and_marks_the_untried() {
    for (max_untestable, untried) in [(32, 68), (usize::MAX, 0)] {
        let options = Options { max_untestable, ..Options::default() };
        let ending = finish(start_with(&line(300), 0, 300, options), |c| match c {
            110..210 => unbuildable(),
            _ => bug_if(c >= 150),
        });
        assert_eq!(ending.named(), Vec::from_iter(110..=210));
        let marked = ending.range().iter().filter(|c| c.why == Some(Why::Untried));
        assert_eq!(marked.count(), untried);
    }
}

#[test]
fn an_island_that_builds_within_a_stretch_is_used() {
    let ending = finish(start(&line(400), 0, 400), |c| match c {
        50..130 | 160..350 => unbuildable(),
        _ => bug_if(c >= 140),
    });
    assert_eq!(ending.found(), Some(140));
}

fn moving_assertion(commit: Commit) -> Observation {
    match commit {
        ..30 => PASS,
        30..40 => crash("isLegal() at line 10"),
        _ => crash("isLegal() at line 12"),
    }
}

#[test]
fn a_signature_that_changes_gives_a_range_and_both_signatures() {
    let ending = finish(start(&line(100), 0, 100), moving_assertion);
    assert_eq!(ending.named(), Vec::from_iter(30..=40));
    let conclusion = ending.conclusion;
    assert_eq!(
        conclusion.other_failures(),
        [&Failure::new(Outcome::Crash, "isLegal() at line 10")]
    );
    assert_eq!(conclusion.failure, Some(Failure::new(Outcome::Crash, "isLegal() at line 12")));
}

#[test]
fn looser_matching_makes_a_moving_assertion_one_failure() {
    for matching in [Matching::Signature("isLegal()".into()), Matching::AnyFailure] {
        let search = start_with(&line(100), 0, 100, with_matching(matching));
        assert_eq!(finish(search, moving_assertion).found(), Some(30));
    }
}

#[test]
fn a_bad_end_older_than_the_good_one_finds_the_fix() {
    let ending = finish(start(&line(100), 100, 0), |c| bug_if(c < 61));
    assert_eq!(ending.found(), Some(61));
    assert_eq!(ending.conclusion.looking_for, LookingFor::Fix);
}

/// Two releases from 0: the good one is 1 to 4, and the bad one 5 to 8.
fn releases() -> Search {
    start(&graph(&[&[], &[0], &[1], &[2], &[3], &[0], &[5], &[6], &[7]]), 4, 8)
}

#[test]
fn release_branches_are_searched_from_the_merge_base_whatever_it_does() {
    for base in [None, Some(unbuildable()), Some(crash("unrelated"))] {
        let run = |c, fails| base.clone().filter(|_| c == 0).unwrap_or(bug_if(fails));
        let regression = finish(releases(), |c| run(c, c >= 7));
        assert_eq!(regression.found(), Some(7));
        assert_eq!(regression.conclusion.looking_for, LookingFor::Regression);

        let fix = finish(releases(), |c| run(c, !(3..=4).contains(&c)));
        assert_eq!(fix.found(), Some(3));
        assert_eq!(fix.conclusion.looking_for, LookingFor::Fix);
    }
}

#[test]
fn a_change_next_to_an_untestable_merge_base_is_refused() {
    let ending = finish(releases(), |c| if c == 0 { unbuildable() } else { bug_if(c >= 5) });
    assert_eq!(
        ending.refusal(),
        "the merge base could not be tested: did not build, \
         and no other commit tells a regression from a fix"
    );
}

/// Both 0 and 1 are merge bases of the good end, 4, and the bad end, 7.
fn criss_cross() -> Search {
    start(&graph(&[&[], &[], &[0, 1], &[2], &[3], &[1, 0], &[5], &[6]]), 4, 7)
}

#[test]
fn several_merge_bases_mean_a_fix_if_any_of_them_fails() {
    assert_eq!(finish(criss_cross(), |c| bug_if(c >= 6)).found(), Some(6));
    let fix = finish(criss_cross(), |c| bug_if(![0, 3, 4].contains(&c)));
    assert_eq!(fix.found(), Some(3));
    assert_eq!(fix.conclusion.looking_for, LookingFor::Fix);
}

#[test]
fn a_failure_that_may_come_from_an_untestable_merge_base_is_refused() {
    let ending = finish(criss_cross(), |c| if c == 1 { unbuildable() } else { bug_if(c >= 5) });
    assert!(ending.refusal().starts_with("the merge base could not be tested"));
}

/// The branch 0 to 8 forks at 0, before the trunk 9 to 13 starts, and is merged at 11.
fn early_fork() -> Graph {
    Graph::new((0..=13).map(|commit| match commit {
        0 | 9 => vec![],
        11 => vec![10, 8],
        _ => vec![commit - 1],
    }))
    .unwrap()
}

#[test]
fn a_branch_older_than_the_bug_is_not_taken_for_its_fix() {
    let ending = finish(start(&early_fork(), 13, 9), |c| bug_if((9..13).contains(&c)));
    assert_eq!(ending.found(), Some(13));
}

#[test]
fn a_fix_that_arrives_with_a_branch_older_than_the_bug_is_a_range() {
    let ending = finish(start(&early_fork(), 13, 9), |c| bug_if((9..11).contains(&c)));
    assert_eq!(ending.named(), [0, 1, 2, 3, 4, 5, 6, 7, 8, 11]);
    assert_eq!(ending.range()[4].why, Some(Why::Inherited));
}

#[test]
fn the_first_commit_of_an_early_branch_is_checked_against_its_fork_point() {
    let ending = finish(start(&early_fork(), 9, 13), |c| bug_if(![0, 9, 10].contains(&c)));
    assert_eq!(ending.found(), Some(1));
}

#[test]
fn an_end_that_contradicts_its_label_is_refused_with_what_was_seen() {
    let refusal = |good: Observation, bad: Observation| {
        let run = |c| if c == 0 { good.clone() } else { bad.clone() };
        finish(start(&line(9), 0, 9), run).refusal()
    };
    assert_eq!(refusal(PASS, PASS), "the bad end passed 64 of 64 runs");
    assert_eq!(refusal(PASS, unbuildable()), "the bad end could not be tested: did not build");
    assert_eq!(refusal(crash("a"), crash("a")), "the good end showed the failure in 1 of 1 runs");
    assert_eq!(refusal(crash("b"), crash("a")), "the good end failed in another way (crash: b)");
    let untestable = refusal(unbuildable(), crash("a"));
    assert_eq!(untestable, "the good end could not be tested: did not build");
}

#[test]
fn a_bad_end_without_the_given_signature_is_refused() {
    let options = with_matching(Matching::Signature("other".into()));
    let ending = finish(start_with(&line(9), 0, 9, options), |c| bug_if(c >= 5));
    assert_eq!(ending.refusal(), "the bad end failed in another way (crash: bug)");
    assert_eq!(ending.runs.len(), 16);
}

#[test]
fn a_hang_or_a_wrong_result_is_found_like_a_crash() {
    for outcome in [Outcome::Timeout, Outcome::WrongResult] {
        let ending = finish(start(&line(100), 0, 100), |c| match c {
            ..20 => PASS,
            45..55 => crash("same text"),
            _ => Observation::Failure(Failure::new(outcome, "same text")),
        });
        assert_eq!(ending.found(), Some(20));
        assert_eq!(ending.conclusion.failure, Some(Failure::new(outcome, "same text")));
    }
}
