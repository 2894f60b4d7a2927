//! Picks out of a failure the words that may lead to the commit behind it.

use regex::regex;

use super::patterns::PATTERNS;
use crate::model::{Failure, Outcome};

/// At most this many clues of each kind are taken. The first ones in a log are the innermost.
const MAX_CLUES: usize = 3;

#[derive(Debug, Default, PartialEq)]
pub struct Clues {
    /// The names of the compiler's source files, without their folders.
    pub files: Vec<String>,
    /// Functions, classes and passes.
    pub names: Vec<String>,
    /// Words of the compiler's message, as they are likely to stand in its source.
    pub message: Option<String>,
}

impl Clues {
    /// `case` is the name of the case's own file, which is no clue.
    pub fn of(failure: &Failure, log: &str, case: &str) -> Self {
        let places = PATTERNS.source_places.iter().flat_map(|rule| rule.regex().captures_iter(log));
        let files = places.filter_map(|found| Some(found.name("file")?.as_str()));
        let is_clue = |file: &&str| *file != case && PATTERNS.handler_files.find(file).is_none();
        let files = first_few(files.filter(is_clue));
        if !matches!(failure.outcome, Outcome::Crash | Outcome::Error) {
            return Self { files, ..Self::default() };
        }
        let signature = failure.signature.as_str();
        let frames = regex!(r"(?: in pass | in |, pass )([A-Za-z_][\w:]*)(?:,|$)");
        let ending = frames.find(signature).map_or(signature.len(), |found| found.start());
        let names = regex!(r"\w{4,}").find_iter(&signature[ending..]).map(|name| name.as_str());
        let names = first_few(names.filter(|name| *name != "pass"));
        Self { files, names, message: message(&signature[..ending]) }
    }

    /// Whether the failure has pointed to no file and no function.
    pub fn names_nothing(&self) -> bool {
        self.files.is_empty() && self.names.is_empty()
    }

    /// Adds a pass, as in `JumpThreadingPass`, `Loop Strength Reduction` or `tree-forwprop1`. Its
    /// source files are named after it, or have its name in quotes.
    pub fn add_pass(&mut self, pass: &str) {
        let bare = regex!(r"^(?:tree|rtl|ipa)-|(?:Pass|\d+)(?:<.*)?$").replace_all(pass, "");
        let stem = String::from_iter(
            bare.chars().filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c)),
        );
        if !stem.is_empty() {
            self.files.push(format!("*{stem}*.*"));
            self.names.extend([stem, format!("\"{bare}\"")]);
        }
    }
}

/// Returns an assertion's condition, or else the longest stretch of a message with no value in it.
fn message(signature: &str) -> Option<String> {
    if let Some(condition) = signature.strip_prefix("assertion `") {
        return Some(condition.trim_end_matches('`').to_owned());
    }
    let stretches = regex!(r"[A-Za-z][A-Za-z -]{8,}[A-Za-z]").find_iter(signature);
    stretches.max_by_key(|words| words.len()).map(|words| words.as_str().to_owned())
}

fn first_few<'a>(words: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    words.filter(|word| seen.insert(*word)).take(MAX_CLUES).map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clues(outcome: Outcome, signature: &str, log: &str) -> String {
        let Clues { files, names, message } =
            Clues::of(&Failure::new(outcome, signature), log, "a.c");
        format!("{} | {} | {}", files.join(" "), names.join(" "), message.unwrap_or_default())
    }

    #[test]
    fn a_pass_points_to_its_files() {
        for (pass, file, quoted) in [
            ("JumpThreadingPass", "*JumpThreading*.*", "\"JumpThreading\""),
            ("Loop Strength Reduction", "*LoopStrengthReduction*.*", "\"Loop Strength Reduction\""),
            ("tree-forwprop1", "*forwprop*.*", "\"forwprop\""),
        ] {
            let mut clues = Clues::default();
            clues.add_pass(pass);
            assert_eq!((&*clues.files[0], &*clues.names[1]), (file, quoted));
        }
    }

    #[test]
    fn files_names_and_the_message_are_found() {
        let log =
            "a.c:3:1: note\ncc: /src/Fold.cpp:41: Assertion failed\n#1 Signals.cpp:0:0\n#2 x.rs:7";
        for (outcome, signature, expected) in [
            (
                Outcome::Crash,
                "assertion `n > 0` in Fold::step",
                "Fold.cpp x.rs | Fold step | n > 0",
            ),
            (
                Outcome::Crash,
                "SIGSEGV in Exits::fix, pass LoopFold",
                "Fold.cpp x.rs | Exits LoopFold | ",
            ),
            (
                Outcome::Error,
                "`_` cannot be used in a lambda here",
                "Fold.cpp x.rs |  | cannot be used in a lambda here",
            ),
            (Outcome::WrongResult, "printed \"something else\"", "Fold.cpp x.rs |  | "),
        ] {
            assert_eq!(clues(outcome, signature, log), expected);
        }
    }
}
