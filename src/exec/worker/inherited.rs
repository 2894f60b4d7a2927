//! Resets what a worker inherits from whoever started firstbad, so that a cell behaves the same
//! under `nohup`, `make`, cron and a terminal.

use anyhow::Result;
use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit, setrlimit};
use nix::sys::signal::SigSet;
use nix::sys::stat::{Mode, umask};

use super::protocol::Isolation;

/// Linux's usual soft limits. The size of the stack decides whether a deep recursion crashes.
const USUAL_LIMITS: [(Resource, u64); 6] = [
    (Resource::RLIMIT_STACK, 8 << 20),
    (Resource::RLIMIT_NOFILE, 1 << 16),
    (Resource::RLIMIT_AS, RLIM_INFINITY),
    (Resource::RLIMIT_CPU, RLIM_INFINITY),
    (Resource::RLIMIT_DATA, RLIM_INFINITY),
    (Resource::RLIMIT_FSIZE, RLIM_INFINITY),
];

/// Must be called before the worker opens any file.
pub fn reset(isolation: &Isolation) -> Result<()> {
    // Rust ignores SIGPIPE in this process, and restores it in each child.
    for signal in (1..=libc::SIGRTMAX()).filter(|&signal| signal != libc::SIGPIPE) {
        // SAFETY: no handler is installed. The call fails only for signals that cannot be ignored.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    SigSet::empty().thread_set_mask()?;

    let entries = fs_err::read_dir("/proc/self/fd")?.flatten();
    let open: Vec<i32> =
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|&descriptor| descriptor > libc::STDERR_FILENO) {
        // SAFETY: nothing in this process owns the descriptor.
        unsafe { libc::close(descriptor) };
    }

    // A build on the local backend runs with the user's own settings.
    if !matches!(isolation, Isolation::None) {
        umask(Mode::S_IWGRP | Mode::S_IWOTH);
        for (resource, usual) in USUAL_LIMITS {
            let (_, hard) = getrlimit(resource)?;
            setrlimit(resource, usual.min(hard), hard)?;
        }
    }
    Ok(())
}
