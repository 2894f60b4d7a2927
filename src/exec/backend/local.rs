//! Workers as child processes, confined by namespaces and Landlock.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt};
use tokio::process::Command;
use tokio::sync::oneshot;
use tokio_util::io::ReaderStream;

use super::pool::{Channel, CleanupTasks, Output, Worker};
use super::{Root, Sandbox};
use crate::exec::worker;
use crate::exec::worker::protocol::{Isolation, Ready, Setup, Task, View};
use crate::fetch::cache::{Area, Cache};
use crate::support::files;

pub struct Local {
    cache: Cache,
    pub confinement: Confinement,
    cleanup: CleanupTasks,
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
pub enum Confinement {
    #[strum(to_string = "confined by namespaces")]
    Namespaces,
    #[strum(
        to_string = "writes confined by Landlock; with no user namespaces, cells see other processes"
    )]
    Landlock,
    #[strum(
        to_string = "NOT confined: with no user namespaces or Landlock, a cell can change your files"
    )]
    None,
}

impl Local {
    /// Finds out what the kernel allows by trying it.
    pub async fn open(cache: &Cache) -> Self {
        let mut local = Self {
            cache: cache.clone(),
            confinement: Confinement::Namespaces,
            cleanup: CleanupTasks::default(),
        };
        if local.spawn(None).await.is_err() {
            local.confinement = Confinement::Landlock;
            if !local.spawn(None).await.is_ok_and(|(_, ready)| ready.has_landlock) {
                local.confinement = Confinement::None;
            }
        }
        local
    }

    pub(super) fn check_can_change_root(&self) -> Result<()> {
        ensure!(
            self.confinement == Confinement::Namespaces,
            "this compiler needs a file system of its own, and the kernel allows no user namespaces; use --backend docker"
        );
        Ok(())
    }

    pub(super) async fn start(&self, sandbox: &Sandbox) -> Result<Worker> {
        Ok(self.spawn(Some(sandbox)).await?.0)
    }

    async fn spawn(&self, sandbox: Option<&Sandbox>) -> Result<(Worker, Ready)> {
        let folder = self.cache.scratch()?;
        // In a group of its own, a worker does not take a Ctrl-C for its task's death.
        let mut child = command(&self.setup(sandbox, folder.path())?)?
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .context("cannot start a worker")?;
        let streams = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((input, data), complaints) = streams.context("the worker has no pipes")?;
        let output = (ReaderStream::with_capacity(data, 1 << 16).map_ok(Output::Data))
            .chain(ReaderStream::new(complaints).map_ok(Output::Diagnostic));
        let (lease, released) = oneshot::channel();
        self.cleanup.spawn(async move {
            let _ = released.await;
            // Its input has closed, upon which it ends its task and then itself.
            if tokio::time::timeout(Duration::from_secs(10), child.wait()).await.is_err() {
                let _ = child.kill().await;
            }
            let _ = files::remove(folder.path());
        });
        Worker::greet(Channel {
            input: Box::pin(input),
            output: Box::pin(output.err_into()),
            container: None,
            _lease: lease,
        })
        .await
    }

    pub(super) async fn shell(&self, sandbox: &Sandbox, task: Task) -> Result<u8> {
        let folder = self.cache.scratch()?;
        let setup = Setup { shell: Some(task), ..self.setup(Some(sandbox), folder.path())? };
        let status = command(&setup)?.kill_on_drop(true).status().await?;
        files::remove(folder.path())?;
        Ok(status.code().and_then(|code| code.try_into().ok()).unwrap_or(1))
    }

    fn setup(&self, sandbox: Option<&Sandbox>, folder: &Path) -> Result<Setup> {
        let made = |name: &str| {
            let path = folder.join(name);
            fs_err::create_dir(&path).map(|()| path)
        };
        let (isolation, scratch) = match self.confinement {
            _ if sandbox.is_some_and(|sandbox| sandbox.is_build) => {
                (Isolation::None, made("work")?)
            }
            Confinement::Landlock | Confinement::None => (Isolation::Landlock, made("work")?),
            Confinement::Namespaces => {
                let root = match sandbox.map(|sandbox| &sandbox.system.root) {
                    Some(Root::Folder(root)) => Some((root.clone(), made("root")?)),
                    _ => None,
                };
                let view = View {
                    root,
                    read_only: sandbox.map(Sandbox::read_only).unwrap_or_default(),
                    // A compiler that leans on its build folder would change with each later build.
                    hidden: self.cache.area(Area::Builds),
                    scratch: made("work")?,
                };
                (Isolation::Namespaces(view), self.cache.area(Area::Scratch))
            }
        };
        let emulator = sandbox.and_then(Sandbox::private_emulator).cloned();
        let writable = sandbox.map(|sandbox| sandbox.writable.clone()).unwrap_or_default();
        Ok(Setup { isolation, scratch, writable, emulator, shell: None })
    }

    pub async fn close(&self) {
        self.cleanup.finish().await;
    }
}

fn command(setup: &Setup) -> Result<Command> {
    // Unlike its path, this stays the running binary when a newer one is installed meanwhile.
    let mut command = Command::new("/proc/self/exe");
    command.arg0("firstbad").arg(worker::ARGUMENT).arg(serde_json::to_string(setup)?);
    Ok(command)
}
