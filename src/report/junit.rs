//! Renders a run as JUnit XML, with a test case for each cell.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::model::{Outcome, Row, Run};
use crate::support::text::{one_line, printable, without_log_commands};

pub fn render(run: &Run) -> Result<String> {
    let changes = run.header.baseline.iter().flat_map(|since| &since.changes);
    let changes: HashMap<_, _> = changes.map(|change| (&change.position, change)).collect();
    let mut suites = BTreeMap::new();
    for (index, row) in run.cells.iter().enumerate() {
        let position = &row.position;
        let change = changes.get(position);
        let culprits = run.header.culprits.iter().filter(|culprit| {
            culprit.position.toolchain == position.toolchain
                && row.observation.failure().as_ref() == Some(&culprit.failure)
        });
        let notes: Vec<_> = (change.iter())
            .map(|change| format!("{}: {}", change.kind, change.describe()))
            .chain(culprits.map(|culprit| culprit.describe()))
            .collect();
        let mut case =
            TestCase::new(one_line(&position.to_string()), status(row, &notes.join("\n")));
        case.set_classname(one_line(&position.case));
        case.set_time(Duration::try_from_secs_f64(row.observation.seconds).unwrap_or_default());
        case.add_property(("outcome", row.outcome().name()));
        if let Some(evidence) = run.evidence.get(index).filter(|seen| !seen.command.is_empty()) {
            case.set_system_out(printable(&format!("{}\n{}", evidence.command, evidence.log)));
        }
        let name = one_line(&format!("{} {}", position.toolchain, position.version));
        let suite = suites.entry(name).or_insert_with_key(|name| TestSuite::new(name));
        suite.add_test_case(case);
    }
    let mut report = Report::new(one_line(&format!("firstbad {}", run.id)));
    report.add_test_suites(suites.into_values());
    // XML does not allow these two characters, even escaped.
    let xml = report.to_string()?.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    Ok(without_log_commands(&xml, "&#58;:", "#&#35;["))
}

/// Only a cell that makes the exit status 1 is a JUnit failure, so a known failure is a success.
fn status(row: &Row, notes: &str) -> TestCaseStatus {
    let mut status = match row.outcome() {
        Outcome::Skipped | Outcome::Unavailable => TestCaseStatus::skipped(),
        Outcome::Broken => TestCaseStatus::non_success(NonSuccessKind::Error),
        _ if row.is_unexpected() => TestCaseStatus::non_success(NonSuccessKind::Failure),
        _ => return TestCaseStatus::success(),
    };
    let words = row.observation.signature.as_ref().or(row.observation.reason.as_ref());
    status.set_type(row.outcome().name());
    let message = words.map_or("it passes, though XFAIL says it fails", String::as_str);
    status.set_message(one_line(message));
    if !notes.is_empty() {
        status.set_description(printable(notes));
    }
    status
}
