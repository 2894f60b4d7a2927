//! Talking to workers, and keeping idle ones for the next task.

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

/// How long a worker may be silent. While a task runs, it sends a space now and then.
const PATIENCE: Duration = Duration::from_secs(120);

pub enum Output {
    Data(Bytes),
    Diagnostic(Bytes),
}

/// The two ends of a worker's standard streams.
pub struct Channel {
    pub input: Pin<Box<dyn AsyncWrite>>,
    pub output: Pin<Box<dyn Stream<Item = Result<Output>>>>,
    pub container: Option<String>,
    /// When this is dropped, its backend ends the worker and removes what it had.
    pub _lease: oneshot::Sender<()>,
}

pub struct Worker {
    pub channel: Channel,
}

impl Worker {
    pub async fn greet(channel: Channel) -> Result<(Self, Ready)> {
        let mut worker = Self { channel };
        let ready = worker.receive().await.context("the cell's environment did not start")?;
        Ok((worker, ready))
    }

    pub fn container(&self) -> Option<&str> {
        self.channel.container.as_deref()
    }

    pub async fn run(&mut self, task: &Task) -> Result<Reply> {
        let mut line = serde_json::to_vec(task)?;
        line.push(b'\n');
        let exchange = async {
            self.channel.input.write_all(&line).await?;
            self.channel.input.flush().await?;
            self.receive().await
        };
        exchange.await.context("lost the cell's environment")
    }

    async fn receive<T: DeserializeOwned>(&mut self) -> Result<T> {
        let (mut line, mut complaint) = (Vec::new(), Vec::new());
        while !line.ends_with(b"\n") {
            let output =
                timeout(PATIENCE, self.channel.output.next()).await.context("no answer in time")?;
            match output.transpose()? {
                Some(Output::Data(bytes)) => line.extend(bytes),
                Some(Output::Diagnostic(bytes)) => complaint.extend(bytes),
                None if complaint.is_empty() => bail!("it was ended from outside"),
                None => bail!("{}", String::from_utf8_lossy(&complaint).trim()),
            }
        }
        Ok(serde_json::from_slice(&line)?)
    }
}

pub struct Pool {
    /// The longest idle first.
    idle: RefCell<VecDeque<(Sandbox, Worker)>>,
    capacity: usize,
}

impl Pool {
    pub fn new(parallel: usize) -> Self {
        // Room for cases with limits of their own, which need containers of their own.
        Self { idle: RefCell::default(), capacity: parallel.saturating_mul(2) }
    }

    pub fn take(&self, sandbox: &Sandbox) -> Option<Worker> {
        let mut idle = self.idle.borrow_mut();
        let index = idle.iter().rposition(|(own, _)| own == sandbox)?;
        idle.remove(index).map(|(_, worker)| worker)
    }

    /// A worker that writes outside its scratch is not kept, since those folders may be replaced.
    pub fn give_back(&self, sandbox: &Sandbox, worker: Worker) {
        let mut idle = self.idle.borrow_mut();
        if sandbox.writable.is_empty() {
            idle.push_back((sandbox.clone(), worker));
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
