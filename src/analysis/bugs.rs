//! Groups the failures of a run into bugs, one for each outcome and signature.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Serialize;

use super::findings::{Finding, findings};
use super::versions::Versions;
use crate::model::{Failure, Outcome, Row, Run, version};
use crate::support::text::joined;

#[derive(Serialize)]
pub struct Bug {
    #[serde(flatten)]
    pub failure: Failure,
    pub cases: Vec<String>,
    pub smallest: String,
    /// Where the smallest case fails and passes.
    pub trigger: String,
    /// The versions on which any of its cases shows it, such as "clang 16 to 19".
    pub versions: String,
    /// Whether the newest version passes all its cases.
    pub fixed: bool,
}

/// Lists the bugs with the most cases first, and plain errors last.
///
/// A fuzzer's file is often invalid, and a version that does not crash on it rejects it. So an error
/// counts as a bug only for a case that fails in no worse way.
pub fn bugs(run: &Run) -> Vec<Bug> {
    let listed = |name: &str| run.header.versions.get(name).map_or(&[][..], Vec::as_slice);
    let all = findings(&run.cells, listed);
    let is_error = |finding: &Finding| finding.failure.outcome == Outcome::Error;
    let has_worse: HashSet<_> =
        all.iter().filter(|own| !is_error(own)).map(|own| own.case).collect();
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for finding in all.iter().filter(|own| !is_error(own) || !has_worse.contains(own.case)) {
        groups.entry(&finding.failure).or_default().push(finding);
    }
    let mut rows_of = BTreeMap::<_, Vec<_>>::new();
    for row in &run.cells {
        rows_of.entry((&*row.position.case, &*row.position.toolchain)).or_default().push(row);
    }

    let bug = |(failure, findings): (&Failure, Vec<&Finding>)| {
        let cases: BTreeSet<_> = findings.iter().map(|finding| finding.case).collect();
        let smallest = cases.iter().copied().min_by_key(|case| run.header.sizes.get(*case));
        let smallest = smallest.unwrap_or_default();
        let triggers = findings.iter().filter(|own| own.case == smallest).map(|own| &own.summary);
        let mut by_toolchain = BTreeMap::<_, Vec<&Row>>::new();
        for Finding { case, toolchain, .. } in &findings {
            by_toolchain.entry(*toolchain).or_default().extend(&rows_of[&(*case, *toolchain)]);
        }
        let versions = by_toolchain.iter().map(|(toolchain, rows)| {
            format!("{toolchain} {}", Versions(listed(toolchain)).list(&showing(failure, rows)))
        });
        Bug {
            failure: failure.clone(),
            smallest: smallest.to_owned(),
            trigger: joined(triggers, "; "),
            versions: joined(versions, "; "),
            fixed: by_toolchain.values().all(|rows| passes_on_newest(rows)),
            cases: cases.into_iter().map(String::from).collect(),
        }
    };
    let mut bugs: Vec<_> = groups.into_iter().map(bug).collect();
    bugs.sort_by_key(|bug| (bug.failure.outcome == Outcome::Error, Reverse(bug.cases.len())));
    bugs
}

fn showing<'a>(failure: &Failure, rows: &[&'a Row]) -> Vec<&'a str> {
    let rows = rows.iter().filter(|row| row.observation.failure().as_ref() == Some(failure));
    let versions: BTreeSet<_> = rows.map(|row| row.position.version.as_str()).collect();
    let mut versions = Vec::from_iter(versions);
    versions.sort_by_key(|label| version::sort_key(label));
    versions
}

/// A version that no source has does not count, and one that is broken or skipped proves nothing.
fn passes_on_newest(rows: &[&Row]) -> bool {
    let offered = || rows.iter().filter(|row| row.outcome() != Outcome::Unavailable);
    let newest = offered().map(|row| version::sort_key(&row.position.version)).max();
    let mut on_newest =
        offered().filter(|row| Some(version::sort_key(&row.position.version)) == newest);
    on_newest.all(|row| row.outcome() == Outcome::Pass)
}
