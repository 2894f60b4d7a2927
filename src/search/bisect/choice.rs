//! Chooses the suspect commit to build next.

use std::collections::BTreeSet;

use super::evidence::Findings;
use super::graph::{Commit, Graph};
use super::window::Window;

/// Returns the untried suspect that is farthest from everything tried so far.
///
/// A suspect's position is the number of suspects that it rules out if it shows the old state. If
/// all can be tested, the farthest one halves the window. Otherwise the choice moves away from the
/// untestable commits, and then finds the edges of their stretch by halving.
pub(super) fn choose(
    graph: &Graph,
    window: &Window,
    findings: &Findings,
    already_built: &BTreeSet<Commit>,
) -> Option<Commit> {
    if !window.can_narrow {
        return None;
    }
    // From here on, a suspect is identified by its index in this list. The last is `window.first`.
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
        // A commit between untestable ones is likely untestable too, the more so if there are many.
        let is_enclosed = before[place] && after[place];
        let promise = if is_enclosed { 1 } else { untestable.len().max(1).pow(2) };
        // A commit that is built costs only runs, so even a lopsided split is a gain.
        let free = !is_enclosed && already_built.contains(&suspects[place]);
        let balance = position.min(suspects.len() - position);
        (free, distance(position, &tried).saturating_mul(promise), balance)
    };
    untried.into_iter().max_by_key(merit).map(|place| suspects[place])
}

/// The distance to the nearest of `marks`, which are sorted and lie on both sides of `position`.
fn distance(position: usize, marks: &[usize]) -> usize {
    let above = marks.partition_point(|&mark| mark < position);
    (marks[above] - position).min(position - marks[above - 1])
}
