//! Asks this machine's kernel and distribution how they are set up.

use std::path::{Path, PathBuf};

use super::digest;

/// Reads one of the kernel's settings in `/proc/sys/kernel`. It is empty if there is none.
pub fn kernel_setting(name: &str) -> String {
    let text = std::fs::read_to_string(Path::new("/proc/sys/kernel").join(name));
    text.unwrap_or_default().trim().to_owned()
}

/// Returns the program to which the kernel pipes core dumps, if there is one.
pub fn core_handler() -> Option<String> {
    let pattern = kernel_setting("core_pattern");
    Some(pattern.strip_prefix('|')?.split_whitespace().next()?.to_owned())
}

/// Whether AppArmor leaves a new user namespace without capabilities, as on Ubuntu 24.04.
pub fn restricts_user_namespaces() -> bool {
    kernel_setting("apparmor_restrict_unprivileged_userns") == "1"
}

/// The file of this machine's trusted certificates, wherever its distribution keeps it.
pub fn certificates() -> Option<PathBuf> {
    openssl_probe::probe().cert_file
}

/// A static binary cannot safely load the plug-ins that `nsswitch.conf` names, since they were
/// built for the machine's own glibc. Must be called before any name is looked up.
#[cfg(all(target_feature = "crt-static", target_env = "gnu"))]
pub fn use_built_in_name_services() {
    unsafe extern "C" {
        fn __nss_configure_lookup(
            database: *const libc::c_char,
            services: *const libc::c_char,
        ) -> libc::c_int;
    }
    for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
        // SAFETY: both are C strings that live for the whole program.
        unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
    }
}

/// Returns a digest that changes when the package manager updates system programs or libraries.
pub fn identity() -> String {
    let indicators = ["/etc/os-release", "/etc/ld.so.cache", "/usr/bin", "/usr/local/bin"];
    digest::of(
        &indicators.map(|path| std::fs::metadata(path).and_then(|file| file.modified()).ok()),
    )
}
