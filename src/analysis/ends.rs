//! Taking a search's ends from the recorded grid.

use std::collections::HashMap;

use crate::model::{Arch, Outcome, Position, Row, version};

/// One cell on two neighbouring versions, of which one passes and one fails.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub good: &'a Row,
    pub bad: &'a Row,
}

/// The different changes among the rows, each in its plainest cell. If some are surprises, only those.
pub fn changes<'a>(rows: &[&'a Row]) -> Vec<Change<'a>> {
    let mut lines = HashMap::<_, Vec<_>>::new();
    for &row in rows.iter().filter(|row| row.outcome().is_verdict()) {
        lines
            .entry(Position { version: String::new(), ..row.position.clone() })
            .or_default()
            .push(row);
    }
    let mut changes = Vec::new();
    for mut line in lines.into_values() {
        line.sort_by_cached_key(|row| version::sort_key(&row.position.version));
        changes.extend(line.windows(2).filter_map(|pair| {
            match (pair[0].outcome(), pair[1].outcome()) {
                (Outcome::Pass, Outcome::Pass) => None,
                (Outcome::Pass, _) => Some(Change { good: pair[0], bad: pair[1] }),
                (_, Outcome::Pass) => Some(Change { good: pair[1], bad: pair[0] }),
                _ => None,
            }
        }));
    }
    let is_unexpected = |change: &Change| change.good.is_unexpected() || change.bad.is_unexpected();
    if changes.iter().any(is_unexpected) {
        changes.retain(is_unexpected);
    }
    changes.sort_by_cached_key(|change| {
        let Position { arch, assertions, opt, axes, .. } = &change.bad.position;
        (change.describe(), *arch != Arch::HOST, *assertions, *opt, axes)
    });
    changes.dedup_by_key(|change| change.describe());
    changes
}

impl<'a> Change<'a> {
    fn describe(&self) -> impl Ord + use<'a> {
        let (good, bad) = (&self.good.position, &self.bad.position);
        (
            &bad.toolchain,
            version::sort_key(&bad.version),
            &good.version,
            self.bad.observation.failure(),
        )
    }
}
