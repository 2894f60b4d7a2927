//! Picking the one cell that a command needs.

use anyhow::{Result, ensure};

use super::project::Paths;
use super::{CommandError, CommandResult};
use crate::analysis;
use crate::config::plan::{Cell, Group, Target};
use crate::model::{Position, Row};
use crate::store::Store;

#[derive(Clone)]
pub struct Choice<'a> {
    pub target: Target<'a>,
    pub cell: Cell<'a>,
    pub position: Position,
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
        for Group { target, cells } in
            groups.into_iter().filter(|group| group.target.source.is_some())
        {
            let runnable =
                cells.into_iter().filter(|cell| target.is_needed_by(std::slice::from_ref(cell)));
            all.extend(runnable.map(|cell| Choice {
                position: target.position_of(&cell),
                target: target.clone(),
                cell,
            }));
        }
        ensure!(
            !all.is_empty(),
            "every selected cell is skipped or has no source; see `firstbad plan`"
        );
        let case = &all[0].position.case;
        ensure!(
            all.iter().all(|own| own.position.case == *case),
            "the folder holds several cases; name one file"
        );
        let store = Store::open_if_present(&paths.results())?;
        let recorded = store.map(|store| store.latest_cells(case)).transpose()?.unwrap_or_default();
        let mut choices = Self { all, recorded: Vec::new() };
        choices.recorded = recorded
            .into_iter()
            .map(|cell| cell.row)
            .filter(|row| choices.of(row).is_some())
            .collect();
        Ok(choices)
    }

    /// The choice that a recorded cell speaks for. Any version speaks for a revision.
    pub fn of(&self, row: &Row) -> Option<&Choice<'a>> {
        self.all.iter().find(|choice| match choice.target.is_revision {
            true => {
                choice.position
                    == Position { version: choice.position.version.clone(), ..row.position.clone() }
            }
            false => choice.position == row.position,
        })
    }

    /// The only one, else the one that the recorded grid points to, else a list of commands.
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
        chosen
            .cloned()
            .ok_or_else(|| CommandError::Ambiguous { things: "cells", choices: choices() })
    }
}
