//! Expands the substitutions of lit that are plain text: `DEFINE:`, `%if`, and a toolchain's own.
//! What they stand for may use `%s` and the other built-in ones, which are filled in later.

use anyhow::{Result, ensure};
use regex::{Captures, regex};

use crate::matrix::Toolchain;
use crate::model::{Condition, Facts};

/// This is far beyond the limit on a case's commands, and stops definitions that multiply.
const MAX_BYTES: usize = 1 << 20;
const MAX_DEPTH: usize = 16;

/// The `DEFINE:` lines so far, newest first, which is the order in which lit applies them.
#[derive(Default)]
pub(super) struct Definitions {
    values: Vec<(String, String)>,
    /// The definition whose last line ended in a backslash.
    unfinished: Option<usize>,
}

impl Definitions {
    /// Reads what follows `DEFINE:` or `REDEFINE:`. Returns `false` if it changes a substitution
    /// that the case has not defined, which must then be one of its test suite's.
    pub fn read(&mut self, text: &str, is_new: bool) -> bool {
        let (is_continued, text) =
            (text.trim_end().ends_with('\\'), text.trim().trim_end_matches('\\').trim_end());
        let place = if let Some(place) = self.unfinished {
            self.values[place].1 += &format!(" {text}");
            place
        } else {
            let Some(found) = regex!(r"^(%\{[\w:-]+\})\s*=\s*(.*)").captures(text) else {
                return !text.contains("%{");
            };
            let (_, [name, value]) = found.extract();
            if is_new {
                self.values.insert(0, (name.to_owned(), String::new()));
            }
            let Some(place) = self.values.iter().position(|(own, _)| own == name) else {
                return false;
            };
            self.values[place].1 = value.to_owned();
            place
        };
        self.unfinished = is_continued.then_some(place);
        true
    }

    /// Expands a command that is on line number `line`.
    pub fn apply(&self, command: &str, line: usize) -> Result<String> {
        let mut command = command.to_owned();
        for (name, value) in &self.values {
            let size = command.len() + command.matches(name).count() * value.len();
            ensure!(
                size <= MAX_BYTES,
                "its definitions make it too long; move it to a script in Inputs"
            );
            let parts: Vec<_> = command.split("%%").map(|part| part.replace(name, value)).collect();
            command = parts.join("%%");
        }
        // Other uses of `%p` are left alone, since they are common in `printf` and in LLVM's IR.
        let aliases = regex!(
            r"%%|%/(?<name>[sStT])|(?<before>\s|-I)%/?p(?<after>\s|$)|%/?p/|%\(line *(?<offset>[+-] *\d{1,6})?\)"
        );
        let replace = |found: &Captures| match &found[0] {
            "%%" => "%%".to_owned(),
            _ if let Some(name) = found.name("name") => format!("%{}", name.as_str()),
            _ if found.name("before").is_some() => {
                format!("{}%S{}", &found["before"], &found["after"])
            }
            folder if folder.ends_with('/') => "%S/".to_owned(),
            _ => {
                let offset =
                    found.name("offset").and_then(|own| own.as_str().replace(' ', "").parse().ok());
                line.saturating_add_signed(offset.unwrap_or(0)).to_string()
            }
        };
        Ok(aliases.replace_all(&command, replace).into_owned())
    }
}

/// Picks the branches of each `%if`, and fills in the toolchain's substitutions. A malformed `%if`
/// stays as it is, and is then reported as a feature that firstbad lacks.
pub(super) fn for_cell(line: &str, toolchain: &Toolchain, facts: &Facts) -> String {
    if toolchain.substitutions.is_empty() && !line.contains("%if") {
        return line.to_owned();
    }
    let chosen = match branches(line, facts, 0) {
        Some((text, "")) if text.trim().is_empty() => ":".to_owned(),
        Some((text, "")) => text,
        _ => line.to_owned(),
    };
    let replace = |found: &Captures| {
        toolchain.substitutions.get(&found[0][1..]).map_or(&found[0], String::as_str).to_owned()
    };
    regex!(r"%%|%\w+").replace_all(&chosen, replace).into_owned()
}

/// Reads up to the `%}` that closes the present branch. Returns the text, and the rest from there.
fn branches<'a>(mut rest: &'a str, facts: &Facts, depth: usize) -> Option<(String, &'a str)> {
    let mut text = String::new();
    while let Some(token) = regex!(r"%%|%if |%\}").find(rest) {
        text += &rest[..token.start()];
        match token.as_str() {
            "%}" if depth > 0 => return Some((text, &rest[token.start()..])),
            "%if " if depth < MAX_DEPTH => {
                let (condition, body) = rest[token.end()..].split_once("%{")?;
                let holds = condition.parse::<Condition>().ok()?.holds(facts);
                let (then, after) = branches(body, facts, depth + 1)?;
                rest = after.strip_prefix("%}")?;
                let mut otherwise = String::new();
                if let Some(opening) = regex!(r"^\s*%else\s*%\{").find(rest) {
                    (otherwise, rest) = branches(&rest[opening.end()..], facts, depth + 1)?;
                    rest = rest.strip_prefix("%}")?;
                }
                text += if holds { &then } else { &otherwise };
            }
            other => (text, rest) = (text + other, &rest[token.end()..]),
        }
    }
    Some((text + rest, ""))
}
