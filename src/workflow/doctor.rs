//! Checks what this machine has and lacks.

use anyhow::{Context, Result, anyhow, ensure};
use bytesize::ByteSize;
use serde::Serialize;

use super::project::{Paths, Project, ProjectRequest};
use crate::exec::backend::{Choice, Confinement, Emulator, Engine, Local};
use crate::exec::worker::binfmt;
use crate::fetch::Fetcher;
use crate::fetch::cache::Cache;
use crate::fetch::debian::{MIRROR_SETTING, configured_mirror};
use crate::model::Arch;
use crate::support::files;
use crate::support::text::counted;

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub ok: bool,
    /// Whether cells cannot run unless this check passes.
    pub required: bool,
    pub detail: String,
}

pub async fn examine(paths: &Paths, backend: Choice) -> Vec<Check> {
    // The lease keeps other runs from removing the scratch folders of these checks.
    let cache =
        Cache::open(paths.cache.as_deref()).and_then(|mut cache| Ok((cache.lease()?, cache)));
    let mut checks = Vec::new();
    let mut check = |name, required, found: Result<String>| {
        let (ok, detail) = (found.is_ok(), found.unwrap_or_else(|error| format!("{error:#}")));
        checks.push(Check { name, ok, required, detail });
    };
    check("docker", backend == Choice::Docker, engine().await);
    if let Ok((_, cache)) = &cache {
        match Local::open(cache).await {
            Ok(local) => {
                check("local", false, confinement(local.confinement));
                check(Arch::FOREIGN.name(), false, emulation(local.confinement));
                local.close().await;
            }
            Err(error) => check("local", false, Err(error)),
        }
    }
    check("debian", false, mirror());
    check("git", false, git());
    check("cache", true, cache.and_then(|(_lease, cache)| free_space(&cache)));
    check("matrix", paths.matrix.exists(), project(paths));
    checks
}

async fn engine() -> Result<String> {
    let advice = "start one or set DOCKER_HOST. Until then cells run on the local backend";
    let engine = Engine::find(None).await.map_err(|error| anyhow!("{error:#}; {advice}"))?;
    Ok(format!("engine {} at {}", engine.version, engine.host))
}

fn confinement(found: Confinement) -> Result<String> {
    ensure!(found == Confinement::Namespaces, "{found}; allow user namespaces, or use Docker");
    Ok(found.to_string())
}

fn emulation(confinement: Confinement) -> Result<String> {
    let emulator = Emulator::find()?;
    let program = emulator.as_ref().map(|emulator| emulator.program.display().to_string());
    let program = program.unwrap_or_else(|| "Debian's QEMU, fetched on first use".to_owned());
    if emulator.is_some_and(|emulator| emulator.is_registered) {
        return Ok(format!("{program}, registered on this machine"));
    }
    ensure!(confinement == Confinement::Namespaces && binfmt::can_be_private(), binfmt::REMEDY);
    Ok(format!("{program}, registered privately for each worker"))
}

fn mirror() -> Result<String> {
    let advice = format!("set {MIRROR_SETTING}, or Docker will read one from Debian's image");
    let mirror = configured_mirror().context(format!("apt names no Debian mirror; {advice}"))?;
    Ok(format!("mirror {}", Fetcher::shown(&mirror)))
}

fn git() -> Result<String> {
    let output = std::process::Command::new("git").arg("--version").output().ok();
    let output =
        output.context("git is not on PATH; install it to build compilers from a repository")?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn free_space(cache: &Cache) -> Result<String> {
    cache.scratch()?;
    let free = ByteSize(files::free_space(cache.root())?);
    let found = format!("{}, with {free} free", cache.root().display());
    let advice = "make room with `firstbad cache prune`, or use --cache";
    ensure!(free >= ByteSize::gib(1), "{found}; {advice}");
    Ok(found)
}

fn project(paths: &Paths) -> Result<String> {
    let project = Project::load(&ProjectRequest { paths: paths.clone(), ..Default::default() })?;
    ensure!(project.unreadable.is_empty(), project.unreadable.join("; "));
    let toolchains = counted(project.matrix.toolchains.len(), "toolchain");
    let cases = counted(project.cases.len(), "case");
    Ok(format!("{}, with {toolchains} and {cases}", paths.matrix.display()))
}
