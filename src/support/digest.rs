//! Computes SHA-256 digests of values, files and folders.

use std::collections::HashMap;
use std::fs::Metadata;
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::Serialize;
use sha2::{Digest, Sha256};
use walkdir::{DirEntry, WalkDir};

use super::files::is_among;

pub fn of_bytes(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Hashes the value's JSON, so that the boundaries between fields affect the digest.
pub fn of(value: &impl Serialize) -> String {
    of_bytes(serde_json::to_vec(value).expect("hashed values have text keys and UTF-8 paths"))
}

/// Abbreviates a digest or a commit hash for use in a name or a message.
pub fn short(digest: &str) -> &str {
    digest.get(..12).unwrap_or(digest)
}

/// Abbreviates a full commit hash, and leaves a version, a date or any other name whole.
pub fn short_if_hash(name: &str) -> &str {
    let is_hash = name.len() >= 40 && name.chars().all(|c| c.is_ascii_hexdigit());
    if is_hash { short(name) } else { name }
}

pub fn of_file(path: &Path) -> io::Result<String> {
    let mut reader = BufReader::with_capacity(1 << 15, fs_err::File::open(path)?);
    let mut hasher = Sha256::new();
    while let chunk @ [_, ..] = reader.fill_buf()? {
        hasher.update(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
    Ok(hex::encode(hasher.finalize()))
}

/// The digests of files seen before, by their [`stamp`].
pub type Memo = HashMap<String, String>;

#[derive(Clone, Copy, PartialEq)]
pub enum Links {
    /// Hash the file that a symbolic link points to.
    Follow,
    /// Hash the path that a symbolic link contains.
    Keep,
}

/// Hashes the names, modes and contents below `root`, except for `.git` and the `skipped` paths.
/// Reads only the files that changed since `memo` was filled, and updates it.
pub fn of_tree(root: &Path, links: Links, skipped: &[PathBuf], memo: &mut Memo) -> Result<String> {
    let known = std::mem::take(memo);
    let mut hasher = Sha256::new();
    let walk = WalkDir::new(root).follow_links(links == Links::Follow).sort_by_file_name();
    let counts = |entry: &DirEntry| entry.file_name() != ".git" && !is_among(entry, skipped);
    for entry in walk.into_iter().filter_entry(counts) {
        let entry = match entry {
            Ok(entry) => entry,
            // A dangling link, a loop or a closed folder holds nothing that a cell could read.
            Err(error) if error.depth() > 0 && is_out_of_reach(&error) => continue,
            Err(error) => return Err(error.into()),
        };
        let file = entry.metadata()?;
        if !file.is_file() && !file.is_symlink() {
            continue;
        }
        let stamp = stamp(&file);
        let contents = match known.get(&stamp) {
            Some(contents) => contents.clone(),
            None if file.is_symlink() => {
                of_bytes(fs_err::read_link(entry.path())?.as_os_str().as_encoded_bytes())
            }
            None => of_file(entry.path())?,
        };
        hasher.update(entry.path().strip_prefix(root)?.as_os_str().as_encoded_bytes());
        hasher.update([0, u8::from(file.mode() & 0o100 != 0)]);
        hasher.update(&contents);
        if has_settled(&file) {
            memo.insert(stamp, contents);
        }
    }
    Ok(hex::encode(hasher.finalize()))
}

fn is_out_of_reach(error: &walkdir::Error) -> bool {
    let codes = [libc::ENOENT, libc::EACCES, libc::ELOOP, libc::ENOTDIR];
    error.io_error().and_then(io::Error::raw_os_error).is_none_or(|code| codes.contains(&code))
}

/// Identifies a version of a file by its ctime, which build tools cannot set back, unlike mtime.
fn stamp(file: &Metadata) -> String {
    format!("{}:{}:{}.{}", file.ino(), file.size(), file.ctime(), file.ctime_nsec())
}

/// A file that changed within the clock's resolution may change again under the same stamp.
fn has_settled(file: &Metadata) -> bool {
    let changed = SystemTime::UNIX_EPOCH + Duration::from_secs(file.ctime().unsigned_abs());
    changed.elapsed().is_ok_and(|age| age.as_secs() >= 2)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;

    #[test]
    fn a_tree_changes_with_contents_behind_a_link_and_not_with_times() {
        let (tree, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let compiler = outside.path().join("cc");
        std::os::unix::fs::symlink(&compiler, tree.path().join("cc")).unwrap();
        std::os::unix::fs::symlink(".", tree.path().join("loop")).unwrap();
        let mut memo = Memo::new();
        let mut digest_with = |contents: &str| {
            fs::write(&compiler, contents).unwrap();
            of_tree(tree.path(), Links::Follow, &[], &mut memo).unwrap()
        };
        let first = digest_with("one");
        assert_ne!(digest_with("two"), first);
        assert_eq!(digest_with("one"), first);
    }
}
