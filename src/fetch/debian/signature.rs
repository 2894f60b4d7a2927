//! Checks the signature of a suite's `InRelease` file with the program that apt itself uses.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::support::settings;

pub const KEYRING_SETTING: &str = "FIRSTBAD_DEBIAN_KEYRING";
const KEYRINGS: [&str; 2] = [
    "/usr/share/keyrings/debian-archive-keyring.gpg",
    "/usr/share/keyrings/debian-archive-removed-keys.gpg",
];

/// Whether the user has chosen to trust the mirror without a signature.
pub fn is_waived() -> bool {
    settings::text(KEYRING_SETTING).is_some_and(|setting| setting == "none")
}

/// Returns the text that a trusted key has signed, and nothing else of the file.
pub fn signed_text(file: &Path) -> Result<String> {
    let keyrings: Vec<PathBuf> = match settings::path(KEYRING_SETTING) {
        Some(own) => vec![fs_err::canonicalize(own)?],
        None => KEYRINGS.iter().map(PathBuf::from).filter(|path| path.exists()).collect(),
    };
    ensure!(!keyrings.is_empty(), "Debian's keys are not installed (debian-archive-keyring)");
    let text = file.with_added_extension("signed");
    let run = |program: &str, options: &[&str]| {
        let mut command = Command::new(program);
        command.args(keyrings.iter().flat_map(|path| ["--keyring".as_ref(), path.as_os_str()]));
        command.args(options).arg("--output").arg(&text).arg(file).output()
    };
    let is_good = match run("gpgv", &["--status-fd", "1"]) {
        // gpgv fails if any one key is unknown, and a suite is signed with several.
        Ok(gpgv) => {
            let status = String::from_utf8_lossy(&gpgv.stdout);
            let count = |word: &str| {
                status.lines().filter(|line| line.split(' ').nth(1) == Some(word)).count()
            };
            count("GOODSIG") > 0 && count("BADSIG") == 0 && count("PLAINTEXT") <= 1
        }
        Err(_) => run("sqv", &["--cleartext"])
            .ok()
            .context("neither gpgv nor sqv is installed")?
            .status
            .success(),
    };
    if !is_good {
        bail!("it has no good signature by a key in {}", keyrings[0].display());
    }
    Ok(fs_err::read_to_string(text)?)
}
