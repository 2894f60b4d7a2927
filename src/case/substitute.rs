//! Expands `%s` and the other substitutions in a case's commands.

use std::collections::BTreeMap;
use std::fmt;

use regex::{Captures, regex};
use serde::{Deserialize, Serialize};

use super::Case;
use crate::model::Facts;
use crate::support::text::{is_shell_safe, not_an_option, shell_word};

/// The program that `%run` stands for.
pub const RUN_HELPER: &str = "firstbad-run";
/// The file in the scratch folder that holds a replacement for the case's text.
pub const REPLACEMENT_FILE: &str = ".text";

/// Which file a case's commands get as `%s`.
#[derive(Clone, Copy, PartialEq)]
pub enum CaseText {
    Own,
    /// A copy of the case with the text of [`REPLACEMENT_FILE`].
    Replacement,
    /// A copy in the working folder, so that the commands can be run without firstbad.
    Standalone,
}

/// What a copy of the case holds. The copy keeps the case's name, and lies in `.case` in the
/// scratch folder, among links to the case's neighbours.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum CaseCopy {
    Replacement,
    /// LLVM and other compilers reject that mark.
    WithoutByteOrderMark,
}

impl CaseCopy {
    fn script(self) -> String {
        let print = match self {
            Self::Replacement => format!(r#"cat "$SCRATCH/{REPLACEMENT_FILE}""#),
            Self::WithoutByteOrderMark => r#"tail -c +4 "$firstbad_case""#.to_owned(),
        };
        format!(
            r#"firstbad_copy=$SCRATCH/.case/${{firstbad_case##*/}} && mkdir "$SCRATCH/.case" &&
(shopt -s dotglob; ln -s "${{firstbad_case%/*}}"/* "$SCRATCH/.case") && rm -f "$firstbad_copy" &&
{print} >"$firstbad_copy" && firstbad_case=$firstbad_copy
"#
        )
    }
}

/// A cell's commands, ready for bash.
///
/// A value with shell metacharacters is never pasted into a command. It goes into a variable, so
/// that it cannot be executed even if the quoting around it is misjudged.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Commands {
    pub variables: BTreeMap<String, String>,
    /// Set if `%s` is a copy of the case, which has to be made before the lines run.
    pub copy: Option<CaseCopy>,
    pub lines: Vec<String>,
    /// Says which feature of lit the commands use that firstbad lacks, if they use one.
    #[serde(skip)]
    pub lit_feature: Option<String>,
}

impl Commands {
    pub(super) fn new(
        lines: impl Iterator<Item = String>,
        case: &Case,
        facts: &Facts,
        case_text: CaseText,
    ) -> Self {
        let copy = match case_text {
            CaseText::Replacement => Some(CaseCopy::Replacement),
            CaseText::Standalone => None,
            CaseText::Own => case.has_byte_order_mark.then_some(CaseCopy::WithoutByteOrderMark),
        };
        let mut commands = Self { copy, ..Self::default() };
        if copy.is_some() {
            commands.define("case", &case.path.to_string_lossy());
        }
        let lines = Vec::from_iter(lines);
        for line in &lines {
            let line =
                commands.expand(&with_programs_marked(line, &lines, case), case, facts, case_text);
            commands.lines.push(line);
        }
        commands
    }

    /// What has to run before the lines.
    pub fn preamble(&self) -> String {
        let assignments =
            (self.variables.iter()).map(|(name, value)| format!("{name}={}\n", shell_word(value)));
        assignments.chain(self.copy.map(CaseCopy::script)).collect()
    }

    fn expand(&mut self, line: &str, case: &Case, facts: &Facts, case_text: CaseText) -> String {
        let mut expanded = String::new();
        let mut quoting = Quoting::default();
        for piece in pieces(line) {
            let value = match (piece, case_text) {
                // This is a format of `date`.
                ("%T", _) if expanded.trim_end_matches(['"', '\'']).ends_with('+') => None,
                ("%run", CaseText::Standalone) => Some(String::new()),
                (_, CaseText::Standalone) => {
                    standalone_value(piece, case, facts).map(|value| quoting.literal(&value))
                }
                _ => self.fill(piece, case, facts, &quoting),
            };
            if value.is_none() {
                quoting.read(piece);
            }
            expanded += value.as_deref().unwrap_or(piece);
        }
        expanded
    }

    fn fill(
        &mut self,
        piece: &str,
        case: &Case,
        facts: &Facts,
        quoting: &Quoting,
    ) -> Option<String> {
        let (name, value) = match piece {
            "%%" => return Some("%".to_owned()),
            "%run" => return Some(RUN_HELPER.to_owned()),
            "%t" => return Some(quoting.reference("SCRATCH") + "/case.tmp"),
            "%T" => return Some(quoting.reference("SCRATCH")),
            "%s" if self.copy.is_some() => return Some(quoting.reference("firstbad_case")),
            "%s" => ("case".to_owned(), case.path.to_string_lossy().into_owned()),
            "%S" => ("folder".to_owned(), case.path.parent()?.to_string_lossy().into_owned()),
            _ => {
                let name = braced_name(piece)?;
                (format!("axis_{name}"), named_value(name, facts)?)
            }
        };
        if is_shell_safe(&value) {
            return Some(value);
        }
        Some(quoting.reference(&self.define(&name, &value)))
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

/// Puts `%run` before a command that can only be the program which the case has built, so that
/// nothing it prints or dies of is taken for a crash of the compiler.
fn with_programs_marked(line: &str, lines: &[String], case: &Case) -> String {
    let command_pattern = regex!(
        r"(?<before>(?:^|&&|[;|])\s*(?:(?:env|\w+=\S*|timeout \w+) +)*)(?:%t[\w./-]*|(?:\.|%T)/(?<name>[\w.-]+))(?:[\s;]|$)"
    );
    let outputs =
        || lines.iter().flat_map(|line| regex!(r"\s-o ?(?:\./|%T/)?([\w.-]+)").captures_iter(line));
    let is_own = |name: &str| {
        name == "a.out"
            || case.path.file_stem().is_some_and(|own| own == name)
            || outputs().any(|found| found[1] == *name)
    };
    let marked = |found: &Captures| {
        let mut quoting = Quoting::default();
        quoting.read(&line[..found.get_match().start()]);
        let is_program =
            quoting.0.is_empty() && found.name("name").is_none_or(|name| is_own(name.as_str()));
        let (before, command) = found[0].split_at(found["before"].len());
        format!("{before}{}{command}", if is_program { "%run " } else { "" })
    };
    command_pattern.replace_all(line, marked).into_owned()
}

fn standalone_value(piece: &str, case: &Case, facts: &Facts) -> Option<String> {
    match piece {
        "%%" => Some("%".to_owned()),
        "%t" => Some("./case.tmp".to_owned()),

        "%s" => Some(not_an_option(&case.path.file_name()?.to_string_lossy())),
        "%S" | "%T" => Some(".".to_owned()),
        _ => named_value(braced_name(piece)?, facts),
    }
}

/// Adds some text after each `|` that joins two commands, outside quotes and parentheses.
pub fn after_each_pipe(line: &str, addition: &str) -> String {
    let operator_pattern = regex!(r"\\.|\[\[ .*? \]\]|>\||\|\||(?<pipe>\|&?)");
    let with_addition = |found: &Captures| {
        let mut quoting = Quoting::default();
        quoting.read(&line[..found.get_match().start()]);
        let is_pipe = found.name("pipe").is_some() && quoting.0.is_empty();
        format!("{}{}", &found[0], if is_pipe { addition } else { "" })
    };
    operator_pattern.replace_all(line, with_addition).into_owned()
}

pub(super) fn uses_level(line: &str) -> bool {
    pieces(line).any(|piece| piece == "%O")
}

/// Replaces `%O` with the compiler's option for a level, which may be several words.
pub(super) fn with_level(line: &str, option: Option<&str>) -> String {
    pieces(line).map(|piece| option.filter(|_| piece == "%O").unwrap_or(piece)).collect()
}

/// Fills in `%{name}` in text that no shell reads.
pub(super) fn in_text(text: &str, facts: &Facts) -> String {
    let value = |piece| named_value(braced_name(piece)?, facts);
    pieces(text).map(|piece| value(piece).unwrap_or_else(|| piece.to_owned())).collect()
}

fn braced_name(piece: &str) -> Option<&str> {
    piece.strip_prefix("%{")?.strip_suffix('}')
}

fn named_value(name: &str, facts: &Facts) -> Option<String> {
    match name {
        "version" => Some(facts.label.to_owned()),
        "arch" => Some(facts.arch.to_string()),
        "triple" => Some(facts.arch.triple()),
        _ => facts.axes.get(name).map(String::from),
    }
}

/// Splits text into placeholders, lone percent signs, and the stretches of text between them.
fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let piece_pattern = regex!(r"%(?-u:\{\w*\}|run\b|T\b|[%sStO])?|[^%]+");
    piece_pattern.find_iter(text).map(|piece| piece.as_str())
}

/// The stack of quotes and parentheses that are open at a point in a command. `$` stands for `$'`.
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

    /// Quotes a value so that the shell reads it literally at this point.
    fn literal(&self, value: &str) -> String {
        let word = shell_word(value);
        match self.0.last() {
            _ if is_shell_safe(&value.replace('%', "_")) => value.to_owned(),
            Some('$') => format!("'{word}$'"),
            Some(quote @ ('"' | '\'')) => format!("{quote}{word}{quote}"),
            _ => word.into_owned(),
        }
    }

    /// Refers to a variable so that, at this point, the shell neither splits nor globs its value.
    fn reference(&self, variable: &str) -> String {
        match self.0.last() {
            Some('"') => format!("${{{variable}}}"),
            Some('\'') => format!("'\"${variable}\"'"),
            Some('$') => format!("'\"${variable}\"$'"),
            _ => format!("\"${variable}\""),
        }
    }
}
