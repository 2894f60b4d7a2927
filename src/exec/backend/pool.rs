//! Talks to workers, and keeps idle ones for the next task.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::pin::Pin;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use serde::de::DeserializeOwned;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::Sandbox;
use crate::exec::worker::protocol::{Ready, Reply, Task};

/// How long a worker may be silent. While a task runs, it sends spaces as a heartbeat.
const MAX_SILENCE: Duration = Duration::from_secs(120);

pub enum Output {
    Data(Bytes),
    Diagnostic(Bytes),
}

/// The connection to a worker process.
pub struct Worker {
    pub input: Pin<Box<dyn AsyncWrite>>,
    pub output: Pin<Box<dyn Stream<Item = Result<Output>>>>,
    pub container: Option<String>,
    /// When this is dropped, the backend stops the worker and removes its scratch folder.
    pub _lease: oneshot::Sender<()>,
}

impl Worker {
    /// Waits for a new worker's first message, which says that it has confined itself.
    pub async fn ready(&mut self) -> Result<Ready> {
        self.receive().await.context("the cell's environment did not start")
    }

    pub async fn run(&mut self, task: &Task) -> Result<Reply> {
        let mut line = serde_json::to_vec(task)?;
        line.push(b'\n');
        let exchange = async {
            self.input.write_all(&line).await?;
            self.input.flush().await?;
            self.receive().await
        };
        exchange.await.context("lost the cell's environment")
    }

    async fn receive<T: DeserializeOwned>(&mut self) -> Result<T> {
        let (mut line, mut stderr) = (Vec::new(), Vec::new());
        while !line.ends_with(b"\n") {
            let output =
                timeout(MAX_SILENCE, self.output.next()).await.context("no answer in time")?;
            match output.transpose()? {
                Some(Output::Data(bytes)) => line.extend(bytes),
                Some(Output::Diagnostic(bytes)) => stderr.extend(bytes),
                None if stderr.is_empty() => bail!("it was ended from outside"),
                None => bail!("{}", String::from_utf8_lossy(&stderr).trim()),
            }
        }
        Ok(serde_json::from_slice(&line)?)
    }
}

pub struct Pool {
    /// The worker that has been idle longest comes first.
    idle: RefCell<VecDeque<(Sandbox, Worker)>>,
    capacity: usize,
}

impl Pool {
    pub fn new(parallel: usize) -> Self {
        // The spare room is for cases with their own limits, which need separate containers.
        Self { idle: RefCell::default(), capacity: parallel.saturating_mul(2) }
    }

    pub fn take(&self, sandbox: &Sandbox) -> Option<Worker> {
        let mut idle = self.idle.borrow_mut();
        let index = idle.iter().rposition(|(own, _)| own == sandbox)?;
        idle.remove(index).map(|(_, worker)| worker)
    }

    /// A worker that writes outside its scratch is not kept, since those folders may be replaced.
    pub fn give_back(&self, sandbox: Sandbox, worker: Worker) {
        let mut idle = self.idle.borrow_mut();
        if sandbox.writable.is_empty() {
            idle.push_back((sandbox, worker));
        }
        if idle.len() > self.capacity {
            idle.pop_front();
        }
    }

    pub fn clear(&self) {
        self.idle.borrow_mut().clear();
    }
}

/// The tasks that clean up after workers.
#[derive(Default)]
pub struct CleanupTasks(RefCell<tokio::task::JoinSet<()>>);

impl CleanupTasks {
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let mut tasks = self.0.borrow_mut();
        while tasks.try_join_next().is_some() {}
        tasks.spawn(task);
    }

    pub async fn finish(&self) {
        let _ = timeout(Duration::from_secs(20), self.0.take().join_all()).await;
    }
}
