//! Connects this process's standard streams to a container's.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use bollard::Docker;
use bollard::container::{AttachContainerResults, LogOutput};
use bollard::errors::Error::DockerContainerWaitError;
use bollard::query_parameters::ResizeContainerTTYOptions;
use futures_util::{StreamExt, TryStreamExt};
use nix::sys::termios::{SetArg, Termios, cfmakeraw, tcgetattr, tcsetattr};
use tokio::io::AsyncWriteExt;
use tokio::signal::unix::{SignalKind, signal};

/// Returns the container's exit status.
pub async fn connect(api: &Docker, container: &str, streams: AttachContainerResults) -> Result<u8> {
    let AttachContainerResults { mut input, mut output } = streams;
    let _raw = io::stdin().is_terminal().then(RawMode::enter).transpose()?;
    tokio::spawn(async move {
        let _ = tokio::io::copy(&mut tokio::io::stdin(), &mut input).await;
        let _ = input.shutdown().await;
    });
    let mut resized = signal(SignalKind::window_change())?;
    let follow_size = async {
        loop {
            if let Some((rows, columns)) = console::Term::stdout().size_checked() {
                let size = ResizeContainerTTYOptions { h: rows.into(), w: columns.into() };
                let _ = api.resize_container_tty(container, size).await;
            }
            resized.recv().await;
        }
    };
    let relay = async {
        while let Some(chunk) = output.try_next().await? {
            let _ = match chunk {
                LogOutput::StdErr { message } => io::stderr().write_all(&message),
                other => io::stdout().write_all(other.as_ref()).and_then(|()| io::stdout().flush()),
            };
        }
        anyhow::Ok(())
    };
    tokio::select! {
        relayed = relay => relayed?,
        () = follow_size => {}
    }
    match api.wait_container(container, None).next().await {
        Some(Err(DockerContainerWaitError { code, .. })) => Ok(code.try_into().unwrap_or(1)),
        Some(Err(error)) => Err(error.into()),
        _ => Ok(0),
    }
}

/// Keeps the terminal in raw mode, so that every key reaches the container, until it is dropped.
struct RawMode(Termios);

impl RawMode {
    fn enter() -> nix::Result<Self> {
        let usual = tcgetattr(io::stdin())?;
        let mut raw = usual.clone();
        cfmakeraw(&mut raw);
        tcsetattr(io::stdin(), SetArg::TCSANOW, &raw)?;
        Ok(Self(usual))
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        let _ = tcsetattr(io::stdin(), SetArg::TCSANOW, &self.0);
    }
}
