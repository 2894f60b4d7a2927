//! Evaluates the conditions in `when`, `exclude`, `profiles`, `--only` and the case directives.

mod parse;
#[cfg(test)]
mod tests;
mod vocabulary;

use std::cmp::Ordering;
use std::str::FromStr;

use anyhow::{Error, Result};
use regex::Regex;

use super::version::{self, MASTER};
use super::{Arch, Axes, Level};
use crate::support::cpu::CPU;
pub use parse::values as parse_values;
pub use vocabulary::Vocabulary;

/// A case that requires this is skipped where the compiler turns out not to know one of its flags.
pub const KNOWN_FLAGS: &str = "known-flags";

#[derive(Clone, Debug)]
pub struct Condition {
    text: String,
    expression: Expression,
}

#[derive(Clone, Debug)]
enum Expression {
    Constant(bool),
    Not(Box<Expression>),
    All(Vec<Expression>),
    Any(Vec<Expression>),
    Word(String),
    /// Holds if it matches a feature, or `target=` with the cell's triple.
    Pattern(Regex),
    Level(Operator, Level),
    Compare {
        axis: String,
        operator: Operator,
        value: String,
        quoted: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operator {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

/// What a condition can ask about a cell.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub toolchain: &'a str,
    /// The version as the matrix or the command line spells it.
    pub label: &'a str,
    /// The exact release behind that label, where it is known.
    pub version: &'a str,
    pub opt: Option<Level>,
    pub arch: Arch,
    pub assertions: bool,
    pub axes: &'a Axes,
    pub features: &'a [String],
}

impl Condition {
    pub fn always() -> Self {
        Self { text: "true".to_owned(), expression: Expression::Constant(true) }
    }

    /// Parses a comma-separated list of conditions that must all hold.
    pub fn all_of(text: &str) -> Result<Self> {
        Ok(Self::new(text, Expression::All(parse::list(text)?)))
    }

    /// Parses a comma-separated list of conditions of which at least one must hold.
    pub fn any_of(text: &str) -> Result<Self> {
        Ok(Self::new(text, Expression::Any(parse::list(text)?)))
    }

    pub fn level(level: Level) -> Self {
        Self::new(&level.to_string(), Expression::Level(Operator::Equal, level))
    }

    /// Parses the condition that names a reference. A level may also be spelled `-O2` or `2`.
    pub fn of_reference(text: &str) -> Result<Self> {
        match regex::regex!(r"^(-?O\w|\w)$").is_match(text.trim()) {
            true => text.trim().parse().map(Self::level),
            false => text.parse(),
        }
    }

    fn new(text: &str, expression: Expression) -> Self {
        Self { text: text.trim().to_owned(), expression }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn holds(&self, facts: &Facts) -> bool {
        self.expression.holds(facts)
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.leaves().filter_map(|leaf| match leaf {
            Expression::Word(word) => Some(word.as_str()),
            _ => None,
        })
    }

    pub fn names_axis(&self, name: &str) -> bool {
        self.leaves().any(|leaf| matches!(leaf, Expression::Compare { axis, .. } if axis == name))
    }

    /// Lists the values that the condition compares `version` with.
    pub fn versions(&self) -> impl Iterator<Item = &str> {
        self.leaves().filter_map(|leaf| match leaf {
            Expression::Compare { axis, value, .. } if axis == "version" => Some(value.as_str()),
            _ => None,
        })
    }

    /// Lists the condition's words and comparisons, from left to right.
    fn leaves(&self) -> impl Iterator<Item = &Expression> {
        let mut pending = vec![&self.expression];
        std::iter::from_fn(move || {
            loop {
                match pending.pop()? {
                    Expression::Not(inner) => pending.push(inner),
                    Expression::All(terms) | Expression::Any(terms) => {
                        pending.extend(terms.iter().rev())
                    }
                    leaf => return Some(leaf),
                }
            }
        })
    }
}

impl FromStr for Condition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(Self::new(text, parse::single(text)?))
    }
}

impl Expression {
    fn holds(&self, facts: &Facts) -> bool {
        match self {
            Self::Constant(value) => *value,
            Self::Not(inner) => !inner.holds(facts),
            Self::All(terms) => terms.iter().all(|term| term.holds(facts)),
            Self::Any(terms) => terms.iter().any(|term| term.holds(facts)),
            Self::Word(word) => facts.has(word),
            Self::Pattern(pattern) => {
                pattern.is_match(&format!("target={}", facts.arch.triple()))
                    || facts.features.iter().any(|feature| pattern.is_match(feature))
            }
            Self::Level(operator, bound) => {
                facts.opt.is_some_and(|level| operator.accepts(Some(level.cmp(bound))))
            }
            Self::Compare { axis, operator, value, quoted } => {
                let is_literal =
                    *quoted && matches!(operator, Operator::Equal | Operator::NotEqual);
                let own = match axis.as_str() {
                    "version" if is_literal || facts.label == value => Some(facts.label),
                    "version" => Some(facts.version),
                    _ => facts.axes.get(axis),
                };
                let Some(own) = own else { return false };
                let order =
                    if is_literal { Some(own.cmp(value)) } else { version::compare(own, value) };
                operator.accepts(order)
            }
        }
    }
}

impl Operator {
    /// An `ordering` of `None` means that the values differ but cannot be ordered.
    fn accepts(self, ordering: Option<Ordering>) -> bool {
        ordering.map_or(self == Self::NotEqual, |ordering| match self {
            Self::Equal => ordering.is_eq(),
            Self::NotEqual => ordering.is_ne(),
            Self::Less => ordering.is_lt(),
            Self::AtMost => ordering.is_le(),
            Self::Greater => ordering.is_gt(),
            Self::AtLeast => ordering.is_ge(),
        })
    }
}

impl Facts<'_> {
    fn has(&self, word: &str) -> bool {
        match word {
            "asserts" => self.assertions,
            "emulated" if self.arch != Arch::HOST => true,
            KNOWN_FLAGS => true,
            MASTER => self.version == MASTER,
            _ => {
                [self.toolchain, self.arch.name(), self.arch.port()].contains(&word)
                    || self.features.iter().any(|feature| feature == word)
                    || (self.arch == Arch::HOST && CPU.has(word))
            }
        }
    }
}
