//! Gives a signature to the error with which a compiler has rejected its input.

use regex::regex;

use super::scrub::{self, verifier_complaint};
use crate::analysis::patterns::PATTERNS;
use crate::model::{Details, Failure, Outcome};

/// A compiler's diagnostics on one case.
#[derive(Clone, Copy)]
pub struct Diagnostics<'a> {
    pub stdout: &'a str,
    pub stderr: &'a str,
    /// The name of the case's file.
    pub input: &'a str,
}

impl Diagnostics<'_> {
    pub fn error(self) -> Option<Failure> {
        let is_aside = |line: &str| regex!(r"warning:|: line \d+: +\d+ ").is_match(line);
        let is_message =
            |line: &&str| line.starts_with(|c: char| c.is_ascii_graphic()) && !is_aside(line);
        let unannounced = || self.stderr.lines().find(is_message).map(String::from);
        let signature = self.signature(&self.announced().or_else(unannounced)?)?;
        let details =
            Details { check: self.check(), after_error: self.invalid_code(), ..Details::default() };
        Some(Failure { outcome: Outcome::Error, signature, details })
    }

    /// The signature of an error that comes ahead of the report of a crash.
    pub fn error_before_crash(self) -> Option<String> {
        let reports = [&PATTERNS.crashes, &PATTERNS.deaths, &PATTERNS.overflows];
        let starts = reports.into_iter().flat_map(|list| list.each(self.stderr));
        let end = starts.map(|found| found.get_match().start()).min();
        let before = Self { stderr: &self.stderr[..end.unwrap_or(self.stderr.len())], ..self };
        before.announced().and_then(|message| before.signature(&message)).or(before.invalid_code())
    }

    /// Names a fault of the case that some versions only warn of.
    fn invalid_code(self) -> Option<String> {
        PATTERNS.invalid_code.spell(self.stderr)
    }

    fn signature(self, message: &str) -> Option<String> {
        let sigils = if PATTERNS.ir_files.find(self.input).is_some() { "%@" } else { "%" };
        let words = scrub::scrub_values(message, sigils);
        (!words.is_empty()).then(|| scrub::without_user_names(&words))
    }

    /// Finds the first message that a rule knows, or that the word "error" announces.
    fn announced(self) -> Option<String> {
        let rules = &PATTERNS.refusals;
        let mut known = rules.matches(self.stderr).chain(rules.matches_in_stdout(self.stdout));
        if let Some((rule, found)) = known.next() {
            return Some(rule.spell(&found));
        }
        let found = self.first_error()?;
        if !found[1].contains("input module") {
            return Some(found[1].to_owned());
        }
        let complaint = verifier_complaint(&self.stderr[..found.get_match().start()]);
        Some(format!("input module is broken: {complaint}"))
    }

    fn first_error(&self) -> Option<regex::Captures<'_>> {
        regex!(r"(?m)^(?:[[:^space:]&&[:ascii:]].*\b)?(?i:error)(?:\[\w+\])?: (?:LoadError: )*(.+)")
            .captures(self.stderr)
    }

    /// Names the first error by its code and its line, if it has a code.
    fn check(self) -> Option<String> {
        let start = self.first_error()?.get_match().start();
        let mut codes = PATTERNS.error_codes.each(&self.stderr[start..]);
        let found = codes.find(|found| found.get_match().start() == 0)?;
        Some(format!("{} at line {}", &found["code"], &found["line"]))
    }
}
