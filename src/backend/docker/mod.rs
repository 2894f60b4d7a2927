//! Workers in containers, each fed over its container's standard streams.

mod engine;
mod image;
mod launcher;
mod terminal;

use std::collections::HashMap;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use bollard::container::{AttachContainerResults, LogOutput};
use bollard::models::{
    ContainerCreateBody, HealthConfig, HostConfig, HostConfigLogConfig, Mount, MountType,
};
use bollard::query_parameters::{
    AttachContainerOptions, RemoveContainerOptions, WaitContainerOptions,
};
use bytesize::MIB;
use futures_util::{StreamExt, TryStreamExt};
use nix::unistd::{getegid, geteuid};
use tokio::sync::{OnceCell, oneshot};

use super::pool::{Channel, Janitors, Output, Worker};
use super::{Root, Sandbox};
use crate::cache::Cache;
use crate::worker::protocol::{Isolation, Job, Setup};
use crate::{files, worker};
pub use engine::Engine;
pub use image::Image;
use launcher::Launcher;

/// On every container and image that firstbad makes.
const LABEL: &str = "firstbad";
/// Not `/scratch`, under which many clusters keep their users' files.
const SCRATCH: &str = "/firstbad-scratch";

/// The worker enforces a job's limits. The container's stand behind them, and leave it room.
const SPARE_MEMORY: u64 = 32 * MIB;
const SPARE_PROCESSES: u32 = 256;

pub struct Docker {
    pub engine: Engine,
    cache: Cache,
    /// How to start a worker, and as which user.
    launch: OnceCell<(Launcher, String)>,
    janitors: Janitors,
}

struct Container {
    id: String,
    streams: AttachContainerResults,
    lease: oneshot::Sender<()>,
}

impl Docker {
    pub fn new(engine: Engine, cache: &Cache) -> Self {
        Self {
            engine,
            cache: cache.clone(),
            launch: OnceCell::new(),
            janitors: Janitors::default(),
        }
    }

    pub async fn start(&self, sandbox: &Sandbox) -> Result<Worker> {
        let Container { id, streams, lease } = self.create(sandbox, None).await?;
        self.run(&id).await?;
        let output = streams.output.err_into().map_ok(|output| match output {
            LogOutput::StdErr { message } => Output::Complaint(message),
            other => Output::Data(other.into_bytes()),
        });
        Ok(Worker::greet(Channel { input: streams.input, output: Box::pin(output), _lease: lease })
            .await?
            .0)
    }

    pub async fn shell(&self, sandbox: &Sandbox, job: Job) -> Result<u8> {
        let container = self.create(sandbox, Some(job)).await?;
        self.run(&container.id).await?;
        terminal::connect(&self.engine.api, &container.id, container.streams).await
    }

    async fn run(&self, container: &str) -> Result<()> {
        self.engine.api.start_container(container, None).await.context("cannot start a container")
    }

    async fn create(&self, sandbox: &Sandbox, shell: Option<Job>) -> Result<Container> {
        let scratch = self.cache.scratch()?;
        let config = self.configure(sandbox, scratch.path(), shell).await?;
        // A task of its own makes and removes the container, so that an interruption cannot come between.
        let (engine, (tell, told), (lease, released)) =
            (self.engine.clone(), oneshot::channel(), oneshot::channel());
        self.janitors.spawn(async move {
            let created = engine.api.create_container(None, config).await.map(|created| created.id);
            let id = created.as_ref().ok().cloned();
            let _ = (tell.send(created), released.await);
            if let Some(id) = id {
                engine.remove(&id).await;
            }
            let _ = files::remove(scratch.path());
        });
        let id = told.await?.context("cannot create a container (if the engine does not share this machine's files, use --backend local)")?;
        let options = AttachContainerOptions {
            stream: true,
            stdin: true,
            stdout: true,
            stderr: true,
            ..Default::default()
        };
        let streams = self.engine.api.attach_container(&id, Some(options)).await?;
        Ok(Container { id, streams, lease })
    }

    async fn configure(
        &self,
        sandbox: &Sandbox,
        scratch: &Path,
        shell: Option<Job>,
    ) -> Result<ContainerCreateBody> {
        let Root::Image(image) = &sandbox.system.root else { bail!("a container needs an image") };
        let find_launch = async || {
            let is_root = geteuid().is_root() || self.engine.is_rootless().await?;
            let user =
                if is_root { "0:0".to_owned() } else { format!("{}:{}", geteuid(), getegid()) };
            anyhow::Ok((Launcher::new()?, user))
        };
        let (launcher, user) = self.launch.get_or_try_init(find_launch).await?;
        let is_shell = shell.is_some();
        let setup = Setup {
            isolation: Isolation::Container,
            scratch: SCRATCH.into(),
            writable: sandbox.writable.clone(),
            emulator: sandbox.private_emulator().map(|_| Launcher::emulator_path()),
            shell,
        };
        Ok(ContainerCreateBody {
            image: Some(image.clone()),
            entrypoint: Some(launcher.command.clone()),
            cmd: Some(vec![worker::ARGUMENT.to_owned(), serde_json::to_string(&setup)?]),
            user: Some(user.clone()),
            hostname: Some(LABEL.to_owned()),
            working_dir: Some("/".to_owned()),
            labels: Some(labels()),
            healthcheck: Some(HealthConfig {
                test: Some(vec!["NONE".to_owned()]),
                ..Default::default()
            }),
            tty: Some(is_shell && std::io::stdin().is_terminal()),
            // If firstbad is killed, its worker's input closes, and the container removes itself.
            open_stdin: Some(true),
            stdin_once: Some(true),
            host_config: Some(HostConfig {
                auto_remove: Some(!is_shell),
                mounts: Some(mounts(sandbox, scratch, launcher)),
                ..walls(sandbox)
            }),
            ..Default::default()
        })
    }

    pub async fn close(&self) {
        self.janitors.finish().await;
    }
}

fn walls(sandbox: &Sandbox) -> HostConfig {
    let memory = i64::try_from(sandbox.memory.saturating_add(SPARE_MEMORY)).ok();
    // Root keeps its right to read any user's case. Everything it could write to is read-only.
    let mut capabilities = vec!["DAC_OVERRIDE"];
    let mut options = vec!["no-new-privileges", "label=disable"];
    if sandbox.private_emulator().is_some() {
        // The worker needs a user namespace to register it in, which the usual profiles forbid.
        capabilities.push("SETFCAP");
        options.extend(["seccomp=unconfined", "apparmor=unconfined"]);
    }
    let owned = |words: Vec<&str>| Some(words.into_iter().map(String::from).collect());
    HostConfig {
        network_mode: (!sandbox.is_build).then(|| "none".to_owned()),
        readonly_rootfs: Some(true),
        memory,
        memory_swap: memory,
        pids_limit: Some(sandbox.processes.saturating_add(SPARE_PROCESSES).min(1 << 22).into()),
        cap_drop: owned(vec!["ALL"]),
        cap_add: owned(capabilities),
        security_opt: owned(options),
        userns_mode: Some("host".to_owned()),
        init: Some(false),
        log_config: Some(HostConfigLogConfig { typ: Some("none".to_owned()), config: None }),
        ..Default::default()
    }
}

/// Toolchains and cases keep their paths, since a toolchain often cannot be moved.
fn mounts(sandbox: &Sandbox, scratch: &Path, launcher: &Launcher) -> Vec<Mount> {
    let mount = |source: &Path, target: &Path, read_only| Mount {
        typ: Some(MountType::BIND),
        source: Some(source.to_string_lossy().into_owned()),
        target: Some(target.to_string_lossy().into_owned()),
        read_only: Some(read_only),
        ..Default::default()
    };
    let in_place = |paths: &[PathBuf], read_only| {
        paths.iter().map(|path| mount(path, path, read_only)).collect::<Vec<_>>()
    };
    let mut mounts = vec![mount(scratch, SCRATCH.as_ref(), false)];
    mounts.extend(launcher.files.iter().map(|(source, target)| mount(source, target, true)));
    mounts.extend(
        sandbox.private_emulator().map(|program| mount(program, &Launcher::emulator_path(), true)),
    );
    mounts.extend(in_place(&sandbox.outermost_read_only(), true));
    mounts.extend(in_place(&sandbox.writable, false));
    mounts
}

fn labels() -> HashMap<String, String> {
    HashMap::from([
        (LABEL.to_owned(), "worker".to_owned()),
        (format!("{LABEL}.pid"), std::process::id().to_string()),
    ])
}

impl Engine {
    /// Returns once the container is gone, even if it was already removing itself.
    async fn remove(&self, container: &str) {
        let options = RemoveContainerOptions { force: true, v: true, ..Default::default() };
        let removed = self.api.remove_container(container, Some(options)).await;
        if let Err(bollard::errors::Error::DockerResponseServerError { status_code: 409, .. }) =
            removed
        {
            let options = WaitContainerOptions { condition: "removed".to_owned() };
            self.api.wait_container(container, Some(options)).next().await;
        }
    }
}
