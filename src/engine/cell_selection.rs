//! Picks the one cell that a command such as `shell` or `reduce` works on.

use std::slice::from_ref;

use anyhow::{Context, Result, ensure};

use crate::analysis;
use crate::engine::suite::Paths;
use crate::engine::{CommandError, CommandResult};
use crate::model::{Position, Row};
use crate::plan::{Cell, Group, Target};
use crate::store::Store;

pub const SEVERAL_CASES: &str = "the folder holds several cases; name one file";

#[derive(Clone)]
pub struct Choice<'a> {
    pub target: Target<'a>,
    pub cell: Cell<'a>,
    pub position: Position,
}

impl<'a> Choice<'a> {
    pub fn new(target: &Target<'a>, cell: Cell<'a>) -> Self {
        Self { position: target.position_of(&cell), target: target.clone(), cell }
    }
}

/// The selected cells of one case that can run, and what is recorded of that case.
#[derive(Default)]
pub struct Choices<'a> {
    pub all: Vec<Choice<'a>>,
    pub recorded: Vec<Row>,
}

impl<'a> Choices<'a> {
    pub fn new(groups: Vec<Group<'a>>, paths: &Paths) -> Result<Self> {
        let mut all = Vec::new();
        for Group { target, mut cells } in groups {
            cells.retain(|cell| target.source.is_some() && target.is_needed_by(from_ref(cell)));
            all.extend(cells.into_iter().map(|cell| Choice::new(&target, cell)));
        }
        let none = "every selected cell is skipped or has no source; see `firstbad plan`";
        let case = &all.first().context(none)?.position.case;
        ensure!(all.iter().all(|own| own.position.case == *case), SEVERAL_CASES);
        let store = Store::open_if_present(&paths.results())?;
        let recorded = store.map(|store| store.latest_cells(case)).transpose()?.unwrap_or_default();
        let mut choices = Self { all, recorded: Vec::new() };
        let rows = recorded.into_iter().map(|cell| cell.row);
        choices.recorded = rows.filter(|row| choices.of(row).is_some()).collect();
        Ok(choices)
    }

    /// Finds the choice that a recorded cell is about. For a revision, any version matches.
    pub fn of(&self, row: &Row) -> Option<&Choice<'a>> {
        self.all.iter().find(|Choice { target, position, .. }| {
            let at_revision =
                || Position { version: position.version.clone(), ..row.position.clone() };
            if target.is_revision { *position == at_revision() } else { *position == row.position }
        })
    }

    /// Returns the only choice, or else the most relevant recorded one. An error lists them all.
    pub fn one(&self) -> CommandResult<Choice<'a>> {
        let most_relevant =
            || self.of(analysis::most_relevant(&self.recorded.iter().collect::<Vec<_>>())?);
        let chosen = if let [only] = &self.all[..] { Some(only) } else { most_relevant() };
        let has_one_version =
            self.all.iter().all(|own| own.position.version == self.all[0].position.version);
        let condition =
            if has_one_version { Position::condition_of_any_version } else { Position::condition };
        let options = |choice: &Choice| (vec!["--only".into(), condition(&choice.position)], None);
        let choices = || self.all.iter().map(options).collect();
        let ambiguous = || CommandError::Ambiguous { things: "cells", choices: choices() };
        chosen.cloned().ok_or_else(ambiguous)
    }
}
