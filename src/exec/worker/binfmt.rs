//! Reads the host's binfmt_misc table of emulators, and registers QEMU in a private one.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::confine::{mount_new, set_read_only};
use crate::model::{Arch, version};
use crate::support::system;

const TABLE: &str = "proc/sys/fs/binfmt_misc";

pub const APPARMOR_REMEDY: &str = "AppArmor restricts user namespaces here; to allow them, run \
    `sysctl kernel.apparmor_restrict_unprivileged_userns=0` as root";

/// Says why the foreign architecture cannot be emulated, and what to do.
pub fn remedy() -> String {
    let obstacle = match system::restricts_user_namespaces() {
        true => "AppArmor's rule on user namespaces forbids a private one",
        false => "a private one needs user namespaces and Linux 6.7",
    };
    format!(
        "no emulator is registered, and {obstacle}; install the package qemu-user-static, or run scripts/register-qemu.sh as root"
    )
}

/// The first 20 bytes of a 64-bit, little-endian executable for the foreign architecture.
fn magic() -> String {
    format!("7f454c460201010000000000000000000200{:02x}00", Arch::FOREIGN.elf_machine())
}

/// The mask accepts any OS ABI, and position-independent executables too.
const MASK: &str = "ffffffffffffff00fffffffffffffffffeffffff";

/// Returns the host's emulator if it has the `F` flag, which makes it work inside containers.
pub fn registered() -> Option<String> {
    let table = Path::new("/").join(TABLE);
    let is_enabled = |text: &String| text.starts_with("enabled");
    fs::read_to_string(table.join("status")).ok().filter(is_enabled)?;
    let entries = fs::read_dir(table).ok()?.flatten();
    let entries = entries.filter_map(|entry| fs::read_to_string(entry.path()).ok());
    entries.filter(is_enabled).find_map(|entry| {
        let field = |name| entry.lines().find_map(|line| line.strip_prefix(name));
        let fits = field("magic ")? == magic() && field("flags: ")?.contains('F');
        field("interpreter ").filter(|_| fits).map(String::from)
    })
}

/// Whether the kernel keeps a table for each user namespace.
pub fn can_be_private() -> bool {
    version::numbers(&system::kernel_setting("osrelease")) >= vec![6, 7]
        && Path::new("/").join(TABLE).is_dir()
}

/// Must be called in a user namespace of the worker's own. On a kernel that keeps one table for
/// all, the mount is refused there, so the host's table is never changed.
pub(super) fn register(root: &Path, emulator: &Path) -> Result<()> {
    let table = root.join(TABLE);
    let escaped = |hex: &str| -> String {
        (0..hex.len()).step_by(2).map(|at| format!("\\x{}", &hex[at..at + 2])).collect()
    };
    mount_new("binfmt_misc", &table, "").with_context(remedy)?;
    // The first character separates the fields, and no path holds a unit separator.
    let fields =
        ["", "qemu", "M", "", &escaped(&magic()), &escaped(MASK), &emulator.to_string_lossy(), "F"];
    fs::write(table.join("register"), fields.join("\x1f"))
        .with_context(|| format!("cannot register the emulator {}", emulator.display()))?;
    set_read_only(&table, true)
}
