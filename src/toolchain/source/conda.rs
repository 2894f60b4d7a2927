//! The `conda` source: packages from conda-forge.

use async_trait::async_trait;

use super::{Installation, Installer, Request};
use crate::config::matrix::Template;
use crate::fetch::cache::Entry;
use crate::model::ToolchainResult;
use crate::toolchain::Provenance;

pub struct Conda<'a>(pub &'a [Template]);

#[async_trait(?Send)]
impl Installer for Conda<'_> {
    async fn pending(&self, request: &Request) -> ToolchainResult<Option<String>> {
        let specs = request.fill_all(self.0);
        match entry(request, &specs).get().await? {
            Some(_) => request.pending_system().await,
            None => Ok(Some(format!("download {} from conda-forge", specs.join(" ")))),
        }
    }

    async fn install(&self, request: &Request) -> ToolchainResult<Installation> {
        let (specs, fetcher) = (request.fill_all(self.0), request.provider.fetcher);
        // The system comes first, since a long download is wasted if there is nowhere to run it.
        request.system().await?;
        let prefix = fetcher.conda(&entry(request, &specs), &specs, request.target.arch).await?;
        request.in_folder(prefix, Provenance::new(format!("conda-forge {}", specs.join(" ")))).await
    }
}

fn entry<'a>(request: &Request<'a>, specs: &[String]) -> Entry<'a> {
    request.provider.fetcher.cache.entry(&request.title, &("conda", specs, request.target.arch))
}
