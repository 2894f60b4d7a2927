//! Makes a compiler that was installed in one folder work in another.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::{Result, ensure};
use regex::bytes::{NoExpand, Regex};
use walkdir::WalkDir;

use crate::support::files;

/// Replaces the path `old` with `folder` in every file and link in `folder`.
pub fn relocate(folder: &Path, old: &str) -> Result<()> {
    let new = folder.as_os_str().as_bytes();
    if new == old.as_bytes() {
        return Ok(());
    }
    let pattern = Regex::new(&regex::escape(old))?;
    for entry in WalkDir::new(folder) {
        let entry = entry?;
        let path = entry.path();
        if entry.path_is_symlink() {
            if let Ok(inside) = fs_err::read_link(path)?.strip_prefix(old) {
                files::remove(path)?;
                symlink(folder.join(inside), path)?;
            }
        } else if entry.file_type().is_file() {
            let contents = fs_err::read(path)?;
            if !pattern.is_match(&contents) {
                continue;
            }
            // Nothing in a binary may move, so a shorter path is filled up with slashes.
            let mut replacement = new.to_vec();
            if contents.contains(&0) {
                ensure!(
                    new.len() <= old.len(),
                    "its programs name the folder that they were built for, and the path of this cache is longer by {}",
                    new.len().saturating_sub(old.len())
                );
                replacement.splice(..0, vec![b'/'; old.len() - new.len()]);
            }
            let permissions = entry.metadata()?.permissions();
            files::write_atomically(path, pattern.replace_all(&contents, NoExpand(&replacement)))?;
            fs_err::set_permissions(path, permissions)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scripts_links_and_binaries_follow_unless_a_binary_has_no_room() {
        let folder = tempfile::tempdir().unwrap();
        let (top, path) = (folder.path().display(), |name| folder.path().join(name));
        let old = format!("{top}-old");
        fs_err::write(path("script"), format!("exec {old}/cc")).unwrap();
        fs_err::write(path("binary"), format!("\0{old}/lib\0")).unwrap();
        symlink(format!("{old}/script"), path("link")).unwrap();
        relocate(folder.path(), &old).unwrap();
        assert_eq!(fs_err::read_to_string(path("link")).unwrap(), format!("exec {top}/cc"));
        assert_eq!(fs_err::read_to_string(path("binary")).unwrap(), format!("\0////{top}/lib\0"));

        fs_err::write(path("binary"), "\0/old/lib\0").unwrap();
        assert!(relocate(folder.path(), "/old").unwrap_err().to_string().contains("is longer"));
    }
}
