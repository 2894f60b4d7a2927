//! Formats the result of `triage` as a bug report that is ready to paste.

use super::markdown::{block, code, grid_lines, text};
use crate::model::Position;
use crate::support::text::{counted, one_line, without_middle};
use crate::workflow::blame::Blame;
use crate::workflow::triage::{FolderTriage, Omission, Small, Triage};

/// GitHub allows at most 65,536 characters in an issue.
const MAX_CASE_BYTES: usize = 32 << 10;

impl Triage {
    pub fn to_markdown(&self) -> String {
        let Position { case, toolchain, .. } = &self.cell;
        let (own, others): (Vec<_>, Vec<_>) =
            (self.small_run.as_ref().unwrap_or(&self.run).findings().into_iter())
                .partition(|finding| finding.failure == self.failure);
        let mut facts: Vec<_> =
            own.iter().map(|finding| ("Trigger", text(&finding.summary))).collect();
        facts.push(("Signature", code(&self.failure.signature)));
        facts.extend(self.pass.as_ref().map(|blamed| match blamed {
            Blame::Found { program, pass, .. } => ("Pass", text(&format!("{pass}, in {program}"))),
            Blame::NoPass { reason } => ("Pass", text(&format!("none; {reason}"))),
        }));
        facts.extend(self.commit.as_ref().map(|culprit| ("Commit", text(&culprit.describe()))));
        facts.extend(others.iter().map(|other| {
            ("Also", format!("{}: {}", text(&other.summary), code(&other.failure.signature)))
        }));
        let facts: String =
            facts.iter().map(|(name, fact)| format!("- **{name}:** {fact}\n")).collect();

        let title = text(&format!("{toolchain}: {} in {case}", self.failure.outcome));
        let mut sections =
            vec![format!("# {title}\n\n{facts}"), format!("## Grid\n\n{}", self.grids())];
        if let Some(Small { text: source, before, after, finished, .. }) = &self.small {
            let language =
                case.rsplit('.').next().filter(|ending| ending.chars().all(char::is_alphanumeric));
            // A reducer may lay a shorter text out on more lines.
            let (size, size_before) =
                match after.lines < before.lines || after.bytes == before.bytes {
                    true => (counted(after.lines, "line"), before.lines),
                    false => (counted(after.bytes, "byte"), before.bytes),
                };
            sections.push(format!(
                "## Small case\n\n{size}, from {size_before}{}.\n\n{}",
                if *finished { "" } else { ", when the time ran out" },
                block(language.unwrap_or_default(), &without_middle(source, MAX_CASE_BYTES))
            ));
        }
        let expected = match &self.expected_output[..] {
            [] => String::new(),
            lines => format!("\nIt should print:\n\n{}", block("text", &lines.join("\n"))),
        };
        sections.push(format!(
            "## To reproduce\n\nWith {}, and the case saved as {}:\n\n{}{expected}\nOr, with no compiler installed:\n\n{}",
            text(&self.compiler()),
            code(case.rsplit('/').next().unwrap_or(case)),
            block("sh", &self.commands),
            block("sh", &self.again)
        ));
        let gaps = self.run.gaps().into_iter();
        let omissions = self.not_done.iter().map(|own| (own.step.clone(), own.reason.as_str()));
        let line =
            |(what, reason): (String, &str)| format!("- {}: {}\n", text(&what), text(reason));
        let lines: String = gaps.chain(omissions).map(line).collect();
        if !lines.is_empty() {
            sections.push(format!("## Not done\n\n{lines}"));
        }
        sections.join("\n")
    }

    fn grids(&self) -> String {
        let first = grid_lines(&self.run).concat();
        match self.small_run.as_ref().map(|run| grid_lines(run).concat()) {
            Some(small) if small != first => {
                format!("The small case:\n\n{small}\nThe case as it arrived:\n\n{first}")
            }
            _ => first,
        }
    }

    fn compiler(&self) -> String {
        let Position { toolchain, arch, assertions, .. } = &self.cell;
        let build = if *assertions { ", built with assertions" } else { "" };
        format!("{toolchain} {} on {arch}{build}", self.release)
    }
}

impl FolderTriage {
    pub fn to_text(&self) -> String {
        let reports =
            self.reports.iter().map(|own| format!("{}: {}", own.file, own.triage.failure));
        let omission = |Omission { step, reason }: &Omission| format!("not done: {step}: {reason}");
        let lines = reports.chain(self.not_done.iter().map(omission));
        let lines: String = lines.map(|line| one_line(&line) + "\n").collect();
        format!("{}\n{lines}", super::bugs::render(&self.bugs))
    }
}
