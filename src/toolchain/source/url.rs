//! The `url` source: an archive of a compiler, or of its source code.

use std::path::{Path, PathBuf};

use anyhow::Context;
use async_trait::async_trait;
use bytesize::ByteSize;
use indicatif::ProgressBar;
use tempfile::TempDir;
use tokio::sync::OnceCell;

use super::{Installation, Installer, Request};
use crate::config::matrix::{Archive, Template};
use crate::fetch::cache::{Area, Cache, Entry};
use crate::fetch::{Fetcher, archive};
use crate::model::ToolchainResult;
use crate::support::concurrency::blocking;
use crate::support::files;
use crate::toolchain::Provenance;
use crate::toolchain::build::{Build, Tree};

pub struct Url<'a>(pub &'a Archive);

/// An archive that is downloaded when it is first needed.
pub struct Download<'a> {
    request: &'a Request<'a>,
    archive: &'a Archive,
    file: OnceCell<Downloaded>,
}

struct Downloaded {
    path: PathBuf,
    sha256: String,
    _folder: TempDir,
}

#[async_trait(?Send)]
impl Installer for Url<'_> {
    async fn pending(&self, request: &Request) -> ToolchainResult<Option<String>> {
        let download = Download { request, archive: self.0, file: OnceCell::new() };
        if let Some(contents) = download.known_contents().await? {
            if let Some(build) = Build::of(request, &contents) {
                return build.pending().await;
            } else if download.entry(&contents).get().await?.is_some() {
                return request.pending_system().await;
            }
        }
        Ok(Some(download.describe().await?.0))
    }

    async fn install(&self, request: &Request) -> ToolchainResult<Installation> {
        let download = Download { request, archive: self.0, file: OnceCell::new() };
        // The system comes first, since a long download is wasted if there is nowhere to run it.
        request.system().await?;
        let contents = download.contents().await?;
        let mut provenance = Provenance::new(download.shown_url());
        provenance.digest = download.is_moving().then(|| format!("sha256:{contents}"));
        let entry = download.entry(&contents);
        let prefix = match Build::of(request, &contents) {
            Some(build) => build.get_or_run(Tree::Archive(&download)).await?,
            None => entry.get_or_make(download.unpack(&entry.path)).await?,
        };
        request.in_folder(prefix, provenance).await
    }
}

impl Download<'_> {
    pub async fn unpack(&self, folder: &Path) -> ToolchainResult<()> {
        let (file, folder) = (self.get().await?.path.clone(), folder.to_owned());
        let unpacked = blocking(move || archive::unpack_contents(&file, &folder)).await;
        Ok(unpacked.with_context(|| format!("cannot unpack {}", self.shown_url()))?)
    }

    fn shown_url(&self) -> String {
        Fetcher::shown(&self.request.fill(&self.archive.url))
    }

    fn fetcher(&self) -> &Fetcher {
        self.request.provider.fetcher
    }

    fn entry(&self, contents: &str) -> Entry<'_> {
        self.fetcher().cache.entry(&self.request.title(), &("url", contents))
    }

    /// Whether the URL may hold another archive tomorrow.
    fn is_moving(&self) -> bool {
        let is_pinned = self.archive.sha256.is_some() || self.archive.url.uses("commit");
        self.request.is_moving() && !is_pinned
    }

    async fn address(&self, template: &Template) -> ToolchainResult<String> {
        let mut values = self.request.values.clone();
        if template.uses("debian") {
            values.insert("debian".to_owned(), self.fetcher().debian_mirror().await?);
        }
        Ok(template.fill(&values))
    }

    /// Identifies the archive without downloading it: a fixed one by its URL, and a moving one by
    /// the SHA-256 that was saved under its current ETag, if there is one.
    async fn known_contents(&self) -> ToolchainResult<Option<String>> {
        if self.is_moving() {
            return Ok(self.etag_file().await?.and_then(|note| std::fs::read_to_string(note).ok()));
        }
        let checksum = self.archive.sha256.as_deref().unwrap_or_default();
        Ok(Some(format!("{} {checksum}", self.request.fill(&self.archive.url))))
    }

    /// Identifies the archive, and downloads it if that is the only way.
    async fn contents(&self) -> ToolchainResult<String> {
        if let Some(contents) = self.known_contents().await? {
            return Ok(contents);
        }
        let (before, sha256) = (self.etag_file().await?, self.get().await?.sha256.clone());
        if let Some(note) = self.etag_file().await?.filter(|after| Some(after) == before.as_ref()) {
            // If this write fails, the archive is merely downloaded again next time.
            let _ = files::write_atomically(&note, &sha256);
        }
        Ok(sha256)
    }

    async fn etag_file(&self) -> ToolchainResult<Option<PathBuf>> {
        let url = self.address(&self.archive.url).await?;
        let (_, tag) = self.fetcher().ask_about(&url).await;
        let notes = self.fetcher().cache.area(Area::Indexes);
        Ok(tag.map(|tag| notes.join(Cache::name("etag", &(&url, tag)))))
    }

    /// Returns the progress message for the download, and its size if the server reports it.
    async fn describe(&self) -> ToolchainResult<(String, Option<u64>)> {
        let url = self.address(&self.archive.url).await?;
        let (size, _) = self.fetcher().ask_about(&url).await;
        let amount = size.map(|size| format!(" ({})", ByteSize(size))).unwrap_or_default();
        Ok((format!("download {}{amount}", Fetcher::shown(&url)), size))
    }

    async fn get(&self) -> ToolchainResult<&Downloaded> {
        self.file.get_or_try_init(|| Box::pin(self.fetch())).await
    }

    async fn fetch(&self) -> ToolchainResult<Downloaded> {
        let (fetcher, url) = (self.fetcher(), self.address(&self.archive.url).await?);
        let _slot = fetcher.download_slot().await;
        let (words, size) = self.describe().await?;
        let activity = fetcher.progress.begin(words);
        size.inspect(|&size| activity.expect_bytes(size));
        let folder = fetcher.cache.scratch()?;
        let path = folder.path().join("download");
        let mut expected = self.archive.sha256.clone();
        if let (None, Some(list)) = (&expected, &self.archive.sha256_url) {
            let list = self.address(list).await?;
            fetcher.download(&list, &path, None, &ProgressBar::hidden()).await??;
            let checksums = String::from_utf8_lossy(&fs_err::read(&path)?).into_owned();
            let missing = || format!("{} has no checksum for the archive", Fetcher::shown(&list));
            let listed = listed_checksum(&checksums, &Fetcher::shown(&url));
            expected = Some(listed.with_context(missing)?);
        }
        let sha256 =
            fetcher.download(&url, &path, expected.as_deref(), &activity.counter()).await??;
        Ok(Downloaded { path, sha256, _folder: folder })
    }
}

fn listed_checksum(list: &str, url: &str) -> Option<String> {
    let file_name = |path: &str| path.rsplit(['/', '*']).next().map(String::from);
    list.lines().find_map(|line| {
        let (checksum, file) = line.trim().split_once(' ')?;
        (file_name(file.trim()) == file_name(url)).then(|| checksum.to_owned())
    })
}
