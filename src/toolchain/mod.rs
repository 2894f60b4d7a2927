//! Turns a target into an installed compiler, by downloading or building it.

mod build;
mod builder;
mod compiler;
mod helper_tools;
mod source;

use std::cell::RefCell;
use std::path::PathBuf;

use crate::case::Case;
use crate::exec::backend::Backend;
use crate::fetch::Fetcher;
use crate::matrix::index::{Index, PublishedBuild};
use crate::model::ToolchainResult;
use crate::plan::Target;
use crate::support::watch::Watcher;
pub use build::{BuildInputs, BuildType, Lack};
pub use builder::Builder;
pub use compiler::{Compiler, Provenance, View};
pub use helper_tools::{HelperTools, InstalledTool};
use source::Request;
pub use source::debian::packages as debian_packages;
pub use source::git::{GitSource, Patch, Repositories};

/// What every kind of source needs in order to install a compiler.
pub struct Provider<'a> {
    pub backend: &'a Backend,
    pub fetcher: &'a Fetcher,
    /// The results and cache folders. They are skipped if they lie inside a source folder.
    pub own_folders: &'a [PathBuf],
    pub patch: Option<&'a Patch>,
    /// The cases that will run, which decide how much a revision's build has to make.
    pub cases: &'a [Case],
    /// Whether the command may run the toolchain's reducers.
    pub may_reduce: bool,
    /// The folder of the release at which a bisect has seen the failure. Wrappers get it as `$RELEASE`.
    pub failing_release: RefCell<Option<PathBuf>>,
    pub watcher: Watcher,
    pub builder: Builder<'a>,
    pub repositories: Repositories,
    pub helper_tools: HelperTools<'a>,
}

/// What a run would find when it asks for a compiler.
pub enum Availability {
    Installed(Box<Compiler>),
    /// It would have to be downloaded or built first. The text says which, and at what cost.
    Pending(String),
}

impl Provider<'_> {
    /// Downloads or builds the target's compiler, unless the cache has it.
    pub async fn provide(&self, target: &Target<'_>) -> ToolchainResult<Compiler> {
        let request = Request::new(self, target)?;
        request.installer().refresh(&request).await?;
        Compiler::install(&request).await
    }

    /// Whether the target's source is known to lack its compiler. This downloads nothing.
    pub async fn is_missing(&self, target: &Target<'_>) -> bool {
        let Ok(request) = Request::new(self, target) else { return true };
        request.installer().is_missing(&request).await
    }

    /// Returns the builds that the index of the target's source lists, oldest first.
    pub async fn listed_builds(
        &self,
        target: &Target<'_>,
        index: &Index,
    ) -> ToolchainResult<Vec<PublishedBuild>> {
        source::listing::read(&Request::new(self, target)?, index).await
    }

    /// Says what [`Self::provide`] would have to do. It downloads and builds nothing.
    pub async fn plan(&self, target: &Target<'_>) -> ToolchainResult<Availability> {
        let request = Request::new(self, target)?;
        Ok(match (request.installer().pending(&request).await?, &request.source.cost) {
            (Some(work), Some(cost)) => Availability::Pending(format!("{work}: {cost}")),
            (Some(work), None) => Availability::Pending(work),
            (None, _) => Availability::Installed(Box::new(Compiler::install(&request).await?)),
        })
    }
}
