//! The files of a repository that its builds have read. Each clean build keeps them in its prefix.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use crate::support::text::joined;

const FILE: &str = ".firstbad-inputs";

pub struct BuildInputs(BTreeSet<String>);

impl BuildInputs {
    pub(super) fn save(files: &BTreeSet<String>, prefix: &Path) -> io::Result<()> {
        fs_err::write(prefix.join(FILE), joined(files, "\0"))
    }

    /// Returns what any of some builds has read, or `None` if that is not known of each.
    pub fn of_all<'p>(prefixes: impl IntoIterator<Item = &'p Path>) -> Option<Self> {
        let mut files = BTreeSet::new();
        for prefix in prefixes {
            files.extend(
                std::fs::read_to_string(prefix.join(FILE)).ok()?.split('\0').map(String::from),
            );
        }
        Some(Self(files))
    }

    /// Whether a file was read or, for a submodule, a file in it.
    pub fn has(&self, path: &str) -> bool {
        let folder = format!("{path}/");
        let next = self.0.range(folder.clone()..).next();
        self.0.contains(path) || next.is_some_and(|file| file.starts_with(&folder))
    }
}
