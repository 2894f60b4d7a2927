//! Options that several commands share.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use clap::Args;

use crate::backend::Choice;
use crate::host;
use crate::text::shell_word;

const USUAL_MATRIX: &str = "matrix.yaml";

#[derive(Args)]
pub struct Places {
    /// The matrix; paths in it are relative to it
    #[arg(long, value_name = "FILE", default_value = USUAL_MATRIX)]
    pub matrix: PathBuf,
    /// History and logs [default: results, beside the matrix]
    #[arg(long, value_name = "DIR")]
    pub results: Option<PathBuf>,
    /// Toolchains and builds [default: firstbad, in your cache folder]
    #[arg(long, value_name = "DIR", env = "FIRSTBAD_CACHE", hide_env_values = true)]
    pub cache: Option<PathBuf>,
}

impl Places {
    pub fn results(&self) -> PathBuf {
        self.results.clone().unwrap_or_else(|| self.matrix.with_file_name("results"))
    }

    /// Whether a matrix was named, or lies in the usual place.
    pub fn has_matrix(&self) -> bool {
        self.matrix.as_os_str() != USUAL_MATRIX || self.matrix.exists()
    }

    /// A command line that finds the same matrix and results.
    pub fn command(&self, name: &str) -> String {
        let matrix = Some(&self.matrix).filter(|matrix| matrix.as_os_str() != USUAL_MATRIX);
        let options = [("--matrix", matrix), ("--results", self.results.as_ref())];
        let given = options.into_iter().filter_map(|(option, path)| {
            Some(format!(" {option} {}", shell_word(&path?.to_string_lossy())))
        });
        format!("firstbad {name}{}", given.collect::<String>())
    }
}

#[derive(Args, Default)]
pub struct Narrowing {
    /// Only the cells of this profile [default: `default`, with no CASE and no --only]
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// Only the cells for which this holds, such as 'llvm && version >= 9 && O2'
    #[arg(long, value_name = "CONDITION", allow_hyphen_values = true)]
    pub only: Vec<String>,
}

#[derive(Args)]
pub struct Machinery {
    /// Where cells run
    #[arg(long, value_enum, default_value = "auto")]
    pub backend: Choice,
    /// Cells at a time, and jobs of a build [default: cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Machinery {
    pub fn local() -> Self {
        Self { backend: Choice::Local, jobs: None }
    }

    pub fn jobs(&self) -> usize {
        self.jobs.map_or_else(host::cores, usize::from)
    }
}

#[derive(Args, Default)]
pub struct Revisions {
    /// Build this revision of the git source, in place of the matrix's versions; repeatable
    #[arg(long, value_name = "REV")]
    pub rev: Vec<String>,
    /// Build with this patch on top of --rev, or of master
    #[arg(long, value_name = "FILE")]
    pub patch: Option<PathBuf>,
}

/// All that `run` and `plan` take.
#[derive(Args)]
pub struct GridOptions {
    /// Files or folders, by path or by name under the cases folder [default: all]
    #[arg(value_name = "CASE")]
    pub cases: Vec<PathBuf>,
    #[command(flatten)]
    pub narrowing: Narrowing,
    #[command(flatten)]
    pub revisions: Revisions,
    /// Runs of each cell, to find flaky ones
    #[arg(long, value_name = "N", default_value = "1")]
    pub repeat: NonZeroU32,
    /// Ignore recorded results
    #[arg(long)]
    pub rerun: bool,
    /// Print one JSON document
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub machinery: Machinery,
    #[command(flatten)]
    pub places: Places,
}
