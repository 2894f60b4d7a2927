//! Removes from a compiler's messages whatever differs between two occurrences of one bug.

use regex::{Captures, regex};

use crate::analysis::patterns::PATTERNS;
use crate::support::text::{one_line, shorten};

const MAX_WIDTH: usize = 400;

/// Leaves out addresses, paths, line numbers, durations and the names of values.
pub fn scrub(text: &str) -> String {
    scrub_values(text, "%@")
}

/// The same, where only a name after one of the `sigils` is a value's.
pub fn scrub_values(text: &str, sigils: &str) -> String {
    let rules = [
        (regex!(r#"(^|[\s(\['"`=])(?:\.{0,2}|"?\$\w+"?)/[^\s'"`)\]]+"#), "$1"),
        (regex!(r"[\w./+-]+\.[A-Za-z]\w*(?::\d+(?::\d+)?|\(\d+(?:,\d+)?\)):?"), ""),
        (regex!(r"\b0x[0-9a-fA-F]{5,}\b:?"), ""),
        (regex!(r"(?i)\b(line|column|pid|thread) \d+"), "$1"),
        (regex!(r"([\s(])(?:\d+m)?\d+(?:\.\d+)? ?(?:m?s|sec|seconds)\b"), "${1}_s"),
        (regex!(r"\bt\d+\b"), "t_"),
        (regex!(r"!\d+"), "!_"),
    ];
    let value_pattern = regex!(r#"\B([%@])([\w.$-]+|"[^"]*")"#);

    let mut text = text.to_owned();
    for (rule, replacement) in rules {
        text = rule.replace_all(&text, replacement).into_owned();
    }
    // An intrinsic's name is the compiler's own, and often all that tells two bugs apart.
    let anonymous =
        |found: &Captures| match found[2].starts_with("llvm.") || !sigils.contains(&found[1]) {
            true => found[0].to_owned(),
            false => format!("{}_", &found[1]),
        };
    let words: Vec<_> =
        value_pattern.replace_all(&text, anonymous).split_whitespace().map(one_line).collect();
    shorten(words.join(" ").trim_matches([' ', ':', ',']), MAX_WIDTH).into_owned()
}

/// Leaves out the names of the user's functions, which differ between two cases of one bug.
pub fn without_user_names(signature: &str) -> String {
    let anonymous = PATTERNS.user_names.replace(signature);
    if anonymous.trim().is_empty() { signature.to_owned() } else { anonymous }
}

/// Leaves out the hashes in Rust's symbols, and the numbers of labels.
pub fn without_hashes(text: &str) -> String {
    let hash = regex!(r"(?<kept>\.L[A-Za-z_]*)\d[\d_]*|17h[\da-f]{16}E|\b_R\w+");
    let plain = |found: &Captures| match rustc_demangle::try_demangle(&found[0]) {
        Ok(name) => format!("{name:#}"),
        Err(_) => found.name("kept").map_or("", |kept| kept.as_str()).to_owned(),
    };
    let symbols = regex!(r"\b_ZN[\w$.]+17h[\da-f]{16}E").replace_all(text, plain);
    hash.replace_all(&symbols, plain).into_owned()
}

/// The last line in which a compiler has said what it was doing.
pub fn last_words(output: &str) -> Option<&str> {
    let lists = [&PATTERNS.crash_noise, &PATTERNS.deaths, &PATTERNS.overflows, &PATTERNS.frames];
    let lists = || lists.into_iter().chain([&PATTERNS.memory, &PATTERNS.crashes]);
    let is_telling =
        |line: &&str| !line.is_empty() && lists().all(|list| list.find(line).is_none());
    output.lines().rev().take(1000).find(is_telling)
}

/// Spells a compiler's last words for a signature. Counters and file names are left out.
pub fn after(last_words: Option<&str>) -> String {
    let words = scrub(last_words.unwrap_or_default());
    let words = regex!(r"\S*\w\.[A-Za-z]\w{0,3}\b\S*|\S*\d\S*").replace_all(&words, "_");
    match words.contains(char::is_alphabetic) {
        true => format!(" after \"{}\"", shorten(&words, 80)),
        false => String::new(),
    }
}

/// Standard error without colours, and without the source lines that diagnostics quote.
pub fn diagnostics(stderr: &str) -> String {
    lines_of(stderr, false)
}

/// The source lines that diagnostics quote.
pub fn excerpts(stderr: &str) -> String {
    lines_of(stderr, true)
}

fn lines_of(stderr: &str, wants_excerpts: bool) -> String {
    let is_caret = |line: &str| line.contains('^') && line.chars().all(|c| " \t|^~".contains(c));
    let plain = console::strip_ansi_codes(stderr);
    let mut lines = plain.lines().peekable();
    let mut kept = String::new();
    while let Some(line) = lines.next() {
        if lines.next_if(|next| is_caret(next)).is_some() == wants_excerpts {
            kept.extend([line, "\n"]);
        }
    }
    kept
}

/// Finds the first message of LLVM's verifier, which has no prefix to recognise it by.
pub fn verifier_complaint(before: &str) -> &str {
    let noise_pattern =
        regex!(r"(?i)^\S*(warning|error|note|remark):|: (warning|error|note|remark):");
    let is_complaint = |line: &&str| {
        line.starts_with(|c: char| c.is_ascii_alphabetic()) && !noise_pattern.is_match(line)
    };
    before.lines().find(is_complaint).unwrap_or("broken module")
}

/// Removes only addresses. In a program's own output, anything else may be the wrong result itself.
pub fn without_addresses(text: &str) -> String {
    let address_pattern = regex!(r"\b0x0*[1-9a-f][0-9a-f]{9,11}\b");
    address_pattern.replace_all(text, "0x…").into_owned()
}
