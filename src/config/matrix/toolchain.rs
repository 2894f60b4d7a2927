//! Merges what the user wrote about a toolchain with the catalog's entry for it.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use regex::Regex;

use super::catalog;
use super::file::{HelperTool, OptionRoute, Reducer, ToolchainFile};
use super::source::{Source, labels};
use super::template::Template;
use crate::model::{Level, check_axis_name, version};
use crate::support::text::excerpt;

#[derive(Debug)]
pub struct Toolchain {
    pub name: String,
    /// Oldest first.
    pub versions: Vec<String>,
    pub extensions: Vec<String>,
    pub comment: Option<String>,
    pub smoke: Option<String>,
    /// A program that must come from the toolchain, even if the system has one of that name.
    pub program: Option<String>,
    pub compile: Option<String>,
    /// What `%O` stands for, with `{level}` in place of the level's digit or letter.
    level: String,
    pub version_command: Option<String>,
    pub version_file: Option<String>,
    pub commit_command: Option<String>,
    pub assertions_command: Option<String>,
    pub sources: Vec<Source>,
    pub axes: BTreeMap<String, Vec<String>>,
    pub env: BTreeMap<String, Template>,
    pub features: Vec<String>,
    pub crash_patterns: Vec<Regex>,
    pub helper_tools: Vec<HelperTool>,
    pub reducers: Vec<Reducer>,
    pub llvm_options: BTreeMap<String, OptionRoute>,
}

impl Toolchain {
    pub(super) fn new(name: &str, own: ToolchainFile, base: &Path) -> Result<Self> {
        ensure!(
            name.starts_with(char::is_alphabetic)
                && name.chars().all(|c| c.is_alphanumeric() || "_-+.".contains(c)),
            "`{}` cannot name a toolchain; use a letter, then letters, digits or `_-+.`",
            excerpt(name)
        );
        let known = catalog::entry(name)?.unwrap_or_default();
        let mut versions = labels(own.versions.context("`versions` is missing")?);
        versions.sort_by_key(|label| version::sort_key(label));

        let axes: BTreeMap<_, _> =
            joined(known.axes, own.axes).map(|(axis, values)| (axis, labels(values))).collect();
        let axis_names: Vec<_> = axes.keys().map(String::as_str).collect();
        axis_names.iter().try_for_each(|axis| check_axis_name(axis))?;

        let own_count = own.sources.as_ref().map_or(0, Vec::len);
        let listed = [(own.sources, &own.install_test), (known.sources, &known.install_test)];
        let sources = (listed.into_iter())
            .flat_map(|(files, test)| files.into_iter().flatten().map(move |file| (file, test)))
            .enumerate()
            .map(|(index, (file, install_test))| {
                Source::new(file, install_test, base, &axis_names)
                    .map(|source| source.marked(index >= own_count))
                    .with_context(|| format!("sources[{index}]"))
            })
            .collect::<Result<Vec<_>>>()?;
        ensure!(
            !sources.is_empty(),
            "`{name}` is not in the catalog ({}), so it needs `sources`",
            catalog::names().collect::<Vec<_>>().join(", ")
        );
        ensure!(
            sources.iter().any(Source::is_git) || !sources.iter().any(Source::is_per_commit),
            "a `url` with {{commit}} needs a `git` source beside it, to find the commits in"
        );

        let level = own.level.or(known.level).unwrap_or_else(|| "-O{level}".to_owned());
        ensure!(level.contains("{level}"), "`level` has to use {{level}}, as in -O{{level}}");
        let usual_program = first_word(&known.smoke);
        let smoke = own.smoke.or(known.smoke);
        let program = first_word(&smoke)
            .filter(|program| program == name || Some(program) == usual_program.as_ref());
        let env = joined(known.env, own.env);
        let crash_patterns = joined(own.crash_patterns, known.crash_patterns);
        Ok(Self {
            name: name.to_owned(),
            versions,
            extensions: (own.extensions.or(known.extensions).iter().flatten())
                .map(|ending| ending.trim_start_matches(['*', '.']).to_owned())
                .collect(),
            comment: own.comment.or(known.comment),
            smoke,
            program,
            compile: own.compile.or(known.compile),
            level,
            version_command: own.version_command.or(known.version_command),
            commit_command: own.commit_command.or(known.commit_command),
            version_file: own.version_file.or(known.version_file),
            assertions_command: own.assertions_command.or(known.assertions_command),
            sources,
            axes,
            env: env.map(|(variable, value)| (variable, Template(value.0))).collect(),
            features: joined(own.features, known.features).collect(),
            crash_patterns: crash_patterns.map(|pattern| pattern.0).collect(),
            helper_tools: joined(own.borrow, known.borrow).collect(),
            reducers: own.reducers.or(known.reducers).unwrap_or_default(),
            llvm_options: own.llvm_options.unwrap_or_default(),
        })
    }

    pub fn option_for(&self, level: Level) -> String {
        self.level.replace("{level}", level.to_string().trim_start_matches('O'))
    }

    /// Every version that the matrix or a source lists.
    pub fn releases(&self) -> impl Iterator<Item = &str> {
        let offered = self.sources.iter().flat_map(|source| source.releases.iter().flatten());
        self.versions.iter().chain(offered).map(String::as_str)
    }

    /// Whether a file has one of this toolchain's extensions.
    pub fn claims(&self, file_name: &str) -> bool {
        let mut stems = self.extensions.iter().filter_map(|ending| file_name.strip_suffix(ending));
        stems.any(|stem| stem.ends_with('.'))
    }
}

fn joined<C: IntoIterator>(first: Option<C>, second: Option<C>) -> impl Iterator<Item = C::Item> {
    first.into_iter().chain(second).flatten()
}

fn first_word(command: &Option<String>) -> Option<String> {
    Some(command.as_ref()?.split_whitespace().next()?.to_owned())
}
