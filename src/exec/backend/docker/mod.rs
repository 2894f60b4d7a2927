//! Workers in containers.

mod direct_socket;
mod engine;
mod image;
mod launcher;
mod prune;
mod terminal;
mod upload;

use std::cell::Cell;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use bollard::container::{AttachContainerResults, LogOutput};
use bollard::models::{
    ContainerCreateBody, HealthConfig, HostConfig, HostConfigLogConfig, Mount, MountType,
};
use bollard::query_parameters::AttachContainerOptions;
use bytesize::MIB;
use futures_util::TryStreamExt;
use nix::unistd::{getegid, geteuid};
use tempfile::TempDir;
use tokio::sync::{OnceCell, oneshot};

use super::pool::{Channel, CleanupTasks, Output, Worker};
use super::{Root, Sandbox};
use crate::exec::worker;
use crate::exec::worker::protocol::{Isolation, Setup, Task};
use crate::fetch::cache::Cache;
use direct_socket::DirectSocket;
pub use engine::{Engine, Remote};
pub use image::Image;
use launcher::Launcher;
use upload::Layers;

/// On every container and image that firstbad makes.
const LABEL: &str = "firstbad";
/// Not `/scratch`, under which many clusters keep their users' files.
const SCRATCH: &str = "/firstbad-scratch";

/// The worker enforces a task's limits. The container's stand behind them, and leave it room.
const SPARE_MEMORY: u64 = 32 * MIB;
const SPARE_PROCESSES: u32 = 256;

/// How long an engine that has gone is waited for, and then how long it is left alone.
const RESTART: Duration = Duration::from_secs(10);
const ABSENCE: Duration = Duration::from_secs(30);

pub struct Docker {
    pub engine: Engine,
    cache: Cache,
    /// How to start a worker, and as which user.
    launch: OnceCell<(Launcher, String)>,
    hosts: OnceCell<TempDir>,
    cleanup: CleanupTasks,
    layers: Layers,
    given_up: Cell<Option<Instant>>,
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
            hosts: OnceCell::new(),
            cleanup: CleanupTasks::default(),
            layers: Layers::default(),
            given_up: Cell::new(None),
        }
    }

    pub async fn start(&self, sandbox: &Sandbox) -> Result<Worker> {
        ensure!(
            self.is_there().await,
            "the Docker engine at {} has stopped answering; start it again",
            self.engine.host
        );
        let scratch = self.cache.scratch()?;
        let direct_socket = DirectSocket::offer(scratch.path()).ok();
        let Container { id, streams, lease } = self.create(sandbox, scratch, None).await?;
        self.run(&id).await?;
        let output = streams.output.err_into().map_ok(|output| match output {
            LogOutput::StdErr { message } => Output::Diagnostic(message),
            other => Output::Data(other.into_bytes()),
        });
        let channel = Channel {
            input: streams.input,
            output: Box::pin(output),
            container: Some(id),
            _lease: lease,
        };
        let (mut worker, _) = Worker::greet(channel).await?;
        if let Some(direct_socket) = direct_socket {
            worker.channel = direct_socket.take(worker.channel)?;
        }
        Ok(worker)
    }

    /// An engine that restarts costs no cell, and one that stays away does not delay each of them.
    async fn is_there(&self) -> bool {
        let asked = Instant::now();
        while self.given_up.get().is_none_or(|then| then.elapsed() > ABSENCE) {
            if self.engine.answers_within(RESTART).await {
                return true;
            }
            if asked.elapsed() >= RESTART {
                self.given_up.set(Some(Instant::now()));
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        false
    }

    /// Brings back what a build has made, unless it is on this machine already.
    pub async fn collect(&self, worker: &Worker, sandbox: &Sandbox) -> Result<()> {
        let Some(container) = worker.container().filter(|_| self.engine.remote.is_some()) else {
            return Ok(());
        };
        for path in &sandbox.products {
            let downloaded = self.download(container, path).await;
            downloaded.with_context(|| format!("cannot download {}", path.display()))?;
        }
        Ok(())
    }

    pub async fn shell(&self, sandbox: &Sandbox, task: Task) -> Result<u8> {
        let container = self.create(sandbox, self.cache.scratch()?, Some(task)).await?;
        self.run(&container.id).await?;
        let api = self.engine.call("connect the terminal to", &container.id);
        terminal::connect(api, &container.id, container.streams).await
    }

    async fn run(&self, container: &str) -> Result<()> {
        self.engine
            .call("start", container)
            .start_container(container, None)
            .await
            .context("cannot start a container")
    }

    async fn create(
        &self,
        sandbox: &Sandbox,
        scratch: TempDir,
        shell: Option<Task>,
    ) -> Result<Container> {
        let config = self.configure(sandbox, scratch.path(), shell).await?;
        let (id, lease) = self.lease(config, Some(scratch)).await?;
        if self.engine.remote.is_some() && sandbox.is_build {
            Box::pin(self.upload_build_folders(&id, sandbox)).await?;
        }
        let options = AttachContainerOptions {
            stream: true,
            stdin: true,
            stdout: true,
            stderr: true,
            ..Default::default()
        };
        let streams =
            self.engine.call("attach to", &id).attach_container(&id, Some(options)).await?;
        Ok(Container { id, streams, lease })
    }

    async fn configure(
        &self,
        sandbox: &Sandbox,
        scratch: &Path,
        shell: Option<Task>,
    ) -> Result<ContainerCreateBody> {
        let Root::Image(image) = &sandbox.system.root else { bail!("a container needs an image") };
        let is_remote = self.engine.remote.is_some();
        let find_launch = async || {
            let is_root = geteuid().is_root() || is_remote || self.engine.is_rootless().await?;
            let user =
                if is_root { "0:0".to_owned() } else { format!("{}:{}", geteuid(), getegid()) };
            anyhow::Ok((Launcher::new()?, user))
        };
        let (launcher, user) = self.launch.get_or_try_init(find_launch).await?;
        let (image, mut mounts) = match is_remote {
            true => (
                Box::pin(self.with_uploads(image, sandbox, launcher)).await?,
                vec![scratch_volume()],
            ),
            false => (image.clone(), mounts(sandbox, scratch, launcher)),
        };
        // An engine is slow to set up even the network `none`, which a cell can do without.
        let skips_networking = !is_remote && !sandbox.is_build;
        if skips_networking {
            mounts.push(bind(&self.hosts_file().await?, "/etc/hosts".as_ref(), true));
        }
        let is_shell = shell.is_some();
        let setup = Setup {
            isolation: Isolation::Container,
            scratch: SCRATCH.into(),
            writable: sandbox.writable.clone(),
            emulator: sandbox.private_emulator().map(|_| Launcher::emulator_path()),
            shell,
        };
        Ok(ContainerCreateBody {
            image: Some(image),
            entrypoint: Some(launcher.command.clone()),
            cmd: Some(vec![worker::ARGUMENT.to_owned(), serde_json::to_string(&setup)?]),
            user: Some(user.clone()),
            hostname: Some(LABEL.to_owned()),
            network_disabled: Some(skips_networking),
            working_dir: Some("/".to_owned()),
            labels: Some(self.labels()),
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
                mounts: Some(mounts),
                readonly_rootfs: Some(!(is_remote && sandbox.is_build)),
                ..restrictions(sandbox)
            }),
            ..Default::default()
        })
    }

    /// An engine writes one only for a container whose network it sets up.
    async fn hosts_file(&self) -> Result<PathBuf> {
        let write = async || {
            let folder = self.cache.scratch()?;
            fs_err::write(folder.path().join("hosts"), "127.0.0.1 localhost\n::1 localhost\n")?;
            anyhow::Ok(folder)
        };
        Ok(self.hosts.get_or_try_init(write).await?.path().join("hosts"))
    }
}

fn restrictions(sandbox: &Sandbox) -> HostConfig {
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
    let in_place = |paths: &[PathBuf], read_only| {
        paths.iter().map(|path| bind(path, path, read_only)).collect::<Vec<_>>()
    };
    let mut mounts = vec![bind(scratch, SCRATCH.as_ref(), false)];
    mounts.extend(
        launcher.files_for(sandbox).iter().map(|(source, target)| bind(source, target, true)),
    );
    mounts.extend(in_place(&sandbox.read_only(), true));
    mounts.extend(in_place(&sandbox.writable, false));
    mounts
}

fn bind(source: &Path, target: &Path, read_only: bool) -> Mount {
    Mount {
        typ: Some(MountType::BIND),
        source: Some(source.to_string_lossy().into_owned()),
        target: Some(target.to_string_lossy().into_owned()),
        read_only: Some(read_only),
        ..Default::default()
    }
}

/// It has no name, so it goes with its container.
fn scratch_volume() -> Mount {
    Mount { typ: Some(MountType::VOLUME), target: Some(SCRATCH.to_owned()), ..Default::default() }
}
