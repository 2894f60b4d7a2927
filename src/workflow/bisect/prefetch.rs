//! Downloads the compiler that a search will probably test next, while it tests the present one.

use std::cell::Cell;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

use crate::config::plan::Target;
use crate::toolchain::Provider;

const SHORTEST_WAIT: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Prefetcher<'r> {
    /// A download that has begun is never cancelled, since another thread may be unpacking it.
    downloads: FuturesUnordered<LocalBoxFuture<'r, Option<PathBuf>>>,
    /// Counts the compilers that the search has turned to.
    step: Rc<Cell<usize>>,
    pub longest_download: Duration,
    /// The folders of the compilers that the search has used or fetched.
    pub prefixes: Vec<PathBuf>,
}

impl<'r> Prefetcher<'r> {
    pub fn begin_step(&self) {
        self.step.update(|step| step + 1);
    }

    pub fn fetch(&self, provider: &'r Provider<'r>, target: Target<'r>) {
        self.fetch_after(Duration::ZERO, provider, target);
    }

    /// Half of all guesses are wrong, so one is fetched only if the present step's runs turn out
    /// to be slow enough to hide much of a download.
    pub fn guess(&self, provider: &'r Provider<'r>, target: Target<'r>) {
        self.fetch_after((self.longest_download / 2).max(SHORTEST_WAIT), provider, target);
    }

    fn fetch_after(&self, wait: Duration, provider: &'r Provider<'r>, target: Target<'r>) {
        let (step, present) = (self.step.clone(), self.step.get());
        let download = async move {
            tokio::time::sleep(wait).await;
            // If this fails, the search meets the same error when it needs the compiler.
            (step.get() == present).then(|| provider.provide(&target))?.await.ok()?.prefix
        };
        self.downloads.push(download.boxed_local());
    }

    /// Does some work, and lets the downloads go on meanwhile.
    pub async fn alongside<T>(&mut self, work: impl Future<Output = T>) -> T {
        let downloads = async {
            while let Some(prefix) = self.downloads.next().await {
                self.prefixes.extend(prefix);
            }
            std::future::pending().await
        };
        tokio::select! {
            biased;
            done = Box::pin(work) => done,
            never = downloads => never,
        }
    }
}
