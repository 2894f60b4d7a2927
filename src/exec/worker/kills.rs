//! Counts the kernel's out-of-memory kills, since a status of 137 alone does not prove one.

use std::fs;
use std::time::{Duration, Instant};

use super::processes::counter;

/// A count taken after one task is reused before the next, if it is no older than this.
const MAX_AGE: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
pub struct MemoryKills {
    is_container: bool,
    read_at: Instant,
    on_machine: u64,
    in_container: u64,
    container_was_full: u64,
}

impl MemoryKills {
    pub fn read(is_container: bool) -> Self {
        let read = |path: &str| fs::read_to_string(path).ok();
        let version_2 = || {
            let events = read("/sys/fs/cgroup/memory.events")?;
            Some((counter(&events, "oom_kill")?, counter(&events, "oom")?))
        };
        let version_1 = || {
            let kills = counter(&read("/sys/fs/cgroup/memory/memory.oom_control")?, "oom_kill")?;
            let refusals = ["failcnt", "memsw.failcnt"].into_iter().filter_map(|name| {
                read(&format!("/sys/fs/cgroup/memory/memory.{name}"))?.trim().parse::<u64>().ok()
            });
            Some((kills, refusals.sum()))
        };
        let container = is_container.then(|| version_2().or_else(version_1)).flatten();
        let (in_container, container_was_full) = container.unwrap_or_default();
        let on_machine =
            read("/proc/vmstat").and_then(|text| counter(&text, "oom_kill")).unwrap_or(0);
        Self { is_container, read_at: Instant::now(), on_machine, in_container, container_was_full }
    }

    pub fn again(self) -> Self {
        Self::read(self.is_container)
    }

    pub fn fresh(self) -> Self {
        if self.read_at.elapsed() < MAX_AGE { self } else { self.again() }
    }

    pub fn hit_own_limit_since(&self, before: &Self) -> bool {
        self.in_container > before.in_container
            && self.container_was_full > before.container_was_full
    }

    pub fn any_since(&self, before: &Self) -> bool {
        self.on_machine > before.on_machine
    }
}
