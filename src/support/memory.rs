//! Finds out how much memory this machine has.

use std::path::Path;

use procfs::process::Process;
use procfs::{Current, Meminfo};

pub fn total() -> u64 {
    nix::sys::sysinfo::sysinfo().map_or(u64::MAX, |info| info.ram_total())
}

/// Returns the memory that is free now, capped by the limits of this process's cgroups.
pub fn available() -> u64 {
    let read = |path: &str| std::fs::read_to_string(path).unwrap_or_default();
    let available = Meminfo::current().ok().and_then(|info| info.mem_available);
    let mut limits = vec![available.unwrap_or_else(total)];
    for group in Process::myself().and_then(|own| own.cgroups()).into_iter().flatten() {
        let (top, file) = match &group.controllers[..] {
            [] => ("", "memory.max"),
            [only] if only == "memory" => ("/memory", "memory.limit_in_bytes"),
            _ => continue,
        };
        let limit = |group: &Path| read(&format!("/sys/fs/cgroup{top}{}/{file}", group.display()));
        let groups = Path::new(&group.pathname).ancestors();
        limits.extend(groups.flat_map(|group| limit(group).trim().parse::<u64>()));
    }
    limits.into_iter().min().unwrap_or(u64::MAX)
}
