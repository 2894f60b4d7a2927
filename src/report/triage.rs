//! A bug report, ready to paste.

use serde::Serialize;

use super::markdown::{block, code, grid_lines, text};
use crate::axis::Position;
use crate::bisect::Culprit;
use crate::blame::Pass;
use crate::outcome::Failure;
use crate::record::Run;
use crate::reduce::Size;
use crate::text::{counted, without_middle};

/// GitHub takes 65,536 characters in an issue.
const MAX_CASE_BYTES: usize = 32 << 10;

#[derive(Serialize)]
pub struct Triage {
    pub format: u32,
    /// The cell that was reduced and blamed.
    pub cell: Position,
    pub release: String,
    pub failure: Failure,
    pub pass: Option<Blamed>,
    pub commit: Option<Culprit>,
    pub small: Option<Small>,
    /// The cell's commands, for someone with the case in the current folder.
    pub commands: String,
    /// What the case's `STDOUT` lines say that the commands should print.
    pub expected_output: Vec<String>,
    /// The command that runs the cell in firstbad.
    pub again: String,
    pub not_done: Vec<Omission>,
    pub run: Run,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Blamed {
    Found {
        program: String,
        #[serde(flatten)]
        pass: Pass,
        ir: Option<String>,
    },
    Nobody {
        reason: String,
    },
}

#[derive(Serialize)]
pub struct Small {
    pub file: String,
    pub text: String,
    pub before: Size,
    pub after: Size,
    /// `false` if the time ran out first.
    pub finished: bool,
}

#[derive(Serialize)]
pub struct Omission {
    pub step: String,
    pub reason: String,
}

impl Triage {
    pub fn to_markdown(&self) -> String {
        let Position { case, toolchain, .. } = &self.cell;
        let (own, others): (Vec<_>, Vec<_>) =
            (self.run.findings().into_iter()).partition(|finding| finding.failure == self.failure);
        let mut facts: Vec<_> =
            own.iter().map(|finding| ("Trigger", text(&finding.summary))).collect();
        facts.push(("Signature", code(&self.failure.signature)));
        facts.extend(self.pass.as_ref().map(|blamed| match blamed {
            Blamed::Found { program, pass, .. } => ("Pass", text(&format!("{pass}, in {program}"))),
            Blamed::Nobody { reason } => ("Pass", text(&format!("none; {reason}"))),
        }));
        facts.extend(self.commit.as_ref().map(|culprit| ("Commit", text(&culprit.story()))));
        facts.extend(others.iter().map(|other| {
            ("Also", format!("{}: {}", text(&other.summary), code(&other.failure.signature)))
        }));
        let facts: String =
            facts.iter().map(|(name, fact)| format!("- **{name}:** {fact}\n")).collect();

        let title = text(&format!("{toolchain}: {} in {case}", self.failure.outcome));
        let mut sections = vec![
            format!("# {title}\n\n{facts}"),
            format!("## Grid\n\n{}", grid_lines(&self.run).concat()),
        ];
        if let Some(Small { text: source, before, after, finished, .. }) = &self.small {
            let language =
                case.rsplit('.').next().filter(|ending| ending.chars().all(char::is_alphanumeric));
            sections.push(format!(
                "## Small case\n\n{}, from {}{}.\n\n{}",
                counted(after.lines, "line"),
                before.lines,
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
        if !self.not_done.is_empty() {
            let line =
                |Omission { step, reason }: &Omission| format!("- {step}: {}\n", text(reason));
            sections.push(format!(
                "## Not done\n\n{}",
                self.not_done.iter().map(line).collect::<String>()
            ));
        }
        sections.join("\n")
    }

    fn compiler(&self) -> String {
        let Position { toolchain, arch, assertions, .. } = &self.cell;
        format!(
            "{toolchain} {} on {arch}{}",
            self.release,
            if *assertions { ", built with assertions" } else { "" }
        )
    }
}
