//! Uses inotify to detect which files are changed or read during a run.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use nix::sys::inotify::{AddWatchFlags as Events, InitFlags, Inotify, WatchDescriptor};
use walkdir::WalkDir;

use super::files::is_among;

const CHANGES: Events =
    Events::IN_MODIFY.union(Events::IN_CREATE).union(Events::IN_DELETE).union(Events::IN_MOVE);

/// Adds events to an existing watch instead of replacing them. nix has no name for this flag.
const IN_MASK_ADD: Events = Events::from_bits_retain(libc::IN_MASK_ADD);

pub struct Watcher {
    inotify: Option<Inotify>,
    folders: RefCell<HashMap<WatchDescriptor, PathBuf>>,
    changed: RefCell<BTreeSet<PathBuf>>,
    has_missed_events: Cell<bool>,
}

impl Default for Watcher {
    fn default() -> Self {
        let inotify = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC).ok();
        let has_missed_events = Cell::new(inotify.is_none());
        Self {
            inotify,
            has_missed_events,
            folders: RefCell::default(),
            changed: RefCell::default(),
        }
    }
}

impl Watcher {
    /// Watches for changes to the files directly in a folder.
    pub fn watch(&self, folder: &Path) {
        self.add(folder, CHANGES);
    }

    /// Watches for changes anywhere below a folder, except in `.git` and the `skipped` folders.
    pub fn watch_tree(&self, root: &Path, skipped: &[PathBuf]) {
        for entry in tree(root, skipped, usize::MAX) {
            if entry.file_type().is_dir() {
                self.watch(entry.path());
            } else if entry.path_is_symlink() {
                self.add(entry.path(), CHANGES);
            }
        }
    }

    /// Watches for reads in a folder and its subfolders, up to limits that keep this quick.
    pub fn watch_reads(&self, root: &Path, skipped: &[PathBuf]) {
        const MAX_DEPTH: usize = 3;
        const MAX_ENTRIES: usize = 2000;
        let entries = tree(root, skipped, MAX_DEPTH).take(MAX_ENTRIES);
        for folder in entries.filter(|entry| entry.file_type().is_dir()) {
            self.add(folder.path(), Events::IN_CLOSE_NOWRITE);
        }
    }

    fn add(&self, path: &Path, events: Events) {
        match self.inotify.as_ref().map(|inotify| inotify.add_watch(path, events | IN_MASK_ADD)) {
            Some(Ok(watch)) => {
                self.folders.borrow_mut().entry(watch).or_insert_with(|| path.to_owned());
            }
            Some(Err(nix::Error::ENOSPC | nix::Error::ENOMEM)) => self.has_missed_events.set(true),
            // A cell cannot read a missing or unreadable path either, so it needs no watch.
            _ => {}
        }
    }

    /// Processes the events since the last call, and returns the files that were read.
    pub fn catch_up(&self) -> Vec<PathBuf> {
        let (folders, mut read) = (self.folders.borrow(), Vec::new());
        while let Some(Ok(events)) = self.inotify.as_ref().map(Inotify::read_events) {
            for event in events {
                if event.mask.contains(Events::IN_Q_OVERFLOW) {
                    self.has_missed_events.set(true);
                }
                let Some(mut path) = folders.get(&event.wd).cloned() else { continue };
                path.extend(event.name);
                if event.mask.intersects(CHANGES) {
                    self.changed.borrow_mut().insert(path);
                } else if event.mask == Events::IN_CLOSE_NOWRITE {
                    read.push(path);
                }
            }
        }
        read
    }

    /// Returns the first `wanted` file that has changed since its watch began.
    pub fn find_changed(&self, wanted: impl Fn(&Path) -> bool) -> Option<PathBuf> {
        self.changed.borrow().iter().find(|path| wanted(path)).cloned()
    }

    /// Whether one of the kernel's limits on inotify may have hidden a change.
    pub fn has_missed_events(&self) -> bool {
        self.has_missed_events.get()
    }
}

fn tree(root: &Path, skipped: &[PathBuf], depth: usize) -> impl Iterator<Item = walkdir::DirEntry> {
    let walk = WalkDir::new(root).follow_links(true).max_depth(depth).into_iter();
    walk.filter_entry(|entry| entry.file_name() != ".git" && !is_among(entry, skipped)).flatten()
}
