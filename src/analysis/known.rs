//! Generates `XFAIL` lines that describe the failures in a grid.

use std::collections::BTreeMap;

use crate::model::{Failure, Position, Row, quoted, version};
use crate::support::text::joined;

/// Takes the rows of one case. Each line's condition holds for exactly those rows that showed its
/// failure.
pub fn known_failures(rows: &[Row]) -> Vec<String> {
    let rows: Vec<_> = rows.iter().filter(|row| row.outcome().is_verdict()).collect();
    let mut failures: Vec<_> = rows.iter().filter_map(|row| row.observation.failure()).collect();
    failures.sort();
    failures.dedup();
    let lines = |failure: &Failure| {
        let line =
            |condition| format!("XFAIL[{condition}]: {} {}", failure.outcome, failure.signature);
        conditions(&rows, failure).into_iter().map(line).collect::<Vec<_>>()
    };
    failures.iter().flat_map(lines).collect()
}

fn conditions(rows: &[&Row], failure: &Failure) -> Vec<String> {
    let shows = |row: &Row| row.observation.failure().as_ref() == Some(failure);
    let mut columns = BTreeMap::<_, Vec<&Row>>::new();
    for &row in rows {
        let Position { toolchain, version, .. } = &row.position;
        columns.entry((toolchain, version::sort_key(version), version)).or_default().push(row);
    }
    // For each version, the condition that selects its failing cells, or `None` if none fails.
    let columns: Vec<_> = (columns.into_iter())
        .map(|((toolchain, _, version), column)| {
            let hits: Vec<_> = column.iter().copied().filter(|row| shows(row)).collect();
            (toolchain, version, (!hits.is_empty()).then(|| within_version(&hits, &column)))
        })
        .collect();
    let has_several = rows.iter().any(|row| row.position.toolchain != rows[0].position.toolchain);
    let is_stretch = |a: &String, b: &String| version::is_numeric(a) && version::is_numeric(b);
    let mut conditions = Vec::new();
    for stretch in columns.chunk_by(|a, b| (a.0, &a.2) == (b.0, &b.2) && is_stretch(a.1, b.1)) {
        let ((toolchain, oldest, rest), (_, newest, _)) =
            (&stretch[0], &stretch[stretch.len() - 1]);
        let versions = match stretch.len() {
            1 if version::is_numeric(oldest) => format!("version == {oldest}"),
            1 => format!("version == {}", quoted(oldest)),
            _ => format!("version >= {oldest} && version <= {newest}"),
        };
        let toolchain = has_several.then(|| toolchain.to_string());
        if let Some(rest) = rest {
            let terms = [toolchain, Some(versions), rest.clone()];
            conditions.push(joined(terms.iter().flatten(), " && "));
        }
    }
    conditions
}

/// Returns a condition that selects the hits in one version's column, or `None` if all cells are
/// hits.
fn within_version(hits: &[&Row], column: &[&Row]) -> Option<String> {
    if hits.len() == column.len() {
        return None;
    }
    let lowest = hits.iter().filter_map(|row| row.position.opt).min();
    let from_lowest = column.iter().filter(|row| row.position.opt >= lowest).count();
    if let Some(level) = lowest.filter(|_| from_lowest == hits.len()) {
        return Some(format!("opt >= {level}"));
    }
    let terms: Vec<_> = column.iter().map(|row| row.position.terms()).collect();
    let varies = |term: &String| !terms.iter().all(|own| own.contains(term));
    let cell = |row: &&Row| joined(row.position.terms().into_iter().filter(varies), " && ");
    Some(format!("({})", joined(hits.iter().map(cell), " || ")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::tests::row;
    use crate::model::Level;

    #[test]
    fn the_lines_cover_the_failing_cells_and_no_others() {
        let mut rows = Vec::new();
        for (version, marks) in
            [("9", "CCC"), ("10", "CCC"), ("11", "..."), ("12", ".CC"), ("13", "C.D")]
        {
            for (mark, level) in marks.chars().zip(Level::ALL) {
                rows.push(row(version, mark));
                rows.last_mut().unwrap().position.opt = Some(level);
            }
        }
        assert_eq!(
            known_failures(&rows),
            [
                "XFAIL[version >= 9 && version <= 10]: crash C",
                "XFAIL[version == 12 && opt >= O1]: crash C",
                "XFAIL[version == 13 && (O0)]: crash C",
                "XFAIL[version == 13 && opt >= O2]: crash D",
            ]
        );
    }
}
