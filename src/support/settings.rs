//! Reads the variables of the user's environment.

use std::collections::BTreeMap;
use std::path::PathBuf;

/// Returns the user's environment without the variables that each task sets for itself, and without
/// `GIT_*`, which would point git in the task at the wrong repository.
pub fn environment() -> BTreeMap<String, String> {
    let readable = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let is_per_task = |name: &str| ["HOME", "TMPDIR", "SCRATCH"].contains(&name);
    readable.filter(|(name, _)| !is_per_task(name) && !name.starts_with("GIT_")).collect()
}

/// Reads a variable of the environment. An empty one counts as not set.
pub fn text(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The same for a path, which need not be UTF-8.
pub fn path(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
