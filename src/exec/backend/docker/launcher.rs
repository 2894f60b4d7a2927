//! Runs this binary in an image of any architecture, by bringing along its loader and libraries.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::exec::backend::Sandbox;

const HOME: &str = "/.firstbad";

pub struct Launcher {
    /// Files of the host, and where the container is to see them.
    files: Vec<(PathBuf, PathBuf)>,
    pub command: Vec<String>,
}

impl Launcher {
    pub fn new() -> Result<Self> {
        let program = std::env::current_exe()?;
        let mut launcher = Self {
            files: vec![(program.clone(), Path::new(HOME).join("firstbad"))],
            command: vec![format!("{HOME}/firstbad")],
        };
        if cfg!(target_feature = "crt-static") {
            return Ok(launcher);
        }
        // This makes the loader list the libraries, as for `ldd`, and run nothing.
        let listing = Command::new(&program)
            .env("LD_TRACE_LOADED_OBJECTS", "1")
            .env_remove("LD_PRELOAD")
            .output()?;
        let mut loader = None;
        let is_path = |word: &&str| word.starts_with('/');
        let listing = String::from_utf8_lossy(&listing.stdout);
        let paths = listing.lines().filter_map(|line| line.split_whitespace().find(is_path));
        for library in paths.map(Path::new) {
            let name = library.file_name().unwrap_or_default().to_string_lossy();
            let inside = format!("{HOME}/{name}");
            launcher.files.push((library.to_owned(), inside.clone().into()));
            if name.starts_with("ld-") {
                loader = Some(inside);
            }
        }
        let loader =
            loader.context("cannot find the loader of firstbad itself; use --backend local")?;
        launcher.command.splice(..0, [loader, "--library-path".to_owned(), HOME.to_owned()]);
        Ok(launcher)
    }

    /// Returns the files that a container needs, with the emulator if its worker registers one.
    pub fn files_for(&self, sandbox: &Sandbox) -> Vec<(PathBuf, PathBuf)> {
        let emulator =
            sandbox.private_emulator().map(|program| (program.clone(), Self::emulator_path()));
        self.files.iter().cloned().chain(emulator).collect()
    }

    pub fn emulator_path() -> PathBuf {
        Path::new(HOME).join("qemu")
    }
}
