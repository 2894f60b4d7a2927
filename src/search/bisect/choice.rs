//! Chooses the suspect commits to test next.

use super::evidence::Findings;
use super::graph::{Commit, Graph};
use super::machine::Options;
use super::window::Window;

/// How many more tests than plain halving a search may take when its hints are wrong.
const EXTRA_TESTS: u32 = 2;

/// Returns up to `count` untried suspects, each as far as can be from everything tried so far.
///
/// A suspect's position is the weight of the suspects that it rules out if it shows the old state.
/// If all can be tested, the farthest one halves the window. Otherwise the choice moves away from
/// the untestable commits, and then finds the edges of their stretch by halving.
pub(super) fn choose(
    whole: &Graph,
    window: &Window,
    findings: &Findings,
    options: &Options,
    count: usize,
) -> Vec<Commit> {
    if !window.can_narrow {
        return Vec::new();
    }
    // From here on, a suspect is identified by its index in this list. The last is `window.first`.
    let suspects = &window.suspects;
    let graph = whole.restricted_to(suspects);
    let (untestable, mut untried): (Vec<_>, Vec<_>) =
        (0..suspects.len() - 1).partition(|&place| findings.contains_key(&suspects[place]));
    let mut positions = graph.ancestor_counts();
    let is_free = |place: usize| options.already_built.contains(&suspects[place]);
    if !options.weights.is_empty() && untestable.is_empty() {
        // Whatever a guided test shows, halving must still be able to finish within the allowance.
        let allowed = (whole.size() - 1).next_power_of_two().ilog2() + EXTRA_TESTS;
        let tests =
            findings.keys().filter(|commit| !options.already_built.contains(commit)).count();
        let spent = tests.saturating_sub(2).div_ceil(count).try_into().unwrap_or(u32::MAX);
        let most_left = 1 << allowed.saturating_sub(spent).saturating_sub(1);
        let is_safe = |&place: &usize| {
            positions[place].max(suspects.len() as u64 - positions[place]) <= most_left
        };
        if untried.iter().any(is_safe) {
            untried.retain(|place| is_safe(place) || is_free(*place));
            let weight =
                |&commit: &Commit| options.weights.get(commit).map_or(1, |&own| own.max(1));
            positions = graph.ancestor_weights(&suspects.iter().map(weight).collect::<Vec<_>>());
        }
    }
    // A suspect may reach the last one only through commits that are no suspects, and outweigh it.
    let total = positions.iter().copied().max().unwrap_or(0);
    let mut tried = vec![0, total];
    tried.extend(untestable.iter().map(|&place| positions[place]));
    tried.sort_unstable();
    let (before, after) = (graph.ancestors(&untestable), graph.descendants(&untestable));
    let merit = |&place: &usize, tried: &[u64]| {
        let position = positions[place];
        // A commit between untestable ones is likely untestable too, the more so if there are many.
        let is_enclosed = before[place] && after[place];
        let promise = if is_enclosed { 1 } else { (untestable.len() as u64).max(1).pow(2) };
        // A commit that is built costs only runs, so even a lopsided split is a gain.
        let free = !is_enclosed && is_free(place);
        (free, distance(position, tried).saturating_mul(promise), position.min(total - position))
    };
    let mut chosen = Vec::new();
    for part in 1..=count as u64 {
        // Several commits at once cut the window into equal parts.
        let goal = total * part / (count as u64 + 1);
        let best =
            match count > 1 && untestable.is_empty() && !untried.iter().any(|&own| is_free(own)) {
                true => untried.iter().min_by_key(|&&place| positions[place].abs_diff(goal)),
                false => untried.iter().max_by_key(|place| merit(place, &tried)),
            };
        let Some(&best) = best else { break };
        chosen.push(suspects[best]);
        if is_free(best) {
            break;
        }
        untried.retain(|&place| place != best);
        tried.insert(tried.partition_point(|&mark| mark < positions[best]), positions[best]);
    }
    chosen
}

/// The distance to the nearest of `marks`, which are sorted and lie on both sides of `position`.
fn distance(position: u64, marks: &[u64]) -> u64 {
    let above = marks.partition_point(|&mark| mark < position);
    (marks[above] - position).min(position - marks[above - 1])
}
