//! A socket straight to a worker, since the engine's relay adds about 5% to a small cell's time.

use std::fs::File;
use std::future::ready;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use anyhow::Result;
use futures_util::{StreamExt, stream};
use tokio::net::UnixStream;
use tokio_util::io::ReaderStream;

use crate::exec::backend::pool::{Output, Worker};
use crate::exec::worker::protocol::DIRECT_SOCKET;

pub struct DirectSocket {
    listener: UnixListener,
    path: PathBuf,
}

impl DirectSocket {
    pub fn offer(scratch: &Path) -> io::Result<Self> {
        // A socket's address holds about 100 bytes, and the cache may lie deeper than that.
        let folder = File::open(scratch)?;
        let listener =
            UnixListener::bind(format!("/proc/self/fd/{}/{DIRECT_SOCKET}", folder.as_raw_fd()))?;
        listener.set_nonblocking(true)?;
        Ok(Self { listener, path: scratch.join(DIRECT_SOCKET) })
    }

    /// Switches a ready worker to the socket. A worker on another kernel cannot have connected, and
    /// keeps using the engine's relay.
    pub fn take(self, relay: Worker) -> Result<Worker> {
        fs_err::remove_file(&self.path)?;
        let socket = match self.listener.accept() {
            Ok((socket, _)) => socket,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(relay),
            Err(error) => return Err(error.into()),
        };
        socket.set_nonblocking(true)?;
        let (replies, requests) = UnixStream::from_std(socket)?.into_split();
        // Keep reading the relay, which reports a dying worker's error or the loss of the engine.
        let replies = ReaderStream::new(replies)
            .filter_map(|bytes| ready(bytes.ok()))
            .map(|bytes| Some(Ok(Output::Data(bytes))));
        let relayed = relay.output.map(Some).chain(stream::once(ready(None)));
        let output = stream::select(replies, relayed)
            .take_while(|item| ready(item.is_some()))
            .filter_map(ready);
        Ok(Worker { input: Box::pin(requests), output: Box::pin(output), ..relay })
    }
}
