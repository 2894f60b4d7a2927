//! Tests the properties that hold on any graph.

use proptest::test_runner::{Config, RngSeed};
use proptest::{prop_assert, prop_assert_eq, proptest};

use super::*;

/// Any shape at all, with several roots and octopus merges. The ends may share no history.
fn tangle(rng: &mut Rng, size: usize) -> Graph {
    let parents = (0..size).map(|commit| {
        let count = [0, 1, 1, 1, 1, 2, 2, 3][rng.usize(..8)].min(commit);
        Vec::from_iter((0..count).map(|_| rng.usize(commit.saturating_sub(5)..commit)))
    });
    Graph::new(parents).unwrap()
}

/// No weights at all, or any weights, however lopsided.
fn any_weights(rng: &mut Rng, size: usize) -> Vec<u32> {
    let count = size * usize::from(rng.u8(..4) > 0);
    (0..count).map(|_| rng.u32(..) >> rng.u32(..32)).collect()
}

fn search_of_tangle(rng: &mut Rng, size: usize) -> Option<(Graph, Search)> {
    let graph = tangle(rng, size);
    let weights = any_weights(rng, size);
    let options = Options { max_untestable: rng.usize(..10), weights, ..Options::default() };
    let (good, bad) = (rng.usize(..size), rng.usize(..size));
    Some((graph.clone(), Search::new(graph, good, bad, options).ok()?))
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn the_verdict_is_exactly_the_commits_that_fit_the_runs(
        seed: u64,
        size in 2..40usize,
        untestable_share in 0.0..0.7,
        is_fix: bool,
    ) {
        let mut rng = Rng::with_seed(seed);
        let (graph, last) = (branching(&mut rng, size, 8), size - 1);
        let culprit = rng.usize(1..size);
        let changed = graph.descendants(&[culprit]);
        let testable: Vec<_> =
            (0..size).map(|c| c == 0 || c == last || rng.f64() >= untestable_share).collect();

        let (good, bad) = if is_fix { (last, 0) } else { (0, last) };
        let weights = any_weights(&mut rng, size);
        let options = Options { max_untestable: usize::MAX, weights, ..Options::default() };
        let ending = finish(start_with(&graph, good, bad, options), |c| match testable[c] {
            true => bug_if(changed[c] != is_fix),
            false if c % 2 == 0 => unbuildable(),
            false => crash("unrelated"),
        });

        let tested = ending.search.tested();
        let fits = |&suspect: &Commit| {
            let would_change = graph.descendants(&[suspect]);
            tested.keys().all(|&c| !testable[c] || would_change[c] == changed[c])
        };
        let named = ending.named();
        prop_assert!(named.contains(&culprit));
        prop_assert_eq!(&named, &Vec::from_iter((0..size).filter(fits)));
        prop_assert!(named.iter().rev().skip(1).all(|&c| !testable[c] && tested.contains_key(&c)));
        prop_assert_eq!(ending.conclusion.looking_for == LookingFor::Fix, is_fix);
    }

    #[test]
    fn a_bug_that_comes_and_goes_is_only_blamed_on_its_cause_or_its_fix(
        seed: u64,
        size in 2..30usize,
    ) {
        let mut rng = Rng::with_seed(seed);
        let graph = tangle(&mut rng, size);
        let cause = rng.usize(..size);
        let caused = graph.descendants(&[cause]);
        let fix = rng.choice(Vec::from_iter((cause + 1..size).filter(|&c| caused[c])));
        let fixed = graph.descendants(fix.as_slice());
        let fails = |c: Commit| caused[c] && !fixed[c];
        let good = rng.choice(Vec::from_iter((0..size).filter(|&c| !fails(c))));
        let bad = rng.choice(Vec::from_iter((0..size).filter(|&c| fails(c)))).unwrap();
        let broken: Vec<_> = (0..size).map(|_| rng.f64() < 0.15).collect();

        let options = Options { weights: any_weights(&mut rng, size), ..Options::default() };
        if let Some(Ok(search)) = good.map(|c| Search::new(graph, c, bad, options)) {
            let ending = finish(search, |c| if broken[c] { unbuildable() } else { bug_if(fails(c)) });
            let culprit = match ending.conclusion.looking_for {
                LookingFor::Regression => Some(cause),
                LookingFor::Fix => fix,
            };
            let named = ending.named();
            prop_assert!(named.is_empty() || culprit.is_some_and(|c| named.contains(&c)));
        }
    }

    #[test]
    fn contradictory_runs_end_in_a_verdict_that_they_support(seed: u64, size in 2..20usize) {
        let mut rng = Rng::with_seed(seed);
        let Some((graph, mut search)) = search_of_tangle(&mut rng, size) else { return Ok(()) };
        let rates: Vec<_> = (0..=size).map(|_| [0.0, 0.0, 0.02, 0.5, 1.0][rng.usize(..5)]).collect();
        let unasked = Vec::from_iter((0..rng.usize(..10)).map(|_| rng.usize(..=size)));
        let mut run = |c: Commit| match rng.u8(..) {
            0 => unbuildable(),
            1 => crash("unrelated"),
            _ => bug_if(rng.f64() < rates[c]),
        };
        for commit in unasked {
            search.record(commit, run(commit));
            search.progress();
        }

        let ending = finish(search, run);
        if let Some(commit) = ending.found() {
            let tested = ending.search.tested();
            let is_fix = ending.conclusion.looking_for == LookingFor::Fix;
            let is_new = |c| if is_fix { tested[c].always_passes() } else { tested[c].fails() };
            prop_assert!(is_new(&commit));
            prop_assert!(!graph.parents(commit).is_empty());
            prop_assert!(!graph.parents(commit).iter().any(is_new));
            prop_assert!(ending.confidence() >= Some(0.99));
        }
    }
}
