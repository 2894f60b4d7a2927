//! Records which files of a tree are opened, by any process, for as long as a build takes.

use std::collections::{BTreeSet, HashMap};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::thread::{self, JoinHandle};

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify, WatchDescriptor};
use walkdir::WalkDir;

/// How long the thread waits for events before it checks whether to stop.
const PAUSE_MILLISECONDS: u8 = 20;

pub struct ReadLog {
    /// Dropping this stops the thread.
    stop: Sender<()>,
    thread: JoinHandle<Option<BTreeSet<String>>>,
}

struct Watches {
    inotify: Inotify,
    folders: HashMap<WatchDescriptor, PathBuf>,
    /// The files that were there at the start, and whether each has been opened.
    files: HashMap<PathBuf, bool>,
}

impl ReadLog {
    /// Leaves `.git` out. Returns `None` if the kernel's limits do not allow enough watches.
    pub fn start(root: &Path) -> Option<Self> {
        let (mut folders, mut files) = (Vec::new(), HashMap::new());
        for entry in
            WalkDir::new(root).into_iter().filter_entry(|entry| entry.file_name() != ".git")
        {
            let entry = entry.ok()?;
            let path = entry.path().strip_prefix(root).ok()?.to_owned();
            if entry.file_type().is_dir() {
                folders.push(path);
            } else {
                // Opening a link is reported for its target, so every link has to count as read.
                files.insert(path, entry.path_is_symlink());
            }
        }
        let inotify = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC).ok()?;
        let watch = |folder: PathBuf| {
            Some((inotify.add_watch(&root.join(&folder), AddWatchFlags::IN_OPEN).ok()?, folder))
        };
        let folders = folders.into_iter().map(watch).collect::<Option<_>>()?;
        let (stop, stopped) = mpsc::channel();
        // A build opens files far quicker than the kernel's queue could hold them for the main thread.
        let thread = thread::Builder::new()
            .spawn(move || Watches { inotify, folders, files }.follow(&stopped));
        Some(Self { stop, thread: thread.ok()? })
    }

    /// Returns the paths within the tree, or `None` if events may have been lost.
    pub fn finish(self) -> Option<BTreeSet<String>> {
        drop(self.stop);
        self.thread.join().ok()?
    }
}

impl Watches {
    fn follow(mut self, stopped: &Receiver<()>) -> Option<BTreeSet<String>> {
        let mut has_seen_any = false;
        loop {
            let is_last = stopped.try_recv() == Err(TryRecvError::Disconnected);
            while let Ok(events) = self.inotify.read_events() {
                for event in events {
                    // An overflow of the queue belongs to no watch.
                    let path = self.folders.get(&event.wd)?.join(event.name.unwrap_or_default());
                    if let Some(is_opened) = self.files.get_mut(&path) {
                        (*is_opened, has_seen_any) = (true, true);
                    }
                }
            }
            if is_last {
                let opened = self.files.iter().filter(|(_, is_opened)| **is_opened);
                // An engine in a virtual machine reads the files without a word to this kernel.
                return has_seen_any.then(|| {
                    opened.map(|(path, _)| path.to_string_lossy().into_owned()).collect()
                });
            }
            let _ = poll(
                &mut [PollFd::new(self.inotify.as_fd(), PollFlags::POLLIN)],
                PAUSE_MILLISECONDS,
            );
        }
    }
}
