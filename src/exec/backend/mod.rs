//! The backends, which run tasks either in Docker containers or confined on this machine.

mod docker;
mod emulator;
mod local;
mod pool;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Result, anyhow};
use tokio::sync::OnceCell;

use super::worker::protocol::Task;
use crate::fetch::Fetcher;
use crate::fetch::cache::{Cache, Installed};
use crate::fetch::debian::Packages;
use crate::model::{Arch, TaskOutput, ToolchainError, ToolchainResult};
use crate::support::concurrency::OnceMap;
use crate::support::{cpu, digest, system};
use docker::{Docker, debian_tag};
pub use docker::{Engine, Image, Remote, Traits};
pub use emulator::Emulator;
pub use local::{Confinement, Local};
use pool::Pool;
pub use pool::Worker;

const BASE_SUITE: &str = "bookworm";
const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

type SystemResult = ToolchainResult<Rc<System>>;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Choice {
    /// Docker where an engine answers, else local
    Auto,
    Docker,
    Local,
}

pub struct Backend {
    kind: Kind,
    pool: Pool,
    systems: OnceMap<Packages, SystemResult>,
    emulator: OnceCell<ToolchainResult<Emulator>>,
    /// Tells the user which backend was chosen, and why.
    pub description: String,
}

enum Kind {
    Docker(Box<Docker>),
    Local(Local),
    /// Docker was asked for, and no engine answers.
    Absent(String),
}

/// The operating system around a compiler.
#[derive(PartialEq)]
pub struct System {
    root: Root,
    pub arch: Arch,
    emulator: Option<Emulator>,
    /// PATH, and whatever else an image sets.
    pub env: BTreeMap<String, String>,
    /// A digest of everything about the system that could change a result.
    pub identity: String,
}

#[derive(PartialEq)]
enum Root {
    Host,
    Folder(PathBuf),
    Image {
        id: String,
        /// A folder with the same files, if the engine serves those quicker than its own.
        unpacked: Option<PathBuf>,
    },
}

/// What a worker can see and do. Tasks with equal sandboxes share workers.
#[derive(Clone, PartialEq)]
pub struct Sandbox {
    pub system: Rc<System>,
    /// Read-only paths whose contents stay the same from run to run.
    pub toolchain: Vec<PathBuf>,
    /// A folder that can be mounted whole in place of the toolchain's paths that are in it, so that
    /// several toolchains share workers.
    pub shared: Option<PathBuf>,
    /// Read-only paths that may change between runs, such as cases.
    pub inputs: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// The writable paths that have to be on this machine after the task.
    pub products: Vec<PathBuf>,
    /// Builds are the user's own recipes, so they have network access and no local sandbox.
    pub is_build: bool,
    pub memory: u64,
    pub processes: u32,
}

impl Backend {
    /// `engine` is the address of a Docker engine to use in place of the usual one.
    pub async fn open(
        choice: Choice,
        engine: Option<&str>,
        cache: &Cache,
        parallel: usize,
    ) -> Result<Self> {
        let local = async |why: &str| -> Result<_> {
            let local = Local::open(cache).await?;
            let description = format!("local ({why}{})", local.confinement);
            Ok((Kind::Local(local), description))
        };
        let (kind, description) = match choice {
            Choice::Local => local("").await?,
            Choice::Auto | Choice::Docker => match Engine::find(engine).await {
                Ok(engine) => {
                    let Engine { host, version, .. } = &engine;
                    let place = engine.remote().map(|_| format!(" at {host}, by upload"));
                    let description =
                        format!("docker (engine {version}{})", place.unwrap_or_default());
                    (Kind::Docker(Box::new(Docker::new(engine, cache))), description)
                }
                Err(_) if choice == Choice::Auto => local("no Docker engine answers; ").await?,
                Err(error) => {
                    let reason = format!("{error:#}; start the engine, or use --backend local");
                    (Kind::Absent(reason), "docker (no engine answers)".to_owned())
                }
            },
        };
        let (systems, emulator) = Default::default();
        Ok(Self { kind, pool: Pool::new(parallel), systems, emulator, description })
    }

    pub fn name(&self) -> &'static str {
        if self.is_local() { "local" } else { "docker" }
    }

    pub fn is_local(&self) -> bool {
        matches!(self.kind, Kind::Local(_))
    }

    pub fn remote(&self) -> Option<&Remote> {
        self.engine().ok()?.remote()
    }

    pub fn engine(&self) -> Result<&Engine> {
        match &self.kind {
            Kind::Docker(docker) => Ok(&docker.engine),
            Kind::Local(_) => Err(anyhow!("an image needs a Docker engine; use --backend docker")),
            Kind::Absent(reason) => Err(anyhow!("{reason}")),
        }
    }

    /// Returns the usual system with some more packages. On the local backend, that is this machine.
    pub async fn base_system(
        &self,
        fetcher: &Fetcher,
        arch: Arch,
        names: &[String],
    ) -> SystemResult {
        if let Some(packages) = self.base_packages(arch, names) {
            return self.debian_system(fetcher, &packages).await;
        }
        self.system(fetcher, Root::Host, arch, BTreeMap::new(), &system::identity()).await
    }

    /// The packages that [`Self::base_system`] is made of, unless it is this machine.
    pub fn base_packages(&self, arch: Arch, names: &[String]) -> Option<Packages> {
        (!self.is_local() || arch != Arch::HOST).then(|| Packages::system(BASE_SUITE, arch, names))
    }

    /// Describes the download that [`Self::debian_system`] would start, if it needs one.
    pub async fn pending_system(
        &self,
        fetcher: &Fetcher,
        packages: &Packages,
    ) -> ToolchainResult<Option<String>> {
        let is_there = match &self.kind {
            Kind::Local(local) => {
                local.check_can_change_root()?;
                fetcher.pending_debian(packages).await?.is_none()
            }
            _ => self.engine()?.image(&debian_tag(fetcher, packages)).await?.is_some(),
        };
        match is_there {
            true => self.pending_emulator(fetcher, packages.arch).await,
            false => Ok(Some(format!("download {packages}"))),
        }
    }

    /// Describes the download of the emulator that an architecture needs, if it needs one.
    pub async fn pending_emulator(
        &self,
        fetcher: &Fetcher,
        arch: Arch,
    ) -> ToolchainResult<Option<String>> {
        if arch == Arch::HOST || Emulator::find_for(self.remote().is_some())?.is_some() {
            return Ok(None);
        }
        fetcher.pending_debian(&Emulator::packages()).await
    }

    pub async fn debian_system(&self, fetcher: &Fetcher, packages: &Packages) -> SystemResult {
        let arch = packages.arch;
        let make = async {
            // Without an emulator, the download would be for nothing.
            self.emulator(fetcher, arch).await?;
            let Kind::Local(local) = &self.kind else {
                let engine = self.engine()?;
                let image = engine.debian_image(fetcher, packages).await?;
                let unpacked = engine.quicker_copy(&image, packages.entry(&fetcher.cache)).await?;
                let root = Root::Image { id: image.id.clone(), unpacked };
                return self.system(fetcher, root, arch, image.env, &image.id).await;
            };
            local.check_can_change_root()?;
            let Installed { path, digest } = fetcher.debian(packages).await?;
            self.system(fetcher, Root::Folder(path), arch, BTreeMap::new(), &digest).await
        };
        self.systems.get(packages.clone(), Box::pin(make)).await
    }

    pub async fn image_system(&self, fetcher: &Fetcher, image: Image, arch: Arch) -> SystemResult {
        if image.port != arch.port() {
            let found = image.port;
            return Err(ToolchainError::Fault(format!(
                "wrong architecture: the image is for {found}, not {arch}; correct the source's `arch`"
            )));
        }
        let root = Root::Image { id: image.id.clone(), unpacked: None };
        self.system(fetcher, root, arch, image.env, &image.id).await
    }

    async fn system(
        &self,
        fetcher: &Fetcher,
        root: Root,
        arch: Arch,
        mut env: BTreeMap<String, String>,
        contents: &str,
    ) -> SystemResult {
        let emulator = self.emulator(fetcher, arch).await?;
        env.entry("PATH".to_owned()).or_insert_with(|| SYSTEM_PATH.to_owned());
        let emulation = emulator.as_ref().map(|emulator| &emulator.digest);
        let machine = self.remote().map_or(&cpu::CPU.identity, |remote| &remote.id);
        let identity = digest::of(&(self.name(), contents, emulation, machine));
        Ok(Rc::new(System { root, arch, emulator, env, identity }))
    }

    async fn emulator(&self, fetcher: &Fetcher, arch: Arch) -> ToolchainResult<Option<Emulator>> {
        if arch == Arch::HOST {
            return Ok(None);
        }
        let provide = || Box::pin(Emulator::provide(fetcher, self.remote().is_some()));
        self.emulator.get_or_init(provide).await.clone().map(Some)
    }

    /// Runs a task. An `Err` means that the backend failed, never that the task did.
    pub async fn run(&self, sandbox: &Sandbox, task: &Task) -> Result<TaskOutput> {
        self.run_on(self.worker(sandbox).await?, sandbox, task).await
    }

    /// The same, with a worker that has been started for that sandbox.
    pub async fn run_on(
        &self,
        worker: Worker,
        sandbox: &Sandbox,
        task: &Task,
    ) -> Result<TaskOutput> {
        let pooled = self.pooled(sandbox);
        // Whatever killed this worker may have killed the idle ones too.
        let (worker, reply) =
            self.pool.run(worker, &pooled, task).await.inspect_err(|_| self.pool.clear())?;
        if let (Kind::Docker(docker), true) = (&self.kind, sandbox.has_products()) {
            Box::pin(docker.collect(&worker, sandbox)).await?;
        }
        if !reply.must_exit {
            self.pool.give_back(pooled, worker);
        }
        reply.result.map_err(anyhow::Error::msg)
    }

    /// Starts a worker ahead of its task. Errors are ignored, since the task will meet them again.
    pub async fn warm_up(&self, sandbox: &Sandbox) {
        if let Ok(worker) = self.worker(sandbox).await {
            self.pool.give_back(self.pooled(sandbox), worker);
        }
    }

    /// Returns what a worker has to match in order to serve a sandbox.
    fn pooled(&self, sandbox: &Sandbox) -> Sandbox {
        let toolchain = if self.remote().is_some() {
            sandbox.toolchain.clone()
        } else {
            sandbox.mounted_toolchain()
        };
        Sandbox { toolchain, ..sandbox.clone() }
    }

    /// Takes an idle worker, or else starts one.
    pub async fn worker(&self, sandbox: &Sandbox) -> Result<Worker> {
        if let Some(idle) = self.pool.take(&self.pooled(sandbox)).await {
            return Ok(idle);
        }
        match &self.kind {
            Kind::Docker(docker) => Box::pin(docker.start(sandbox)).await,
            Kind::Local(local) => Box::pin(local.start(sandbox)).await,
            Kind::Absent(reason) => Err(anyhow!("{reason}")),
        }
    }

    /// Runs a shell on this terminal, starting with the task's script. Returns its exit status.
    pub async fn shell(&self, sandbox: &Sandbox, task: Task) -> Result<u8> {
        match &self.kind {
            Kind::Docker(docker) => docker.shell(sandbox, task).await,
            Kind::Local(local) => local.shell(sandbox, task).await,
            Kind::Absent(reason) => Err(anyhow!("{reason}")),
        }
    }

    /// Removes the containers of dead runs.
    pub async fn sweep(&self) -> Result<()> {
        match &self.kind {
            Kind::Docker(docker) => docker.sweep().await,
            Kind::Local(_) | Kind::Absent(_) => Ok(()),
        }
    }

    /// Returns when no worker or container is left.
    pub async fn close(&self) {
        self.pool.clear();
        match &self.kind {
            Kind::Docker(docker) => docker.close().await,
            Kind::Local(local) => local.close().await,
            Kind::Absent(_) => {}
        }
    }
}

impl Sandbox {
    fn private_emulator(&self) -> Option<&PathBuf> {
        let emulator = self.system.emulator.as_ref()?;
        (!emulator.is_registered).then_some(&emulator.program)
    }

    fn has_products(&self) -> bool {
        !self.products.is_empty()
    }

    fn mounted_toolchain(&self) -> Vec<PathBuf> {
        outermost(&[&self.toolchain[..], self.shared.as_slice()].concat())
    }

    fn read_only(&self) -> Vec<PathBuf> {
        outermost(&[&self.mounted_toolchain()[..], &self.inputs].concat())
    }
}

/// Drops each path that is inside another of the paths.
fn outermost(paths: &[PathBuf]) -> Vec<PathBuf> {
    let mut paths = paths.to_owned();
    paths.sort();
    paths.dedup_by(|inner, outer| inner.starts_with(outer));
    paths
}
