//! Finds the cell that differs from a given one only in what a condition says.

use std::cmp::Reverse;

use super::{Cell, Target};
use crate::matrix::{Matrix, Toolchain};
use crate::model::version::{self, MASTER};
use crate::model::{Arch, Axes, Condition, Facts, Level, combinations};
use crate::support::digest::short_if_hash;
use crate::support::text::joined;

pub struct Reference<'t, 'c> {
    /// `None` if it has the same compiler.
    pub target: Option<Target<'t>>,
    pub cell: Cell<'c>,
}

impl<'t, 'c> Reference<'t, 'c> {
    /// Returns `None` if no source offers such a cell. The grid itself need not have it.
    pub fn find(
        matrix: &'t Matrix,
        (own, cell): (&Target, &Cell<'c>),
        condition: &Condition,
    ) -> Option<Self> {
        if let Some(cell) = nearest_cell(own, cell, condition) {
            return Some(Self { target: None, cell });
        }
        let names = [own.toolchain.name.as_str()].into_iter().chain(condition.words());
        let toolchains = names.filter_map(|name| matrix.any_toolchain(name));
        let mut targets: Vec<_> =
            toolchains.flat_map(|other| targets(own, other, condition)).collect();
        targets.sort_by_cached_key(|other| {
            let differences = [
                other.toolchain.name != own.toolchain.name,
                other.toolchain.name != own.toolchain.name || other.label != own.label,
                other.arch != own.arch,
                other.assertions != own.assertions,
                other.axes != own.axes,
            ];
            let count = differences.into_iter().filter(|&differs| differs).count();
            let is_listed = other.toolchain.versions.contains(&other.label);
            let is_named = condition.versions().any(|named| named == other.label);
            (
                count,
                !is_named,
                other.is_costly(),
                !is_listed,
                Reverse(version::sort_key(&other.label)),
            )
        });
        targets.into_iter().find_map(|target| {
            let cell = nearest_cell(&target, cell, condition)?;
            Some(Self { target: Some(target), cell })
        })
    }

    /// Says how it differs from the given cell, as in "at O0" or "on gcc 12". The text is empty if
    /// the two are the same.
    pub fn name(&self, own: &Target, cell: &Cell) -> String {
        let mut words = Vec::new();
        if let Some(other) = &self.target {
            let (name, label) = (&other.toolchain.name, short_if_hash(&other.label));
            if *name != own.toolchain.name || other.label != own.label {
                words.push(format!("on {name} {label}"));
            }
            words.extend((other.arch != own.arch).then(|| format!("on {}", other.arch)));
            let with = if other.assertions { "with" } else { "without" };
            words
                .extend((other.assertions != own.assertions).then(|| format!("{with} assertions")));
            let is_same_version = *name == own.toolchain.name && other.label == own.label;
            if is_same_version && other.has_known_version() && other.version != own.version {
                words.push(format!("in release {}", other.version));
            }
        }
        let level = self.cell.opt.filter(|&level| Some(level) != cell.opt);
        words.extend(level.map(|level| format!("at {level}")));
        let axes =
            self.cell.axes.iter().filter(|&(name, value)| cell.axes.get(name) != Some(value));
        words.extend(axes.map(|(name, value)| format!("with {name}={value}")));
        joined(words, " ")
    }
}

/// Lists the compilers of a toolchain that some source offers.
fn targets<'t>(own: &Target, toolchain: &'t Toolchain, condition: &Condition) -> Vec<Target<'t>> {
    let is_own = toolchain.name == own.toolchain.name;
    let own_label = is_own.then_some(own.label.as_str());
    let mut labels: Vec<_> =
        toolchain.releases().chain(condition.versions()).chain(own_label).collect();
    labels.sort_unstable();
    labels.dedup();
    let mut targets = Vec::new();
    for label in labels {
        for arch in [Arch::HOST, Arch::FOREIGN] {
            for assertions in [false, true] {
                targets.extend(combinations(&toolchain.axes).into_iter().map(|axes| {
                    let target = Target::new(toolchain, label, arch, assertions, axes);
                    let is_revision = own.is_revision && Some(label) == own_label;
                    if is_revision {
                        target.at_revision(label)
                    } else {
                        target.with_source().like(own)
                    }
                }));
            }
        }
    }
    targets.retain(|target| target.source.is_some());
    targets
}

/// Picks the level and the case's axes that meet the condition on a target, with the fewest changes.
fn nearest_cell<'c>(target: &Target, own: &Cell<'c>, condition: &Condition) -> Option<Cell<'c>> {
    let levels = match own.case.has_level(target.toolchain) {
        true => own.opt.into_iter().chain(Level::ALL).map(Some).collect(),
        false => vec![None],
    };
    let changes = |axes: &Axes| {
        axes.iter().filter(|&(name, value)| own.axes.get(name) != Some(value)).count()
    };
    let mut all_axes = combinations(&own.case.directives.axes);
    all_axes.sort_by_key(changes);
    let cells = all_axes.iter().flat_map(|axes| {
        levels.iter().map(|&opt| Cell { case: own.case, opt, axes: axes.joined(&target.axes) })
    });
    cells.into_iter().find(|cell| {
        let facts = target.facts_of(cell);
        // A commit that calls itself 11 is not the release that `version == 11` names.
        let version = if target.has_known_version() { facts.version } else { MASTER };
        let holds = |opt| condition.holds(&Facts { version, opt, ..facts });
        // A case with no `%O` is the same at every level.
        holds(cell.opt) || (cell.opt.is_none() && Level::ALL.into_iter().map(Some).any(holds))
    })
}
