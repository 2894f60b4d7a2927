//! Distinguishes the cache files of a running firstbad from those that a dead one left behind.
//!
//! Each run keeps its scratch files in one folder, and holds a lock in it. The kernel releases that
//! lock however the run ends.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Area, Cache};
use crate::support::{digest, files};

const LOCK: &str = "lock";

/// While this is held, other runs neither remove this run's scratch folder nor prune the cache.
pub struct CacheLease {
    folder: PathBuf,
    _locks: [File; 2],
}

impl Drop for CacheLease {
    fn drop(&mut self) {
        let _ = files::remove(&self.folder);
    }
}

impl Cache {
    pub fn lease(&mut self) -> Result<CacheLease> {
        let hold = self.lock_file("cache")?;
        hold.lock_shared()?;
        let _turn = self.block_new_leases()?;
        self.scratch = self.scratch()?.keep();
        let lock = File::from(fs_err::File::create(self.scratch.join(LOCK))?);
        lock.lock()?;
        Ok(CacheLease { folder: self.scratch.clone(), _locks: [hold, lock] })
    }

    /// A new lease creates its folder just before its lock, and would look dead in between.
    fn block_new_leases(&self) -> Result<File> {
        let file = self.lock_file("claims")?;
        file.lock()?;
        Ok(file)
    }

    /// A name that is unique to this run.
    pub fn owner(&self) -> String {
        self.scratch.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Distinguishes this cache from others that use the same container engine.
    pub fn identity(&self) -> String {
        let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
        let place = self.root.metadata().ok().map(|folder| (folder.dev(), folder.ino()));
        digest::short(&digest::of(&(host, &self.root, place))).to_owned()
    }

    pub fn is_live(&self, owner: &str) -> bool {
        is_held(&self.area(Area::Scratch).join(owner))
    }

    /// Removes the scratch of dead runs, and the toolchains that nobody is still making.
    pub fn sweep(&self) -> Result<()> {
        let turn = self.block_new_leases()?;
        let mut left = self.contents(Area::Scratch)?;
        left.retain(|folder| !is_held(folder));
        drop(turn);
        for entry in self.entries()? {
            if entry.is_unfinished()
                && let lock = self.lock_file(&entry.name)?
                && lock.try_lock().is_ok()
                && entry.is_unfinished()
            {
                entry.remove()?;
            }
        }
        Ok(left.iter().try_for_each(|folder| files::remove(folder))?)
    }
}

/// A folder that cannot be read, such as another user's, counts as held.
fn is_held(folder: &Path) -> bool {
    match File::open(folder.join(LOCK)) {
        Ok(lock) => lock.try_lock_shared().is_err(),
        Err(error) => error.kind() != std::io::ErrorKind::NotFound,
    }
}
