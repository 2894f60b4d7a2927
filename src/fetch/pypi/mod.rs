//! Installs wheels from a Python package index beside a Python from conda-forge, without pip.

mod index;
mod links;
mod wheel;

use std::path::Path;

use anyhow::Context;
use reqwest::Url;

use super::Fetcher;
use crate::model::{Arch, ToolchainError, ToolchainResult};
use crate::support::concurrency::blocking;
use links::Wanted;

impl Fetcher {
    /// Installs Python and the wheels, given as `NAME==VERSION`, in an empty folder.
    pub async fn wheels(
        &self,
        specs: &[String],
        python: &str,
        arch: Arch,
        prefix: &Path,
    ) -> ToolchainResult<()> {
        self.conda(&[format!("python={python}")], arch, prefix).await?;
        let library = prefix.join(format!("lib/python{python}"));
        let index = index::find(&library)?;
        for spec in specs {
            let (name, version) = spec.split_once("==").context("a wheel needs a version")?;
            let wanted = Wanted { name, version, python, arch };
            let installed = self.install_wheel(&index, &wanted, prefix, &library).await;
            installed.map_err(|error| {
                let advice = format!("for another index, set {}", index::SETTING);
                error.reworded(|cause| format!("cannot install {spec} ({advice}): {cause}"))
            })?;
        }
        Ok(())
    }

    async fn install_wheel(
        &self,
        index: &str,
        wanted: &Wanted<'_>,
        prefix: &Path,
        library: &Path,
    ) -> ToolchainResult<()> {
        let Wanted { name, version, python, arch } = wanted;
        let _slot = self.download_slot().await;
        let activity = self.progress.begin(format_args!("download {name} {version} from PyPI"));
        let page = format!("{}/{}/", index.trim_end_matches('/'), links::normalised(name));
        let text = self.download_text(&page).await?;
        let link = wanted.best_in(&text).ok_or_else(|| {
            ToolchainError::Absent(format!("it has no wheel for Python {python} on Linux {arch}"))
        })?;
        let url = Url::parse(&page).and_then(|page| page.join(&link.target));
        let url = url.context("its link is not a URL")?;
        let scratch = self.cache.scratch()?;
        let file = scratch.path().join("wheel");
        self.download(url.as_str(), &file, link.sha256.as_deref(), &activity.counter()).await?;
        let (prefix, packages) = (prefix.to_owned(), library.join("site-packages"));
        Ok(blocking(move || wheel::install(&file, &prefix, &packages)).await?)
    }
}
