//! Finds a QEMU that runs programs of the foreign architecture.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::BASE_SUITE;
use crate::exec::worker::binfmt;
use crate::fetch::Fetcher;
use crate::fetch::debian::Packages;
use crate::model::{Arch, ToolchainResult};
use crate::support::{digest, settings};

const SETTING: &str = "FIRSTBAD_QEMU";

#[derive(Clone, PartialEq)]
pub struct Emulator {
    pub program: PathBuf,
    /// Whether the host has it in binfmt_misc. If not, each worker registers it for itself.
    pub is_registered: bool,
    pub digest: String,
}

impl Emulator {
    /// Tries FIRSTBAD_QEMU, then the host's registered emulator, then a static QEMU on PATH.
    pub fn find() -> Result<Option<Self>> {
        if let Some(setting) = settings::path(SETTING) {
            let found = fs_err::canonicalize(setting).map_err(Into::into).and_then(Self::private);
            let advice = format!("no emulator: {SETTING} has to name a static QEMU");
            return found.map(Some).context(advice);
        }
        if let Some(program) = binfmt::registered() {
            // It may have been registered from a container, under a path that is not here.
            let digest = digest::of_file(program.as_ref()).unwrap_or_else(|_| program.clone());
            return Ok(Some(Self { program: program.into(), is_registered: true, digest }));
        }
        let program = which::which(program_name()).ok().and_then(|path| path.canonicalize().ok());
        program.map(Self::private).transpose()
    }

    /// Like [`Self::find`], but a remote engine cannot use an emulator that is registered here.
    pub(super) fn find_for(is_remote: bool) -> Result<Option<Self>> {
        Ok(Self::find()?.filter(|found| !(is_remote && found.is_registered)))
    }

    pub(super) fn packages() -> Packages {
        Packages::programs(BASE_SUITE, "qemu-user-static")
    }

    /// Finds an emulator on this machine, or else downloads Debian's.
    pub(super) async fn provide(fetcher: &Fetcher, is_remote: bool) -> ToolchainResult<Self> {
        if let Some(emulator) = Self::find_for(is_remote)? {
            return Ok(emulator);
        }
        let folder = fetcher.debian(&Self::packages()).await?.path;
        Ok(Self::private(folder.join("usr/bin").join(program_name()))?)
    }

    fn private(program: PathBuf) -> Result<Self> {
        ensure!(program.to_str().is_some(), "the path of {} is not UTF-8", program.display());
        Ok(Self { digest: digest::of_file(&program)?, program, is_registered: false })
    }
}

fn program_name() -> String {
    format!("qemu-{}-static", Arch::FOREIGN)
}
