//! The result of a bisect, for a terminal.

use std::fmt::Write;

use crate::model::Failure;
use crate::support::digest::short;
use crate::support::text::{counted, one_line};
use crate::workflow::bisect::{Details, Report, Status};

const MAX_LISTED: usize = 40;

impl Report {
    /// `run` is a command that runs the same cell, to which revisions can be added.
    pub fn to_text(&self, run: &str) -> String {
        let mut lines = vec![self.headline()];
        let mut field = |name: &str, values: Vec<String>| {
            let more = (values.len() > MAX_LISTED)
                .then(|| format!("and {} more; --json has all", values.len() - MAX_LISTED));
            for (index, value) in values.into_iter().take(MAX_LISTED).chain(more).enumerate() {
                lines.push(format!("  {:11}{value}", if index == 0 { name } else { "" }));
            }
        };
        if let Some(Details { author, date, subject, files }) = &self.details {
            field("author", vec![author.clone()]);
            field("date", vec![date.clone()]);
            field("subject", vec![subject.clone()]);
            field("files", files.clone());
        }
        let seen_at = |commit: &String| {
            let tested = self.tested.iter().find(|tested| tested.commit == *commit);
            let describe = self.why.get(commit).or(tested.map(|tested| &tested.summary));
            format!("{} {}", short(commit), describe.map_or("", String::as_str))
        };
        if self.status == Status::Range {
            field("candidates", self.candidates.iter().map(seen_at).collect());
        }
        field("failure", self.failure.iter().map(Failure::to_string).collect());
        field("also", self.other_failures.iter().map(Failure::to_string).collect());
        field("evidence", self.sides.iter().map(seen_at).collect());
        if self.status != Status::Refused {
            let percent = (self.confidence * 10_000.0).floor() / 100.0;
            let work = format!(
                "{} tested, {}",
                counted(self.tested.len(), "commit"),
                counted(self.builds, "build")
            );
            field("confidence", vec![format!("{percent}% ({work})")]);
        }
        let mut text: String = lines.iter().map(|line| one_line(line) + "\n").collect();
        if !self.other_failures.is_empty() {
            text += "The bug's signature may have changed here. If so, use --signature or --any-failure.\n";
        }
        if !self.sides.is_empty() {
            let revisions: String =
                self.sides.iter().map(|commit| format!(" --rev {}", short(commit))).collect();
            let is_flaky = self
                .tested
                .iter()
                .any(|tested| 0 < tested.failures && tested.failures < tested.runs);
            let repeat = if is_flaky { " --repeat 100" } else { "" };
            let _ = writeln!(
                text,
                "To check it again:\n  {}",
                one_line(&format!("{run} --rerun{repeat}{revisions}"))
            );
        }
        text
    }
}
