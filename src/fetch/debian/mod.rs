//! Unpacks Debian packages into a folder. None of their code runs, so any architecture works.

mod index;
mod mirror;
mod package;
mod signature;
mod sources;

use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use futures_util::{StreamExt, TryStreamExt, stream};
use indicatif::ProgressBar;
use serde::Serialize;

use super::cache::{Cache, Entry, Installed};
use super::{Fetcher, PACKAGES_AT_ONCE};
use crate::model::{Arch, ToolchainResult};
use crate::support::concurrency::blocking;
pub use index::Index;
use mirror::SETTING as MIRROR_SETTING;

/// Some packages, with what they depend on.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Packages {
    pub suite: String,
    pub arch: Arch,
    pub names: Vec<String>,
    pub extent: Extent,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub enum Extent {
    /// With Debian's essential packages too: a root file system.
    System,
    /// With the libraries that they link to, and nothing else.
    Programs,
}

impl Packages {
    pub fn system(suite: &str, arch: Arch, names: &[String]) -> Self {
        Self { suite: suite.to_owned(), arch, names: names.to_owned(), extent: Extent::System }
    }

    /// The programs of one package, for this machine.
    pub fn programs(suite: &str, name: &str) -> Self {
        Self { extent: Extent::Programs, ..Self::system(suite, Arch::HOST, &[name.to_owned()]) }
    }

    pub fn entry<'a>(&self, cache: &'a Cache) -> Entry<'a> {
        cache.entry(&format!("debian-{}-{}", self.suite, self.arch), self)
    }
}

impl std::fmt::Display for Packages {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let what = if self.names.is_empty() { "a base system" } else { &self.names.join(" ") };
        write!(out, "{what} from Debian {} for {}", self.suite, self.arch)
    }
}

impl Fetcher {
    /// Describes the download that [`Self::debian`] would start, if it needs one.
    pub async fn pending_debian(&self, packages: &Packages) -> ToolchainResult<Option<String>> {
        let installed = packages.entry(&self.cache).get().await?;
        Ok(installed.is_none().then(|| format!("download {packages}")))
    }

    pub async fn debian(&self, packages: &Packages) -> ToolchainResult<Installed> {
        let entry = packages.entry(&self.cache);
        entry.get_or_make(Box::pin(self.install_debian(packages, &entry.path))).await
    }

    async fn install_debian(&self, packages: &Packages, root: &Path) -> ToolchainResult<()> {
        let Packages { suite, arch, names, extent } = packages;
        // No cell can run without the base system, so it does not wait behind compilers.
        let _slot = if names.is_empty() { None } else { Some(self.download_slot().await) };
        let activity = self.progress.begin(format_args!("download {packages}"));
        let fetch_index = Box::pin(self.debian_index(suite, *arch));
        let (mirror, index) = self.debian_indexes.get((suite.clone(), *arch), fetch_index).await?;
        let chosen =
            index.closure(names, *extent).with_context(|| format!("Debian {suite} for {arch}"))?;
        activity.expect_bytes(chosen.iter().map(|package| package.size).sum());

        let (downloads, bar) = (self.cache.scratch()?, activity.counter());
        let download = async |package: &index::Package| {
            let url = format!("{mirror}/{}", package.filename);
            let file = downloads.path().join(&package.sha256);
            self.download(&url, &file, Some(&package.sha256), &bar).await?;
            anyhow::Ok(file)
        };
        let files: Vec<_> =
            stream::iter(chosen).map(download).buffered(PACKAGES_AT_ONCE).try_collect().await?;
        let root = root.to_owned();
        Ok(blocking(move || package::unpack_all(&files, &root)).await?)
    }

    /// Returns the mirror that has a suite, and its index of packages.
    async fn debian_index(&self, name: &str, arch: Arch) -> ToolchainResult<(String, Arc<Index>)> {
        let suite = self.debian_suite(name).await?;
        let path = mirror::index_path(arch);
        let scratch = self.cache.scratch()?;
        let file = scratch.path().join("Packages.xz");
        let download = async {
            let url = format!("{}/dists/{name}/{path}", suite.mirror);
            anyhow::Ok(
                self.download(&url, &file, suite.checksum_of(&path)?, &ProgressBar::hidden())
                    .await?,
            )
        };
        download.await.with_context(|| {
            format!("no index of Debian {name} (for another mirror, set {MIRROR_SETTING})")
        })?;
        let read = move || {
            let decoder = liblzma::read::XzDecoder::new(fs_err::File::open(file)?);
            Ok(Arc::new(Index::parse(&std::io::read_to_string(decoder)?)))
        };
        Ok((suite.mirror, blocking(read).await?))
    }
}
