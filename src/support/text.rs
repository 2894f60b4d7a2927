//! Escapes untrusted text for terminals, CI logs and shells, and shortens it for messages.

use std::borrow::Cow;
use std::fmt::Display;

pub fn joined(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// Escapes control characters other than newline and tab, so that text cannot control a terminal.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() && c != '\n' && c != '\t' {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// Like [`printable`], for text that has to stay on its line.
pub fn one_line(text: &str) -> String {
    if !text.contains(char::is_control) {
        return text.to_owned();
    }
    printable(text).replace('\n', r"\n").replace('\t', " ")
}

/// Stops GitHub Actions from reading text as a workflow command: a line that starts with `::`, or
/// the older `##[` anywhere. The caller gives replacements that suit its output format.
pub fn without_log_commands(text: &str, colons: &str, hashes: &str) -> String {
    if !text.contains("::") && !text.contains("##[") {
        return text.to_owned();
    }
    let line = |line: &str| match line.trim_start().starts_with("::") {
        true => line.replacen("::", colons, 1),
        false => line.to_owned(),
    };
    text.split_inclusive('\n').map(line).collect::<String>().replace("##[", hashes)
}

/// [`without_log_commands`], for plain text and Markdown.
pub fn inert(text: &str) -> String {
    without_log_commands(text, r"\::", r"#\#[")
}

/// Escapes JSON, without changing its value, so it is safe in a terminal, a CI log or a `<script>`.
pub fn inert_json(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        if c.is_control() || c == '<' || (c == '[' && safe.ends_with("##")) {
            safe += &format!("\\u{:04x}", u32::from(c));
        } else {
            safe.push(c);
        }
    }
    safe
}

/// Cuts the middle out of a long text, leaving about `room` bytes.
pub fn without_middle(text: &str, room: usize) -> String {
    if text.len() <= room {
        return text.to_owned();
    }
    let head = text.floor_char_boundary(room / 2);
    let tail = text.ceil_char_boundary(text.len() - room / 2);
    format!("{}\n[{} bytes left out]\n{}", &text[..head], tail - head, &text[tail..])
}

pub fn shorten(text: &str, width: usize) -> Cow<'_, str> {
    console::truncate_str(text, width, "…")
}

/// Shortens input to one line that is just long enough to recognise in an error message.
pub fn excerpt(text: &str) -> String {
    shorten(&one_line(text), 60).into_owned()
}

/// The line of a failed program's output that says why: its first error, or else its last line.
pub fn cause_in(output: &str) -> &str {
    let mut lines = output.trim().lines();
    let error = lines.clone().find(|line| line.to_lowercase().contains("error:"));
    error.or(lines.next_back()).unwrap_or("no output")
}

/// Whether a shell reads this text literally, both inside and outside quotes.
pub fn is_shell_safe(text: &str) -> bool {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "_-+./:@".contains(c);
    !text.is_empty() && text.chars().all(is_safe)
}

pub fn shell_word(text: &str) -> Cow<'_, str> {
    shlex::Quoter::new().allow_nul(true).quote(text).expect("only a NUL byte is ever refused")
}

/// Spells a relative path so that no program takes it for an option.
pub fn not_an_option(path: &str) -> String {
    format!("{}{path}", if path.starts_with('-') { "./" } else { "" })
}

/// Formats a count with its noun: "1 cell", "2 cells".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_cannot_reach_the_terminal() {
        assert_eq!(printable("a\x1b[2J\r\nb\u{9b}"), "a\\u{1b}[2J\\r\nb\\u{9b}");
        assert_eq!(one_line("a\nb"), r"a\nb");
    }

    #[test]
    fn a_cause_is_the_error_and_not_the_source_quoted_below_it() {
        assert_eq!(cause_in("start\na.ll:1:1: error: no type\n2\n^\n"), "a.ll:1:1: error: no type");
        assert_eq!(cause_in("start\ncannot parse\n\n"), "cannot parse");
        assert_eq!(cause_in("\n"), "no output");
    }

    #[test]
    fn no_command_reaches_a_ci_log() {
        assert_eq!(inert("a::b\n  ::error::x ###[y]"), "a::b\n  \\::error::x ##\\#[y]");
        let value = serde_json::json!(["##[a]", "</script>\u{9b}\u{7f}"]);
        let json = inert_json(&value.to_string());
        assert!(json.is_ascii() && !json.contains("##[") && !json.contains('<'), "{json}");
        assert_eq!(serde_json::from_str::<serde_json::Value>(&json).unwrap(), value);
    }

    #[test]
    fn shell_words_are_quoted_only_when_they_need_it() {
        assert_eq!(shell_word("dir/a-1.ll"), "dir/a-1.ll");
        assert_eq!(shell_word(""), "''");
        assert_eq!(shell_word("it's $(x)"), r#""it's "'$(x)'"#);
    }
}
