//! Expands a matrix, its cases and a selection into the cells to run.

mod shard;

use std::borrow::Cow;
use std::fmt;

use anyhow::{Result, ensure};

use super::case::Case;
use super::matrix::{Matrix, Origin, Placeholders, Source, Toolchain};
use crate::model::version::{self, MASTER};
use crate::model::{
    Arch, Axes, Condition, Facts, Level, Position, combinations, count_combinations, on_off,
};
use crate::support::digest;
pub use shard::merge_shards;

/// This counts cells before profiles and conditions filter them, since each must still be checked.
const MAX_CELLS: usize = 5_000_000;

/// What the command line asks of the matrix.
#[derive(Default)]
pub struct Selection {
    /// All of these must hold.
    pub conditions: Vec<Condition>,
    /// Revisions of the git sources, in place of the matrix's versions.
    pub revisions: Vec<String>,
}

/// One compiler: a toolchain at a version, for an architecture and an assertion mode.
#[derive(Clone)]
pub struct Target<'a> {
    pub toolchain: &'a Toolchain,
    /// The version as the matrix or the command line spells it.
    pub label: String,
    /// The exact release, where the source knows it. A revision is `master` until it is built.
    pub version: String,
    /// Whether `label` is a git revision.
    pub is_revision: bool,
    /// Whether to build a revision even if a published build of it exists.
    pub must_be_built: bool,
    pub arch: Arch,
    pub assertions: bool,
    pub axes: Axes,
    pub source: Option<&'a Source>,
    features: Cow<'a, [String]>,
}

/// A case on a target, at one level and with one value of each axis.
#[derive(Clone)]
pub struct Cell<'a> {
    pub case: &'a Case,
    pub opt: Option<Level>,
    /// The target's axes and the case's.
    pub axes: Axes,
}

#[derive(Clone)]
pub struct Group<'a> {
    pub target: Target<'a>,
    pub cells: Vec<Cell<'a>>,
}

impl Group<'_> {
    /// Whether a source has the compiler, and some cell applies to it.
    pub fn needs_compiler(&self) -> bool {
        self.target.source.is_some() && self.target.is_needed_by(&self.cells)
    }
}

pub fn plan<'a>(
    matrix: &'a Matrix,
    cases: &'a [Case],
    selection: &Selection,
) -> Result<Vec<Group<'a>>> {
    ensure!(
        size(matrix, cases) <= MAX_CELLS,
        "the matrix and its cases make more than {MAX_CELLS} cells; list fewer versions or axes, or name some cases"
    );
    let mut groups = Vec::new();
    for toolchain in &matrix.toolchains {
        let cells = cells(matrix, toolchain, cases);
        if cells.is_empty() {
            continue;
        }
        for target in targets(matrix, toolchain, &selection.revisions) {
            let cells: Vec<_> = (cells.iter())
                .map(|cell| Cell { axes: cell.axes.joined(&target.axes), ..*cell })
                .filter(|cell| selection.takes(matrix, &target, cell))
                .collect();
            if !cells.is_empty() {
                groups.push(Group { target, cells });
            }
        }
    }
    Ok(groups)
}

fn size(matrix: &Matrix, cases: &[Case]) -> usize {
    let mut total = 0_usize;
    for toolchain in &matrix.toolchains {
        for case in cases.iter().filter(|case| case.is_for(toolchain)) {
            let factors = [
                toolchain.versions.len(),
                matrix.arches.len() * matrix.assertions.len(),
                count_combinations(&toolchain.axes),
                levels(matrix, toolchain, case).len(),
                count_combinations(&case.directives.axes),
            ];
            total = total.saturating_add(factors.into_iter().fold(1, usize::saturating_mul));
        }
    }
    total
}

fn levels(matrix: &Matrix, toolchain: &Toolchain, case: &Case) -> Vec<Option<Level>> {
    if case.has_level(toolchain) {
        matrix.levels.iter().copied().map(Some).collect()
    } else {
        vec![None]
    }
}

fn cells<'a>(matrix: &Matrix, toolchain: &Toolchain, cases: &'a [Case]) -> Vec<Cell<'a>> {
    let mut cells = Vec::new();
    for case in cases.iter().filter(|case| case.is_for(toolchain)) {
        let levels = levels(matrix, toolchain, case);
        for axes in combinations(&case.directives.axes) {
            cells.extend(levels.iter().map(|&opt| Cell { case, opt, axes: axes.clone() }));
        }
    }
    cells
}

fn targets<'a>(matrix: &Matrix, toolchain: &'a Toolchain, revisions: &[String]) -> Vec<Target<'a>> {
    let is_revision = !revisions.is_empty();
    let labels = match is_revision {
        false => &toolchain.versions,
        true if toolchain.sources.iter().any(Source::is_git) => revisions,
        true => &[],
    };
    let mut targets = Vec::new();
    for label in labels {
        for &arch in &matrix.arches {
            for &assertions in &matrix.assertions {
                for axes in combinations(&toolchain.axes) {
                    let target = Target {
                        toolchain,
                        label: label.clone(),
                        version: label.clone(),
                        is_revision: false,
                        must_be_built: false,
                        arch,
                        assertions,
                        axes,
                        source: None,
                        features: Cow::Borrowed(&toolchain.features),
                    };
                    targets.push(match is_revision {
                        true => target.at_revision(label),
                        false => target.with_source(),
                    });
                }
            }
        }
    }
    targets
}

impl Selection {
    fn takes(&self, matrix: &Matrix, target: &Target, cell: &Cell) -> bool {
        let takes = |facts: Facts| {
            let is_excluded = |&level: &Level| {
                let facts = Facts { opt: facts.opt.or(Some(level)), ..facts };
                matrix.exclude.iter().any(|condition| condition.holds(&facts))
            };
            self.names(&facts) && !matrix.levels.iter().all(is_excluded)
        };
        let facts = target.facts_of(cell);
        if !target.is_revision {
            return takes(facts);
        }
        // A revision's version is not known yet, so try it as each version in the matrix.
        let mut versions = target.toolchain.versions.iter();
        takes(facts) || versions.any(|label| takes(Facts { label, version: label, ..facts }))
    }

    /// Whether the conditions hold. For a cell with no level, they may hold at any level.
    pub fn names(&self, facts: &Facts) -> bool {
        let holds =
            |opt| self.conditions.iter().all(|condition| condition.holds(&Facts { opt, ..*facts }));
        match facts.opt {
            Some(_) => holds(facts.opt),
            None => Level::ALL.into_iter().any(|level| holds(Some(level))),
        }
    }
}

impl<'a> Target<'a> {
    fn with_source(self) -> Self {
        let numbered = self.toolchain.sources.iter().enumerate();
        let offer = numbered
            .filter(|(_, source)| source.per_commit().is_none())
            .find_map(|(i, source)| Some((i, source, source.offer(&self.facts())?.to_owned())));
        let Some((i, source, version)) = offer else {
            tracing::debug!("{self}: no source has this version, architecture and assertion mode");
            return self;
        };
        let kind: &str = (&source.origin).into();
        tracing::debug!("{self}: sources[{i}] ({kind}) is the first that offers it, as {version}");
        Self { version, ..self.served_by(Some(source)) }
    }

    /// This target at a revision of the first git source that serves it.
    pub fn at_revision(&self, revision: &str) -> Self {
        let facts = Facts { label: MASTER, version: MASTER, ..self.facts() };
        let gits = || self.toolchain.sources.iter().filter(|source| source.is_git());
        let serves = |source: &Source, label| {
            source.offer(&Facts { label, version: label, ..facts }).is_some()
        };
        let source = (gits().find(|source| serves(source, MASTER))).or_else(|| {
            gits().find(|source| self.toolchain.versions.iter().any(|label| serves(source, label)))
        });
        self.served_by(source).at_commit(revision)
    }

    /// The same source at another commit.
    pub fn at_commit(&self, commit: &str) -> Self {
        let (label, version) = (commit.to_owned(), MASTER.to_owned());
        Self { label, version, is_revision: true, ..self.clone() }
    }

    /// This target at a revision, from its own source if that is git, or else from one that is.
    pub fn in_git(&self, revision: &str) -> Self {
        match self.source.is_some_and(Source::is_git) {
            true => self.at_commit(revision),
            false => self.at_revision(revision),
        }
    }

    /// Whether the compiler is built from a source that declares a `cost`.
    pub fn is_costly(&self) -> bool {
        self.source.is_some_and(|source| source.build.is_some() && source.cost.is_some())
    }

    /// The git revision of a release, such as its tag.
    pub fn revision_of(&self, release: &str) -> String {
        match self.source.map(|source| &source.origin) {
            Some(Origin::Git { rev, .. }) if release != MASTER => {
                rev.fill(&Self { version: release.to_owned(), ..self.clone() }.placeholders())
            }
            _ => release.to_owned(),
        }
    }

    fn served_by(&self, source: Option<&'a Source>) -> Self {
        let mut features = Cow::Borrowed(&self.toolchain.features[..]);
        if let Some(source) = source.filter(|source| !source.lacks.is_empty()) {
            features.to_mut().retain(|feature| !source.lacks.contains(feature));
        }
        Self { source, features, ..self.clone() }
    }

    pub fn facts(&self) -> Facts<'_> {
        Facts {
            toolchain: &self.toolchain.name,
            label: &self.label,
            version: &self.version,
            opt: None,
            arch: self.arch,
            assertions: self.assertions,
            axes: &self.axes,
            features: &self.features,
        }
    }

    pub fn facts_of<'s>(&'s self, cell: &'s Cell) -> Facts<'s> {
        Facts { opt: cell.opt, axes: &cell.axes, ..self.facts() }
    }

    pub fn position_of(&self, cell: &Cell) -> Position {
        Position {
            case: cell.case.name.clone(),
            toolchain: self.toolchain.name.clone(),
            version: self.label.clone(),
            opt: cell.opt,
            arch: self.arch,
            assertions: self.assertions,
            axes: cell.axes.clone(),
        }
    }

    /// Whether any of the cells applies, as far as can be told without the compiler.
    pub fn is_needed_by(&self, cells: &[Cell]) -> bool {
        self.is_revision
            || cells.iter().any(|cell| cell.case.reason_to_skip(&self.facts_of(cell)).is_none())
    }

    /// The values of `{version}` and the other placeholders in a source.
    pub fn placeholders(&self) -> Placeholders {
        let built_in = [
            ("version", self.version.as_str()),
            ("major", self.version.split('.').next().unwrap_or_default()),
            ("series", version::series(&self.version)),
            ("arch", self.arch.name()),
            ("assertions", on_off(self.assertions)),
        ];
        let values = self.axes.iter().chain(built_in);
        values.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }
}

impl fmt::Display for Target<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let label = if self.label.len() == 40 { digest::short(&self.label) } else { &self.label };
        write!(out, "{} {label}", self.toolchain.name)?;
        if self.arch != Arch::HOST {
            write!(out, " {}", self.arch)?;
        }
        if self.assertions {
            write!(out, " asserts")?;
        }
        self.axes.iter().try_for_each(|(name, value)| write!(out, " {name}={value}"))
    }
}
