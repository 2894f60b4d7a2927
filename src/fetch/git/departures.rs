//! Finds the commits at which the change of an earlier commit went away again.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use regex::regex;

use super::Repository;
use crate::support::digest::short;

/// A commit that changes more files than this hardly vanishes, except by a revert that says so.
const MAX_FILES: usize = 64;
/// How many of the lines that a commit has changed in one file are followed to their end.
const LINES_FOLLOWED: usize = 3;
const MAX_DEPARTURES: usize = 8;

impl Repository {
    /// Returns the commits up to `newest` that revert `commit` or, if none of its lines is left
    /// there, that took them away. The latest comes first. Files in `unbuilt` do not count.
    pub async fn departures(
        &self,
        commit: &str,
        newest: &str,
        unbuilt: &[String],
    ) -> Result<Vec<String>> {
        if commit == newest || !self.is_ancestor(commit, newest).await {
            return Ok(Vec::new());
        }
        let range = format!("{commit}..{newest}");
        let log = async |words: &str, values: &[&str]| -> Result<Vec<String>> {
            let words = format!("log --format=%H --ancestry-path --topo-order {words}");
            Ok(self.git(&words, values).await?.lines().map(String::from).collect())
        };
        let by_hash = format!("--grep=reverts commit {}", short(commit));
        let subject = self.describe(commit, "%s").await?;
        let by_subject = format!("--grep=Revert \"{subject}\"");
        let mut found =
            BTreeSet::from_iter(log("-F", &[&by_hash, &by_subject, &range, "--"]).await?);
        for (file, line) in self.lost_lines(commit, newest, unbuilt).await? {
            let pattern = format!("-G^[[:space:]]*{}[[:space:]]*$", posix_literal(&line));
            let file = format!(":(top,literal){file}");
            found.extend(log("--no-renames", &[&pattern, &range, "--", &file]).await?.pop());
        }
        let words = "log --format=%H%x20%s --ancestry-path --topo-order";
        let later = self.git(words, &[&range, "--"]).await?;
        let departures = (later.lines())
            .map(|line| line.split_once(' ').unwrap_or((line, "")))
            .filter(|(hash, own)| found.contains(*hash) || may_undo(own, &subject));
        Ok(departures.map(|(hash, _)| hash.to_owned()).take(MAX_DEPARTURES).collect())
    }

    /// Returns some of a commit's lines, each with its file, unless any of them is left at `newest`.
    async fn lost_lines(
        &self,
        commit: &str,
        newest: &str,
        unbuilt: &[String],
    ) -> Result<Vec<(String, String)>> {
        let mut files = self.changed_files(commit).await?;
        files.retain(|file| {
            !unbuilt.iter().any(|path| std::path::Path::new(file).starts_with(path))
        });
        if files.len() > MAX_FILES {
            return Ok(Vec::new());
        }
        let mut lost = Vec::new();
        for file in files {
            let read =
                async |revision: &str| self.read_file(revision, &file).await.unwrap_or_default();
            let (before, after) = (read(&format!("{commit}^")).await, read(commit).await);
            let Some(lines) = lost_in_file(&before, &after, &read(newest).await) else {
                return Ok(Vec::new());
            };
            lost.extend(lines.into_iter().map(|line| (file.clone(), line.to_owned())));
        }
        Ok(lost)
    }

    /// Lists the first few commits of the trunk of `newest` that contain `commit`, oldest first.
    pub async fn trunk_after(
        &self,
        commit: &str,
        newest: &str,
        count: usize,
    ) -> Result<Vec<String>> {
        let range = format!("{commit}..{newest}");
        let descendants = self.git("rev-list --ancestry-path", &[&range, "--"]).await?;
        let descendants = BTreeSet::from_iter(descendants.lines());
        let trunk = self.git("rev-list --first-parent --reverse", &[&range, "--"]).await?;
        Ok(trunk
            .lines()
            .filter(|own| descendants.contains(own))
            .take(count)
            .map(String::from)
            .collect())
    }
}

/// Whether a subject says in words of its own that it undoes something, and shares a word with
/// `earlier`. Tags such as `[InstCombine]` are shared by many commits, so they do not count.
fn may_undo(subject: &str, earlier: &str) -> bool {
    let (subject, earlier) = (subject.to_lowercase(), earlier.to_lowercase());
    let mut words =
        regex!(r"\[.*?\]|\S+:|(\w{5,})").captures_iter(&earlier).filter_map(|found| found.get(1));
    regex!(r#"\b(?:back(?:ed)? ?out|roll(?:ed)? ?back|undo)\b|\brevert [^"]"#).is_match(&subject)
        && words.any(|word| subject.contains(word.as_str()))
}

/// Returns the longest lines of a change, or `None` if part of it still stands in `latest`. A change
/// stands by the lines that it has added or, if it has shortened the file, by those it has removed.
fn lost_in_file<'a>(before: &'a str, after: &'a str, latest: &str) -> Option<Vec<&'a str>> {
    let (old, new, last) = (line_counts(before), line_counts(after), line_counts(latest));
    let has_shrunk = new.values().sum::<isize>() < old.values().sum();
    let growth = |counts: &HashMap<&str, isize>, line: &str| {
        (counts.get(line).unwrap_or(&0) - old.get(line).unwrap_or(&0)).signum()
    };
    let changed = BTreeSet::from_iter(old.keys().chain(new.keys()).copied());
    let (worded, numbers): (Vec<_>, Vec<_>) =
        changed.into_iter().partition(|line| line.contains(char::is_alphabetic));
    let is_own = |line: &&str| growth(&new, line) > 0 || (has_shrunk && growth(&new, line) < 0);
    let mut lines = Vec::from_iter(worded.into_iter().filter(is_own));
    if lines.iter().any(|line| growth(&last, line) == growth(&new, line)) {
        return None;
    }
    // A counter moves on with every release or commit. It is undone only if its old value is back.
    lines.extend(numbers.into_iter().filter(|line| growth(&new, line) < 0));
    lines.retain(|line| line.len() < 1000 && !line.contains('\0'));
    lines.sort_by_key(|line| std::cmp::Reverse(line.len()));
    lines.truncate(LINES_FOLLOWED);
    Some(lines)
}

/// Lines of mere punctuation are left out, since any other commit may bring one.
fn line_counts(text: &str) -> HashMap<&str, isize> {
    let mut counts = HashMap::new();
    for line in text.lines().map(str::trim).filter(|line| line.contains(char::is_alphanumeric)) {
        *counts.entry(line).or_default() += 1;
    }
    counts
}

fn posix_literal(text: &str) -> String {
    regex!(r"[.\[\\()*+?{|^$]").replace_all(text, r"\$0").into_owned()
}

#[cfg(test)]
mod tests {
    use super::lost_in_file;

    #[test]
    fn a_change_stands_while_one_of_its_lines_does() {
        for (before, after, latest, lost) in [
            ("a\n", "a\nbb\nc\n}\n", "c\n", None),
            ("a\n", "a\nbb\nc\n}\n", "a\n}\n", Some(vec!["bb", "c"])),
            ("a\n", "b\n", "  b\n", None),
            ("a\n", "b\n", "c\n", Some(vec!["b"])),
            ("a\nguard\n", "a\n", "z\n", None),
            ("a\nguard\n", "a\n", "guard\n", Some(vec!["guard"])),
            ("7\n", "8\n", "9\n", Some(vec!["7"])),
            ("a\n", "a\na\n", "a\n", Some(vec!["a"])),
        ] {
            assert_eq!(lost_in_file(before, after, latest), lost, "{after:?} in {latest:?}");
        }
    }
}
