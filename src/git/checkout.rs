//! A private work tree that borrows a repository's objects.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Repository, git};
use crate::files;

impl Repository {
    /// The folder that a checkout reads its objects from.
    pub async fn objects(&self) -> Result<PathBuf> {
        let path = self.git(&[&"rev-parse", &"--git-path", &"objects"]).await?;
        Ok(fs_err::canonicalize(self.folder.join(path))?)
    }

    /// Leaves exactly `commit` in `tree`. Files that are right already keep their times, for `make`.
    pub async fn check_out(&self, commit: &str, tree: &Path) -> Result<()> {
        if tree.join(".git").is_dir() && self.switch(commit, tree).await.is_ok() {
            return Ok(());
        }
        files::renew(tree)?;
        git(
            tree,
            &[&"clone", &"--quiet", &"--shared", &"--no-checkout", &"--", &self.folder, &"."],
        )
        .await?;
        // Relative URLs of submodules start from here.
        git(tree, &[&"config", &"remote.origin.url", &self.location]).await?;
        if self.switch(commit, tree).await.is_ok() {
            return Ok(());
        }
        // A shallow repository cannot lend its objects, and its clone has only the branches.
        git(tree, &[&"fetch", &"--quiet", &"--update-shallow", &self.folder, &commit]).await?;
        self.switch(commit, tree).await
    }

    async fn switch(&self, commit: &str, tree: &Path) -> Result<()> {
        git(tree, &[&"checkout", &"--quiet", &"--force", &"--detach", &commit]).await?;
        git(tree, &[&"clean", &"--quiet", &"-ffdx"]).await?;
        if tree.join(".gitmodules").exists() {
            // Only a repository on this machine may name other folders of it.
            let files =
                format!("protocol.file.allow={}", if self.is_remote { "user" } else { "always" });
            git(tree, &[&"submodule", &"--quiet", &"sync", &"--recursive"]).await?;
            git(
                tree,
                &[
                    &"-c",
                    &files,
                    &"submodule",
                    &"--quiet",
                    &"update",
                    &"--init",
                    &"--recursive",
                    &"--force",
                ],
            )
            .await?;
            git(
                tree,
                &[&"submodule", &"--quiet", &"foreach", &"--recursive", &"git clean --quiet -ffdx"],
            )
            .await?;
        }
        Ok(())
    }

    pub async fn apply(patch: &Path, tree: &Path) -> Result<()> {
        git(tree, &[&"apply", &"--whitespace=nowarn", &"--ignore-whitespace", &patch])
            .await
            .map(drop)
    }
}
