//! The `url` source: an archive of a compiler, or of its source code.

use std::path::{Path, PathBuf};

use anyhow::Context;
use bytesize::ByteSize;
use indicatif::ProgressBar;
use tempfile::TempDir;
use tokio::sync::OnceCell;

use super::build::{Recipe, Tree};
use super::{Provenance, Provider, Request};
use crate::cache::{Area, Cache, Installed};
use crate::fetch::{Fetcher, NotFound, archive};
use crate::files;
use crate::matrix::{Archive, Template};
use crate::obstacle::{Obstacle, Result};
use crate::task::blocking;

/// An archive that is downloaded when it is first needed.
pub(super) struct Download<'a> {
    provider: &'a Provider<'a>,
    request: &'a Request<'a>,
    archive: &'a Archive,
    file: OnceCell<Downloaded>,
}

struct Downloaded {
    path: PathBuf,
    sha256: String,
    _folder: TempDir,
}

impl Provider<'_> {
    pub(super) async fn url(
        &self,
        request: &Request<'_>,
        archive: &Archive,
    ) -> Result<(Installed, Provenance)> {
        let download = Download { provider: self, request, archive, file: OnceCell::new() };
        let address = request.fill(&archive.url);
        let mut provenance = Provenance::new(Fetcher::shown(&address));
        self.system_first(request).await?;
        let mut contents = format!("{address} {}", archive.sha256.as_deref().unwrap_or_default());
        if request.is_moving() && archive.sha256.is_none() && !archive.url.uses("commit") {
            contents = download.current_sha256().await?;
            provenance.digest = Some(format!("sha256:{contents}"));
        }
        let prefix = match self.recipe(request) {
            Some(recipe) => {
                self.build(request, &Recipe { contents, ..recipe }, Tree::Archive(&download))
                    .await?
            }
            None => {
                let entry = self.fetcher.cache.entry(&request.title(), &("url", contents));
                entry.get_or_make(download.unpack(&entry.path)).await?
            }
        };
        Ok((prefix, provenance))
    }
}

impl Download<'_> {
    pub(super) async fn unpack(&self, folder: &Path) -> Result<()> {
        let (file, folder) = (self.get().await?.path.clone(), folder.to_owned());
        let unpacked = blocking(move || archive::unpack_contents(&file, &folder)).await;
        Ok(unpacked.with_context(|| {
            format!("cannot unpack {}", Fetcher::shown(&self.request.fill(&self.archive.url)))
        })?)
    }

    async fn address(&self, template: &Template) -> Result<String> {
        let mut values = self.request.values.clone();
        if template.uses("debian") {
            values.insert("debian".to_owned(), self.provider.fetcher.debian_mirror().await?);
        }
        Ok(template.fill(&values))
    }

    /// What the URL holds now. An unchanged ETag spares the download.
    async fn current_sha256(&self) -> Result<String> {
        let fetcher = self.provider.fetcher;
        let url = self.address(&self.archive.url).await?;
        let tag = fetcher.ask_about(&url).await.1;
        let note = fetcher.cache.area(Area::Indexes).join(Cache::name("etag", &(&url, &tag)));
        if let Some(sha256) = tag.as_ref().and_then(|_| std::fs::read_to_string(&note).ok()) {
            return Ok(sha256);
        }
        let sha256 = self.get().await?.sha256.clone();
        if tag.is_some() && tag == fetcher.ask_about(&url).await.1 {
            // Without the note, the archive is only downloaded again.
            let _ = files::write_atomically(&note, &sha256);
        }
        Ok(sha256)
    }

    async fn get(&self) -> Result<&Downloaded> {
        self.file.get_or_try_init(|| Box::pin(self.fetch())).await
    }

    async fn fetch(&self) -> Result<Downloaded> {
        let fetcher = self.provider.fetcher;
        let url = self.address(&self.archive.url).await?;
        let _turn = fetcher.downloads.acquire().await?;
        let size = fetcher.ask_about(&url).await.0;
        let amount = size.map(|size| format!(" ({})", ByteSize(size))).unwrap_or_default();
        let activity = fetcher.begin(format_args!("download {}{amount}", Fetcher::shown(&url)))?;
        size.inspect(|&size| activity.expect_bytes(size));

        let folder = fetcher.cache.scratch()?;
        let path = folder.path().join("download");
        let not_found = |missing: NotFound| Obstacle::Unusable(missing.0);
        let mut expected = self.archive.sha256.clone();
        if let (None, Some(list)) = (&expected, &self.archive.sha256_url) {
            let list = self.address(list).await?;
            fetcher
                .download(&list, &path, None, &ProgressBar::hidden())
                .await?
                .map_err(not_found)?;
            let listed = listed_checksum(
                &String::from_utf8_lossy(&fs_err::read(&path)?),
                &Fetcher::shown(&url),
            );
            expected = Some(listed.with_context(|| {
                format!("{} has no checksum for the archive", Fetcher::shown(&list))
            })?);
        }
        let sha256 = fetcher
            .download(&url, &path, expected.as_deref(), &activity.counter())
            .await?
            .map_err(not_found)?;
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
