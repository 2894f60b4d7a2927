//! Checks what this machine has and lacks.

use anyhow::{Context, Result, anyhow, ensure};
use bytesize::ByteSize;
use futures_util::FutureExt;
use nix::sys::resource::{Resource, getrlimit};
use serde::Serialize;

use crate::engine::suite::{Paths, Suite, SuiteRequest};
use crate::exec::backend::{Choice, Confinement, Emulator, Engine, Local, Traits};
use crate::exec::worker::binfmt;
use crate::fetch::Fetcher;
use crate::fetch::cache::Cache;
use crate::fetch::shared_builds::SETTING as SHARED_BUILDS_SETTING;
use crate::model::{Arch, version};
use crate::support::progress::Progress;
use crate::support::text::counted;
use crate::support::{files, system};

/// The suites that the catalog takes compilers from.
const SUITES: [&str; 3] = ["bullseye", "bookworm", "trixie"];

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
        let no_images = Box::new(|_, _| std::future::ready(None).boxed_local());
        let fetcher = Fetcher::new(cache.clone(), Progress::new(), no_images);
        check("debian", false, Box::pin(mirror(&fetcher)).await);
        check("builds", false, shared_builds(&fetcher).await);
    }
    check("certs", false, certificates());
    check("cores", false, core_dumps());
    if let Some(glibc) = glibc() {
        check("glibc", false, Ok(glibc));
    }
    check("git", false, git());
    check("cache", true, cache.and_then(|(_lease, cache)| free_space(&cache)));
    check("matrix", paths.matrix.exists(), suite(paths));
    checks
}

async fn engine() -> Result<String> {
    let advice = "start one or set DOCKER_HOST. Until then cells run on the local backend";
    let engine = Engine::find(None).await.map_err(|error| anyhow!("{error:#}; {advice}"))?;
    let Traits { is_rootless, is_snap, is_desktop, has_containerd_store, .. } =
        engine.traits().await?;
    let is_remote = engine.remote().is_some();
    let notes = [
        (is_remote, "files are uploaded to it"),
        (is_rootless, "it is rootless"),
        (
            is_snap,
            "it is from snap, and may not see hidden folders or /tmp; files are then uploaded, which a --cache in a plain folder of your home avoids",
        ),
        (
            is_desktop,
            "it is Docker Desktop; files outside its shared folders are uploaded, which sharing the cache, the cases and firstbad itself avoids",
        ),
        (
            has_containerd_store,
            "it has the containerd image store, so one image may serve both architectures",
        ),
    ];
    let notes = notes.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| format!("; {note}"));
    Ok(format!("engine {} at {}{}", engine.version, engine.host, notes.collect::<String>()))
}

fn confinement(found: Confinement) -> Result<String> {
    let is_apparmor = system::restricts_user_namespaces();
    let advice = if is_apparmor { binfmt::APPARMOR_REMEDY } else { "allow user namespaces" };
    ensure!(found == Confinement::Namespaces, "{found}; {advice}, or use Docker");
    Ok(found.to_string())
}

fn emulation(confinement: Confinement) -> Result<String> {
    let emulator = Emulator::find()?;
    let program = emulator.as_ref().map(|emulator| emulator.program.display().to_string());
    let program = program.unwrap_or_else(|| "Debian's QEMU, fetched on first use".to_owned());
    if emulator.is_some_and(|emulator| emulator.is_registered) {
        return Ok(format!("{program}, registered on this machine"));
    }
    // AppArmor lets root make a namespace here, but not a worker in a container.
    let is_allowed = confinement == Confinement::Namespaces && !system::restricts_user_namespaces();
    ensure!(is_allowed && binfmt::can_be_private(), binfmt::remedy());
    Ok(format!("{program}, registered privately for each worker"))
}

async fn mirror(fetcher: &Fetcher) -> Result<String> {
    let mirror = fetcher
        .debian_mirror()
        .await
        .map_err(|error| anyhow!("{error}, or Docker will read one from Debian's image"))?;
    for suite in SUITES {
        fetcher.debian_suite(suite).await?;
    }
    Ok(format!("mirror {} has {}", Fetcher::shown(&mirror), SUITES.join(", ")))
}

async fn shared_builds(fetcher: &Fetcher) -> Result<String> {
    let Some(builds) = fetcher.shared_builds()? else {
        return Ok(format!("kept in this cache alone; {SHARED_BUILDS_SETTING} would share them"));
    };
    let advice = || {
        format!("new builds cannot be stored in {}; check {SHARED_BUILDS_SETTING}", builds.shown())
    };
    builds.check().await.with_context(advice)?;
    Ok(format!("shared in {}", builds.shown()))
}

fn certificates() -> Result<String> {
    let advice = "builds in Docker cannot use HTTPS; install ca-certificates, or set SSL_CERT_FILE";
    let file = system::certificates()
        .with_context(|| format!("no file of certificates was found, so {advice}"))?;
    Ok(file.display().to_string())
}

fn core_dumps() -> Result<String> {
    let Some(handler) = system::core_handler() else {
        return Ok("no handler takes them".to_owned());
    };
    ensure!(
        getrlimit(Resource::RLIMIT_CORE)?.1 > 0,
        "each crash on the local backend starts {handler}, since the hard limit on cores is 0; raise it, or use Docker"
    );
    Ok(format!("cells are kept from {handler} by a limit of one byte"))
}

/// Returns `None` on a system that has no glibc.
fn glibc() -> Option<String> {
    let output = std::process::Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    let found = version::find_in(&text)?;
    let note = "; it refuses libraries that need an executable stack, so if an older compiler does not start, use --backend docker";
    Some(format!("{found}{}", if version::numbers(found) >= vec![2, 41] { note } else { "" }))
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

fn suite(paths: &Paths) -> Result<String> {
    let suite = Suite::load(&SuiteRequest { paths: paths.clone(), ..Default::default() })?;
    ensure!(suite.unreadable.is_empty(), suite.unreadable.join("; "));
    let toolchains = counted(suite.matrix.toolchains.len(), "toolchain");
    let cases = counted(suite.cases.len(), "case");
    let groups = suite.plan(&Progress::new()).unwrap_or_default();
    let is_emulated =
        !groups.is_empty() && groups.iter().all(|group| group.target.arch != Arch::HOST);
    let note = "; all of its default cells are emulated, which `!emulated` in place of an architecture avoids";
    let note = if is_emulated { note } else { "" };
    Ok(format!("{}, with {toolchains} and {cases}{note}", paths.matrix.display()))
}
