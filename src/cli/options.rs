//! Options that several commands share.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use bytesize::ByteSize;
use clap::Args;

use super::question::Question;
use crate::backend::Choice;
use crate::host;
use crate::limits::{Memory, Time};
use crate::plan::Part;
use crate::text::shell_word;

pub const USUAL_MATRIX: &str = "matrix.yaml";

#[derive(Args, Clone)]
pub struct Places {
    /// The matrix; paths in it are relative to it
    #[arg(long, global = true, value_name = "FILE", default_value = USUAL_MATRIX)]
    pub matrix: PathBuf,
    /// History and logs [default: results, beside the matrix]
    #[arg(long, global = true, value_name = "DIR")]
    pub results: Option<PathBuf>,
    /// Toolchains and builds [default: firstbad, in your cache folder]
    #[arg(long, global = true, value_name = "DIR", env = "FIRSTBAD_CACHE", hide_env_values = true)]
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
    #[command(flatten)]
    pub question: Question,
}

#[derive(Args)]
pub struct Machinery {
    /// Where cells run
    #[arg(long, value_enum, default_value = "auto")]
    pub backend: Choice,
    /// Cells at a time, and jobs of a build [default: cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Memory for all parallel cells together [default: what is available]
    #[arg(long, value_name = "SIZE")]
    total_memory: Option<Memory>,
    /// At a terminal, start a long build without asking
    #[arg(short, long)]
    pub yes: bool,
}

impl Machinery {
    pub fn local() -> Self {
        Self { backend: Choice::Local, jobs: None, total_memory: None, yes: false }
    }

    pub fn jobs(&self) -> usize {
        self.jobs.map_or_else(host::cores, usize::from)
    }

    pub fn total_memory(&self) -> Option<u64> {
        self.total_memory.map(|memory| memory.0)
    }
}

#[derive(Args)]
pub struct Pruning {
    /// Remove what is this old, or has not been used for this long
    #[arg(long, value_name = "TIME", default_value = "30d", value_parser = humantime::parse_duration)]
    pub older_than: Duration,
    /// Then remove the oldest until this much is left, such as 10GiB
    #[arg(long, value_name = "SIZE")]
    max_size: Option<ByteSize>,
}

impl Pruning {
    pub fn max_bytes(&self) -> u64 {
        self.max_size.map_or(u64::MAX, |size| size.as_u64())
    }
}

pub fn time(text: &str) -> Result<Duration> {
    Ok(text.parse::<Time>()?.0)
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
    /// Only the I-th of N disjoint parts of the cells, from 1
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Part>,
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
