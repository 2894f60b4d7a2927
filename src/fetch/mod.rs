//! Getting things from the network into the cache.

pub mod archive;
mod conda;
pub mod debian;
mod http;

use std::cell::OnceCell;
use std::fmt::Display;
use std::sync::Arc;

use tokio::sync::Semaphore;

use crate::axis::Arch;
use crate::backend::Engine;
use crate::cache::Cache;
use crate::obstacle::{Obstacle, Result};
use crate::progress::{Activity, Progress};
use crate::task::Shared;
pub use http::NotFound;

/// More at a time would only make the first compiler later.
const DOWNLOADS_AT_ONCE: usize = 3;

pub struct Fetcher {
    pub cache: Cache,
    pub progress: Progress,
    /// For a plan, nothing is fetched or built.
    pub is_planning: bool,
    pub downloads: Semaphore,
    engine: Option<Engine>,
    http: OnceCell<reqwest::Client>,
    conda_gateway: OnceCell<rattler_repodata_gateway::Gateway>,
    debian_mirror: tokio::sync::OnceCell<Result<String>>,
    debian_indexes: Shared<(String, Arch), Result<Arc<debian::Index>>>,
}

impl Fetcher {
    pub fn new(
        cache: Cache,
        progress: Progress,
        engine: Option<Engine>,
        is_planning: bool,
    ) -> Self {
        Self {
            cache,
            progress,
            is_planning,
            downloads: Semaphore::new(DOWNLOADS_AT_ONCE),
            engine,
            http: OnceCell::new(),
            conda_gateway: OnceCell::new(),
            debian_mirror: tokio::sync::OnceCell::new(),
            debian_indexes: Shared::default(),
        }
    }

    /// Announces a download or a build. In a plan, the announcement is all that happens.
    pub fn begin(&self, what: impl Display) -> Result<Activity> {
        if self.is_planning {
            return Err(Obstacle::Missing(what.to_string()));
        }
        Ok(self.progress.begin(what))
    }
}
