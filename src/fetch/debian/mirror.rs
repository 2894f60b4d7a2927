//! Finds a Debian mirror in apt's configuration.

use std::fs;

pub const SETTING: &str = "FIRSTBAD_DEBIAN_MIRROR";
pub const IMAGE: &str = "debian:bookworm-slim";
pub const IMAGE_SOURCES: &str = "/etc/apt/sources.list.d/debian.sources";

const CODENAMES: [&str; 5] = ["bullseye", "bookworm", "trixie", "forky", "sid"];
const SUITES: [&str; 4] = ["oldstable", "stable", "testing", "unstable"];

pub fn configured() -> Option<String> {
    if let Some(setting) = std::env::var(SETTING).ok().filter(|setting| !setting.is_empty()) {
        return Some(setting.trim_end_matches('/').to_owned());
    }
    let files = [IMAGE_SOURCES, "/etc/apt/sources.list"];
    files.into_iter().find_map(|file| in_sources(&fs::read_to_string(file).ok()?))
}

/// Reads either of apt's formats. apt checks signatures and so can use plain HTTP. firstbad does
/// not, and so asks for HTTPS.
pub fn in_sources(text: &str) -> Option<String> {
    let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.starts_with('#')).collect();
    let one_liners =
        lines.iter().filter(|line| line.starts_with("deb ")).map(|line| (*line).to_owned());
    let stanzas = (lines.split(|line| line.is_empty()).map(|stanza| stanza.join(" ")))
        .filter(|stanza| stanza.contains("URIs:"));
    let uri = one_liners.chain(stanzas).find_map(|source| {
        let words: Vec<_> = source.split_whitespace().collect();
        let has_suite = CODENAMES.iter().chain(&SUITES).any(|suite| words.contains(suite));
        let is_debian = has_suite && words.contains(&"main");
        words.iter().filter(|_| is_debian).find_map(|word| {
            match word.strip_prefix("mirror+file:") {
                Some(list) => first_url(&fs::read_to_string(list).ok()?),
                None => first_url(word),
            }
        })
    })?;
    Some(uri.trim_end_matches('/').replacen("http://", "https://", 1))
}

fn first_url(text: &str) -> Option<String> {
    let is_url = |word: &&str| word.starts_with("http://") || word.starts_with("https://");
    text.split_whitespace().find(is_url).map(String::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_of_apts_formats_give_the_main_archive() {
        let stanzas = "Types: deb\nURIs: http://security.example/debian-security\nSuites: bookworm-security\n\
            Components: main\n\nTypes: deb\n# http://old.example\nURIs: http://mirror.example/debian/\n\
            Suites: bookworm bookworm-updates\nComponents: main\n";
        let lines = "deb [arch=amd64] https://vendor.example/debian bookworm stable\n\
            deb http://mirror.example/debian trixie main contrib\n";
        for text in [stanzas, lines] {
            assert_eq!(in_sources(text).as_deref(), Some("https://mirror.example/debian"));
        }
        assert_eq!(in_sources("deb http://other.example/ubuntu noble main\n"), None);
    }
}
