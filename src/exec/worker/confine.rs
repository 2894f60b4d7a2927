//! Sandboxes the worker once, at startup. Every task inherits the sandbox.

use std::ffi::CString;
use std::fs;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use landlock::{
    ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus,
    Scope, path_beneath_rules,
};
use nix::errno::Errno;
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::sys::prctl;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::Signal;
use nix::sys::socket::{AddressFamily, SockFlag, SockType, socket};
use nix::unistd::{ForkResult, chdir, chroot, fork, getegid, geteuid};

use super::protocol::{Isolation, Ready, Setup, View};
use super::{binfmt, processes};
use crate::support::system;

pub const SHARED_MEMORY: &str = "/dev/shm";
const NONE: Option<&str> = None;

/// Must be called while the process has one thread.
pub fn confine(setup: &Setup) -> Result<Ready> {
    match (&setup.isolation, &setup.emulator) {
        (Isolation::Namespaces(view), _) => {
            let more =
                CloneFlags::CLONE_NEWPID | CloneFlags::CLONE_NEWIPC | CloneFlags::CLONE_NEWNET;
            enter_namespaces(more)?;
            continue_as_first_process()?;
            raise_loopback().context("cannot bring up the loopback device")?;
            build_file_system(view, setup)?;
            drop_capabilities();
        }
        (Isolation::Container, Some(emulator)) => {
            enter_namespaces(CloneFlags::empty()).with_context(binfmt::remedy)?;
            binfmt::register(Path::new("/"), emulator)?;
            drop_capabilities();
        }
        (Isolation::Container | Isolation::Landlock | Isolation::None, _) => {}
    }
    // The kernel pipes a core to its handler whatever the limit is, unless that is exactly 1.
    let core_limit = u64::from(system::core_handler().is_some());
    setrlimit(Resource::RLIMIT_CORE, core_limit, core_limit)
        .or_else(|_| setrlimit(Resource::RLIMIT_CORE, 0, 0))?;
    // The engine could set this, but under snap's AppArmor profile no container would then start.
    if !matches!(setup.isolation, Isolation::None) {
        prctl::set_no_new_privs()?;
    }
    prctl::set_child_subreaper(true)?;
    // Keeps tasks out of this process's memory and descriptors.
    prctl::set_dumpable(false)?;
    let has_landlock = !matches!(setup.isolation, Isolation::None) && restrict_writes(setup)?;
    Ok(Ready { has_landlock })
}

fn enter_namespaces(more: CloneFlags) -> Result<()> {
    let (user, group) = (geteuid(), getegid());
    unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS | more)
        .context("cannot make a user namespace")?;
    fs_err::write("/proc/self/setgroups", "deny")?;
    fs_err::write("/proc/self/uid_map", format!("0 {user} 1"))?;
    fs_err::write("/proc/self/gid_map", format!("0 {group} 1"))?;
    mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_PRIVATE, NONE)
        .context("cannot make mounts private")
}

/// Returns in a child that is process 1 of the new PID namespace. The parent only waits for it.
fn continue_as_first_process() -> Result<()> {
    // SAFETY: the process has one thread.
    match unsafe { fork() }? {
        ForkResult::Parent { .. } => {
            let ended = processes::reap(0, &mut Default::default())?;
            std::process::exit(if let Some(processes::Event::Ended(_, status)) = ended {
                status
            } else {
                1
            })
        }
        ForkResult::Child => Ok(prctl::set_pdeathsig(Signal::SIGKILL)?),
    }
}

fn build_file_system(view: &View, setup: &Setup) -> Result<()> {
    let top = view.root.as_ref().map_or(Path::new("/"), |(_, top)| top);
    let inside = |path: &Path| top.join(path.strip_prefix("/").unwrap_or(path));
    if let Some((root, _)) = &view.root {
        mount_new("tmpfs", top, "mode=755")?;
        for name in ["bin", "etc", "lib", "lib64", "sbin", "usr"] {
            if root.join(name).exists() {
                bind(&root.join(name), &top.join(name))?;
            }
        }
        fs_err::create_dir(top.join("tmp"))?;
        for path in ["/dev", "/sys"].map(PathBuf::from).iter().chain(&view.read_only) {
            bind(path, &inside(path))?;
        }
    }
    mount_new("proc", &top.join("proc"), "")?;
    if let Some(emulator) = &setup.emulator {
        binfmt::register(top, emulator)?;
    }
    mount_new("tmpfs", &inside(&view.hidden), "")?;
    let mut writable = vec![inside(&setup.scratch), inside(Path::new(SHARED_MEMORY))];
    mount_new("tmpfs", &writable[1], "size=64m")?;
    // This mount also hides the scratch folders of other workers, which are beside this one's.
    bind(&view.scratch, &writable[0])?;
    for path in &setup.writable {
        bind(path, &inside(path))?;
        writable.push(inside(path));
    }
    set_read_only(top, true)?;
    writable.iter().try_for_each(|path| set_read_only(path, false))?;
    chroot(top)?;
    Ok(chdir("/")?)
}

pub(super) fn mount_new(kind: &str, target: &Path, options: &str) -> Result<()> {
    let flags = MsFlags::MS_NOSUID | MsFlags::MS_NODEV;
    fs::create_dir_all(target)
        .and_then(|()| Ok(mount(Some(kind), target, Some(kind), flags, Some(options))?))
        .with_context(|| format!("cannot mount {kind} on {}", target.display()))
}

fn bind(source: &Path, target: &Path) -> Result<()> {
    let mounted = || -> Result<()> {
        if source.is_dir() {
            fs::create_dir_all(target)?;
        } else if !target.exists() {
            fs::create_dir_all(target.parent().unwrap_or(target))?;
            fs::write(target, "")?;
        }
        Ok(mount(Some(source), target, NONE, MsFlags::MS_BIND | MsFlags::MS_REC, NONE)?)
    };
    mounted().with_context(|| format!("cannot mount {}", source.display()))
}

/// Makes a mount and all mounts below it read-only, or makes that one mount writable.
pub(super) fn set_read_only(mount: &Path, read_only: bool) -> Result<()> {
    let flag = libc::MOUNT_ATTR_RDONLY;
    let (attr_set, attr_clr, reach) =
        if read_only { (flag, 0, libc::AT_RECURSIVE) } else { (0, flag, 0) };
    let change = libc::mount_attr { attr_set, attr_clr, propagation: 0, userns_fd: 0 };
    let name = CString::new(mount.as_os_str().as_bytes())?;
    let (path, size) = (name.as_ptr(), size_of_val(&change));
    // SAFETY: both pointers are to values that outlive the call, and the size is that of `change`.
    let status = unsafe {
        libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, path, reach, &raw const change, size)
    };
    let failed = || format!("cannot change the mount at {}", mount.display());
    Errno::result(status).map(drop).with_context(failed)
}

/// Brings up the loopback device, which a container has even when it has no network.
fn raise_loopback() -> nix::Result<()> {
    let socket = socket(AddressFamily::Inet, SockType::Datagram, SockFlag::SOCK_CLOEXEC, None)?;
    // SAFETY: zeroes are a valid `ifreq`, and the request only reads it.
    let status = unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));
        request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request)
    };
    Errno::result(status).map(drop)
}

/// Tasks are root in the namespace, and could otherwise undo its mounts.
fn drop_capabilities() {
    for capability in 0..64 as libc::c_ulong {
        // SAFETY: the call takes no pointer. It fails only for numbers that are no capability.
        unsafe { libc::prctl(libc::PR_CAPBSET_DROP, capability, 0, 0, 0) };
    }
}

/// Restricts writes with Landlock, which unlike a read-only mount also covers devices. Returns
/// whether the kernel enforces the restriction.
fn restrict_writes(setup: &Setup) -> Result<bool> {
    let is_only_sandbox = !setup.isolation.has_own_mounts();
    let writes = AccessFs::from_write(ABI::V3);
    let mut ruleset = Ruleset::default().handle_access(writes)?;
    if is_only_sandbox {
        ruleset = ruleset.scope(Scope::Signal)?.handle_access(AccessNet::from_all(ABI::V4))?;
    }
    let devices = ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts"];
    let folders = (setup.writable.iter().chain([&setup.scratch]).map(PathBuf::as_path))
        .chain((!is_only_sandbox).then_some(Path::new(SHARED_MEMORY)));
    let status = (ruleset.create()?)
        .add_rules(path_beneath_rules(devices, AccessFs::WriteFile | AccessFs::Truncate))?
        .add_rules(path_beneath_rules(folders, writes))?
        .restrict_self()?;
    Ok(status.ruleset != RulesetStatus::NotEnforced)
}
