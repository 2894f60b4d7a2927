//! The processes below this worker: what they use, and ending them.

use std::collections::HashMap;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{Pid, SysconfVar, sysconf};

use super::clock::Sample;
use super::protocol::Ending;
use crate::limits::Limits;

struct Process {
    id: i32,
    is_busy: bool,
    threads: u64,
    resident_bytes: u64,
    /// With that of the children that it has waited for.
    cpu_ticks: u64,
}

fn system_value(name: SysconfVar, usual: u64) -> u64 {
    sysconf(name).ok().flatten().map_or(usual, i64::unsigned_abs)
}

/// A process or a thread, with its parent.
fn read_stat(entry: fs::DirEntry) -> Option<(u64, Process)> {
    let id = entry.file_name().to_str()?.parse().ok()?;
    let stat = fs::read(entry.path().join("stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // proc_pid_stat(5) counts from 1, and its first two fields end with the name.
    let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
    let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
    let process = Process {
        id,
        is_busy: matches!(fields.first(), Some(&("R" | "D"))),
        threads: field(20)?,
        resident_bytes: field(24)? * system_value(SysconfVar::PAGE_SIZE, 4096),
        cpu_ticks: (14..=17).filter_map(field).sum(),
    };
    Some((field(4)?, process))
}

fn listed_in(folder: impl AsRef<Path>) -> impl Iterator<Item = (u64, Process)> {
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(read_stat)
}

fn descendants() -> Vec<Process> {
    let mut children = HashMap::<_, Vec<_>>::new();
    for (parent, process) in listed_in("/proc") {
        children.entry(parent).or_default().push(process);
    }
    let mut found = Vec::new();
    let mut parents = vec![u64::from(std::process::id())];
    while let Some(parent) = parents.pop() {
        for child in children.remove(&parent).unwrap_or_default() {
            parents.push(child.id.unsigned_abs().into());
            found.push(child);
        }
    }
    found
}

/// The job's processes at one moment.
pub struct Census(Vec<Process>);

impl Census {
    pub fn take() -> Self {
        Self(descendants())
    }

    fn total(&self, of: impl Fn(&Process) -> u64) -> u64 {
        self.0.iter().map(of).sum()
    }

    pub fn exceeded(&self, limits: &Limits) -> Option<Ending> {
        if self.total(|process| process.threads) > limits.processes.into() {
            return Some(Ending::TooManyProcesses);
        }
        let is_over = self.total(|process| process.resident_bytes) > limits.memory
            && self.total(own_memory) > limits.memory;
        is_over.then_some(Ending::OutOfMemory)
    }

    pub fn sample(&self, wall: Duration) -> Sample {
        let busy = self.total(|process| match process.threads {
            1 => process.is_busy.into(),
            _ => listed_in(format!("/proc/{}/task", process.id))
                .map(|(_, thread)| u64::from(thread.is_busy))
                .sum(),
        });
        let millis =
            self.total(|process| process.cpu_ticks) * 1000 / system_value(SysconfVar::CLK_TCK, 100);
        Sample {
            wall,
            cpu: Duration::from_millis(millis),
            busy: busy.try_into().unwrap_or(u32::MAX),
        }
    }
}

/// Dearer to learn than the resident size, but leaves out mapped files and splits shared pages.
fn own_memory(process: &Process) -> u64 {
    let sum = |file: &str, names: [&str; 2]| {
        let text = fs::read_to_string(format!("/proc/{}/{file}", process.id)).ok()?;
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
        _ => descendants().iter().map(|process| process.id).collect(),
    };
    for id in targets {
        let _ = kill(Pid::from_raw(id), Signal::SIGKILL);
    }
}

/// Waits for one child, and reaps orphans meanwhile. The status is as a shell would report it.
pub fn wait_for(child: Pid) -> nix::Result<i32> {
    loop {
        let mut status = 0;
        // SAFETY: `status` outlives the call. nix's own would lose a signal that has no name.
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
