//! Failures that show on some runs only.

use super::*;

/// A search along a line, for a regression or a fix, of a failure that shows at `rate`.
pub fn flaky_search(rng: &mut Rng, last: Commit, rate: f64, confidence: f64) -> (Commit, Ending) {
    let (culprit, is_fix) = (rng.usize(1..=last), rng.bool());
    let (good, bad) = if is_fix { (last, 0) } else { (0, last) };
    let options = Options { confidence, ..Options::default() };
    let run = |c| bug_if((c >= culprit) != is_fix && rng.f64() < rate);
    (culprit, finish(start_with(&line(last), good, bad, options), run))
}

#[test]
fn a_thousand_searches_are_right_as_often_as_they_state() {
    let mut rng = Rng::with_seed(1);
    let (mut wrong, mut allowed) = (0.0, 0.0);
    for rate in [0.3, 0.3, 0.6, 0.9].repeat(250) {
        let (culprit, ending) = flaky_search(&mut rng, 50, rate, 0.99);
        let confidence = ending.confidence().expect("neither end is refused");
        assert!(confidence >= 0.99 && ending.found().is_some());
        allowed += 1.0 - confidence;
        wrong += f64::from(ending.found() != Some(culprit));
    }
    assert!(wrong <= allowed + 2.0 * f64::sqrt(allowed), "{wrong} wrong, {allowed} allowed");
}

#[test]
fn failures_on_a_third_or_a_tenth_of_runs_are_found() {
    let mut rng = Rng::with_seed(1);
    for rate in [0.3, 0.1].repeat(5) {
        let (culprit, ending) = flaky_search(&mut rng, 100, rate, 0.99);
        assert_eq!(ending.found(), Some(culprit));
    }
}

#[test]
fn a_lucky_pass_is_caught_by_confirmation() {
    let mut runs_at_50 = 0;
    let ending = finish(start(&line(100), 0, 100), |c| {
        runs_at_50 += usize::from(c == 50);
        bug_if(c >= 20 && (c != 50 || runs_at_50 > 6))
    });
    assert!(ending.search.tested().contains_key(&51));
    assert_eq!(ending.found(), Some(20));
}

#[test]
fn a_failure_that_never_shows_again_is_set_aside() {
    let mut fluke = Some(crash("bug"));
    let run = |c| fluke.take_if(|_| c == 50).unwrap_or(bug_if(c >= 80));
    let ending = finish(start(&line(100), 0, 100), run);
    assert_eq!(ending.found(), Some(80));
    let why_inconclusive = ending.search.tested()[&50].why_inconclusive();
    assert_eq!(why_inconclusive, Some(Why::TooRare { failures: 1, runs: 128 }));
}

#[test]
fn a_failure_that_is_rare_at_the_good_end_never_frames_a_commit() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..50 {
        let ending = finish(start(&line(50), 0, 50), |c| bug_if(c >= 40 || rng.f64() < 0.05));
        assert!(ending.found().is_none_or(|commit| commit == 40));
    }
}

#[test]
fn a_bug_with_two_signatures_is_found_by_the_commoner() {
    let mut rng = Rng::with_seed(1);
    let ending = finish(start(&line(100), 0, 100), |c| match c {
        ..37 => PASS,
        _ => crash(if rng.f64() < 0.6 { "in free" } else { "in malloc" }),
    });
    assert_eq!(ending.found(), Some(37));
}

#[test]
fn a_flaky_failure_that_changes_its_signature_gives_a_range() {
    let mut rng = Rng::with_seed(1);
    let ending = finish(start(&line(100), 0, 100), |c| match c {
        _ if c < 30 || rng.f64() > 0.3 => PASS,
        ..35 => crash("before"),
        _ => crash("after"),
    });
    assert_eq!(ending.named(), Vec::from_iter(30..=35));
}
