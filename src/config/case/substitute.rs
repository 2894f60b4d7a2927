//! `%s` and its like in a case's commands.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Serialize;

use super::Case;
use crate::model::Facts;
use crate::support::text::{is_shell_safe, not_an_option, shell_word};

/// The program that `%run` stands for.
pub const RUN_HELPER: &str = "firstbad-run";
/// The file in the scratch folder that holds a replacement for the case's text.
pub const REPLACEMENT_FILE: &str = ".text";

/// Which text of a case its commands get as `%s`.
#[derive(Clone, Copy, PartialEq)]
pub enum CaseText {
    Own,
    /// That of [`REPLACEMENT_FILE`].
    Replacement,
    /// That of a copy in the working folder, for someone who has no firstbad.
    Standalone,
}

/// A cell's commands, ready for bash.
///
/// A value that the shell could misread never enters a command. It goes into a variable, so that
/// even where the quoting around it is misjudged, it cannot be run.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Commands {
    variables: BTreeMap<String, String>,
    /// Prepares scratch for the lines.
    setup: Option<String>,
    pub lines: Vec<String>,
}

impl Commands {
    pub(super) fn new(lines: &[&str], case: &Case, facts: &Facts, case_text: CaseText) -> Self {
        let mut commands = Self::default();
        let other_text = match case_text {
            CaseText::Replacement => Some(format!(r#"cat "$SCRATCH/{REPLACEMENT_FILE}""#)),
            CaseText::Standalone => None,
            // LLVM and others refuse the mark.
            CaseText::Own => {
                case.has_byte_order_mark.then(|| r#"tail -c +4 "$firstbad_case""#.to_owned())
            }
        };
        if let Some(print) = other_text {
            // The copy has the same name, and lies among the same files.
            commands.setup = Some(format!(
                r#"firstbad_copy=$SCRATCH/.case/${{firstbad_case##*/}} && mkdir "$SCRATCH/.case" &&
(shopt -s dotglob; ln -s "${{firstbad_case%/*}}"/* "$SCRATCH/.case") && rm -f "$firstbad_copy" &&
{print} >"$firstbad_copy" && firstbad_case=$firstbad_copy"#
            ));
            commands.define("case", &case.path.to_string_lossy());
        }
        for line in lines {
            let line = commands.expand(line, case, facts, case_text);
            commands.lines.push(line);
        }
        commands
    }

    /// What has to run before the lines.
    pub fn preamble(&self) -> String {
        let assignments =
            (self.variables.iter()).map(|(name, value)| format!("{name}={}\n", shell_word(value)));
        assignments.chain(self.setup.iter().map(|setup| format!("{setup}\n"))).collect()
    }

    fn expand(&mut self, line: &str, case: &Case, facts: &Facts, case_text: CaseText) -> String {
        let mut expanded = String::new();
        let mut quoting = Quoting::default();
        for piece in pieces(line) {
            let text = match piece {
                Piece::Placeholder("%run") if case_text == CaseText::Standalone => {
                    Some(String::new())
                }
                Piece::Placeholder(placeholder) if case_text == CaseText::Standalone => {
                    standalone_value(placeholder, case, facts).map(|value| quoting.literal(&value))
                }
                Piece::Placeholder(placeholder) => self.fill(placeholder, case, facts, &quoting),
                Piece::Text(_) => None,
            };
            match text {
                Some(text) => expanded.push_str(&text),
                None => {
                    let (Piece::Text(text) | Piece::Placeholder(text)) = piece;
                    quoting.read(text);
                    expanded.push_str(text);
                }
            }
        }
        expanded
    }

    fn fill(
        &mut self,
        placeholder: &str,
        case: &Case,
        facts: &Facts,
        quoting: &Quoting,
    ) -> Option<String> {
        let (name, value) = match placeholder {
            "%%" => return Some("%".to_owned()),
            "%run" => return Some(RUN_HELPER.to_owned()),
            "%t" => return Some(quoting.reference("SCRATCH") + "/case.tmp"),
            "%O" => return facts.opt.map(|level| format!("-{level}")),
            "%s" if self.setup.is_some() => return Some(quoting.reference("firstbad_case")),
            "%s" => ("case".to_owned(), case.path.to_string_lossy().into_owned()),
            "%S" => ("folder".to_owned(), case.path.parent()?.to_string_lossy().into_owned()),
            _ => {
                let name = placeholder.strip_prefix("%{")?.strip_suffix('}')?;
                (format!("axis_{name}"), named_value(name, facts)?)
            }
        };
        Some(if is_shell_safe(&value) {
            value
        } else {
            quoting.reference(&self.define(&name, &value))
        })
    }

    fn define(&mut self, name: &str, value: &str) -> String {
        let variable = format!("firstbad_{name}");
        self.variables.insert(variable.clone(), value.to_owned());
        variable
    }
}

impl fmt::Display for Commands {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}", self.preamble(), self.lines.join("\n"))
    }
}

fn standalone_value(placeholder: &str, case: &Case, facts: &Facts) -> Option<String> {
    match placeholder {
        "%%" => Some("%".to_owned()),
        "%t" => Some("./case.tmp".to_owned()),
        "%O" => facts.opt.map(|level| format!("-{level}")),
        "%s" => Some(not_an_option(&case.path.file_name()?.to_string_lossy())),
        "%S" => Some(".".to_owned()),
        _ => named_value(placeholder.strip_prefix("%{")?.strip_suffix('}')?, facts),
    }
}

/// Adds some text after each `|` that joins two commands, outside quotes and parentheses.
pub fn after_each_pipe(line: &str, addition: &str) -> String {
    static OPERATOR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\\.|\[\[ .*? \]\]|>\||\|\||(?<pipe>\|&?)").expect("the pattern is valid")
    });
    let with_addition = |found: &Captures| {
        let mut quoting = Quoting::default();
        quoting.read(&line[..found.get_match().start()]);
        let is_pipe = found.name("pipe").is_some() && quoting.0.is_empty();
        format!("{}{}", &found[0], if is_pipe { addition } else { "" })
    };
    OPERATOR.replace_all(line, with_addition).into_owned()
}

pub(super) fn uses_level(line: &str) -> bool {
    pieces(line).any(|piece| piece == Piece::Placeholder("%O"))
}

/// Fills in `%{name}` in text that no shell reads.
pub(super) fn in_text(text: &str, facts: &Facts) -> String {
    let fill = |piece| {
        let (Piece::Text(text) | Piece::Placeholder(text)) = piece;
        let name = text.strip_prefix("%{").and_then(|rest| rest.strip_suffix('}'));
        name.and_then(|name| named_value(name, facts)).unwrap_or_else(|| text.to_owned())
    };
    pieces(text).map(fill).collect()
}

fn named_value(name: &str, facts: &Facts) -> Option<String> {
    match name {
        "version" => Some(facts.label.to_owned()),
        "arch" => Some(facts.arch.to_string()),
        "triple" => Some(facts.arch.triple()),
        _ => facts.axes.get(name).map(String::from),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Piece<'a> {
    Text(&'a str),
    Placeholder(&'a str),
}

fn pieces(mut rest: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let first = rest.chars().next()?.len_utf8();
        let piece;
        Some(if let Some(length) = placeholder_length(rest) {
            (piece, rest) = rest.split_at(length);
            Piece::Placeholder(piece)
        } else {
            let length = rest[first..].find('%').map_or(rest.len(), |at| first + at);
            (piece, rest) = rest.split_at(length);
            Piece::Text(piece)
        })
    })
}

fn placeholder_length(text: &str) -> Option<usize> {
    let word_length = |text: &str| {
        text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())
    };
    let after = text.strip_prefix('%')?;
    if let Some(name) = after.strip_prefix('{') {
        let length = word_length(name);
        name[length..].starts_with('}').then_some(length + "%{}".len())
    } else if &after[..word_length(after)] == "run" {
        Some("%run".len())
    } else {
        after.starts_with(['%', 's', 'S', 't', 'O']).then_some(2)
    }
}

/// The quotes and parentheses that are open at some point of a command, by their opening mark.
#[derive(Default)]
struct Quoting(Vec<char>);

impl Quoting {
    fn read(&mut self, text: &str) {
        let mut chars = text.chars().peekable();
        while let Some(c) = chars.next() {
            match (self.0.last(), c) {
                (Some('\'' | '$'), '\'')
                | (Some('"'), '"')
                | (Some('`'), '`')
                | (Some('('), ')') => {
                    self.0.pop();
                }
                (Some('\''), _) => {}
                (_, '\\') => drop(chars.next()),
                (Some('$'), _) => {}
                (_, '`') => self.0.push(c),
                (_, '$') if chars.peek() == Some(&'(') => self.0.extend(chars.next()),
                (Some('"'), _) => {}
                (_, '$') if chars.next_if_eq(&'\'').is_some() => self.0.push('$'),
                (_, '\'' | '"' | '(') => self.0.push(c),
                _ => {}
            }
        }
    }

    /// Spells a value so that the shell reads it as itself at this point.
    fn literal(&self, value: &str) -> String {
        let word = shell_word(value);
        match self.0.last() {
            _ if is_shell_safe(&value.replace('%', "_")) => value.to_owned(),
            Some('$') => format!("'{word}$'"),
            Some(quote @ ('"' | '\'')) => format!("{quote}{word}{quote}"),
            _ => word.into_owned(),
        }
    }

    /// A variable's value as literal text, here.
    fn reference(&self, variable: &str) -> String {
        match self.0.last() {
            Some('"') => format!("${{{variable}}}"),
            Some('\'') => format!("'\"${variable}\"'"),
            Some('$') => format!("'\"${variable}\"$'"),
            _ => format!("\"${variable}\""),
        }
    }
}
