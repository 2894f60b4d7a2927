//! Fetches the lists in which makers publish their builds and releases.

use std::time::Duration;

use regex::regex;

use super::cache::{Area, Cache};
use super::{Fetcher, git};
use crate::model::{ToolchainError, ToolchainResult};
use crate::support::files;

/// An object store sends a thousand names a page.
const MAX_PAGES: usize = 100;

/// A version that a list has just lacked is not asked for again so soon.
const FRESH_FOR: Duration = Duration::from_secs(3600);

impl Fetcher {
    /// Downloads a page and, if it is an object store's listing, the pages that follow it.
    pub async fn download_pages(&self, url: &str) -> ToolchainResult<String> {
        let (mut text, mut address) = (String::new(), url.to_owned());
        for _ in 0..MAX_PAGES {
            let page = self.download_text(&address).await?;
            text += &page;
            let Some(last) = last_key_of_partial_listing(&page) else { return Ok(text) };
            let mut next = reqwest::Url::parse(url).map_err(anyhow::Error::new)?;
            next.query_pairs_mut().append_pair("marker", last);
            address = next.into();
        }
        Err(ToolchainError::Unusable(format!(
            "the index {} has more than {MAX_PAGES} pages; give it a longer `prefix`",
            Self::shown(url)
        )))
    }

    /// Returns a list of releases as it was last read, however long ago.
    pub fn cached_release_list(&self, url: &str) -> Option<String> {
        std::fs::read_to_string(self.release_list_file(url)).ok()
    }

    /// Reads a list of releases again, unless the copy in the cache is fresh.
    pub async fn refresh_release_list(&self, url: &str) -> ToolchainResult<()> {
        let file = self.release_list_file(url);
        let age = file
            .metadata()
            .and_then(|own| own.modified())
            .ok()
            .and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age < FRESH_FOR) {
            return Ok(());
        }
        let text = match url.ends_with(".git") {
            true => git::remote_tags(url).await?,
            false => self.download_pages(url).await?,
        };
        Ok(files::write_atomically(&file, text)?)
    }

    fn release_list_file(&self, url: &str) -> std::path::PathBuf {
        self.cache.area(Area::Indexes).join(Cache::name("releases", &url))
    }
}

/// S3 and Google's storage cut a long listing short. Its next page starts after its last key.
fn last_key_of_partial_listing(page: &str) -> Option<&str> {
    let last = regex!("<Key>([^<]*)</Key>").captures_iter(page).last()?;
    page.contains("<IsTruncated>true<").then(|| last.extract::<1>().1[0])
}
