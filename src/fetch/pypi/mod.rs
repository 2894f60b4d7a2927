//! Has pip fetch wheels, and installs them beside a Python from conda-forge.

mod wheel;

use std::path::Path;
use std::process::Stdio;

use anyhow::Context;
use tokio::process::Command;

use super::{Fetcher, archive};
use crate::model::{Arch, ToolchainError, ToolchainResult, version};
use crate::support::concurrency::blocking;
use crate::support::{settings, system};

const INDEX_SETTING: &str = "FIRSTBAD_PYPI_INDEX";
/// The newest glibc that a wheel may need. It is that of the base system.
const GLIBC_MINOR: u32 = 36;

impl Fetcher {
    /// Installs Python and the wheels, given as `NAME==VERSION`, in an empty folder.
    pub async fn wheels(
        &self,
        specs: &[String],
        python: &str,
        arch: Arch,
        prefix: &Path,
    ) -> ToolchainResult<()> {
        self.conda(&[format!("python={python}")], arch, prefix).await?;
        for spec in specs {
            let folder = self.cache.scratch()?;
            let fetched = Box::pin(self.pip_download(spec, python, arch, folder.path())).await;
            let advice = format!("for another index, set {INDEX_SETTING}");
            fetched.map_err(|error| {
                error.reworded(|cause| format!("cannot install {spec} ({advice}): {cause}"))
            })?;
            for file in archive::entries(folder.path())? {
                let packages = prefix.join(format!("lib/python{python}/site-packages"));
                let prefix = prefix.to_owned();
                blocking(move || wheel::install(&file, &prefix, &packages)).await?;
            }
        }
        Ok(())
    }

    /// pip runs on this machine, so it has a Python of its own, whatever the toolchain's is.
    async fn pip_download(
        &self,
        spec: &str,
        python: &str,
        arch: Arch,
        folder: &Path,
    ) -> ToolchainResult<()> {
        let packages = ["python=3.11", "pip"].map(String::from);
        let entry = self.cache.entry("pip", &packages);
        let own =
            entry.get_or_make(Box::pin(self.conda(&packages, Arch::HOST, &entry.path))).await?;
        let (name, release) = spec.split_once("==").context("a wheel needs a version")?;
        let _slot = self.download_slot().await;
        let _activity = self.progress.begin(format_args!("download {name} {release} from PyPI"));
        let mut pip = Command::new(own.path.join("bin/python3"));
        pip.args(
            "-I -B -m pip download -vv --no-deps --no-input --no-cache-dir --only-binary=:all:"
                .split(' '),
        );
        pip.args(["--disable-pip-version-check", "--python-version", python, "--dest"]).arg(folder);
        let glibcs = (17..=GLIBC_MINOR).rev().map(|minor| format!("manylinux_2_{minor}"));
        let systems = glibcs.chain(["manylinux2014", "linux"].map(String::from));
        pip.args(systems.map(|system| format!("--platform={system}_{arch}"))).arg("--");
        // Some releases have been published only as a post-release.
        pip.arg(match version::is_numeric(release) {
            true => format!("{name}>={release},<={release}.post999"),
            false => spec.to_owned(),
        });
        pip.envs(settings::text(INDEX_SETTING).map(|index| ("PIP_INDEX_URL", index)));
        pip.envs(system::certificates().map(|file| ("SSL_CERT_FILE", file)));
        let output =
            pip.stdin(Stdio::null()).kill_on_drop(true).output().await.context("cannot run pip")?;
        if output.status.success() {
            return Ok(());
        }
        let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        // pip also finds no wheel if it cannot read the index.
        let unread = log
            .lines()
            .find(|line| line.contains("Could not fetch URL") && !line.contains(": 404 "));
        Err(match unread {
            Some(line) => ToolchainError::Fault(line.trim().to_owned()),
            None if log.contains("DO NOT MATCH THE HASHES") => {
                ToolchainError::Fault("it has the wrong checksum".to_owned())
            }
            None if log.contains("No matching distribution") => ToolchainError::Absent(format!(
                "it has no wheel for Python {python} on Linux {arch}"
            )),
            None => ToolchainError::Fault(
                log.lines()
                    .rfind(|line| line.starts_with("ERROR"))
                    .unwrap_or("pip failed")
                    .to_owned(),
            ),
        })
    }
}
