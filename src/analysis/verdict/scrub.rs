//! Removes from a compiler's messages whatever differs between two occurrences of one bug.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::patterns::PATTERNS;
use crate::support::text::{one_line, regex, shorten};

const MAX_WIDTH: usize = 400;

/// Leaves out addresses, paths, line numbers, durations and the names of values.
pub fn scrub(text: &str) -> String {
    static RULES: LazyLock<[(Regex, &str); 7]> = LazyLock::new(|| {
        [
            (r#"(^|[\s(\['"`=])(?:\.{0,2}|"?\$\w+"?)/[^\s'"`)\]]+"#, "$1"),
            (r"[\w./+-]+\.[A-Za-z]\w*(?::\d+(?::\d+)?|\(\d+(?:,\d+)?\)):?", ""),
            (r"\b0x[0-9a-fA-F]{5,}\b:?", ""),
            (r"(?i)\b(line|column|pid|thread) \d+", "$1"),
            (r"([\s(])(?:\d+m)?\d+(?:\.\d+)? ?(?:m?s|sec|seconds)\b", "${1}_s"),
            (r"\bt\d+\b", "t_"),
            (r"!\d+", "!_"),
        ]
        .map(|(pattern, replacement)| (regex(pattern), replacement))
    });
    static VALUE: LazyLock<Regex> = LazyLock::new(|| regex(r#"\B([%@])([\w.$-]+|"[^"]*")"#));

    let mut text = text.to_owned();
    for (rule, replacement) in RULES.iter() {
        text = rule.replace_all(&text, *replacement).into_owned();
    }
    // An intrinsic's name is the compiler's own, and often all that tells two bugs apart.
    let anonymous = |found: &Captures| match found[2].starts_with("llvm.") {
        true => found[0].to_owned(),
        false => format!("{}_", &found[1]),
    };
    let words: Vec<_> =
        VALUE.replace_all(&text, anonymous).split_whitespace().map(one_line).collect();
    shorten(words.join(" ").trim_matches([' ', ':', ',']), MAX_WIDTH).into_owned()
}

/// Leaves out the names of the user's functions, which differ between two cases of one bug.
pub fn without_user_names(signature: &str) -> String {
    let anonymous = PATTERNS.user_names.replace(signature);
    if anonymous.trim().is_empty() { signature.to_owned() } else { anonymous }
}

/// Standard error without colours, and without the source lines that diagnostics quote.
pub fn diagnostics(stderr: &str) -> String {
    let is_caret = |line: &str| line.contains('^') && line.chars().all(|c| " \t|^~".contains(c));
    let plain = console::strip_ansi_codes(stderr);
    let mut lines = plain.lines().peekable();
    let mut kept = String::new();
    while let Some(line) = lines.next() {
        if lines.next_if(|next| is_caret(next)).is_none() {
            kept.extend([line, "\n"]);
        }
    }
    kept
}

/// Finds the first message of LLVM's verifier, which has no prefix to recognise it by.
pub fn verifier_complaint(before: &str) -> &str {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        regex(r"(?i)^\S*(warning|error|note|remark):|: (warning|error|note|remark):")
    });
    let is_complaint =
        |line: &&str| line.starts_with(|c: char| c.is_ascii_alphabetic()) && !NOISE.is_match(line);
    before.lines().find(is_complaint).unwrap_or("broken module")
}

/// Finds the message with which a compiler rejected its input.
pub fn refusal(stderr: &str) -> Option<String> {
    static ERROR: LazyLock<Regex> = LazyLock::new(|| {
        regex(r"(?m)^(?:[[:^space:]&&[:ascii:]].*\b)?(?i:error)(?:\[\w+\])?: (?:LoadError: )*(.+)")
    });
    // The second alternative matches bash's report of a signal, which includes the process id.
    static ASIDE: LazyLock<Regex> = LazyLock::new(|| regex(r"warning:|: line \d+: +\d+ "));
    let Some(found) = ERROR.captures(stderr) else {
        let is_message =
            |line: &&str| line.starts_with(|c: char| c.is_ascii_graphic()) && !ASIDE.is_match(line);
        return stderr.lines().find(is_message).map(scrub).filter(|line| !line.is_empty());
    };
    let message = scrub(&found[1]);
    if message.contains("input module") {
        let complaint = verifier_complaint(&stderr[..found.get_match().start()]);
        return Some(format!("input module is broken: {}", scrub(complaint)));
    }
    Some(message).filter(|message| !message.is_empty())
}

/// Removes only addresses. In a program's own output, anything else may be the wrong result itself.
pub fn without_addresses(text: &str) -> String {
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| regex(r"\b0x0*[1-9a-f][0-9a-f]{9,11}\b"));
    ADDRESS.replace_all(text, "0x…").into_owned()
}
