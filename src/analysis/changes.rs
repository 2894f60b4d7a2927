//! What changed between a baseline and a later run.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::axis::Position;
use crate::outcome::{Failure, Outcome};
use crate::record::{Row, Run, Standing};

/// The default is for a first night: it has no cells, so `XFAIL` judges them all.
#[derive(Default)]
pub struct Baseline {
    run: Option<String>,
    order: Vec<Position>,
    /// `None` for a broken cell that never had a verdict.
    cells: HashMap<Position, Option<Standing>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Comparison {
    /// The baseline. `None` on a first night.
    pub run: Option<String>,
    pub changes: Vec<Change>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Change {
    #[serde(flatten)]
    pub position: Position,
    #[serde(rename = "change")]
    pub kind: Kind,
    pub before: Option<Standing>,
    pub after: Option<Standing>,
    /// Whether it makes the exit status 1.
    pub fails: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    NewlyFailing,
    FailingDifferently,
    Fixed,
    Flaky,
    New,
    Gone,
    Broken,
}

impl Kind {
    pub fn words(self) -> &'static str {
        match self {
            Self::NewlyFailing => "newly failing",
            Self::FailingDifferently => "failing differently",
            Self::Fixed => "fixed",
            Self::Flaky => "flaky",
            Self::New => "new",
            Self::Gone => "gone",
            Self::Broken => "broken",
        }
    }
}

impl Baseline {
    pub fn of(run: &Run) -> Self {
        let counts = |row: &&Row| row.outcome().is_verdict() || row.outcome() == Outcome::Broken;
        let rows = || run.cells.iter().filter(counts);
        Self {
            run: Some(run.id.clone()),
            order: rows().map(|row| row.position.clone()).collect(),
            cells: rows().map(|row| (row.position.clone(), row.standing())).collect(),
        }
    }

    pub fn standing(&self, position: &Position) -> Option<&Standing> {
        self.cells.get(position)?.as_ref()
    }

    /// Whether a failure would be announced. `is_known` is what `XFAIL` says of it, which counts
    /// only where the baseline has no verdict.
    pub fn is_news(&self, position: &Position, failure: &Failure, is_known: bool) -> bool {
        self.standing(position)
            .map_or(!is_known, |before| before.failure().as_ref() != Some(failure))
    }

    /// Changes what is expected of a row from what `XFAIL` says to what the baseline does.
    pub fn judge(&self, row: &mut Row) {
        if row.outcome() == Outcome::Broken {
            row.last_verdict = self.standing(&row.position).cloned().or(row.last_verdict.take());
        } else {
            let steady = row.observation.failure().filter(|_| !row.observation.is_flaky());
            row.expected =
                steady.is_none_or(|failure| !self.is_news(&row.position, &failure, row.expected));
        }
    }

    /// The rows have to be judged. Nothing is gone from a shard, which has only a part of the grid.
    pub fn compare(&self, rows: &[Row], is_shard: bool) -> Comparison {
        let change = |position: &Position, kind, row: Option<&Row>| Change {
            position: position.clone(),
            kind,
            before: self.standing(position).cloned(),
            after: row.filter(|row| row.outcome().is_verdict()).and_then(Row::standing),
            fails: row.is_some_and(Row::is_surprise),
        };
        let mut changes: Vec<_> = (rows.iter())
            .filter_map(|row| Some(change(&row.position, self.kind_of(row)?, Some(row))))
            .collect();
        if !is_shard {
            let present: HashSet<_> = rows.iter().map(|row| &row.position).collect();
            let gone = self.order.iter().filter(|position| !present.contains(position));
            changes.extend(gone.map(|position| change(position, Kind::Gone, None)));
        }
        Comparison { run: self.run.clone(), changes }
    }

    fn kind_of(&self, row: &Row) -> Option<Kind> {
        let before = self.cells.get(&row.position);
        match (before, row.outcome()) {
            (_, Outcome::Broken) => Some(Kind::Broken),
            (_, Outcome::Skipped | Outcome::Unavailable) => before.map(|_| Kind::Gone),
            _ if row.observation.is_flaky() => Some(Kind::Flaky),
            // On a first night, every cell would be new.
            (None, _) => (self.run.is_some() || row.is_surprise()).then_some(Kind::New),
            (Some(None), _) => row.is_surprise().then_some(Kind::NewlyFailing),
            (Some(Some(before)), _) => match (before.failure(), row.observation.failure()) {
                (None, Some(_)) => Some(Kind::NewlyFailing),
                (Some(old), Some(new)) if old != new => Some(Kind::FailingDifferently),
                (Some(_), None) if before.flaky => Some(Kind::Flaky),
                (Some(_), None) => Some(Kind::Fixed),
                _ => None,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::tests::row;

    /// Plays a cell over some nights, each the next one's baseline. Returns the last change.
    fn nights(marks: &str) -> Option<(Kind, bool)> {
        let (mut baseline, mut last) = (Baseline::default(), None);
        for mark in marks.chars() {
            let mut cell = row("9", if mark == '~' { 'C' } else { mark });
            (cell.observation.runs, cell.observation.failures) = (2, u32::from(mark == '~'));
            cell.expected = mark == '.';
            baseline.judge(&mut cell);
            let cells = if mark == ' ' { Vec::new() } else { vec![cell] };
            last = baseline.compare(&cells, false).changes.pop();
            let (id, header) = Default::default();
            baseline = Baseline::of(&Run { format: 1, id, header, cells, evidence: Vec::new() });
        }
        last.map(|change| (change.kind, change.fails))
    }

    #[test]
    fn only_a_new_or_different_failure_fails_the_job() {
        for (marks, expected) in [
            (".", None),
            ("..", None),
            ("CC", None),
            (".C", Some((Kind::NewlyFailing, true))),
            ("CD", Some((Kind::FailingDifferently, true))),
            ("C.", Some((Kind::Fixed, false))),
            (".~", Some((Kind::Flaky, false))),
            ("~.", Some((Kind::Flaky, false))),
            ("~C", None),
            (" .", Some((Kind::New, false))),
            (" C", Some((Kind::New, true))),
            (". ", Some((Kind::Gone, false))),
            (".?", Some((Kind::Broken, false))),
        ] {
            assert_eq!(nights(marks), expected, "`{marks}`");
        }
    }

    #[test]
    fn broken_nights_neither_hide_a_regression_nor_invent_one() {
        assert_eq!(nights(".??C"), Some((Kind::NewlyFailing, true)));
        assert_eq!(nights("?C"), Some((Kind::NewlyFailing, true)));
        assert_eq!(nights("C??C"), None);
        assert_eq!(nights("C?."), Some((Kind::Fixed, false)));
    }
}
