//! Runs blocking work off the event loop, and shares one computation between concurrent callers.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::Hash;
use std::rc::Rc;

use anyhow::Result;
use tokio::sync::OnceCell;

pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await?
}

/// Computes each key's value once, even if several callers ask for it at the same time.
pub struct OnceMap<K, V>(RefCell<HashMap<K, Rc<OnceCell<V>>>>);

impl<K, V> Default for OnceMap<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Eq + Hash, V: Clone> OnceMap<K, V> {
    pub async fn get(&self, key: K, work: impl Future<Output = V>) -> V {
        let cell = self.0.borrow_mut().entry(key).or_default().clone();
        cell.get_or_init(|| work).await.clone()
    }

    pub fn clear(&self) {
        self.0.borrow_mut().clear();
    }

    /// An error is not cached, so the next caller tries again.
    pub async fn try_get(&self, key: K, work: impl Future<Output = Result<V>>) -> Result<V> {
        let cell = self.0.borrow_mut().entry(key).or_default().clone();
        cell.get_or_try_init(|| work).await.cloned()
    }
}
