//! A run, for people or for programs.

mod grid;

use std::collections::BTreeMap;
use std::fmt::Write;

use console::style;
use serde::Serialize;

use crate::analysis;
use crate::matrix::Matrix;
use crate::outcome::Outcome;
use crate::record::Row;
use crate::text::{counted, one_line, shorten};

/// The version of every JSON document.
pub const FORMAT: u32 = 1;

const WIDTH: usize = 100;

#[derive(Serialize)]
pub struct Run<'a> {
    pub format: u32,
    pub run: &'a str,
    pub backend: &'a str,
    pub cells: &'a [Row],
}

impl Run<'_> {
    /// `show` is the start of a command that shows one cell.
    pub fn to_text(&self, matrix: &Matrix, show: &str) -> String {
        let sections = [
            grid::tables(self.cells),
            self.findings(matrix),
            self.surprises(show),
            self.faults(),
            self.summary(),
        ];
        let sections: Vec<_> = sections.into_iter().filter(|section| !section.is_empty()).collect();
        sections.join("\n")
    }

    fn findings(&self, matrix: &Matrix) -> String {
        let listed =
            |name: &str| matrix.toolchain(name).map_or(&[][..], |toolchain| &toolchain.versions);
        let mut text = String::new();
        for finding in analysis::findings(self.cells, listed) {
            let _ = writeln!(text, "{}", wrap(&format!("{}: {}", finding.case, finding.summary)));
            let _ = writeln!(
                text,
                "    {}",
                style(shorten(&one_line(&finding.failure.signature), WIDTH - 4)).dim()
            );
        }
        text
    }

    fn surprises(&self, show: &str) -> String {
        let mut text = String::new();
        for row in self.cells.iter().filter(|row| row.is_surprise()) {
            let title = style(format!("unexpected {}", row.outcome())).red().bold();
            let _ = writeln!(text, "{title}: {}", one_line(&row.position.to_string()));
            let _ =
                writeln!(text, "    {}", one_line(&format!("{show} {}", row.position.selector())));
        }
        text
    }

    /// One cause often breaks many cells, and is given once.
    pub fn faults(&self) -> String {
        let mut causes = BTreeMap::<_, Vec<_>>::new();
        for row in self.cells.iter().filter(|row| row.outcome() == Outcome::Broken) {
            causes
                .entry(row.observation.reason.as_deref().unwrap_or_default())
                .or_default()
                .push(row);
        }
        let mut text = String::new();
        for (cause, rows) in causes {
            let more =
                (rows.len() > 1).then(|| format!(", and {}", counted(rows.len() - 1, "more cell")));
            let first = one_line(&rows[0].position.to_string());
            let _ = writeln!(
                text,
                "{}: {first}{}",
                style("broken").yellow().bold(),
                more.unwrap_or_default()
            );
            let _ = writeln!(text, "    {}", one_line(cause));
        }
        text
    }

    fn summary(&self) -> String {
        let mut counts = BTreeMap::new();
        for row in self.cells {
            *counts.entry(row.outcome()).or_insert(0) += 1;
        }
        let outcomes: Vec<_> =
            counts.iter().map(|(outcome, count)| format!("{count} {outcome}")).collect();
        let count = |wanted: fn(&Row) -> bool| self.cells.iter().filter(|row| wanted(row)).count();
        let judgement = match (count(Row::is_surprise), count(|row| row.outcome().is_verdict())) {
            (0, 0) => "No cell has a verdict".to_owned(),
            (0, _) if counts.contains_key(&Outcome::Broken) => {
                "All that ran as expected".to_owned()
            }
            (0, _) => "All as expected".to_owned(),
            (surprises, _) => format!("{surprises} unexpected"),
        };
        let cells =
            wrap(&format!("{}: {}.", counted(self.cells.len(), "cell"), outcomes.join(", ")));
        format!("{cells}\n{judgement}. {} reused. Run {}.\n", count(|row| row.cached), self.run)
    }
}

/// Breaks a long line after its commas.
fn wrap(line: &str) -> String {
    let mut lines = vec![String::new()];
    for clause in one_line(line).split_inclusive(", ") {
        match lines.last_mut() {
            Some(last)
                if last.is_empty()
                    || console::measure_text_width(&format!("{last}{clause}")) <= WIDTH =>
            {
                *last += clause
            }
            _ => lines.push(format!("  {clause}")),
        }
    }
    lines.iter().map(|line| line.trim_end()).collect::<Vec<_>>().join("\n")
}
