//! Downloads the compiler that a search will probably test next, while it tests the present one.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::sync::mpsc;

use crate::plan::Target;
use crate::toolchain::Provider;

const SHORTEST_WAIT: Duration = Duration::from_millis(500);

pub struct Prefetcher<'a> {
    orders: mpsc::UnboundedSender<Order<'a>>,
    /// The number of the current step.
    step: Cell<usize>,
    longest_download: Cell<Duration>,
    /// The folders of the compilers that the search has used or fetched.
    pub prefixes: RefCell<Vec<PathBuf>>,
}

/// Asks for a compiler after a wait, provided that the search is still at the same step then.
struct Order<'a> {
    target: Target<'a>,
    wait: Duration,
    step: usize,
}

impl<'a> Prefetcher<'a> {
    /// Runs a search, and beside it the downloads that it orders. One that has begun goes on until
    /// the search ends, because cancelling it would leave another thread unpacking into its folder.
    pub async fn beside<T>(provider: &Provider<'_>, search: impl AsyncFnOnce(&Self) -> T) -> T {
        let (orders, mut received) = mpsc::unbounded_channel();
        let (step, longest_download, prefixes) = Default::default();
        let prefetcher = Self { orders, step, longest_download, prefixes };
        let download = async |order: Order<'a>| {
            tokio::time::sleep(order.wait).await;
            // If this fails, the search meets the same error when it needs the compiler.
            if order.step == prefetcher.step.get()
                && let Ok(compiler) = Box::pin(provider.provide(&order.target)).await
            {
                prefetcher.prefixes.borrow_mut().extend(compiler.prefix);
            }
        };
        let downloads = async {
            stream::poll_fn(|context| received.poll_recv(context))
                .for_each_concurrent(None, &download)
                .await;
            std::future::pending().await
        };
        tokio::select! {
            done = Box::pin(search(&prefetcher)) => done,
            never = downloads => never,
        }
    }

    pub fn begin_step(&self) {
        self.step.update(|step| step + 1);
    }

    pub fn time_download(&self, time: Duration) {
        self.longest_download.update(|longest| longest.max(time));
    }

    pub fn fetch(&self, target: Target<'a>) {
        self.order(target, Duration::ZERO);
    }

    /// Half of all guesses are wrong, so one is fetched only if the present step's runs turn out
    /// to be slow enough to hide much of a download.
    pub fn guess(&self, target: Target<'a>) {
        self.order(target, (self.longest_download.get() / 2).max(SHORTEST_WAIT));
    }

    fn order(&self, target: Target<'a>, wait: Duration) {
        // The receiver lives as long as the search does.
        let _ = self.orders.send(Order { target, wait, step: self.step.get() });
    }
}
