//! Starts workers as child processes, confined by namespaces and Landlock.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt};
use tokio::process::Command;
use tokio::sync::oneshot;
use tokio_util::io::ReaderStream;

use super::pool::{CleanupTasks, Output, Worker};
use super::{Root, Sandbox};
use crate::exec::worker;
use crate::exec::worker::protocol::{Isolation, Setup, Task, View};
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
    /// Finds the strongest confinement that the kernel allows, by starting a worker under it.
    /// A failure to set that worker up, such as a full disk, says nothing of the kernel and is an error.
    pub async fn open(cache: &Cache) -> Result<Self> {
        let (cache, cleanup) = (cache.clone(), CleanupTasks::default());
        let mut local = Self { cache, confinement: Confinement::Namespaces, cleanup };
        if local.spawn(None)?.ready().await.is_err() {
            local.confinement = Confinement::Landlock;
            if !local.spawn(None)?.ready().await.is_ok_and(|ready| ready.has_landlock) {
                local.confinement = Confinement::None;
            }
        }
        Ok(local)
    }

    pub(super) fn check_can_change_root(&self) -> Result<()> {
        ensure!(
            self.confinement == Confinement::Namespaces,
            "this compiler needs a file system of its own, and the kernel allows no user namespaces; use --backend docker"
        );
        Ok(())
    }

    pub(super) async fn start(&self, sandbox: &Sandbox) -> Result<Worker> {
        let mut worker = self.spawn(Some(sandbox))?;
        worker.ready().await?;
        Ok(worker)
    }

    fn spawn(&self, sandbox: Option<&Sandbox>) -> Result<Worker> {
        let folder = self.cache.scratch()?;
        // In its own process group, the worker misses a Ctrl-C, which would look like a task dying.
        let mut child = command(&self.setup(sandbox, folder.path())?)?
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .context("cannot start a worker")?;
        let streams = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((input, data), stderr) = streams.context("the worker has no pipes")?;
        let output = (ReaderStream::with_capacity(data, 1 << 16).map_ok(Output::Data))
            .chain(ReaderStream::new(stderr).map_ok(Output::Diagnostic));
        let (lease, released) = oneshot::channel();
        self.cleanup.spawn(async move {
            let _ = released.await;
            // The worker's input is now closed, which makes it kill its task and exit.
            if tokio::time::timeout(Duration::from_secs(10), child.wait()).await.is_err() {
                let _ = child.kill().await;
            }
            let _ = files::remove(folder.path());
        });
        let (input, output) = (Box::pin(input), Box::pin(output.err_into()));
        Ok(Worker { input, output, container: None, _lease: lease, due: None })
    }

    pub(super) async fn shell(&self, sandbox: &Sandbox, task: Task) -> Result<u8> {
        let folder = self.cache.scratch()?;
        let setup = Setup { shell: Some(task), ..self.setup(Some(sandbox), folder.path())? };
        let status = command(&setup)?.kill_on_drop(true).status().await?;
        files::remove(folder.path())?;
        Ok(status.code().and_then(|code| code.try_into().ok()).unwrap_or(1))
    }

    fn setup(&self, sandbox: Option<&Sandbox>, folder: &Path) -> Result<Setup> {
        let make_folder = |name: &str| {
            let path = folder.join(name);
            fs_err::create_dir(&path).map(|()| path)
        };
        let work = make_folder("work")?;
        let (isolation, scratch) = match self.confinement {
            _ if sandbox.is_some_and(|sandbox| sandbox.is_build) => (Isolation::None, work),
            Confinement::Landlock | Confinement::None => (Isolation::Landlock, work),
            Confinement::Namespaces => {
                let root = match sandbox.map(|sandbox| &sandbox.system.root) {
                    Some(Root::Folder(root)) => Some((root.clone(), make_folder("root")?)),
                    _ => None,
                };
                let view = View {
                    root,
                    read_only: sandbox.map(Sandbox::read_only).unwrap_or_default(),
                    // A compiler that reads its build folder would change with each later build.
                    hidden: self.cache.area(Area::Builds),
                    scratch: work,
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
    // This link names the running binary even if a newer one has been installed at its path.
    let mut command = Command::new("/proc/self/exe");
    command.arg0("firstbad").arg(worker::ARGUMENT).arg(serde_json::to_string(setup)?);
    Ok(command)
}

#[tokio::test]
async fn a_vanished_scratch_folder_is_an_error_and_does_not_weaken_confinement() {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::open(Some(folder.path())).unwrap();
    files::remove(&cache.area(Area::Scratch)).unwrap();
    let error = Local::open(&cache).await.err().expect("there is no scratch folder");
    assert!(error.to_string().starts_with("cannot write to"), "{error:#}");
}
