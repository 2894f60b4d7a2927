//! Takes out of a compiler's output the words that it has only repeated from the case.

use regex::regex;

use crate::analysis::patterns::PATTERNS;

/// Shorter texts cannot look like the report of a crash, but could be the end of a real one.
const SHORTEST_QUOTE: usize = 6;

/// Returns `diagnostics` in the compiler's own words. The texts of `sources` are the case, and
/// whatever else shows its lines, such as the excerpts under a warning in one of its headers.
pub fn own_words(diagnostics: &str, sources: [&str; 2]) -> String {
    if diagnostics.is_empty() {
        return String::new();
    }
    let lines = || sources.into_iter().flat_map(str::lines).filter(|line| !is_comment(line));
    let quotes: Vec<_> = lines().flat_map(texts).collect();
    let is_echo = |line: &&str| PATTERNS.echoes.find(line).is_some();
    let echoes: Vec<_> = lines().filter(is_echo).flat_map(texts).collect();
    let mut own = String::new();
    let mut is_in_quote = false;
    for line in diagnostics.lines() {
        // A quote with a newline in it goes on in the lines after its diagnostic.
        if echoes.contains(&line.trim()) || (is_in_quote && quotes.contains(&line.trim())) {
            continue;
        }
        let start = start_of_quote(line, &quotes);
        is_in_quote = start.is_some();
        own.extend([&line[..start.unwrap_or(line.len())], "\n"]);
    }
    own
}

fn start_of_quote(line: &str, quotes: &[&str]) -> Option<usize> {
    let message = PATTERNS.messages.each(line).next()?.name("text")?;
    let text = message.as_str().trim_end_matches(['"', '\'', '’', ' ']);
    let before = quotes.iter().filter_map(|quote| text.strip_suffix(quote));
    Some(message.start() + before.map(str::len).min()?)
}

/// People paste the report of a crash into a comment, which must not hide that crash.
fn is_comment(line: &str) -> bool {
    regex!(r"^\s*(?://|/?\*|;|!|--|#(?:\s|$))").is_match(line) && directive(line).is_none()
}

fn directive(line: &str) -> Option<&str> {
    let found = regex!(r"^(?:\s*\d+ \|)?\s*#\s*(?:warning|error)\s+(.+)").captures(line)?;
    Some(found.get(1)?.as_str())
}

/// The text of a `#warning` or `#error`, and each line of each string.
fn texts(line: &str) -> impl Iterator<Item = &str> {
    let strings = regex!(r#""(?:[^"\\]|\\.)*""#).find_iter(line).map(|found| found.as_str());
    (strings.chain(directive(line)).flat_map(|text| text.split(r"\n")))
        .map(|text| text.trim_matches(['"', ' ', '\r']))
        .filter(|text| text.len() >= SHORTEST_QUOTE)
}
