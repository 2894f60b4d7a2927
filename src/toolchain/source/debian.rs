//! The `debian` source: a compiler that is part of a Debian system.

use async_trait::async_trait;

use super::{Installation, Installer, Request};
use crate::fetch::debian::Packages;
use crate::matrix::{Origin, Source, Template};
use crate::model::ToolchainResult;
use crate::plan::Target;
use crate::toolchain::{Provenance, Provider};

pub struct Debian(Packages);

impl Debian {
    pub fn new(target: &Target, source: &Source, suite: &Template, own: &[Template]) -> Self {
        let values = target.placeholders();
        let own = own.iter().map(|name| name.fill(&values));
        let names: Vec<_> = own.chain(source.system_packages.iter().cloned()).collect();
        Self(Packages::system(&suite.fill(&values), target.arch, &names))
    }
}

/// Returns the system that holds the target's compiler, if its source is Debian.
pub fn packages(target: &Target) -> Option<Packages> {
    let source = target.source?;
    let Origin::Debian { suite, packages } = &source.origin else { return None };
    Some(Debian::new(target, source, suite, packages).0)
}

#[async_trait(?Send)]
impl Installer for Debian {
    async fn pending(&self, request: &Request) -> ToolchainResult<Option<String>> {
        let Provider { backend, fetcher, .. } = request.provider;
        backend.pending_system(fetcher, &self.0).await
    }

    async fn install(&self, request: &Request) -> ToolchainResult<Installation> {
        let Provider { backend, fetcher, .. } = request.provider;
        if self.pending(request).await?.is_some() {
            fetcher.count_download();
        }
        let system = backend.debian_system(fetcher, &self.0).await?;
        let (suite, names) = (&self.0.suite, self.0.names.join(" "));
        let provenance = Provenance::new(format!("Debian {suite} {names}"));
        Ok(Installation { system, prefix: None, provenance })
    }
}
