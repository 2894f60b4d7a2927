//! Compares what a cell printed with what it should have printed.

use super::{crash, scrub};
use crate::analysis::patterns::PATTERNS;
use crate::analysis::step_log::{Role, StepLog};
use crate::model::{Behaviour, Captured, Ending, Failure, Outcome, TaskOutput};
use crate::support::digest;
use crate::support::text::{excerpt, one_line, shorten};

/// The standard output of a run, and the exit status of the program that it ran.
#[derive(Clone, Copy)]
pub struct Printed<'a> {
    pub stdout: &'a Captured,
    status: i32,
    task: &'a TaskOutput,
}

impl<'a> Printed<'a> {
    pub fn of(task: &'a TaskOutput) -> Self {
        Self { stdout: &task.stdout, status: program_status(task).unwrap_or(0), task }
    }

    /// Whether the program died as one does that has run out of stack.
    pub fn may_have_overflowed(&self) -> bool {
        crash::fault(self.status) == Some("SIGSEGV")
            || PATTERNS.overflows.find(&self.task.exempt.text).is_some()
    }

    pub fn behaviour(&self) -> Behaviour {
        let text = one_line(&self.stdout.text.trim_end().replace('\n', r"\n"));
        let mut summary = match &*text {
            "" => "printed nothing".to_owned(),
            text => format!("printed \"{}\"", shorten(text, 60)),
        };
        if self.status != 0 {
            summary += &format!(" and {}", ending(self.status));
        }
        Behaviour { digest: digest::of(&(&self.stdout.digest, self.status)), summary }
    }
}

impl PartialEq for Printed<'_> {
    fn eq(&self, other: &Self) -> bool {
        (&self.stdout.digest, self.status) == (&other.stdout.digest, other.status)
    }
}

/// Returns the status of a program under `%run`, if that is all that made the task fail.
pub fn program_status(task: &TaskOutput) -> Option<i32> {
    let Ending::Status(status) = task.ending else { return None };
    match &StepLog::parse(&task.step_log).failed_members(status)[..] {
        [member] if member.role == Role::Program => Some(member.status),
        _ => None,
    }
}

pub(super) fn ending(status: i32) -> String {
    match crash::fault(status) {
        Some(signal) => format!("died of {signal}"),
        None => format!("exited with {status}"),
    }
}

/// Compares the output with a case's `STDOUT` lines, if it has any.
pub fn wrong_output(stdout: &Captured, lines: &[String]) -> Option<Failure> {
    if lines.is_empty() {
        return None;
    }
    // Editors leave spaces at the ends of lines, which the writer may or may not have meant.
    let trimmed: Vec<_> = lines.iter().map(|line| line.trim_end()).collect();
    let spellings = [lines.join("\n"), trimmed.join("\n")];
    let is_wrong = !spellings.iter().any(|text| digest::of_bytes(text) == stdout.digest);
    is_wrong
        .then(|| Failure::new(Outcome::WrongResult, first_difference(&stdout.text, &spellings[1])))
}

/// Compares a run with its reference's. `name` says where that is, as in "at O0".
pub fn difference(own: &Printed, reference: &Printed, name: &str) -> Option<Failure> {
    let what = match (own.status, reference.status) {
        (status, wanted) if status != wanted => {
            format!("the program {}, not with status {wanted}", ending(status))
        }
        _ => first_difference(&own.stdout.text, &reference.stdout.text),
    };
    let signature = with_failed_test(format!("{what} as {name}"), own.task, &own.task.exempt.text);
    (own != reference).then(|| Failure::new(Outcome::WrongResult, signature))
}

/// The failure of a program that does something else on each run, but never what its reference does.
pub fn varying_output(name: &str) -> Failure {
    let signature = format!("the output varies from run to run, and is never the same as {name}");
    Failure::new(Outcome::WrongResult, signature)
}

/// Adds the name of a failed test to a signature, if the output has one.
pub(super) fn with_failed_test(signature: String, task: &TaskOutput, stderr: &str) -> String {
    failed_test(task, stderr).map(|test| format!("{signature}: {test}")).unwrap_or(signature)
}

/// Names the first of the case's tests that has failed. `stderr` is the program's.
pub(super) fn failed_test(task: &TaskOutput, stderr: &str) -> Option<String> {
    let test = [&task.stdout.text, stderr]
        .into_iter()
        .find_map(|text| PATTERNS.failed_tests.spell(text))?;
    Some(shorten(&one_line(&test).replace("  ", " "), 200).into_owned())
}

fn first_difference(found: &str, wanted: &str) -> String {
    let shown = |line: Option<&str>| match line {
        Some(line) => format!("\"{}\"", excerpt(&scrub::without_addresses(line))),
        None => "nothing".to_owned(),
    };
    let (mut found, mut wanted) = (found.split_terminator('\n'), wanted.split_terminator('\n'));
    loop {
        match (found.next(), wanted.next()) {
            (None, None) => return "printed other output".to_owned(),
            (found, wanted) if found != wanted => {
                return format!("printed {}, not {}", shown(found), shown(wanted));
            }
            _ => {}
        }
    }
}
