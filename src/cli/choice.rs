//! Picking the one cell that a command needs.

use std::fmt::Write;

use anyhow::{Result, anyhow, ensure};

use super::options::Places;
use crate::analysis;
use crate::axis::Position;
use crate::plan::{Cell, Group, Target};
use crate::record::Row;
use crate::store::Store;
use crate::text::{one_line, shell_word};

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
    pub fn new(groups: Vec<Group<'a>>, places: &Places) -> Result<Self> {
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
        let store = Store::open_if_present(&places.results())?;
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
    pub fn one(&self) -> Result<Choice<'a>> {
        let pointed_to =
            || self.of(analysis::pointed_to(&self.recorded.iter().collect::<Vec<_>>())?);
        let chosen = if let [only] = &self.all[..] { Some(only) } else { pointed_to() };
        let has_one_version =
            self.all.iter().all(|own| own.position.version == self.all[0].position.version);
        let condition =
            if has_one_version { Position::condition_of_any_version } else { Position::condition };
        let command =
            |choice: &Choice| this_command_with(&["--only", &condition(&choice.position)]);
        let commands = || self.all.iter().map(command).collect();
        chosen.cloned().ok_or_else(|| several("cells", commands()))
    }
}

/// The command line that the user typed, with some more options. Nothing of it is left out, so
/// that the suggestion works wherever the original would have.
pub fn this_command_with(options: &[&str]) -> String {
    let mut words: Vec<_> =
        std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    words.splice(end..end, options.iter().map(|option| (*option).to_owned()));
    format!("firstbad {}", words.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" "))
}

/// The complaint that one of several things is needed, with a command for each.
pub fn several(things: &str, commands: Vec<String>) -> anyhow::Error {
    const MAX_LISTED: usize = 60;
    let mut text = format!("{} {things} fit; choose one:", commands.len());
    for command in commands.iter().take(MAX_LISTED) {
        let _ = write!(text, "\n  {}", one_line(command));
    }
    if commands.len() > MAX_LISTED {
        let _ = write!(text, "\n  and {} more", commands.len() - MAX_LISTED);
    }
    anyhow!(text)
}
