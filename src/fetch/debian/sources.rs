//! Finds the mirrors that apt's configuration names.

use std::fs;
use std::path::PathBuf;

pub const IMAGE: &str = "debian:bookworm-slim";
pub const IMAGE_SOURCES: &str = "/etc/apt/sources.list.d/debian.sources";

const CODENAMES: [&str; 5] = ["bullseye", "bookworm", "trixie", "forky", "sid"];
const SUITES: [&str; 4] = ["oldstable", "stable", "testing", "unstable"];

/// A repository that is laid out like Debian's. It may still be a vendor's.
#[derive(Debug, PartialEq)]
pub struct Candidate {
    pub url: String,
    /// A suite that it is known to have.
    pub suite: String,
}

pub fn configured() -> Vec<Candidate> {
    let usual = [IMAGE_SOURCES, "/etc/apt/sources.list"].map(PathBuf::from);
    let others = fs::read_dir("/etc/apt/sources.list.d").into_iter().flatten().flatten();
    let mut others: Vec<_> =
        others.map(|entry| entry.path()).filter(|path| !usual.contains(path)).collect();
    others.retain(|path| path.extension().is_some_and(|own| own == "list" || own == "sources"));
    others.sort();
    usual.iter().chain(&others).flat_map(fs::read_to_string).flat_map(|text| parse(&text)).collect()
}

/// Reads either of apt's formats.
pub fn parse(text: &str) -> Vec<Candidate> {
    let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.starts_with('#')).collect();
    let one_liners =
        lines.iter().filter(|line| line.starts_with("deb ")).map(|line| (*line).to_owned());
    let stanzas = (lines.split(|line| line.is_empty()).map(|stanza| stanza.join(" ")))
        .filter(|stanza| stanza.contains("URIs:") && !stanza.contains("Enabled: no"));
    let candidate = |source: String| {
        let words: Vec<_> = source.split_whitespace().collect();
        let suite = CODENAMES.iter().chain(&SUITES).find(|suite| words.contains(suite))?;
        let url = words.iter().find_map(|word| match word.strip_prefix("mirror+file:") {
            Some(list) => first_url(&fs::read_to_string(list).ok()?),
            None => first_url(word),
        })?;
        words.contains(&"main").then(|| Candidate { url, suite: (*suite).to_owned() })
    };
    one_liners.chain(stanzas).filter_map(candidate).collect()
}

fn first_url(text: &str) -> Option<String> {
    let is_url = |word: &&str| word.starts_with("http://") || word.starts_with("https://");
    Some(text.split_whitespace().find(is_url)?.trim_end_matches('/').to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_of_apts_formats_give_the_main_archive_as_it_is_written() {
        let stanzas = "Types: deb\nURIs: http://security.example/debian-security\nSuites: bookworm-security\n\
            Components: main\n\nTypes: deb\n# http://old.example\nURIs: http://mirror.example/debian/\n\
            Suites: bookworm bookworm-updates\nComponents: main\n";
        let lines = "deb [arch=amd64] https://vendor.example/debian bookworm stable\n\
            deb http://mirror.example/debian bookworm main contrib\n";
        for text in [stanzas, lines] {
            let (url, suite) = ("http://mirror.example/debian".to_owned(), "bookworm".to_owned());
            assert_eq!(parse(text), [Candidate { url, suite }]);
        }
        assert_eq!(parse("deb http://other.example/ubuntu noble main\n"), []);
    }
}
