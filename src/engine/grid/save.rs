//! `run --save`, which adds an ad hoc case to the cases folder, with XFAIL lines for its failures.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use crate::analysis::known_failures;
use crate::case::{Case, Text};
use crate::engine::suite::Suite;
use crate::matrix::Toolchain;
use crate::model::Row;
use crate::support::files;
use crate::support::progress::Progress;

pub struct Saving<'a> {
    suite: &'a Suite,
    case: &'a Case,
    target: PathBuf,
    /// Where to write a matrix, if there is none.
    matrix: Option<PathBuf>,
}

impl<'a> Saving<'a> {
    /// Checks that the case can be saved, before anything is run.
    pub fn prepare(suite: &'a Suite) -> Result<Self> {
        let paths = &suite.paths;
        let [case] = &suite.cases[..] else { bail!("--save needs one file") };
        let matrix = (!paths.has_matrix()).then(|| paths.matrix.clone());
        let folder = if matrix.is_some() { "cases".into() } else { suite.matrix.cases.clone() };
        let target = folder.join(case.path.file_name().unwrap_or_default());
        let is_taken = target.symlink_metadata().is_ok()
            && target.canonicalize().ok() != case.path.canonicalize().ok();
        ensure!(!is_taken, "--save: {} exists already; rename one of the two", target.display());
        Ok(Self { suite, case, target, matrix })
    }

    pub fn write(&self, rows: &[Row], progress: &Progress) -> Result<()> {
        let toolchain = self.suite.matrix.toolchains.iter().find(|own| self.case.is_for(own));
        let mut text = Text::read(self.case, toolchain.context("no toolchain takes the case")?)?;
        text.replace_directives(&["XFAIL"], &known_failures(rows));
        fs_err::create_dir_all(self.target.parent().unwrap_or(&self.target))?;
        let mark = if self.case.has_byte_order_mark { "\u{feff}" } else { "" };
        files::write_atomically(&self.target, [mark.as_bytes(), &text.whole()].concat())?;
        progress.say(format_args!("wrote {}", self.target.display()));
        if let Some(path) = &self.matrix {
            let entry = |own: &Toolchain| {
                format!("  {}:\n    versions: {}\n", own.name, json!(own.versions))
            };
            let entries: String = self.suite.matrix.toolchains.iter().map(entry).collect();
            fs_err::write(path, format!("toolchains:\n{entries}opt: [O0, O1, O2, O3]\n"))?;
            progress.say(format_args!("wrote {}", path.display()));
        }
        Ok(())
    }
}
