//! Reaches an engine over SSH as the `docker` command does: each connection is one run of
//! `docker system dial-stdio` on the other machine.

use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use reqwest::Url;
use tempfile::TempDir;

use crate::support::files;

const SOCKET: &str = "engine.sock";
const LOG: &str = "ssh.log";

/// A socket in a private folder, whose connections lead to the other machine.
pub struct Tunnel(TempDir);

impl Tunnel {
    /// `address` is `ssh://[USER@]HOST[:PORT][/SOCKET]`.
    pub fn open(address: &str) -> Result<Self> {
        let arguments = ssh_arguments(address)
            .with_context(|| format!("`{address}` is not like ssh://USER@HOST:PORT"))?;
        which::which("ssh").context("an ssh:// engine needs ssh, which is not on PATH")?;
        let private = std::fs::Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("firstbad-").permissions(private).tempdir()?;
        let listener = UnixListener::bind(folder.path().join(SOCKET))?;
        let log = folder.path().join(LOG);
        std::thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let (arguments, log) = (arguments.clone(), log.clone());
                std::thread::spawn(move || relay(connection, &arguments, &log));
            }
        });
        Ok(Self(folder))
    }

    pub fn address(&self) -> String {
        format!("unix://{}", self.0.path().join(SOCKET).display())
    }

    /// The last thing that ssh or the other machine has complained of.
    pub fn last_error(&self) -> Option<String> {
        let log = files::tail(&self.0.path().join(LOG), 4096);
        log.lines().rfind(|line| !line.trim().is_empty()).map(String::from)
    }
}

fn ssh_arguments(address: &str) -> Option<Vec<String>> {
    let url = Url::parse(address).ok()?;
    // There may be many connections at once, so none of them can ask for a password.
    let mut words =
        ["-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=20"].map(String::from).to_vec();
    words.extend((!url.username().is_empty()).then(|| format!("-l{}", url.username())));
    words.extend(url.port().map(|port| format!("-p{port}")));
    words.extend(["--", url.host_str()?.trim_matches(['[', ']']), "docker"].map(String::from));
    if url.path().len() > 1 {
        words.push(shlex::try_quote(&format!("--host=unix://{}", url.path())).ok()?.into_owned());
    }
    words.extend(["system", "dial-stdio"].map(String::from));
    Some(words)
}

fn relay(connection: UnixStream, arguments: &[String], log: &Path) -> std::io::Result<()> {
    // In its own process group, ssh misses a Ctrl-C, so containers can still be removed after one.
    let mut ssh = Command::new("ssh")
        .args(arguments)
        .process_group(0)
        .stdin(OwnedFd::from(connection.try_clone()?))
        .stdout(OwnedFd::from(connection))
        .stderr(std::fs::File::options().create(true).append(true).open(log)?)
        .spawn()?;
    ssh.wait().map(drop)
}
