//! Reads the `index` of a source: the list of the builds that it has, oldest first.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};
use jiff::civil::Date;
use regex::{Regex, regex};

use super::Template;
use crate::model::version;
use crate::support::text::excerpt;

#[derive(Clone, Debug)]
pub struct Index {
    /// A URL or a path.
    pub location: Template,
    /// Finds the builds in a page of any format. Without it, each line is `ID` or `ID COMMIT`.
    pub pattern: Option<Regex>,
}

/// One build of a compiler, with whatever is known of its place in history.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PublishedBuild {
    pub id: String,
    pub commit: Option<String>,
    pub date: Option<Date>,
    pub version: Option<String>,
}

/// Whether a build's id is safe in a URL, a path and a command, and cannot pass for an option.
pub fn is_valid_id(id: &str) -> bool {
    regex!(r"^[A-Za-z0-9][A-Za-z0-9._+-]{0,199}$").is_match(id) && !id.contains("..")
}

pub fn is_commit(word: &str) -> bool {
    regex!("^[0-9a-fA-F]{7,64}$").is_match(word)
}

impl Index {
    pub fn parse(&self, text: &str) -> Result<Vec<PublishedBuild>> {
        let builds = match &self.pattern {
            Some(pattern) => matching(pattern, text),
            None => listed(text)?,
        };
        ensure!(!builds.is_empty(), "it lists no build");
        Ok(builds)
    }
}

fn listed(text: &str) -> Result<Vec<PublishedBuild>> {
    let (mut builds, mut seen) = (Vec::new(), HashSet::new());
    for (number, line) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
        let words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
        let (id, commit) = match words.collect::<Vec<_>>()[..] {
            [] => continue,
            [id] if is_valid_id(id) => (id, None),
            [id, commit] if is_valid_id(id) && is_commit(commit) => (id, Some(commit)),
            _ => bail!(
                "line {number}: `{}` is not `ID` or `ID COMMIT`; an id has letters, digits and `._+-`, and a commit 7 or more hexadecimal digits",
                excerpt(line)
            ),
        };
        ensure!(seen.insert(id), "line {number}: `{id}` is listed twice; keep one");
        let (commit, date) = (commit.map(str::to_lowercase), version::find_date(id));
        builds.push(PublishedBuild { id: id.to_owned(), commit, date, version: None });
    }
    Ok(builds)
}

/// A page is in no useful order, so the builds are sorted by their ids, with numbers as numbers.
fn matching(pattern: &Regex, text: &str) -> Vec<PublishedBuild> {
    let build = |found: regex::Captures| {
        let group = |name| Some(found.name(name)?.as_str().to_owned());
        let id = group("build").filter(|id| is_valid_id(id))?;
        let date = version::find_date(&group("date").unwrap_or_else(|| id.clone()));
        let commit = group("commit").filter(|commit| is_commit(commit));
        Some(PublishedBuild { id, commit, date, version: group("version") })
    };
    let mut builds: Vec<_> = pattern.captures_iter(text).filter_map(build).collect();
    builds.sort_by_cached_key(|build| {
        let padded = |number: &regex::Captures| format!("{:0>20}", &number[0]);
        regex!("[0-9]+").replace_all(&build.id, padded).into_owned()
    });
    builds.dedup_by(|a, b| a.id == b.id);
    builds
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(pattern: Option<&str>, text: &str) -> Result<Vec<PublishedBuild>> {
        let pattern = pattern.map(|pattern| Regex::new(pattern).unwrap());
        Index { location: Template(String::new()), pattern }.parse(text)
    }

    #[test]
    fn a_list_reads_the_same_however_it_was_saved() {
        let clean = parse(None, "b1\nb-20240309 abcdef0\n").unwrap();
        assert_eq!(clean[1].commit.as_deref(), Some("abcdef0"));
        assert_eq!(clean[1].date, Some(jiff::civil::date(2024, 3, 9)));
        for text in ["b1\r\nb-20240309\tABCDEF0", "# ours\n\n b1 # old\rb-20240309  abcdef0 \n"] {
            assert_eq!(parse(None, text).unwrap(), clean, "{text:?}");
        }
    }

    #[test]
    fn a_line_that_is_malformed_or_unsafe_is_named() {
        for line in
            ["--help", "../up", "a/b", "a..b", "a?x=1", "$(id)", "b main", "b abcdef0 c", "a"]
        {
            let error = parse(None, &format!("a\n\n{line}\n")).unwrap_err().to_string();
            assert!(error.starts_with("line 3: "), "{line}: {error}");
        }
    }

    #[test]
    fn matches_are_sorted_by_their_numbers() {
        let page = "<Key>cc-10-2.tgz</Key><Key>cc-9-11.tgz</Key><Key>cc-9-2.tgz</Key>cc-9-2.tgz cc-../x.tgz";
        let builds = parse(Some(r"cc-(?<build>[^<]*?)\.tgz"), page).unwrap();
        assert_eq!(Vec::from_iter(builds.iter().map(|build| &build.id)), ["9-2", "9-11", "10-2"]);
    }
}
