//! Recognises a crash in a compiler's output, and gives it a signature.

use regex::{Captures, Regex};

use super::frames::Backtrace;
use super::patterns::{Patterns, Rule};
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

/// `word` is a signal's number, its name or its description.
fn fault_named(word: &str) -> Option<&'static str> {
    if let Ok(number) = word.parse::<i32>() {
        return fault(number).or_else(|| fault(128 + number));
    }
    let describes = |start: &str| word.to_lowercase().starts_with(&start.to_lowercase());
    let found =
        FAULTS.iter().find(|(_, name, description)| word == *name || describes(description));
    found.map(|(_, name, _)| *name)
}

/// A fatal signal that a compiler's exit status shows.
#[derive(Clone, Copy)]
pub struct Death<'a> {
    pub signal: &'static str,
    pub program: Option<&'a str>,
}

/// The patterns that are used to recognise a crash.
#[derive(Clone, Copy)]
pub struct Formats<'a> {
    pub patterns: &'a Patterns,
    /// The toolchain's `crash_patterns`.
    pub own: &'a [Regex],
}

/// The signature of the crash that `output` reports, or that `death` shows. `None` if neither does.
pub fn signature(output: &str, formats: Formats, death: Option<Death>) -> Option<String> {
    let words = scrub(&describe(output, formats, death)?);
    Some(if words.is_empty() { "fatal error".to_owned() } else { words })
}

/// The signature of a crash in one of the few formats that compilers print on standard output.
pub fn signature_in_stdout(stdout: &str, patterns: &Patterns) -> Option<String> {
    let (rule, found) = patterns.crashes.matches_in_stdout(stdout).next()?;
    Some(scrub(&from_message(Backtrace::new(stdout, patterns), rule, &found)))
}

fn describe(output: &str, formats: Formats, death: Option<Death>) -> Option<String> {
    let Formats { patterns, own } = formats;
    let is_own_crash = |line: &&str| own.iter().any(|pattern| pattern.is_match(line));
    if let Some(line) = output.lines().find(is_own_crash) {
        return Some(line.to_owned());
    }
    let backtrace = Backtrace::new(output, patterns);
    let in_program = || Some(format!(" in {}", death?.program?));
    let overflow = || {
        let place = backtrace.repeated_function().map(|function| format!(" in {function}"));
        Some(format!("stack overflow{}", place.or_else(in_program).unwrap_or_default()))
    };
    if patterns.overflows.find(output).is_some() {
        return overflow();
    }
    let messages = patterns.crashes.matches(output);
    if let Some((rule, found)) = messages.min_by_key(|(_, found)| found.get_match().start()) {
        return Some(from_message(backtrace, rule, &found));
    }
    let reports: Vec<_> = patterns.deaths.each(output).collect();
    if reports.is_empty() && death.is_none() {
        return None;
    }
    let reported = reports.iter().find_map(|found| fault_named(found.name("signal")?.as_str()));
    let signal = reported.or(death.map(|death| death.signal)).unwrap_or("crash");
    if patterns.edition >= 2 && matches!(signal, "SIGSEGV" | "crash") && backtrace.is_endless() {
        return overflow();
    }
    Some(format!("{signal}{}", place(backtrace, None).or_else(in_program).unwrap_or_default()))
}

fn from_message(backtrace: Backtrace, rule: &Rule, found: &Captures) -> String {
    let mut message = String::new();
    let before = &backtrace.text[..found.get_match().start()];
    let (template, complaint) = match rule.says.strip_suffix("$complaint") {
        Some(template) => (template, verifier_complaint(before)),
        None => (rule.says.as_str(), ""),
    };
    let text = found.name("text").map_or("", |text| text.as_str());
    let anonymous = rule.names.replace(text).replace('$', "$$");
    found.expand(&template.replace("$text", &anonymous), &mut message);
    // Shorten the message on its own, so that a long one cannot push out the location.
    let message = shorten(&scrub(&(message + complaint)), 200).into_owned();
    let named = found.name("function").and_then(|name| backtrace.meaningful(name.as_str()));
    let function = named.or_else(|| backtrace.below_report());
    let file = || {
        let path = found.name("file").filter(|_| backtrace.patterns.edition >= 2)?.as_str();
        Some(format!(" in {}", path.rsplit(['/', ' ']).next()?))
    };
    let place = rule.vague.then(|| place(backtrace, function).or_else(file)).flatten();
    message + &place.unwrap_or_default()
}

/// Returns " in FUNCTION, pass PASS", or the parts that are known. Only one frame is used, because
/// inlining changes the rest of a backtrace from version to version.
fn place(backtrace: Backtrace, known_function: Option<String>) -> Option<String> {
    let function = known_function.or_else(|| backtrace.functions().next());
    match (function, backtrace.pass()) {
        (Some(function), Some(pass)) => Some(format!(" in {function}, pass {pass}")),
        (Some(function), None) => Some(format!(" in {function}")),
        (None, pass) => pass.map(|pass| format!(" in pass {pass}")),
    }
}
