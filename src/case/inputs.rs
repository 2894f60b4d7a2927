//! Which files can change what a case does, and their digest.
//!
//! No list of a compiler's includes is to be had, so this errs towards too many: every file below
//! the cases folder that is not a case, and the other cases that the case may reach.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Case;
use super::discover::{Contents, files_below, is_hidden, is_input};
use crate::digest;
use crate::matrix::Matrix;

/// Past these, a folder costs more to hash than its cells are likely to take, and they always run.
const MAX_FILES: usize = 100_000;
const MAX_BYTES: u64 = 1 << 30;

pub struct Inputs<'a> {
    matrix: &'a Matrix,
    own_folders: &'a [PathBuf],
    folders: HashMap<PathBuf, Option<Folder>>,
}

struct Folder {
    /// Of the files that are not cases.
    support: String,
    /// Of every file.
    whole: String,
    /// The cases, by file name.
    cases: HashMap<String, Vec<CaseFile>>,
    /// The words of the files that are not cases.
    words: BTreeSet<String>,
}

struct CaseFile {
    digest: String,
    words: BTreeSet<String>,
}

impl<'a> Inputs<'a> {
    pub fn new(matrix: &'a Matrix, own_folders: &'a [PathBuf]) -> Self {
        Self { matrix, own_folders, folders: HashMap::new() }
    }

    /// `None` if it cannot be known.
    pub fn digest(&mut self, case: &Case) -> Option<String> {
        let (matrix, own_folders) = (self.matrix, self.own_folders);
        let folder = (self.folders.entry(case.root.clone()))
            .or_insert_with(|| Folder::read(matrix, &case.root, own_folders).ok().flatten())
            .as_ref()?;
        let bytes = std::fs::read(&case.path).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let own = digest::of_bytes(&bytes);
        if text.contains("%S/..") && case.path.parent() == Some(&case.root) {
            return None;
        }
        if text.matches("%S").count() > text.matches("%S/Inputs").count() {
            return Some(digest::of(&(own, &folder.whole)));
        }
        Some(digest::of(&(own, &folder.support, folder.cases_named_by(&words(&text)))))
    }
}

impl Folder {
    fn read(matrix: &Matrix, root: &Path, own_folders: &[PathBuf]) -> Result<Option<Self>> {
        let walk = files_below(root, |entry| {
            let is_own = own_folders.iter().any(|own| own == entry.path());
            !(is_own || (is_hidden(entry.file_name()) && entry.file_type().is_dir()))
        });
        let paths = walk.take(MAX_FILES + 1).collect::<Result<Vec<_>>>()?;
        let size: u64 = paths.iter().flat_map(|path| path.metadata()).map(|file| file.len()).sum();
        if paths.len() > MAX_FILES || size > MAX_BYTES {
            return Ok(None);
        }
        let (mut support, mut whole) = (Vec::new(), Vec::new());
        let (mut cases, mut support_words) = (HashMap::<_, Vec<_>>::new(), BTreeSet::new());
        for path in &paths {
            let relative = path.strip_prefix(root)?;
            let digest = digest::of(&(relative.to_string_lossy(), digest::of_file(path)?));
            let words = words_of_file(path)?;
            whole.push(digest.clone());
            if !is_input(relative)
                && matches!(Contents::read(path, matrix.claims(path)), Ok(Some(_)))
            {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                cases
                    .entry(last_word(&name).to_owned())
                    .or_default()
                    .push(CaseFile { digest, words });
            } else {
                support.push(digest);
                support_words.extend(words);
            }
        }
        Ok(Some(Self {
            support: digest::of(&support),
            whole: digest::of(&whole),
            cases,
            words: support_words,
        }))
    }

    /// The digests of the cases whose names are among the words, or in a file that is reached.
    fn cases_named_by(&self, words: &BTreeSet<String>) -> BTreeSet<&str> {
        let mut reached = BTreeSet::new();
        let mut pending = vec![words, &self.words];
        while let Some(words) = pending.pop() {
            for file in words.iter().filter_map(|word| self.cases.get(word)).flatten() {
                if reached.insert(file.digest.as_str()) {
                    pending.push(&file.words);
                }
            }
        }
        reached
    }
}

fn is_separator(c: char) -> bool {
    !(c.is_alphanumeric() || "._-+".contains(c))
}

fn last_word(file_name: &str) -> &str {
    file_name.rsplit(is_separator).next().unwrap_or(file_name)
}

/// The words that could be a file's name.
fn words(text: &str) -> BTreeSet<String> {
    let has_ending = |word: &&str| {
        word.rsplit_once('.').is_some_and(|(_, ending)| ending.starts_with(char::is_alphabetic))
    };
    text.split(is_separator).filter(has_ending).map(String::from).collect()
}

fn words_of_file(path: &Path) -> Result<BTreeSet<String>> {
    const LARGEST_SOURCE: u64 = 16 << 20;
    if path.metadata()?.len() > LARGEST_SOURCE {
        return Ok(BTreeSet::new());
    }
    Ok(words(&String::from_utf8_lossy(&fs_err::read(path)?)))
}
