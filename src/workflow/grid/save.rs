//! `run --save`, which adds an ad hoc case to the cases folder, with XFAIL lines for its failures.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use crate::analysis::known_failures;
use crate::config::case::{Case, Text};
use crate::config::matrix::Toolchain;
use crate::model::Row;
use crate::support::progress::Progress;
use crate::workflow::project::Project;

pub struct Saving<'a> {
    project: &'a Project,
    case: &'a Case,
    target: PathBuf,
    /// Where to write a matrix, if there is none.
    matrix: Option<PathBuf>,
}

impl<'a> Saving<'a> {
    /// Checks that the case can be saved, before anything is run.
    pub fn prepare(project: &'a Project) -> Result<Self> {
        let paths = &project.paths;
        let [case] = &project.cases[..] else { bail!("--save needs one file") };
        let matrix = (!paths.has_matrix()).then(|| paths.matrix.clone());
        let folder = if matrix.is_some() { "cases".into() } else { project.matrix.cases.clone() };
        let target = folder.join(case.path.file_name().unwrap_or_default());
        let exists = target.symlink_metadata().is_ok();
        ensure!(!exists, "--save: {} exists already; rename one of the two", target.display());
        Ok(Self { project, case, target, matrix })
    }

    pub fn write(&self, rows: &[Row], progress: &Progress) -> Result<()> {
        let toolchain = self.project.matrix.toolchains.iter().find(|own| self.case.is_for(own));
        let mut text = Text::read(self.case, toolchain.context("no toolchain takes the case")?)?;
        text.replace_directives(&["XFAIL"], &known_failures(rows));
        fs_err::create_dir_all(self.target.parent().unwrap_or(&self.target))?;
        fs_err::write(&self.target, text.whole())?;
        progress.say(format_args!("wrote {}", self.target.display()));
        if let Some(path) = &self.matrix {
            let entry = |own: &Toolchain| {
                format!("  {}:\n    versions: {}\n", own.name, json!(own.versions))
            };
            let entries: String = self.project.matrix.toolchains.iter().map(entry).collect();
            fs_err::write(path, format!("toolchains:\n{entries}opt: [O0, O1, O2, O3]\n"))?;
            progress.say(format_args!("wrote {}", path.display()));
        }
        Ok(())
    }
}
