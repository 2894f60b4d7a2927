//! Finds the package index that pip would use.

use std::io::read_to_string;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use regex::regex;

use crate::fetch::archive;
use crate::support::host;

pub const SETTING: &str = "FIRSTBAD_PYPI_INDEX";

/// `library` is the folder of a Python's standard library.
pub fn find(library: &Path) -> Result<String> {
    let found = [SETTING, "PIP_INDEX_URL"].into_iter().find_map(host::setting);
    let found = found.or_else(configured).or_else(|| default_of_pip(library));
    found.with_context(|| format!("no package index is known; set {SETTING} to the URL of one"))
}

fn configured() -> Option<String> {
    let files = [
        std::env::var_os("PIP_CONFIG_FILE").map(PathBuf::from),
        dirs::config_dir().map(|folder| folder.join("pip/pip.conf")),
        dirs::home_dir().map(|folder| folder.join(".pip/pip.conf")),
        Some("/etc/pip.conf".into()),
    ];
    files.into_iter().flatten().flat_map(std::fs::read_to_string).find_map(|text| {
        Some(regex!(r"(?m)^index[-_]url\s*[=:]\s*(\S+)").captures(&text)?[1].to_owned())
    })
}

/// Every Python carries a wheel of pip, which names the public index.
fn default_of_pip(library: &Path) -> Option<String> {
    let wheels = archive::entries(&library.join("ensurepip/_bundled")).ok()?;
    wheels.iter().find_map(|wheel| {
        let mut wheel = zip::ZipArchive::new(std::fs::File::open(wheel).ok()?).ok()?;
        let code = read_to_string(wheel.by_name("pip/_internal/models/index.py").ok()?).ok()?;
        let found = regex!(r#"(?m)^PyPI = PackageIndex\(\s*["']([^"']+)"#).captures(&code)?;
        Some(format!("{}simple", &found[1]))
    })
}
