//! Measures and kills the worker's descendant processes.

use std::collections::HashMap;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use procfs::process::{Process, Stat, all_processes};

use super::clock::Sample;
use crate::model::{Ending, Limits};

fn descendants() -> Vec<Stat> {
    let mut children = HashMap::<_, Vec<_>>::new();
    for process in all_processes().into_iter().flatten().flat_map(|process| process?.stat()) {
        children.entry(process.ppid).or_default().push(process);
    }
    let mut found = Vec::new();
    let mut parents = vec![Pid::this().as_raw()];
    while let Some(parent) = parents.pop() {
        for child in children.remove(&parent).unwrap_or_default() {
            parents.push(child.pid);
            found.push(child);
        }
    }
    found
}

/// Counts the threads of a process that are running, or waiting for a core or a disk.
fn busy_threads(process: &Stat) -> u64 {
    let is_busy = |thread: &Stat| u64::from(matches!(thread.state, 'R' | 'D'));
    if process.num_threads == 1 {
        return is_busy(process);
    }
    let threads = Process::new(process.pid).and_then(|process| process.tasks());
    threads.into_iter().flatten().flat_map(|thread| thread?.stat()).map(|own| is_busy(&own)).sum()
}

/// The task's processes at one moment.
pub struct ProcessSnapshot(Vec<Stat>);

impl ProcessSnapshot {
    pub fn take() -> Self {
        Self(descendants())
    }

    fn total(&self, of: impl Fn(&Stat) -> u64) -> u64 {
        self.0.iter().map(of).sum()
    }

    pub fn exceeded(&self, limits: &Limits) -> Option<Ending> {
        if self.total(|process| process.num_threads.unsigned_abs()) > limits.processes.into() {
            return Some(Ending::TooManyProcesses);
        }
        let is_over = self.total(|process| process.rss) * procfs::page_size() > limits.memory
            && self.total(own_memory) > limits.memory;
        is_over.then_some(Ending::OutOfMemory)
    }

    pub fn sample(&self, wall: Duration) -> Sample {
        // This includes the time of the children that each process has waited for.
        let ticks =
            self.total(|own| own.utime + own.stime + (own.cutime + own.cstime).unsigned_abs());
        let cpu = Duration::from_millis(ticks * 1000 / procfs::ticks_per_second());
        Sample { wall, cpu, busy: self.total(busy_threads).try_into().unwrap_or(u32::MAX) }
    }
}

/// Costs more to read than the resident size, but leaves out mapped files and splits shared pages.
fn own_memory(process: &Stat) -> u64 {
    let sum = |file: &str, names: [&str; 2]| {
        let text = fs::read_to_string(format!("/proc/{}/{file}", process.pid)).ok()?;
        Some((counter(&text, names[0])? + counter(&text, names[1])?) * 1024)
    };
    sum("smaps_rollup", ["Pss_Anon:", "Pss_Shmem:"])
        .or_else(|| sum("status", ["RssAnon:", "RssShmem:"]))
        .unwrap_or(0)
}

pub fn counter(text: &str, name: &str) -> Option<u64> {
    let mut words = text.split_whitespace().skip_while(|word| *word != name);
    words.nth(1)?.parse().ok()
}

pub fn kill_all() {
    // The first process of a PID namespace can reach all the others, and only them, at once.
    let targets = match std::process::id() {
        1 => vec![-1],
        _ => descendants().iter().map(|process| process.pid).collect(),
    };
    for id in targets {
        let _ = kill(Pid::from_raw(id), Signal::SIGKILL);
    }
}

/// Waits for one child, and reaps orphans meanwhile. The status is as a shell would report it.
pub fn wait_for(child: Pid) -> nix::Result<i32> {
    loop {
        let mut status = 0;
        // SAFETY: `status` outlives the call. nix's `waitpid` would lose a signal that has no name.
        match Errno::result(unsafe { libc::waitpid(-1, &raw mut status, 0) }) {
            Ok(id) if id == child.as_raw() => {
                let by_signal = || 128 + libc::WTERMSIG(status);
                return Ok(ExitStatus::from_raw(status).code().unwrap_or_else(by_signal));
            }
            Ok(_) | Err(Errno::EINTR) => {}
            Err(error) => return Err(error),
        }
    }
}

/// Returns once no process is left. Orphans become this worker's children, so none can hide.
pub fn sweep() {
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Err(Errno::ECHILD) => return,
            Ok(WaitStatus::StillAlive) => {
                kill_all();
                let _ = waitpid(None, None);
            }
            _ => {}
        }
    }
}
