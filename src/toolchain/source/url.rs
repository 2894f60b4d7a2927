//! The `url` source: one or more archives of a compiler, or of its source code.

use std::path::{Path, PathBuf};

use anyhow::Context;
use async_trait::async_trait;
use bytesize::ByteSize;
use futures_util::future::try_join_all;
use indicatif::ProgressBar;
use tempfile::TempDir;
use tokio::sync::OnceCell;

use super::{Installation, Installer, Request};
use crate::fetch::cache::{Area, Cache, Entry};
use crate::fetch::{Fetcher, Head, archive};
use crate::matrix::{Archive, Template};
use crate::model::ToolchainResult;
use crate::support::concurrency::blocking;
use crate::support::{digest, files};
use crate::toolchain::Provenance;
use crate::toolchain::build::{Build, Tree};

pub struct Url<'a>(pub &'a Archive);

/// A source's archives, which are downloaded when they are first needed.
pub struct Download<'a> {
    request: &'a Request<'a>,
    archive: &'a Archive,
    files: OnceCell<Downloaded>,
}

struct Downloaded {
    paths: Vec<PathBuf>,
    /// The SHA-256 of the only archive, or else a digest of them all.
    sha256: String,
    _folder: TempDir,
}

/// One archive's address, and what its server says of it.
struct Part {
    url: String,
    head: Head,
}

#[async_trait(?Send)]
impl Installer for Url<'_> {
    async fn pending(&self, request: &Request) -> ToolchainResult<Option<String>> {
        let download = Download::new(request, self.0);
        if let Some(contents) = download.known_contents().await? {
            if let Some(build) = Build::of(request, &contents) {
                return build.pending().await;
            } else if download.entry(&contents).get().await?.is_some() {
                return request.pending_system().await;
            }
        }
        Ok(Some(describe(&download.parts().await?)))
    }

    async fn is_missing(&self, request: &Request) -> bool {
        let parts = Download::new(request, self.0).parts().await;
        parts.iter().flatten().any(|part| part.head.is_missing)
    }

    async fn install(&self, request: &Request) -> ToolchainResult<Installation> {
        let download = Download::new(request, self.0);
        // The system comes first, since a long download is wasted if there is nowhere to run it.
        request.system().await?;
        let contents = download.contents().await?;
        let mut provenance = Provenance::new(download.shown_urls());
        provenance.digest = download.is_moving().then(|| format!("sha256:{contents}"));
        let entry = download.entry(&contents);
        let prefix = match Build::of(request, &contents) {
            Some(build) => build.get_or_run(Tree::Archive(&download)).await?,
            None => entry.get_or_make(download.unpack(&entry.path)).await?,
        };
        request.in_folder(prefix, provenance).await
    }
}

impl<'a> Download<'a> {
    fn new(request: &'a Request<'a>, archive: &'a Archive) -> Self {
        Self { request, archive, files: OnceCell::new() }
    }

    pub async fn unpack(&self, folder: &Path) -> ToolchainResult<()> {
        let (files, folder) = (self.get().await?.paths.clone(), folder.to_owned());
        let strip = self.archive.strip;
        let unpacked = blocking(move || archive::unpack_merged(&files, strip, &folder)).await;
        Ok(unpacked.with_context(|| format!("cannot unpack {}", self.shown_urls()))?)
    }

    fn shown_urls(&self) -> String {
        let urls = self.request.fill_all(&self.archive.urls);
        Vec::from_iter(urls.iter().map(|url| Fetcher::shown(url))).join(" and ")
    }

    fn fetcher(&self) -> &Fetcher {
        self.request.provider.fetcher
    }

    fn entry(&self, contents: &str) -> Entry<'_> {
        self.fetcher().cache.entry(&self.request.title, &("url", contents))
    }

    /// Whether the URL may hold another archive tomorrow.
    fn is_moving(&self) -> bool {
        let is_pinned = self.archive.sha256.is_some() || self.request.source.is_per_commit();
        self.request.is_moving() && !is_pinned
    }

    /// Lists the places where a file may be, the usual one first.
    async fn addresses(&self, template: &Template) -> ToolchainResult<Vec<String>> {
        let mut urls = vec![self.request.fill(template)];
        if template.uses("debian") {
            let mirrors = self.fetcher().debian_mirrors().await?;
            urls = mirrors.iter().map(|mirror| urls[0].replace("{debian}", mirror)).collect();
        }
        if let Some(ending) = &self.archive.or_ending {
            let own_ending = regex::regex!(r"\.(?:tar\.\w+|tgz|zip)$");
            let other = |url: &String| format!("{}.{ending}", own_ending.replace(url, ""));
            urls.extend(Vec::from_iter(urls.iter().map(other)));
        }
        Ok(urls)
    }

    /// Finds the first place that has a file, or else the usual one.
    async fn part(&self, template: &Template) -> ToolchainResult<Part> {
        let mut usual = None;
        for url in self.addresses(template).await? {
            let part = Part { head: self.fetcher().head(&url).await, url };
            if part.head.is_there || (usual.is_none() && !part.head.is_missing) {
                return Ok(part);
            }
            usual.get_or_insert(part);
        }
        Ok(usual.context("the archive has no address")?)
    }

    async fn parts(&self) -> ToolchainResult<Vec<Part>> {
        try_join_all(self.archive.urls.iter().map(|url| self.part(url))).await
    }

    /// Identifies what unpacking gives, without downloading: for fixed archives by their URLs, and
    /// for moving ones by the digest that was saved under their current ETags, if there is one.
    async fn known_contents(&self) -> ToolchainResult<Option<String>> {
        if self.is_moving() {
            let saved = self.etag_file().await?.and_then(|note| std::fs::read_to_string(note).ok());
            return Ok(saved.map(|sha256| self.with_strip(sha256)));
        }
        let urls = self.request.fill_all(&self.archive.urls).join(" ");
        let checksum = self.archive.sha256.as_deref().unwrap_or_default();
        Ok(Some(self.with_strip(format!("{urls} {checksum}"))))
    }

    /// Identifies what unpacking gives, and downloads the archives if that is the only way.
    async fn contents(&self) -> ToolchainResult<String> {
        if let Some(contents) = self.known_contents().await? {
            return Ok(contents);
        }
        let (before, sha256) = (self.etag_file().await?, self.get().await?.sha256.clone());
        if let Some(note) = self.etag_file().await?.filter(|after| Some(after) == before.as_ref()) {
            // If this write fails, the archive is merely downloaded again next time.
            let _ = files::write_atomically(&note, &sha256);
        }
        Ok(self.with_strip(sha256))
    }

    fn with_strip(&self, archives: String) -> String {
        self.archive.strip.map(|strip| digest::of(&(&archives, strip))).unwrap_or(archives)
    }

    async fn etag_file(&self) -> ToolchainResult<Option<PathBuf>> {
        let tags = self.parts().await?.into_iter().map(|part| Some((part.url, part.head.etag?)));
        let notes = self.fetcher().cache.area(Area::Indexes);
        Ok(tags.collect::<Option<Vec<_>>>().map(|tags| notes.join(Cache::name("etag", &tags))))
    }

    async fn get(&self) -> ToolchainResult<&Downloaded> {
        self.files.get_or_try_init(|| Box::pin(self.fetch())).await
    }

    async fn fetch(&self) -> ToolchainResult<Downloaded> {
        let fetcher = self.fetcher();
        let _slot = fetcher.download_slot().await;
        let (parts, folder) = (self.parts().await?, fetcher.cache.scratch()?);
        let paths: Vec<_> =
            (0..parts.len()).map(|number| folder.path().join(number.to_string())).collect();
        // Some servers refuse HEAD requests, so only a download proves that an archive is missing.
        // It is tried first, since it would make the other archives useless.
        let mut sums = vec![None; parts.len()];
        if let Some(number) = parts.iter().position(|part| part.head.is_missing) {
            sums[number] = Some(
                self.fetch_one(&parts[number].url, &paths[number], &ProgressBar::hidden()).await?,
            );
        }
        fetcher.count_download();
        let activity = fetcher.progress.begin(describe(&parts));
        total_size(&parts).inspect(|&size| activity.expect_bytes(size));
        for ((part, path), sum) in
            parts.iter().zip(&paths).zip(&mut sums).filter(|(_, sum)| sum.is_none())
        {
            *sum = Some(self.fetch_one(&part.url, path, &activity.counter()).await?);
        }
        let sha256 = match &sums[..] {
            [Some(only)] => only.clone(),
            all => digest::of(&all),
        };
        Ok(Downloaded { paths, sha256, _folder: folder })
    }

    /// Returns the archive's SHA-256.
    async fn fetch_one(
        &self,
        url: &str,
        path: &Path,
        bar: &ProgressBar,
    ) -> ToolchainResult<String> {
        let Request { source, target, .. } = self.request;
        let listed =
            source.releases.as_ref().and_then(|releases| releases.checksum_of(&target.version));
        let mut expected = self.archive.sha256.as_ref().or(listed).cloned();
        if let (None, Some(list)) = (&expected, &self.archive.sha256_url) {
            let list = self.addresses(list).await?.swap_remove(0);
            let checksums = self.fetcher().download_text(&list).await?;
            let missing = || format!("{} has no checksum for the archive", Fetcher::shown(&list));
            expected =
                Some(listed_checksum(&checksums, &Fetcher::shown(url)).with_context(missing)?);
        }
        self.fetcher().download(url, path, expected.as_deref(), bar).await
    }
}

/// Returns the progress message for a download.
fn describe(parts: &[Part]) -> String {
    let urls: Vec<_> = parts.iter().map(|part| Fetcher::shown(&part.url)).collect();
    let amount = total_size(parts).map(|size| format!(" ({})", ByteSize(size)));
    format!("download {}{}", urls.join(" and "), amount.unwrap_or_default())
}

fn total_size(parts: &[Part]) -> Option<u64> {
    parts.iter().try_fold(0_u64, |total, part| total.checked_add(part.head.size?))
}

/// A file that lies beside one archive may have the checksum alone.
fn listed_checksum(list: &str, url: &str) -> Option<String> {
    if regex::regex!(r"^\s*[[:xdigit:]]{64}\s*$").is_match(list) {
        return Some(list.trim().to_owned());
    }
    let file_name = |path: &str| path.rsplit(['/', '*']).next().map(String::from);
    list.lines().find_map(|line| {
        let (checksum, file) = line.trim().split_once(' ')?;
        (file_name(file.trim()) == file_name(url)).then(|| checksum.to_owned())
    })
}
