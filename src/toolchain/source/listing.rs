//! Fetches the index of a source that lists its builds.

use regex::regex;

use super::Request;
use crate::fetch::{Fetcher, read_text};
use crate::matrix::index::{Index, PublishedBuild};
use crate::model::{ToolchainError, ToolchainResult};
use crate::support::files;

/// An object store sends a thousand names a page.
const MAX_PAGES: usize = 100;

/// Returns the listed builds, oldest first. An index that cannot be understood is `Unusable`.
pub async fn read(request: &Request<'_>, index: &Index) -> ToolchainResult<Vec<PublishedBuild>> {
    let location = request.fill(&index.location);
    let unusable = |error: anyhow::Error| {
        ToolchainError::Unusable(format!("the index {}: {error:#}", Fetcher::shown(&location)))
    };
    let text = match location.contains("://") {
        true => download_pages(request.provider.fetcher, &location).await?,
        false => files::resolve(&request.source.base, &location)
            .and_then(|file| read_text(&file))
            .map_err(unusable)?,
    };
    index.parse(&text).map_err(unusable)
}

async fn download_pages(fetcher: &Fetcher, url: &str) -> ToolchainResult<String> {
    let (mut text, mut address) = (String::new(), url.to_owned());
    for _ in 0..MAX_PAGES {
        let page = fetcher.download_text(&address).await?;
        text += &page;
        let Some(last) = last_key_of_partial_listing(&page) else { return Ok(text) };
        let mut next = reqwest::Url::parse(url).map_err(anyhow::Error::new)?;
        next.query_pairs_mut().append_pair("marker", last);
        address = next.into();
    }
    Err(ToolchainError::Unusable(format!(
        "the index {} has more than {MAX_PAGES} pages; give it a longer `prefix`",
        Fetcher::shown(url)
    )))
}

/// S3 and Google's storage cut a long listing short. Its next page starts after its last key.
fn last_key_of_partial_listing(page: &str) -> Option<&str> {
    let last = regex!("<Key>([^<]*)</Key>").captures_iter(page).last()?;
    page.contains("<IsTruncated>true<").then(|| last.extract::<1>().1[0])
}
