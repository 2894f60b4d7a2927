//! Checks the words in a condition, so that a misspelt one is not silently false.

use std::collections::BTreeSet;

use super::{Condition, Expression, KNOWN_FLAGS};
use crate::model::Arch;
use crate::model::version::{self, MASTER};
use crate::support::cpu::CPU;
use crate::support::text::excerpt;

#[derive(Clone, Default)]
pub struct Vocabulary {
    /// Toolchains and their features.
    pub words: BTreeSet<String>,
    pub axes: BTreeSet<String>,
    pub versions: BTreeSet<String>,
}

impl Vocabulary {
    /// Returns a message for each unknown word, axis or version in the condition.
    pub fn complaints(&self, condition: &Condition) -> Vec<String> {
        let complaint = |leaf: &Expression| match leaf {
            Expression::Word(word) => self.about_word(word),
            Expression::Compare { axis, value, quoted, .. } => {
                self.about_comparison(axis, value, *quoted)
            }
            _ => None,
        };
        condition.leaves().filter_map(complaint).collect()
    }

    fn about_word(&self, word: &str) -> Option<String> {
        let is_known = matches!(word, "asserts" | "emulated" | MASTER | KNOWN_FLAGS)
            || word.parse::<Arch>().is_ok()
            || self.words.contains(word)
            || CPU.knows(word);
        let hint = if self.axes.contains(word) || word == "version" {
            "it is an axis, so compare it with a value"
        } else {
            "a word is a toolchain, an architecture, a level, a feature, `asserts` or `master`"
        };
        (!is_known).then(|| format!("unknown word `{}` ({hint})", excerpt(word)))
    }

    fn about_comparison(&self, axis: &str, value: &str, quoted: bool) -> Option<String> {
        if axis != "version" {
            let hint = "`version`, `opt` and declared axes can be compared";
            return (!self.axes.contains(axis))
                .then(|| format!("unknown axis `{}` ({hint})", excerpt(axis)));
        }
        let is_known = quoted
            || value == MASTER
            || version::is_numeric(value)
            || self.versions.contains(value);
        let hint = "use numbers, `master` or a version of the matrix";
        (!is_known).then(|| format!("unknown version `{}` ({hint})", excerpt(value)))
    }
}
