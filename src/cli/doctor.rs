//! `firstbad doctor`.

use anyhow::{Result, anyhow, bail, ensure};
use bytesize::ByteSize;
use serde::Serialize;

use super::options::{Machinery, Narrowing, Places, Revisions};
use super::project::Project;
use super::{Exit, print, print_json, status};
use crate::axis::Arch;
use crate::backend::{Choice, Confinement, Emulator, Engine, Local};
use crate::cache::Cache;
use crate::fetch::{Fetcher, debian};
use crate::record::FORMAT;
use crate::text::{counted, one_line};
use crate::worker::binfmt;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    machinery: Machinery,
    #[command(flatten)]
    places: Places,
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    ok: bool,
    /// Whether a run cannot do without it.
    required: bool,
    detail: String,
}

pub async fn main(arguments: Arguments) -> Exit {
    let cache = Cache::open(arguments.places.cache.as_deref());
    let mut checks = Vec::new();
    let mut check = |name, required, found: Result<String>| {
        let ok = found.is_ok();
        checks.push(Check {
            name,
            ok,
            required,
            detail: found.unwrap_or_else(|error| format!("{error:#}")),
        });
    };
    check("docker", arguments.machinery.backend == Choice::Docker, engine().await);
    if let Ok(cache) = &cache {
        let local = Local::open(cache).await;
        check("local", false, confinement(&local));
        check(Arch::FOREIGN.name(), false, emulation(&local));
        local.close().await;
    }
    check("debian", false, mirror());
    check("git", false, git());
    check("cache", true, cache.and_then(|cache| room(&cache)));
    check("matrix", arguments.places.matrix.exists(), project(&arguments.places));

    if arguments.json {
        print_json(&serde_json::json!({"format": FORMAT, "checks": checks}))?;
    } else {
        let line = |check: &Check| {
            format!(
                "{:7} {:7} {}\n",
                if check.ok { "ok" } else { "missing" },
                check.name,
                one_line(&check.detail)
            )
        };
        print(&checks.iter().map(line).collect::<String>())?;
    }
    Ok(if checks.iter().all(|check| check.ok || !check.required) {
        status::AS_EXPECTED
    } else {
        status::BROKEN
    })
}

async fn engine() -> Result<String> {
    match Engine::find().await {
        Ok(engine) => Ok(format!("engine {} at {}", engine.version, engine.host)),
        Err(error) => bail!(
            "{error:#}; start one or set DOCKER_HOST. Until then cells run on the local backend"
        ),
    }
}

fn confinement(local: &Local) -> Result<String> {
    let confinement = local.confinement;
    ensure!(
        confinement == Confinement::Namespaces,
        "{confinement}; allow user namespaces, or use Docker"
    );
    Ok(confinement.to_string())
}

fn emulation(local: &Local) -> Result<String> {
    let emulator = Emulator::find()?;
    let program = emulator.as_ref().map(|emulator| emulator.program.display().to_string());
    let program = program.unwrap_or_else(|| "Debian's QEMU, fetched on first use".to_owned());
    if emulator.is_some_and(|emulator| emulator.is_registered) {
        return Ok(format!("{program}, registered on this machine"));
    }
    ensure!(
        local.confinement == Confinement::Namespaces && binfmt::can_be_private(),
        binfmt::REMEDY
    );
    Ok(format!("{program}, registered privately for each worker"))
}

fn mirror() -> Result<String> {
    let mirror =
        debian::configured_mirror().map(|mirror| format!("mirror {}", Fetcher::shown(&mirror)));
    let setting = debian::MIRROR_SETTING;
    mirror.ok_or_else(|| {
        anyhow!(
            "apt names no Debian mirror; set {setting}, or Docker will read one from Debian's image"
        )
    })
}

fn git() -> Result<String> {
    let output = std::process::Command::new("git").arg("--version").output();
    let output = output.map_err(|_| {
        anyhow!("git is not on PATH; install it to build compilers from a repository")
    })?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn room(cache: &Cache) -> Result<String> {
    cache.scratch()?;
    let free = ByteSize(crate::files::free_space(cache.root())?);
    let found = format!("{}, with {free} free", cache.root().display());
    ensure!(
        free >= ByteSize::gib(1),
        "{found}; make room with `firstbad cache prune`, or use --cache"
    );
    Ok(found)
}

fn project(places: &Places) -> Result<String> {
    let project = Project::load(places, &[], &Narrowing::default(), &Revisions::default())?;
    ensure!(project.unreadable.is_empty(), project.unreadable.join("; "));
    let (toolchains, cases) = (
        counted(project.matrix.toolchains.len(), "toolchain"),
        counted(project.cases.len(), "case"),
    );
    Ok(format!("{}, with {toolchains} and {cases}", places.matrix.display()))
}
