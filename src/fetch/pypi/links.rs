//! Picks a wheel from a project's page in a package index (PEP 503).

use regex::regex;

use crate::model::{Arch, version};

/// The newest glibc that a wheel may need. It is that of the base system.
const GLIBC_MINOR: u64 = 36;

pub struct Wanted<'a> {
    pub name: &'a str,
    pub version: &'a str,
    /// A version such as 3.11.
    pub python: &'a str,
    pub arch: Arch,
}

pub struct Link {
    /// It may be relative to the page.
    pub target: String,
    pub sha256: Option<String>,
}

/// Spells a project's name as an index does.
pub fn normalised(name: &str) -> String {
    regex!("[-_.]+").replace_all(name, "-").to_lowercase()
}

impl Wanted<'_> {
    /// Prefers the version itself to its post-releases, then a wheel with native code to one
    /// without, and then the newest build.
    pub fn best_in(&self, page: &str) -> Option<Link> {
        let anchor = regex!(r#"(?is)<a\s[^>]*?href=["']([^"']+)["'].*?>\s*([^<>\s]+)\.whl\s*</a>"#);
        let ranked = anchor.captures_iter(page).filter_map(|found| {
            let (_, [href, name]) = found.extract();
            Some((self.rank(name)?, href))
        });
        let href = ranked.max()?.1.replace("&amp;", "&");
        let (target, fragment) = href.split_once('#').unwrap_or((&href, ""));
        let sha256 = fragment.strip_prefix("sha256=").map(String::from);
        Some(Link { target: target.to_owned(), sha256 })
    }

    /// `name` is `PROJECT-VERSION[-BUILD]-PYTHON-ABI-PLATFORM`. Returns `None` if it does not fit.
    fn rank(&self, name: &str) -> Option<(bool, Vec<u64>, bool, Vec<u64>)> {
        let parts: Vec<_> = name.split('-').collect();
        let [_, own, build @ .., pythons, abi, platforms] = &parts[..] else { return None };
        let (release, post) = own.split_once(".post").unwrap_or((own, ""));
        let is_exact = is_same_version(own, self.version);
        let fits = (is_exact || is_same_version(release, self.version))
            && pythons.split('.').any(|python| self.runs_on_python(python, abi))
            && platforms.split('.').any(|platform| self.runs_on_platform(platform));
        let build = version::numbers(build.first().unwrap_or(&""));
        fits.then(|| (is_exact, version::numbers(post), *platforms != "any", build))
    }

    fn runs_on_python(&self, tag: &str, abi: &str) -> bool {
        let own = self.python.strip_prefix("3.").and_then(|minor| minor.parse::<u64>().ok());
        let minor = |prefix| tag.strip_prefix(prefix)?.parse::<u64>().ok();
        match (abi, minor("cp3")) {
            ("abi3", Some(oldest)) => Some(oldest) <= own,
            (_, Some(only)) => Some(only) == own && !abi.ends_with('t'),
            ("none", None) => tag == "py3" || minor("py3").is_some_and(|old| Some(old) <= own),
            _ => false,
        }
    }

    fn runs_on_platform(&self, tag: &str) -> bool {
        let linux = regex!(r"^(?:linux|manylinux(?:1|2010|2014|_2_(\d+)))_(\w+)$").captures(tag);
        let is_old_enough =
            |minor: regex::Match| minor.as_str().parse().is_ok_and(|own: u64| own <= GLIBC_MINOR);
        tag == "any"
            || linux.is_some_and(|found| {
                &found[2] == self.arch.name() && found.get(1).is_none_or(is_old_enough)
            })
    }
}

/// Trailing zeros do not count, so 3.4 is 3.4.0.
fn is_same_version(one: &str, other: &str) -> bool {
    one.trim_end_matches(".0") == other.trim_end_matches(".0")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn best(version: &str, names: &[&str]) -> Option<String> {
        let anchor = |name| {
            format!(
                "<a data-requires-python=\"&gt;=3\" href=\"../{name}#sha256=1\">cc-{name}.whl</a>\n"
            )
        };
        let wanted = Wanted { name: "cc", version, python: "3.11", arch: Arch::X86_64 };
        let link = wanted.best_in(&names.iter().map(anchor).collect::<String>())?;
        assert_eq!(link.sha256.as_deref(), Some("1"));
        Some(link.target.replace("../", ""))
    }

    #[test]
    fn a_wheel_has_to_fit_the_version_the_python_and_the_machine() {
        let unfit = [
            "3.4.0-cp312-cp312-manylinux2014_x86_64",
            "3.4.0-cp311-cp311t-manylinux2014_x86_64",
            "3.4.0-cp312-abi3-manylinux2014_x86_64",
            "3.4.0-cp311-cp311-manylinux2014_aarch64",
            "3.4.0-cp311-cp311-musllinux_1_1_x86_64",
            "3.4.0-cp311-cp311-manylinux_2_39_x86_64",
            "3.4.0rc1-py3-none-any",
            "3.4.1-py3-none-any",
            "3.40-py3-none-any",
        ];
        assert_eq!(best("3.4", &unfit), None);
        for fit in [
            "3.4.0-cp311-cp311-manylinux_2_27_x86_64.manylinux_2_28_x86_64",
            "3.4.0-1-cp39-abi3-manylinux2014_x86_64",
            "3.4.0.post1-py2.py3-none-any",
        ] {
            assert_eq!(best("3.4", &[&unfit[..], &[fit]].concat()).as_deref(), Some(fit));
        }
    }

    #[test]
    fn the_exact_version_and_native_code_are_preferred() {
        let names =
            ["1.0.post1-py3-none-linux_x86_64", "1.0-py3-none-linux_x86_64", "1.0-py3-none-any"];
        assert_eq!(best("1.0", &names).as_deref(), Some(names[1]));
    }
}
