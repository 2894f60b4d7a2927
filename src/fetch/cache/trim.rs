//! Keeps what one run adds to the cache within a limit.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::SystemTime;

use anyhow::Result;

use super::{Cache, Entry};
use crate::support::files;

/// The entries that this run has made, oldest first.
#[derive(Clone, Default)]
pub struct Made(Arc<Mutex<Vec<MadeEntry>>>);

struct MadeEntry {
    name: String,
    bytes: Option<u64>,
    /// The time that this run last put on the manifest. Another time means that another run uses it.
    last_used: Option<SystemTime>,
}

impl Made {
    fn list(&self) -> MutexGuard<'_, Vec<MadeEntry>> {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

impl Entry<'_> {
    pub(super) fn note_made(&self) {
        let made = MadeEntry { name: self.name.clone(), bytes: None, last_used: self.last_used() };
        self.cache.made.list().push(made);
    }

    pub(super) fn note_use(&self) {
        for made in self.cache.made.list().iter_mut().filter(|made| made.name == self.name) {
            made.last_used = self.last_used();
        }
    }
}

impl Cache {
    /// Removes those of some `compilers` that this run has made, oldest first, until the rest take
    /// at most `max_bytes`. It spares those that are `needed`, and any that another run has used.
    pub fn trim(&self, compilers: &[PathBuf], needed: &[PathBuf], max_bytes: u64) -> Result<()> {
        let path = |name: &str| self.entry_named(name.to_owned()).path;
        let mut list = self.made.list();
        let mut own: Vec<_> =
            list.iter_mut().filter(|made| compilers.contains(&path(&made.name))).collect();
        let mut total: u64 = own
            .iter_mut()
            .map(|made| *made.bytes.get_or_insert_with(|| files::size(&path(&made.name))))
            .sum();
        for made in own {
            let entry = self.entry_named(made.name.clone());
            if total > max_bytes
                && !needed.contains(&entry.path)
                && let lock = self.lock_file(&entry.name)?
                && lock.try_lock().is_ok()
                && entry.last_used() == made.last_used
            {
                tracing::debug!(
                    "removing {} from the cache, to stay within --max-disk",
                    entry.name
                );
                entry.remove()?;
                total -= made.bytes.replace(0).unwrap_or(0);
            }
        }
        Ok(())
    }
}
