//! Debian's packages, unpacked into a folder. No package's code is run, so any architecture will do.

mod index;
mod mirror;
mod package;

use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use futures_util::{StreamExt, TryStreamExt, stream};
use indicatif::ProgressBar;
use serde::Serialize;

use super::Fetcher;
use crate::axis::Arch;
use crate::cache::{Entry, Installed};
use crate::obstacle::Result;
use crate::task::blocking;
pub use index::Index;
pub use mirror::{SETTING as MIRROR_SETTING, configured as configured_mirror};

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
    pub fn title(&self) -> String {
        format!("debian-{}-{}", self.suite, self.arch)
    }
}

impl Fetcher {
    pub fn debian_entry(&self, packages: &Packages) -> Entry<'_> {
        self.cache.entry(&packages.title(), packages)
    }

    pub async fn debian(&self, packages: &Packages) -> Result<Installed> {
        let entry = self.debian_entry(packages);
        entry.get_or_make(Box::pin(self.install_debian(packages, &entry.path))).await
    }

    async fn install_debian(&self, packages: &Packages, root: &Path) -> Result<()> {
        let Packages { suite, arch, names, extent } = packages;
        let what = match (extent, &names[..]) {
            (Extent::System, []) => "a base system".to_owned(),
            _ => names.join(" "),
        };
        let _turn = self.downloads.acquire().await?;
        let activity =
            self.begin(format_args!("download {what} from Debian {suite} for {arch}"))?;
        let mirror = self.debian_mirror().await?;
        let index = self
            .debian_indexes
            .get((suite.clone(), *arch), self.debian_index(&mirror, suite, *arch))
            .await?;
        let chosen =
            index.closure(names, *extent).with_context(|| format!("Debian {suite} for {arch}"))?;
        activity.expect_bytes(chosen.iter().map(|package| package.size).sum());

        let (downloads, bar) = (self.cache.scratch()?, activity.counter());
        let download = async |package: &index::Package| {
            let (url, file) =
                (format!("{mirror}/{}", package.filename), downloads.path().join(&package.sha256));
            self.download(&url, &file, Some(&package.sha256), &bar).await??;
            anyhow::Ok(file)
        };
        let files: Vec<_> = stream::iter(chosen).map(download).buffered(8).try_collect().await?;
        let root = root.to_owned();
        Ok(blocking(move || package::unpack_all(&files, &root)).await?)
    }

    async fn debian_index(&self, mirror: &str, suite: &str, arch: Arch) -> Result<Arc<Index>> {
        let url = format!("{mirror}/dists/{suite}/main/binary-{}/Packages.xz", arch.port());
        let scratch = self.cache.scratch()?;
        let file = scratch.path().join("Packages.xz");
        let download =
            async { anyhow::Ok(self.download(&url, &file, None, &ProgressBar::hidden()).await??) };
        download.await.with_context(|| {
            format!("no index of Debian {suite} (for another mirror, set {MIRROR_SETTING})")
        })?;
        let read = move || {
            let text =
                std::io::read_to_string(liblzma::read::XzDecoder::new(fs_err::File::open(file)?))?;
            Ok(Arc::new(Index::parse(&text)))
        };
        Ok(blocking(read).await?)
    }

    /// The mirror that is configured here, else the one in Debian's own container image.
    pub async fn debian_mirror(&self) -> Result<String> {
        let find = async || {
            let mut mirror = mirror::configured();
            if let (None, Some(engine)) = (&mirror, &self.engine) {
                let sources =
                    engine.read_file(&self.cache, mirror::IMAGE, mirror::IMAGE_SOURCES).await;
                mirror = sources.ok().as_deref().and_then(mirror::in_sources);
            }
            Ok(mirror.with_context(|| {
                format!("no Debian mirror is known; set {MIRROR_SETTING} to the URL of one")
            })?)
        };
        self.debian_mirror.get_or_init(find).await.clone()
    }
}
