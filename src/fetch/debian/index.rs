//! Parses a suite's `Packages` file, and resolves dependencies.

use std::collections::{BTreeMap, HashMap, VecDeque};

use anyhow::{Result, bail};

use super::Extent;

/// What every root has beside the essential packages: `awk`, and the runtime of C++ programs.
const BASE: [&str; 3] = ["mawk", "libstdc++6", "libatomic1"];

/// This package is essential only to a system that boots, and it would pull in all of Perl.
const NOT_NEEDED: &str = "init-system-helpers";

#[derive(Default)]
pub struct Index {
    packages: HashMap<String, Package>,
    providers: HashMap<String, Vec<String>>,
    essential: Vec<String>,
}

#[derive(Default)]
pub struct Package {
    pub filename: String,
    pub sha256: String,
    pub size: u64,
    depends: String,
}

impl Index {
    pub fn parse(text: &str) -> Self {
        let mut index = Self::default();
        for stanza in text.split("\n\n") {
            let (mut name, mut package) = ("", Package::default());
            for (field, value) in stanza.lines().filter_map(|line| line.split_once(':')) {
                let value = value.trim_ascii_start();
                match field {
                    "Package" => name = value,
                    "Filename" => package.filename = value.to_owned(),
                    "SHA256" => {
                        package.sha256 = value.chars().filter(char::is_ascii_hexdigit).collect()
                    }
                    "Size" => package.size = value.parse().unwrap_or(0),
                    "Depends" | "Pre-Depends" => package.depends.extend([value, ","]),
                    "Essential" if value == "yes" && name != NOT_NEEDED => {
                        index.essential.push(name.to_owned())
                    }
                    "Provides" => {
                        for provided in value.split(',').filter_map(bare_name) {
                            let providers = index.providers.entry(provided.to_owned()).or_default();
                            providers.push(name.to_owned());
                        }
                    }
                    _ => {}
                }
            }
            index.packages.insert(name.to_owned(), package);
        }
        index
    }

    /// A suite is consistent in itself, so the versions in dependencies need no checking.
    pub fn closure(&self, names: &[String], extent: Extent) -> Result<Vec<&Package>> {
        let mut wanted: VecDeque<&str> = names.iter().map(String::as_str).collect();
        if extent == Extent::System {
            wanted.extend(self.essential.iter().map(String::as_str));
            wanted.extend(BASE.into_iter().filter(|name| self.packages.contains_key(*name)));
        }
        let mut chosen = BTreeMap::new();
        while let Some(dependency) = wanted.pop_front() {
            let candidates = self.candidates(dependency);
            if candidates.iter().any(|(name, _)| chosen.contains_key(name)) {
                continue;
            }
            let Some(&(name, package)) = candidates.first() else {
                bail!("it has no package `{}`; check the name and the suite", dependency.trim());
            };
            chosen.insert(name, package);
            let is_needed = |name: &str| extent == Extent::System || name.contains("lib");
            let dependencies = package.depends.split(',');
            wanted.extend(dependencies.filter(|entry| bare_name(entry).is_some_and(is_needed)));
        }
        Ok(chosen.into_values().collect())
    }

    /// The packages that satisfy `a | b`, the preferred one first.
    fn candidates<'a>(&'a self, dependency: &str) -> Vec<(&'a str, &'a Package)> {
        let mut candidates = Vec::new();
        for name in dependency.split('|').filter_map(bare_name) {
            let providers = self.providers.get(name).into_iter().flatten().map(String::as_str);
            let names = std::iter::once(name).chain(providers);
            let found = names.filter_map(|name| self.packages.get_key_value(name));
            candidates.extend(found.map(|(name, package)| (name.as_str(), package)));
        }
        candidates
    }
}

/// `python3` from `python3:any (>= 3.9)`.
fn bare_name(dependency: &str) -> Option<&str> {
    dependency.trim_start().split([' ', ':', '(']).next().filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    const PACKAGES: &str = "Package: cc\nDepends: libc (>= 2), python:any, gawk | awk\nFilename: cc\n\n\
        Package: libc\nFilename: libc\n\nPackage: python\nFilename: python\n\n\
        Package: gawk\nFilename: gawk\n\nPackage: mawk\nProvides: awk\nFilename: mawk\n\n\
        Package: bash\nEssential: yes\nPre-Depends: libc\nFilename: bash\n";

    fn closure(name: &str, extent: Extent) -> Result<String> {
        let index = Index::parse(PACKAGES);
        let packages = index.closure(&[name.to_owned()], extent)?;
        Ok(packages.iter().map(|package| package.filename.as_str()).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn a_system_has_the_essentials_and_no_second_alternative() {
        assert_eq!(closure("cc", Extent::System).unwrap(), "bash cc libc mawk python");
    }

    #[test]
    fn a_program_brings_only_libraries() {
        assert_eq!(closure("cc", Extent::Programs).unwrap(), "cc libc");
    }

    #[test]
    fn an_unknown_package_is_named() {
        assert!(closure("gcx", Extent::System).unwrap_err().to_string().contains("`gcx`"));
    }
}
