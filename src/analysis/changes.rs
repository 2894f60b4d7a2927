//! Compares a run with its baseline. A steady verdict is one that is not flaky.

use std::collections::{HashMap, HashSet};

use super::verdict;
use crate::model::{
    CellVerdict, Change, ChangeKind, Comparison, Failure, Outcome, Position, Row, Run,
};

/// The default value serves a job's first run: it has no cells, so `XFAIL` judges them all.
#[derive(Default)]
pub struct Baseline {
    run: Option<String>,
    /// The cells that ran in the baseline, in order. Only these can be reported as gone.
    ran: Vec<Position>,
    /// The cells of this job that did not run in the baseline, but carry an earlier steady verdict.
    carried: Vec<Position>,
    /// The last steady verdict of each cell. `None` for one that never had any.
    cells: HashMap<Position, Option<CellVerdict>>,
    flaky: HashSet<Position>,
    /// What today's rules make of the logs of failures that other rules have judged.
    rejudged: HashMap<Position, Failure>,
}

impl Baseline {
    pub fn of(run: &Run) -> Self {
        let mut baseline = Self { run: Some(run.id.clone()), ..Self::default() };
        for row in &run.cells {
            let position = &row.position;
            if row.outcome().is_verdict() || row.outcome() == Outcome::Broken {
                baseline.ran.push(position.clone());
            } else if row.steady_verdict().is_some() {
                baseline.carried.push(position.clone());
            } else {
                continue;
            }
            baseline.cells.insert(position.clone(), row.steady_verdict());
            baseline.flaky.extend(row.observation.is_flaky().then(|| position.clone()));
        }
        for (row, evidence) in run.cells.iter().zip(&run.evidence) {
            let old = row.observation.failure().filter(|old| old.details.rules != verdict::rules());
            let again = old
                .and_then(|old| verdict::rejudge(old.outcome, &evidence.log, &row.position.case));
            baseline.rejudged.extend(again.map(|again| (row.position.clone(), again)));
        }
        for (position, verdict) in run.header.baseline.iter().flat_map(|since| &since.absent) {
            baseline.carried.push(position.clone());
            baseline.cells.insert(position.clone(), Some(verdict.clone()));
        }
        baseline
    }

    /// Fills in the verdicts that this baseline lacks from a run of another job. That job's cells
    /// are not expected in this job, so they are never reported as gone.
    pub fn borrow_from(&mut self, run: &Run) {
        let other = Self::of(run);
        self.run = self.run.take().or(other.run);
        self.flaky.extend(other.flaky.into_iter().filter(|cell| !self.cells.contains_key(cell)));
        self.rejudged
            .extend(other.rejudged.into_iter().filter(|own| !self.cells.contains_key(&own.0)));
        for (position, steady_verdict) in other.cells {
            self.cells.entry(position).or_insert(steady_verdict);
        }
    }

    pub fn was_flaky(&self, position: &Position) -> bool {
        self.flaky.contains(position)
    }

    pub fn steady_verdict(&self, position: &Position) -> Option<&CellVerdict> {
        self.cells.get(position)?.as_ref()
    }

    /// Whether a failure would be reported as new. `is_known` says whether `XFAIL` predicts it,
    /// which matters only if the baseline has no verdict for the cell.
    pub fn is_new_failure(&self, position: &Position, failure: &Failure, is_known: bool) -> bool {
        let Some(before) = self.steady_verdict(position) else { return !is_known };
        before.failure().is_none_or(|old| match self.rejudged.get(position) {
            _ if old.details.rules == failure.details.rules => !old.may_be(failure),
            Some(again) => !old.may_be(failure) && !again.may_be(failure),
            // Other rules may give the same output other words, and even another outcome.
            None => old.outcome != failure.outcome && before.commit.is_some(),
        })
    }

    /// Updates a row so that the baseline, rather than `XFAIL`, decides whether it is expected.
    pub fn judge(&self, row: &mut Row) {
        if row.verdict().is_none_or(|own| own.flaky) && self.run.is_some() {
            row.last_verdict = self.steady_verdict(&row.position).cloned();
        }
        if row.outcome() != Outcome::Broken {
            let steady = row.observation.failure().filter(|_| !row.observation.is_flaky());
            row.expected = steady
                .is_none_or(|failure| !self.is_new_failure(&row.position, &failure, row.expected));
        }
    }

    /// Lists the changes in rows that have been through [`Self::judge`]. A shard has only part of
    /// the grid, so none of its missing cells is reported as gone.
    pub fn compare(&self, rows: &[Row], is_shard: bool) -> Comparison {
        let change = |position: &Position, kind, row: Option<&Row>| Change {
            position: position.clone(),
            kind,
            before: self.steady_verdict(position).cloned(),
            after: row.and_then(Row::verdict),
            fails: row.is_some_and(Row::is_unexpected),
        };
        let ran: HashSet<_> = self.ran.iter().collect();
        let kind_of = |row: &Row| self.kind_of(row, ran.contains(&row.position));
        let mut changes: Vec<_> = (rows.iter())
            .filter_map(|row| Some(change(&row.position, kind_of(row)?, Some(row))))
            .collect();
        let present: HashSet<_> = rows.iter().map(|row| &row.position).collect();
        let is_absent = |position: &&Position| !is_shard && !present.contains(position);
        let gone = self.ran.iter().filter(is_absent);
        changes.extend(gone.map(|position| change(position, ChangeKind::Gone, None)));
        let absent = self.ran.iter().chain(&self.carried).filter(is_absent);
        let absent =
            absent.filter_map(|cell| Some((cell.clone(), self.steady_verdict(cell)?.clone())));
        Comparison { run: self.run.clone(), changes, absent: absent.collect() }
    }

    fn kind_of(&self, row: &Row, ran_before: bool) -> Option<ChangeKind> {
        let (before, was_flaky) = (self.cells.get(&row.position), self.was_flaky(&row.position));
        match (before, row.outcome()) {
            (_, Outcome::Broken) => Some(ChangeKind::Broken),
            (_, Outcome::Skipped | Outcome::Unavailable) => ran_before.then_some(ChangeKind::Gone),
            _ if row.observation.is_flaky() => (!was_flaky).then_some(ChangeKind::Flaky),
            // One pass does not show that a flaky cell is fixed.
            (_, Outcome::Pass) if was_flaky => Some(ChangeKind::Flaky),
            // Without a baseline every cell would be new, so only unexpected ones are listed.
            (None, _) => (self.run.is_some() || row.is_unexpected()).then_some(ChangeKind::New),
            (Some(None), _) => row.is_unexpected().then_some(ChangeKind::NewlyFailing),
            (Some(Some(before)), _) => match (before.failure(), row.observation.failure()) {
                (None, Some(_)) => Some(ChangeKind::NewlyFailing),
                (Some(_), Some(new)) if self.is_new_failure(&row.position, &new, false) => {
                    Some(ChangeKind::FailingDifferently)
                }
                (Some(_), None) => Some(ChangeKind::Fixed),
                _ => None,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::tests::row;
    use crate::model::Header;

    /// Simulates a cell over several nights, each the baseline of the next. Returns the last
    /// change.
    fn nights(marks: &str) -> Option<(ChangeKind, bool)> {
        let (mut baseline, mut last) = (Baseline::default(), None);
        for mark in marks.chars() {
            let mut cell = row("9", if mark == '~' { 'C' } else { mark });
            (cell.observation.runs, cell.observation.failures) = (2, usize::from(mark == '~'));
            cell.expected = mark == '.';
            baseline.judge(&mut cell);
            let cells = if mark == ' ' { Vec::new() } else { vec![cell] };
            let since = baseline.compare(&cells, false);
            last = since.changes.last().cloned();
            let (id, header) =
                (String::new(), Header { baseline: Some(since), ..Header::default() });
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
            (".C", Some((ChangeKind::NewlyFailing, true))),
            ("CD", Some((ChangeKind::FailingDifferently, true))),
            ("C.", Some((ChangeKind::Fixed, false))),
            (".~", Some((ChangeKind::Flaky, false))),
            ("~.", Some((ChangeKind::Flaky, false))),
            ("~~", None),
            ("~C", Some((ChangeKind::NewlyFailing, true))),
            (" .", Some((ChangeKind::New, false))),
            (" C", Some((ChangeKind::New, true))),
            (". ", Some((ChangeKind::Gone, false))),
            (".?", Some((ChangeKind::Broken, false))),
        ] {
            assert_eq!(nights(marks), expected, "`{marks}`");
        }
    }

    #[test]
    fn nights_with_no_steady_verdict_neither_hide_a_regression_nor_invent_one() {
        for gap in ["?", "??", "~", "~?~", " ", "  ", "s", "s ?"] {
            let around_gap = |before, after| nights(&format!("{before}{gap}{after}"));
            assert_eq!(around_gap('.', 'C'), Some((ChangeKind::NewlyFailing, true)), "`{gap}`");
            assert_eq!(
                around_gap('C', 'D'),
                Some((ChangeKind::FailingDifferently, true)),
                "`{gap}`"
            );
            assert_eq!(around_gap('C', 'C'), None, "`{gap}`");
        }
        assert_eq!(nights("?C"), Some((ChangeKind::NewlyFailing, true)));
        assert_eq!(nights("C?."), Some((ChangeKind::Fixed, false)));
    }
}
