//! Installs one wheel: its modules, its scripts and the programs that it declares.

use std::path::Path;

use anyhow::{Context, Result};
use regex::regex;

use crate::fetch::archive::{self, entries, move_into};
use crate::support::files;

/// The toolchain's own Python is first on a cell's PATH.
const SHEBANG: &str = "#!/usr/bin/env python3";

/// `packages` is the `site-packages` folder of the Python in `prefix`.
pub fn install(wheel: &Path, prefix: &Path, packages: &Path) -> Result<()> {
    let unpacked = tempfile::TempDir::with_prefix_in(".firstbad-", prefix)?;
    archive::unpack_file(wheel, unpacked.path()).context("the wheel is damaged or unsafe")?;
    for path in entries(unpacked.path())? {
        if path.extension().is_some_and(|ending| ending == "data") && path.is_dir() {
            spread_data(&path, prefix, packages)?;
            continue;
        }
        let declared = std::fs::read_to_string(path.join("entry_points.txt")).unwrap_or_default();
        for (name, script) in console_scripts(&declared) {
            files::write_script(&prefix.join("bin").join(name), script)?;
        }
        move_into(&path, packages)?;
    }
    Ok(())
}

/// Moves each part of a wheel's `.data` folder to its place.
fn spread_data(data: &Path, prefix: &Path, packages: &Path) -> Result<()> {
    let contents = |part| entries(&data.join(part)).unwrap_or_default();
    for (part, folder) in [("purelib", packages), ("platlib", packages), ("data", prefix)] {
        contents(part).iter().try_for_each(|path| move_into(path, folder))?;
    }
    for path in contents("scripts") {
        let script = fs_err::read(&path)?;
        let script = match script.strip_prefix(b"#!python") {
            Some(rest) => [SHEBANG.as_bytes(), rest].concat(),
            None => script,
        };
        files::write_script(
            &prefix.join("bin").join(path.file_name().unwrap_or_default()),
            script,
        )?;
    }
    Ok(())
}

/// Returns the name and the text of each program that an `entry_points.txt` declares.
fn console_scripts(declared: &str) -> impl Iterator<Item = (&str, String)> {
    let section = declared.split_once("[console_scripts]").map_or("", |(_, rest)| rest);
    let lines = section.lines().take_while(|line| !line.starts_with('['));
    lines.filter_map(|line| {
        let found = regex!(r"^\s*(\w[\w.+-]*)\s*=\s*([\w.]+)\s*:\s*([\w.]+)").captures(line)?;
        let (_, [name, module, function]) = found.extract();
        let call = format!("importlib.import_module('{module}').{function}()");
        Some((name, format!("{SHEBANG}\nimport importlib, sys\nsys.exit({call})\n")))
    })
}
