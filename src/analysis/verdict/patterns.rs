//! Loads `images/patterns.yaml` and matches its patterns.

use std::sync::LazyLock;

use regex::{Captures, Regex, RegexBuilder};
use serde::Deserialize;

use crate::config::matrix::{HelperTool, catalog};

/// The edition of the classification rules that this release uses. The first release had edition 1.
pub const EDITION: u32 = 2;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Patterns {
    pub machine: Any,
    pub unjudged: Any,
    pub unused_input: Any,
    pub unknown_flag: Any,
    pub missing_header: Any,
    pub build_faults: Any,
    pub build_lacks: Any,
    pub killed: Any,
    pub memory: Any,
    pub crashes: Vec<Crash>,
    pub user_names: Vec<Replacement>,
    pub unsymbolized: Any,
    pub symbolizer: HelperTool,
    pub deaths: Any,
    pub passes: Any,
    pub frames: Any,
    pub report_entry: Any,
    pub generic_frames: Any,
}

pub static PATTERNS: LazyLock<Patterns> =
    LazyLock::new(|| catalog::read("patterns.yaml").expect("the built-in patterns are valid"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Crash {
    #[serde(rename = "match")]
    pub pattern: Pattern,
    pub says: String,
    #[serde(default)]
    pub vague: bool,
    since: Option<u32>,
    until: Option<u32>,
}

impl Crash {
    pub fn is_in(&self, edition: u32) -> bool {
        (self.since.unwrap_or(1)..=self.until.unwrap_or(EDITION)).contains(&edition)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Replacement {
    #[serde(rename = "match")]
    pub pattern: Pattern,
    pub says: String,
}

/// A regex that is compiled on first use, because most cells print nothing.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Pattern {
    source: String,
    #[serde(skip)]
    regex: std::sync::OnceLock<Regex>,
}

impl Pattern {
    pub fn regex(&self) -> &Regex {
        let compile = || RegexBuilder::new(&self.source).multi_line(true).build();
        self.regex.get_or_init(|| compile().expect("the built-in patterns are valid"))
    }

    pub fn captures<'t>(&self, text: &'t str) -> Option<Captures<'t>> {
        (!text.is_empty()).then(|| self.regex().captures(text))?
    }
}

#[derive(Deserialize)]
#[serde(transparent)]
pub struct Any(Vec<Pattern>);

impl Any {
    /// The first match of each pattern.
    pub fn each<'t>(&self, text: &'t str) -> impl Iterator<Item = Captures<'t>> {
        self.0.iter().filter_map(move |pattern| pattern.captures(text))
    }

    pub fn find<'t>(&self, text: &'t str) -> Option<&'t str> {
        self.each(text).next().map(|found| found.get_match().as_str())
    }
}

/// Builds one regex for all lines that a verdict may depend on, including a toolchain's `own`.
pub fn notable_lines(own: &[String]) -> Option<regex::bytes::Regex> {
    let Patterns { machine, memory, crashes, deaths, .. } = &*PATTERNS;
    let built_in = [machine, memory, deaths].into_iter().flat_map(|any| &any.0);
    let built_in = built_in.chain(crashes.iter().map(|crash| &crash.pattern));
    // One regex cannot have two groups with the same name.
    let named_group = Regex::new(r"\(\?P?<\w+>").ok()?;
    let sources: Vec<_> = (built_in.map(|pattern| &pattern.source).chain(own))
        .map(|source| format!("(?:{})", named_group.replace_all(source, "(?:")))
        .collect();
    let mut builder = regex::bytes::RegexBuilder::new(&sources.join("|"));
    builder.multi_line(true).size_limit(100 << 20).dfa_size_limit(16 << 20).build().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_pattern_compiles_and_needs_some_text() {
        let own = &*PATTERNS;
        let lists = [
            &own.machine,
            &own.unjudged,
            &own.unused_input,
            &own.unknown_flag,
            &own.missing_header,
            &own.build_faults,
            &own.build_lacks,
            &own.killed,
            &own.memory,
            &own.unsymbolized,
            &own.deaths,
            &own.passes,
            &own.frames,
            &own.report_entry,
            &own.generic_frames,
        ];
        let all = (lists.into_iter().flat_map(|any| &any.0))
            .chain(own.crashes.iter().map(|crash| &crash.pattern))
            .chain(own.user_names.iter().map(|rule| &rule.pattern));
        for pattern in all {
            assert!(!pattern.regex().is_match("\n"), "{}", pattern.source);
        }
        assert!(notable_lines(&[]).unwrap().is_match(b"\xff\nLLVM ERROR: x\n"));
    }
}
