//! The releases of a source: those that are pinned in it, and those of its maker's own list.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::file::{Checksum, ReleaseList};
use crate::model::version;

#[derive(Clone, Debug)]
pub struct Releases {
    pub pinned: Vec<String>,
    list: Option<ReleaseList>,
    /// What the list had, if it has been read.
    listed: Vec<String>,
    checksums: BTreeMap<String, String>,
}

impl Releases {
    /// Returns `None` for a source that does not say which versions it has.
    pub(super) fn new(
        pinned: Option<Vec<String>>,
        list: Option<ReleaseList>,
    ) -> Result<Option<Self>> {
        let names_version =
            |list: &ReleaseList| list.pattern.0.capture_names().any(|name| name == Some("version"));
        ensure!(
            list.iter().all(names_version),
            "the pattern of a `release_list` needs a group such as (?<version>…)"
        );
        let (listed, checksums) = Default::default();
        let is_stated = pinned.is_some() || list.is_some();
        Ok(is_stated.then(|| Self { pinned: pinned.unwrap_or_default(), list, listed, checksums }))
    }

    pub fn list_url(&self) -> Option<&str> {
        Some(&self.list.as_ref()?.url)
    }

    /// Takes in the text of the list. Only plain numbers count, which leaves out release candidates.
    pub fn read_list(&mut self, text: &str) {
        for found in self.list.iter().flat_map(|list| list.pattern.0.captures_iter(text)) {
            let Some(release) = found.name("version").map(|own| own.as_str().to_owned()) else {
                continue;
            };
            if version::is_numeric(&release) && !self.listed.contains(&release) {
                let checksum = found.name("sha256").and_then(|own| own.as_str().parse().ok());
                self.checksums.extend(checksum.map(|Checksum(own)| (release.clone(), own)));
                self.listed.push(release);
            }
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &String> {
        self.pinned.iter().chain(&self.listed)
    }

    /// A pinned release comes first, so that a version means the same whether or not the list is read.
    pub fn newest_named(&self, wanted: &str) -> Option<&str> {
        [&self.pinned, &self.listed].into_iter().find_map(|own| version::newest_named(own, wanted))
    }

    pub fn checksum_of(&self, release: &str) -> Option<&String> {
        self.checksums.get(release)
    }
}
