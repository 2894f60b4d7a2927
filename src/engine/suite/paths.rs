//! Where the matrix, the results and the cache are.

use std::path::PathBuf;

use crate::fetch::cache::Cache;
use crate::support::text::shell_word;

pub const USUAL_MATRIX: &str = "matrix.yaml";

#[derive(Clone, Default)]
pub struct Paths {
    pub matrix: PathBuf,
    pub results: Option<PathBuf>,
    pub cache: Option<PathBuf>,
}

impl Paths {
    pub fn results(&self) -> PathBuf {
        self.results.clone().unwrap_or_else(|| self.matrix.with_file_name("results"))
    }

    /// The folders that firstbad writes to, which are the results and the cache.
    pub fn own_folders(&self) -> Vec<PathBuf> {
        let folders = [Some(self.results()), Cache::locate(self.cache.as_deref()).ok()];
        let resolved =
            |path: PathBuf| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
        folders.into_iter().flatten().filter_map(resolved).collect()
    }

    /// Whether a matrix was named, or lies in the usual place.
    pub fn has_matrix(&self) -> bool {
        self.matrix.as_os_str() != USUAL_MATRIX || self.matrix.exists()
    }

    /// Returns the start of a command line that finds the same matrix and results.
    pub fn command(&self, name: &str) -> String {
        let matrix = Some(&self.matrix).filter(|matrix| matrix.as_os_str() != USUAL_MATRIX);
        let options = [("--matrix", matrix), ("--results", self.results.as_ref())];
        let given = options.into_iter().filter_map(|(option, path)| {
            Some(format!(" {option} {}", shell_word(&path?.to_string_lossy())))
        });
        format!("firstbad {name}{}", given.collect::<String>())
    }
}
