//! The `path` source: a compiler, or its source code, in a folder of the user's.

use std::io;
use std::path::PathBuf;

use async_trait::async_trait;

use super::{Installation, Installer, Request};
use crate::fetch::cache::Installed;
use crate::matrix::Template;
use crate::model::{ToolchainError, ToolchainResult};
use crate::support::digest::Links;
use crate::support::files;
use crate::toolchain::build::{Build, Tree};
use crate::toolchain::{Provenance, Provider};

pub struct Folder<'a>(pub &'a Template);

impl Folder<'_> {
    fn find(&self, request: &Request) -> ToolchainResult<PathBuf> {
        files::resolve(&request.source.base, &request.fill(self.0)).map_err(|error| {
            match is_not_found(&error) {
                true => ToolchainError::Absent(format!("{error:#}")),
                false => error.into(),
            }
        })
    }

    /// Finds the folder, and hashes what it holds.
    async fn read(&self, request: &Request<'_>) -> ToolchainResult<Installed> {
        let Provider { fetcher, watcher, own_folders, .. } = request.provider;
        let path = self.find(request)?;
        if request.source.build.is_none() {
            watcher.watch_tree(&path, own_folders);
        }
        let digest = fetcher.cache.digest(&path, Links::Follow, own_folders).await?;
        Ok(Installed { path, digest })
    }
}

#[async_trait(?Send)]
impl Installer for Folder<'_> {
    async fn pending(&self, request: &Request) -> ToolchainResult<Option<String>> {
        // Only a build depends on what the folder holds, and hashing a compiler takes time.
        if request.source.build.is_some()
            && let Some(build) = Build::of(request, &self.read(request).await?.digest)
        {
            return build.pending().await;
        }
        self.find(request)?;
        request.pending_system().await
    }

    async fn is_missing(&self, request: &Request) -> bool {
        matches!(self.find(request), Err(ToolchainError::Absent(_)))
    }

    async fn install(&self, request: &Request) -> ToolchainResult<Installation> {
        let folder = self.read(request).await?;
        let provenance = Provenance::new(folder.path.display().to_string());
        let prefix = match Build::of(request, &folder.digest) {
            Some(build) => build.get_or_run(Tree::Folder(&folder)).await?,
            None => folder,
        };
        request.in_folder(prefix, provenance).await
    }
}

fn is_not_found(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::NotFound)
}
