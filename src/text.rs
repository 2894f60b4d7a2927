//! Keeping other people's text harmless in a terminal or a shell.

use std::borrow::Cow;

/// Spells out control characters, so that text cannot steer a terminal. Lines and tabs stay.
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
    printable(text).replace('\n', r"\n").replace('\t', " ")
}

pub fn shorten(text: &str, width: usize) -> Cow<'_, str> {
    console::truncate_str(text, width, "…")
}

/// Enough of some input to recognise it in an error message.
pub fn excerpt(text: &str) -> String {
    shorten(&one_line(text), 60).into_owned()
}

/// Whether a shell reads this as itself wherever it stands.
pub fn is_shell_safe(text: &str) -> bool {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "_-+./:@".contains(c);
    !text.is_empty() && text.chars().all(is_safe)
}

pub fn shell_word(text: &str) -> Cow<'_, str> {
    if is_shell_safe(text) {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', r"'\''")).into()
    }
}

/// "1 cell", "2 cells".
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
    fn shell_words_are_quoted_only_when_they_need_it() {
        assert_eq!(shell_word("dir/a-1.ll"), "dir/a-1.ll");
        assert_eq!(shell_word(""), "''");
        assert_eq!(shell_word("it's $(x)"), r"'it'\''s $(x)'");
    }
}
