//! Recognises a crash in a compiler's output, and gives it a signature.

use regex::{Captures, Regex};

use super::frames;
use super::patterns::{Crash, PATTERNS};
use super::scrub::{scrub, verifier_complaint};
use crate::support::text::shorten;

/// The signals that a bug in the program itself raises: number, name and start of the description.
const FAULTS: [(i32, &str, &str); 7] = [
    (4, "SIGILL", "Illegal"),
    (5, "SIGTRAP", "Trace"),
    (6, "SIGABRT", "Abort"),
    (7, "SIGBUS", "Bus"),
    (8, "SIGFPE", "Floating"),
    (11, "SIGSEGV", "Segmentation"),
    (31, "SIGSYS", "Bad system call"),
];

/// Returns the name of the signal behind a shell's exit status, if it is one of [`FAULTS`].
pub fn fault(status: i32) -> Option<&'static str> {
    FAULTS.iter().find(|(number, ..)| status == 128 + number).map(|(_, name, _)| *name)
}

fn fault_named(word: &str) -> Option<&'static str> {
    if let Ok(number) = word.parse::<i32>() {
        return fault(number).or_else(|| fault(128 + number));
    }
    FAULTS.iter().find(|(.., description)| word.starts_with(description)).map(|(_, name, _)| *name)
}

/// A fatal signal that a compiler's exit status shows.
#[derive(Clone, Copy)]
pub struct Death<'a> {
    pub signal: &'static str,
    pub program: Option<&'a str>,
}

/// Selects the patterns that are used to recognise a crash.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub edition: u32,
    /// The toolchain's `crash_patterns`.
    pub own: &'a [Regex],
}

/// The signature of the crash that `output` reports, or that `death` shows. `None` if neither does.
pub fn signature(output: &str, rules: Rules, death: Option<Death>) -> Option<String> {
    let words = scrub(&describe(output, rules, death)?);
    Some(if words.is_empty() { "fatal error".to_owned() } else { words })
}

fn describe(output: &str, rules: Rules, death: Option<Death>) -> Option<String> {
    let is_own_crash = |line: &&str| rules.own.iter().any(|pattern| pattern.is_match(line));
    if let Some(line) = output.lines().find(is_own_crash) {
        return Some(line.to_owned());
    }
    let crashes = PATTERNS.crashes.iter().filter(|crash| crash.is_in(rules.edition));
    let messages = crashes.filter_map(|crash| Some((crash, crash.pattern.captures(output)?)));
    if let Some((crash, found)) = messages.min_by_key(|(_, found)| found.get_match().start()) {
        return Some(from_message(output, crash, &found, rules.edition));
    }
    let reports: Vec<_> = PATTERNS.deaths.each(output).collect();
    if reports.is_empty() && death.is_none() {
        return None;
    }
    let reported = reports.iter().find_map(|found| fault_named(found.name("signal")?.as_str()));
    let signal = reported.or(death.map(|death| death.signal)).unwrap_or("crash");
    let place = place(output, None).or_else(|| Some(format!(" in {}", death?.program?)));
    Some(format!("{signal}{}", place.unwrap_or_default()))
}

fn from_message(output: &str, crash: &Crash, found: &Captures, edition: u32) -> String {
    let mut message = String::new();
    let (template, complaint) = match crash.says.strip_suffix("$complaint") {
        Some(template) => (template, verifier_complaint(&output[..found.get_match().start()])),
        None => (crash.says.as_str(), ""),
    };
    found.expand(template, &mut message);
    // Shorten the message on its own, so that a long one cannot push out the location.
    let message = shorten(&scrub(&(message + complaint)), 200).into_owned();
    let named = found.name("function").and_then(|function| frames::meaningful(function.as_str()));
    let function = named.or_else(|| frames::below_report(output).filter(|_| edition >= 2));
    let file = || {
        let path = found.name("file").filter(|_| edition >= 2)?.as_str();
        Some(format!(" in {}", path.rsplit(['/', ' ']).next()?))
    };
    let place = crash.vague.then(|| place(output, function).or_else(file)).flatten();
    message + &place.unwrap_or_default()
}

/// Returns " in FUNCTION, pass PASS", or the parts that are known. Only one frame is used, because
/// inlining changes the rest of a backtrace from version to version.
fn place(output: &str, known_function: Option<String>) -> Option<String> {
    let function = known_function.or_else(|| frames::functions(output).next());
    match (function, frames::pass(output)) {
        (Some(function), Some(pass)) => Some(format!(" in {function}, pass {pass}")),
        (Some(function), None) => Some(format!(" in {function}")),
        (None, pass) => pass.map(|pass| format!(" in pass {pass}")),
    }
}
