//! The `path` source: a compiler, or its source code, in a folder of the user's.

use super::build::{Recipe, Tree};
use super::{Provenance, Provider, Request};
use crate::cache::Installed;
use crate::digest::Links;
use crate::files;
use crate::matrix::Template;
use crate::obstacle::Result;

impl Provider<'_> {
    pub(super) async fn path(
        &self,
        request: &Request<'_>,
        folder: &Template,
    ) -> Result<(Installed, Provenance)> {
        let path = files::resolve(&request.source.base, &request.fill(folder))?;
        if request.source.build.is_none() {
            self.watcher.watch_tree(&path, self.own_folders);
        }
        let digest = self.fetcher.cache.digest(&path, Links::Follow, self.own_folders).await?;
        let provenance = Provenance::new(path.display().to_string());
        let prefix = match self.recipe(request) {
            Some(recipe) => {
                let tree = Tree::Folder { folder: &path, digest: &digest };
                self.build(request, &Recipe { contents: digest.clone(), ..recipe }, tree).await?
            }
            None => Installed { path, digest },
        };
        Ok((prefix, provenance))
    }
}
