//! The `debian` source: a compiler that is part of a Debian system.

use async_trait::async_trait;

use super::{Installation, Installer, Request};
use crate::config::matrix::Template;
use crate::fetch::debian::Packages;
use crate::model::ToolchainResult;
use crate::toolchain::{Provenance, Provider};

pub struct Debian<'a> {
    pub suite: &'a Template,
    pub packages: &'a [Template],
}

impl Debian<'_> {
    fn system(&self, request: &Request) -> Packages {
        let names = [request.fill_all(self.packages), request.source.system_packages.clone()];
        Packages::system(&request.fill(self.suite), request.target.arch, &names.concat())
    }
}

#[async_trait(?Send)]
impl Installer for Debian<'_> {
    async fn pending(&self, request: &Request) -> ToolchainResult<Option<String>> {
        let Provider { backend, fetcher, .. } = request.provider;
        backend.pending_system(fetcher, &self.system(request)).await
    }

    async fn install(&self, request: &Request) -> ToolchainResult<Installation> {
        let Provider { backend, fetcher, .. } = request.provider;
        if self.pending(request).await?.is_some() {
            fetcher.count_download();
        }
        let system = backend.debian_system(fetcher, &self.system(request)).await?;
        let (suite, names) = (request.fill(self.suite), request.fill_all(self.packages).join(" "));
        let provenance = Provenance::new(format!("Debian {suite} {names}"));
        Ok(Installation { system, prefix: None, provenance })
    }
}
