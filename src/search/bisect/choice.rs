//! Which suspect to build next.

use std::collections::BTreeSet;

use super::evidence::Findings;
use super::graph::{Commit, Graph};
use super::window::Window;

/// The untried suspect that is farthest from everything tried so far.
///
/// A suspect's position is the number of suspects that it clears by showing the old state. With
/// nothing in the way, the farthest is the one that halves the window. With untestable commits in
/// the way, it steps clear of them, and then closes in on the edges of their stretch by halves.
pub(super) fn choose(
    graph: &Graph,
    window: &Window,
    findings: &Findings,
    already_built: &BTreeSet<Commit>,
) -> Option<Commit> {
    if !window.can_narrow {
        return None;
    }
    // From here on, a suspect goes by its place in this list. The last is `window.first`.
    let suspects = &window.suspects;
    let graph = graph.restricted_to(suspects);
    let positions = graph.ancestor_counts();
    let (untestable, untried): (Vec<_>, Vec<_>) =
        (0..suspects.len() - 1).partition(|&place| findings.contains_key(&suspects[place]));

    let mut tried = vec![0, suspects.len()];
    tried.extend(untestable.iter().map(|&place| positions[place]));
    tried.sort_unstable();
    let (before, after) = (graph.ancestors(&untestable), graph.descendants(&untestable));

    let merit = |&place: &usize| {
        let position = positions[place];
        // Between two untestable commits lies more of the same, the more surely the more there are.
        let hemmed_in = before[place] && after[place];
        let promise = if hemmed_in { 1 } else { untestable.len().max(1).pow(2) };
        // A commit that is built costs only runs, so even a lopsided split is a gain.
        let free = !hemmed_in && already_built.contains(&suspects[place]);
        let balance = position.min(suspects.len() - position);
        (free, distance(position, &tried).saturating_mul(promise), balance)
    };
    untried.into_iter().max_by_key(merit).map(|place| suspects[place])
}

/// How far `position` is from the nearest of `marks`, which ascend from below it to above it.
fn distance(position: usize, marks: &[usize]) -> usize {
    let above = marks.partition_point(|&mark| mark < position);
    (marks[above] - position).min(position - marks[above - 1])
}
