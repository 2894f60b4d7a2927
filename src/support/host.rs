//! Reads the properties of this machine that can change a result.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use procfs::process::Process;
use procfs::{Current, Meminfo};

use super::digest;

pub struct Cpu {
    /// Tells one kind of CPU from another, since a JIT's output depends on it.
    pub identity: String,
    features: BTreeSet<String>,
}

pub static CPU: LazyLock<Cpu> =
    LazyLock::new(|| Cpu::parse(&std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default()));

/// Features that a condition may name, without a warning, on a machine that lacks them.
const WELL_KNOWN_FEATURES: &str = "adx aes amx_bf16 amx_int8 amx_tile asimd atomics avx avx2 \
    avx512_bf16 avx512_fp16 avx512_vbmi2 avx512_vnni avx512bw avx512cd avx512dq avx512f \
    avx512ifma avx512vbmi avx512vl avx_vnni bf16 bmi1 bmi2 crc32 f16c fma gfni i8mm lzcnt mmx \
    movbe neon pclmulqdq popcnt sha2 sha3 sha_ni sme sse sse2 sse3 sse4_1 sse4_2 sse4a ssse3 sve \
    sve2 vaes vpclmulqdq";

/// Compilers' names for features that the kernel calls something else.
const KERNEL_NAMES: [(&str, &str); 3] = [("sse3", "pni"), ("lzcnt", "abm"), ("neon", "asimd")];

impl Cpu {
    fn parse(cpuinfo: &str) -> Self {
        let first_core = cpuinfo.lines().take_while(|line| !line.is_empty());
        let fields: Vec<_> = first_core
            .filter_map(|line| line.split_once(':'))
            .map(|(name, value)| (name.trim(), value.trim()))
            .collect();
        let values = |names: &[&str]| -> Vec<&str> {
            let named = fields.iter().filter(|(name, _)| names.contains(name));
            named.map(|(_, value)| *value).collect()
        };
        let model = values(&["vendor_id", "cpu family", "model", "CPU implementer", "CPU part"]);
        let flags = values(&["flags", "Features"]).join(" ");
        let mut features: BTreeSet<_> = flags.split_whitespace().map(String::from).collect();
        for (alias, kernel_name) in KERNEL_NAMES {
            if features.contains(kernel_name) {
                features.insert(alias.to_owned());
            }
        }
        Self { identity: digest::of(&(model, &features)), features }
    }

    pub fn has(&self, feature: &str) -> bool {
        self.features.contains(&kernel_spelling(feature))
    }

    pub fn knows(&self, feature: &str) -> bool {
        let feature = kernel_spelling(feature);
        self.has(&feature) || WELL_KNOWN_FEATURES.split(' ').any(|known| known == feature)
    }
}

fn kernel_spelling(feature: &str) -> String {
    feature.replace(['.', '-'], "_")
}

/// Returns the user's environment without the variables that each task sets for itself, and without
/// `GIT_*`, which would point git in the task at the wrong repository.
pub fn environment() -> BTreeMap<String, String> {
    let readable = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let is_per_task = |name: &str| ["HOME", "TMPDIR", "SCRATCH"].contains(&name);
    readable.filter(|(name, _)| !is_per_task(name) && !name.starts_with("GIT_")).collect()
}

/// Reads a variable of the environment. An empty one counts as not set.
pub fn setting(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The same for a path, which need not be UTF-8.
pub fn path_setting(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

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

pub fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

pub fn memory() -> u64 {
    nix::sys::sysinfo::sysinfo().map_or(u64::MAX, |info| info.ram_total())
}

/// Returns the memory that is free now, capped by the limits of this process's cgroups.
pub fn available_memory() -> u64 {
    let read = |path: &str| std::fs::read_to_string(path).unwrap_or_default();
    let available = Meminfo::current().ok().and_then(|info| info.mem_available);
    let mut limits = vec![available.unwrap_or_else(memory)];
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

/// Returns a digest that changes when the package manager updates system programs or libraries.
pub fn system_identity() -> String {
    let indicators = ["/etc/os-release", "/etc/ld.so.cache", "/usr/bin", "/usr/local/bin"];
    digest::of(
        &indicators.map(|path| std::fs::metadata(path).and_then(|file| file.modified()).ok()),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn features_answer_to_the_names_that_compilers_use() {
        let cpu = Cpu::parse("model\t: 1\nflags\t: pni sse4_2 avx2\n\nflags\t: other\n");
        assert!(cpu.has("avx2") && cpu.has("sse3") && cpu.has("sse4.2"));
        assert!(!cpu.has("avx512f") && cpu.knows("avx512f"));
        assert!(!cpu.knows("other"));
    }

    #[test]
    fn the_clock_speed_is_no_part_of_a_cpus_identity() {
        let identity = |text| Cpu::parse(text).identity;
        assert_eq!(identity("model: 1\ncpu MHz: 1\n"), identity("model: 1\ncpu MHz: 2\n"));
        assert_ne!(identity("model: 1\n"), identity("model: 2\n"));
    }
}
