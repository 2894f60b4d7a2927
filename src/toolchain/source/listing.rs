//! Fetches the index of a source that lists its builds.

use super::Request;
use crate::fetch::{Fetcher, read_text};
use crate::matrix::index::{Index, PublishedBuild};
use crate::model::{ToolchainError, ToolchainResult};
use crate::support::files;

/// Returns the listed builds, oldest first. An index that cannot be understood is `Unusable`.
pub async fn read(request: &Request<'_>, index: &Index) -> ToolchainResult<Vec<PublishedBuild>> {
    let location = request.fill(&index.location);
    let unusable = |error: anyhow::Error| {
        ToolchainError::Unusable(format!("the index {}: {error:#}", Fetcher::shown(&location)))
    };
    let text = match location.contains("://") {
        true => request.provider.fetcher.download_pages(&location).await?,
        false => files::resolve(&request.source.base, &location)
            .and_then(|file| read_text(&file))
            .map_err(unusable)?,
    };
    index.parse(&text).map_err(unusable)
}
