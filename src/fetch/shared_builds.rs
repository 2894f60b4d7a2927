//! Shares built compilers between caches, through a folder or a web server that takes `PUT`.
//!
//! A build is two files. `NAME.json` says where it was built and gives the SHA-256 of its archive,
//! which is `SHA256.tar.zst`. The archive is written first, so a reader never finds half a build.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use indicatif::ProgressBar;
use reqwest::Url;
use serde::{Deserialize, Serialize};

use super::relocate::relocate;
use super::{Fetcher, archive};
use crate::model::ToolchainError;
use crate::support::concurrency::blocking;
use crate::support::{digest, files, settings};

pub const SETTING: &str = "FIRSTBAD_BUILD_CACHE";

pub struct SharedBuilds<'a> {
    fetcher: &'a Fetcher,
    location: Url,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    name: String,
    sha256: String,
    prefix: String,
}

impl Fetcher {
    /// Returns the shared builds, if the user has named a place for them.
    pub fn shared_builds(&self) -> Result<Option<SharedBuilds<'_>>> {
        let Some(setting) = settings::text(SETTING) else {
            return Ok(None);
        };
        let location = match setting.contains("://") {
            true => Url::parse(&setting).ok(),
            false => Url::from_directory_path(std::path::absolute(setting)?).ok(),
        };
        let location = location.filter(|url| matches!(url.scheme(), "file" | "http" | "https"));
        let location =
            location.with_context(|| format!("{SETTING} is neither a folder nor an HTTP URL"))?;
        Ok(Some(SharedBuilds { fetcher: self, location }))
    }
}

impl SharedBuilds<'_> {
    pub fn shown(&self) -> String {
        Fetcher::shown(self.location.as_str())
    }

    fn url_of(&self, file: &str) -> Url {
        let mut url = self.location.clone();
        url.set_path(&format!("{}/{file}", url.path().trim_end_matches('/')));
        url
    }

    /// Unpacks a build into an empty folder. Returns `false` if there is no such build.
    pub async fn fetch(&self, name: &str, prefix: &Path) -> Result<bool> {
        let text =
            match self.fetcher.download_text(self.url_of(&format!("{name}.json")).as_str()).await {
                Err(ToolchainError::Absent(_)) => return Ok(false),
                text => text?,
            };
        let manifest: Manifest = serde_json::from_str(&text).context("its manifest is damaged")?;
        ensure!(
            manifest.name == name && manifest.prefix.contains("/toolchains/"),
            "its manifest is damaged"
        );
        let _activity =
            self.fetcher.progress.begin(format_args!("download the shared build {name}"));
        let scratch = self.fetcher.cache.scratch()?;
        let (file, prefix) = (scratch.path().join("build"), prefix.to_owned());
        let url = self.url_of(&format!("{}.tar.zst", manifest.sha256));
        self.fetcher
            .download(url.as_str(), &file, Some(&manifest.sha256), &ProgressBar::hidden())
            .await?;
        blocking(move || {
            archive::unpack(fs_err::File::open(file)?, &prefix)?;
            relocate(&prefix, &manifest.prefix)
        })
        .await?;
        self.fetcher.count_download();
        Ok(true)
    }

    pub async fn store(&self, name: &str, prefix: &Path) -> Result<()> {
        let scratch = self.fetcher.cache.scratch()?;
        let [file, manifest_file] = ["build", "manifest"].map(|name| scratch.path().join(name));
        let (from, to) = (prefix.to_owned(), file.clone());
        let sha256 = blocking(move || pack(&from, &to)).await?;
        self.put(&format!("{sha256}.tar.zst"), &file).await?;
        let manifest =
            Manifest { name: name.to_owned(), sha256, prefix: prefix.display().to_string() };
        fs_err::write(&manifest_file, serde_json::to_vec(&manifest)?)?;
        self.put(&format!("{name}.json"), &manifest_file).await
    }

    /// Checks that builds can be stored, by storing a small file.
    pub async fn check(&self) -> Result<()> {
        let scratch = self.fetcher.cache.scratch()?;
        let file = scratch.path().join("probe");
        fs_err::write(&file, "This place holds builds of compilers that firstbad has made.\n")?;
        self.put("README", &file).await
    }

    async fn put(&self, name: &str, file: &Path) -> Result<()> {
        let url = self.url_of(name);
        if url.scheme() != "file" {
            return self.fetcher.upload(url.as_str(), file).await;
        }
        let target = url.to_file_path().map_err(|()| anyhow!("{url} is no path"))?;
        let file = file.to_owned();
        blocking(move || {
            fs_err::create_dir_all(target.parent().unwrap_or(&target))?;
            files::replace_with(&target, |draft| fs_err::copy(file, draft).map(drop))
        })
        .await
    }
}

/// Returns the archive's SHA-256.
fn pack(folder: &Path, file: &Path) -> Result<String> {
    let mut archive = tar::Builder::new(zstd::Encoder::new(fs_err::File::create(file)?, 3)?);
    archive.follow_symlinks(false);
    archive.sparse(false);
    archive.append_dir_all(".", folder)?;
    archive.into_inner()?.finish()?;
    Ok(digest::of_file(file)?)
}
