//! Compares what a cell printed with what it should have printed.

use super::{crash, scrub};
use crate::analysis::step_log::{Role, StepLog};
use crate::model::{Behaviour, Captured, Ending, Failure, Outcome, TaskOutput};
use crate::support::digest;
use crate::support::text::{excerpt, one_line, shorten};

/// The standard output of a run, and the exit status of the program that it ran.
#[derive(Clone, Copy)]
pub struct Printed<'a> {
    pub stdout: &'a Captured,
    status: i32,
}

impl<'a> Printed<'a> {
    pub fn of(task: &'a TaskOutput) -> Self {
        Self { stdout: &task.stdout, status: program_status(task).unwrap_or(0) }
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
    (own != reference).then(|| Failure::new(Outcome::WrongResult, format!("{what} as {name}")))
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
