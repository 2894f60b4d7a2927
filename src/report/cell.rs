//! Formats one recorded cell for a terminal.

use std::fmt::Write;

use crate::support::text::{one_line, printable};
use crate::workflow::show::ShownCell;

impl ShownCell {
    pub fn to_text(&self) -> String {
        let Self { run, row, evidence, .. } = self;
        let seen = &row.observation;
        let expectation = if row.is_unexpected() { ", unexpected" } else { "" };
        let runs = format!("{}, {} failing, {} s each", seen.runs, seen.failures, seen.seconds);
        let fields = [
            ("cell", Some(row.position.to_string())),
            ("outcome", Some(format!("{}{expectation}", seen.outcome))),
            ("signature", seen.signature.clone()),
            ("reason", seen.reason.clone()),
            ("runs", (seen.runs > 0).then_some(runs)),
            ("toolchain", Some(evidence.source.clone())),
            ("digest", row.digest.clone()),
            ("identity", Some(evidence.identity.clone())),
            ("run", Some(run.clone())),
        ];
        let mut text = String::new();
        for (name, value) in fields {
            if let Some(value) = value.filter(|value| !value.is_empty()) {
                let _ = writeln!(text, "{name:10} {}", one_line(&value));
            }
        }
        if !evidence.command.is_empty() {
            text += &printable(&format!("--- command\n{}\n", evidence.command));
        }
        text + &printable(&evidence.log)
    }
}
