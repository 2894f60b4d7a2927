//! Figures for the manual.
//!
//! `cargo test --release measure -- --ignored --nocapture --test-threads 1`.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::flaky::flaky_search;
use super::*;

/// Prints what the searches cost, and how they ended. Each comes with its true culprit.
fn report(name: &str, searches: impl Iterator<Item = (Commit, Ending)>) {
    let (mut builds, mut runs, mut failing_runs) = (vec![], vec![], vec![]);
    let (mut found, mut ranges, mut refused, mut wrong, mut allowed) = (0, 0, 0, 0, 0.0);
    for (culprit, ending) in searches {
        builds.push(ending.builds());
        runs.push(ending.runs.len());
        failing_runs.push(ending.search.tested().values().map(|seen| seen.failures).sum());
        allowed += 1.0 - ending.confidence().unwrap_or(1.0);
        match ending.named() {
            named if named.is_empty() => refused += 1,
            named if !named.contains(&culprit) => wrong += 1,
            named if named.len() == 1 => found += 1,
            _ => ranges += 1,
        }
    }
    let spread = |counts: Vec<usize>| {
        let mean = counts.iter().sum::<usize>() as f64 / counts.len() as f64;
        format!("{mean:.1} (max {})", counts.iter().max().unwrap())
    };
    println!(
        "{name}: {found} found, {ranges} ranges, {refused} refused, {wrong} wrong \
         ({allowed:.1} allowed); builds {}, runs {}, failing runs {}",
        spread(builds),
        spread(runs),
        spread(failing_runs),
    );
}

#[test]
#[ignore = "a measurement"]
fn time_of_a_step_among_100_000_commits() {
    for reach in [50, 100_000] {
        let graph = branching(&mut Rng::with_seed(1), 100_000, reach);
        let merges = (0..100_000).filter(|&c| graph.parents(c).len() > 1).count();
        let changed = graph.descendants(&[61_803]);
        let (mut last_run, mut slowest) = (Instant::now(), Duration::ZERO);
        let ending = finish(start(&graph, 0, 99_999), |c| {
            slowest = slowest.max(last_run.elapsed());
            last_run = Instant::now();
            bug_if(changed[c])
        });
        assert_eq!(ending.found(), Some(61_803));
        println!("{merges} merges: {} builds, slowest step {slowest:.0?}", ending.builds());
    }
}

#[test]
#[ignore = "a measurement"]
fn cost_of_steady_failures_among_1000_commits() {
    let along_line = |culprit, untestable: &dyn Fn(Commit) -> bool| {
        let run = |c| if untestable(c) { unbuildable() } else { bug_if(c >= culprit) };
        (culprit, finish(start(&line(1000), 0, 1000), run))
    };
    report("regression", (1..=1000).map(|culprit| along_line(culprit, &|_| false)));
    let fix = |culprit| (culprit, finish(start(&line(1000), 1000, 0), |c| bug_if(c < culprit)));
    report("fix", (1..=1000).map(fix));
    for from in [100, 350, 600] {
        let search = |culprit| along_line(culprit, &|c| (from..from + 300).contains(&c));
        let outside = (1..from).chain(from + 301..=1000);
        report(&format!("outside 300 untestable from {from}"), outside.map(search));
        report(&format!("inside 300 untestable from {from}"), (from..=from + 300).map(search));
    }
    let mut rng = Rng::with_seed(1);
    let scattered = |culprit| {
        let broken = Vec::from_iter((0..=1000).map(|c| c % 1000 != 0 && rng.f64() < 0.2));
        along_line(culprit, &|c| broken[c])
    };
    report("a fifth untestable at random", (1..=1000).map(scattered));
    let mut with_merges = |culprit, untestable: Range<Commit>| {
        let graph = branching(&mut rng, 1001, 50);
        let changed = graph.descendants(&[culprit]);
        let run = |c| if untestable.contains(&c) { unbuildable() } else { bug_if(changed[c]) };
        (culprit, finish(start(&graph, 0, 1000), run))
    };
    report("merges", (1..=1000).map(|culprit| with_merges(culprit, 0..0)));
    let outside = (1..300).chain(700..=1000);
    report("merges, outside 300 untestable", outside.map(|culprit| with_merges(culprit, 350..650)));
}

#[test]
#[ignore = "a measurement"]
fn cost_of_flaky_failures_among_1000_commits() {
    let mut rng = Rng::with_seed(1);
    for confidence in [0.99, 0.8] {
        for rate in [0.9, 0.7, 0.3, 0.1, 0.03] {
            let searches = (0..2000).map(|_| flaky_search(&mut rng, 1000, rate, confidence));
            report(&format!("rate {rate} at confidence {confidence}"), searches);
        }
    }
    // The rates before the culprit, for 100 commits from it on, and after those.
    for rates in [[0.0, 0.3, 1.0], [0.01, 1.0, 1.0], [0.05, 1.0, 1.0], [0.02, 0.3, 0.3]] {
        let search = |culprit| {
            let era = |c| usize::from(c >= culprit) + usize::from(c >= culprit + 100);
            (culprit, finish(start(&line(1000), 0, 1000), |c| bug_if(rng.f64() < rates[era(c)])))
        };
        report(&format!("rates {rates:?}"), (1..=1000).map(search));
    }
}
