//! Describes this machine's CPU: its model, its features and its cores.

use std::collections::BTreeSet;
use std::sync::LazyLock;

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

pub fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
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
