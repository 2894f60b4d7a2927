//! Finds the Docker engine in the same way as the `docker` command.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use bollard::models::SystemInfo;
use bollard::{API_DEFAULT_VERSION, Docker};
use serde_json::Value;
use tokio::sync::OnceCell;
use tokio::time::{sleep, timeout};

use super::ssh::Tunnel;
use crate::fetch::Fetcher;
use crate::model::Arch;
use crate::support::{cpu, digest, settings};

const DEFAULT_HOST: &str = "unix:///var/run/docker.sock";
const UPLOAD_SETTING: &str = "FIRSTBAD_UPLOAD";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const SSH_CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// The wait for a response's headers. It is long because loading a large image takes a while.
const HEADER_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct Engine {
    api: Docker,
    pub host: String,
    pub version: String,
    pub is_podman: bool,
    /// This is set once the engine is known not to share this machine's files.
    remote: Arc<OnceLock<Remote>>,
    traits: Arc<OnceCell<Traits>>,
    _tunnel: Option<Arc<Tunnel>>,
}

#[derive(Clone)]
pub struct Remote {
    /// Distinguishes the engine's machine from others.
    pub id: String,
    pub memory: u64,
}

impl Engine {
    /// Connects to the engine at `address`, or else to the one that the `docker` command would use.
    pub async fn find(address: Option<&str>) -> Result<Self> {
        let (host, tls) = endpoint(address)?;
        tracing::debug!("engine: connect to {}", Fetcher::shown(&host));
        let tunnel = host.starts_with("ssh://").then(|| Tunnel::open(&host)).transpose()?;
        let connect = async {
            let api = match (&tunnel, tls) {
                (Some(tunnel), _) => Docker::connect_with_host(&tunnel.address())?,
                (None, Some(folder)) => {
                    let [key, cert, ca] =
                        ["key.pem", "cert.pem", "ca.pem"].map(|name| folder.join(name));
                    Docker::connect_with_ssl(&host, &key, &cert, &ca, 0, API_DEFAULT_VERSION)?
                }
                (None, None) => Docker::connect_with_host(&host)?,
            };
            let wait = if tunnel.is_some() { SSH_CONNECT_TIMEOUT } else { CONNECT_TIMEOUT };
            let api = api.with_timeout(wait).negotiate_version().await?;
            let version = api.version().await?;
            let is_remote = !host.starts_with("unix:")
                || settings::text(UPLOAD_SETTING).is_some_and(|value| value == "1");
            let info = if is_remote { Some(api.info().await?) } else { None };
            anyhow::Ok((api.with_timeout(HEADER_TIMEOUT), version, info))
        };
        let (api, version, info) = connect.await.map_err(|error| {
            let cause = tunnel.as_ref().and_then(Tunnel::last_error);
            let cause = cause.unwrap_or_else(|| error.root_cause().to_string());
            anyhow!("no Docker engine answers at {host}: {cause}")
        })?;
        if let Some(arch) = info.as_ref().and_then(|info| info.architecture.as_ref()) {
            ensure!(
                arch.parse().ok() == Some(Arch::HOST),
                "the engine at {host} is {arch}, and cannot run this firstbad; run firstbad on that machine"
            );
        }
        let remote = info.map(|info| Remote {
            id: info.id.unwrap_or_default(),
            memory: info.mem_total.map_or(u64::MAX, i64::unsigned_abs),
        });
        let remote = Arc::new(remote.map(OnceLock::from).unwrap_or_default());
        let is_podman = version.components.iter().flatten().any(|own| own.name.contains("Podman"));
        let version = version.version.unwrap_or_default();
        Ok(Self {
            api,
            host,
            version,
            is_podman,
            remote,
            traits: Arc::default(),
            _tunnel: tunnel.map(Arc::new),
        })
    }

    pub fn remote(&self) -> Option<&Remote> {
        self.remote.get()
    }

    /// Treats an engine on this machine as remote from now on. Returns `false` if it already was.
    pub(super) fn stop_mounting(&self) -> bool {
        self.remote.set(Remote { id: cpu::CPU.identity.clone(), memory: u64::MAX }).is_ok()
    }

    /// Returns the client for one call, and logs that call for `--verbose`.
    pub(super) fn call(&self, action: &str, object: &str) -> &Docker {
        tracing::debug!("engine: {action} {object}");
        &self.api
    }

    pub(super) async fn answers_within(&self, time: Duration) -> bool {
        matches!(timeout(time, self.api.ping()).await, Ok(Ok(_)))
    }

    pub(super) async fn stops_answering(&self) {
        while self.answers_within(Duration::from_millis(1200)).await {
            sleep(Duration::from_millis(300)).await;
        }
    }

    pub async fn traits(&self) -> Result<Traits> {
        let read =
            async || anyhow::Ok(Traits::of(&self.call("read", "its settings").info().await?));
        self.traits.get_or_try_init(read).await.copied()
    }
}

/// The ways in which an engine may differ from a plain one.
#[derive(Clone, Copy)]
pub struct Traits {
    /// Its root is the user who started it.
    pub is_rootless: bool,
    pub is_snap: bool,
    pub is_desktop: bool,
    /// One name may stand for images of several architectures.
    pub has_containerd_store: bool,
    /// A helper process serves the files of its images, which makes every program slower to start.
    pub has_fuse: bool,
}

impl Traits {
    fn of(info: &SystemInfo) -> Self {
        let has = |field: &Option<String>, word| field.iter().any(|text| text.contains(word));
        let mut options = info.security_options.iter().flatten();
        let mut driver = info.driver_status.iter().flatten().flatten();
        Self {
            is_rootless: options.any(|option| option.contains("name=rootless")),
            is_snap: has(&info.docker_root_dir, "/snap/"),
            is_desktop: has(&info.operating_system, "Docker Desktop"),
            has_containerd_store: driver.any(|text| text.starts_with("io.containerd.snapshotter")),
            has_fuse: has(&info.driver, "fuse"),
        }
    }
}

/// Returns the engine's address, and the folder of its TLS key and certificates if it has one.
/// Tries `address`, DOCKER_HOST, DOCKER_CONTEXT, the current context and the default socket.
fn endpoint(address: Option<&str>) -> Result<(String, Option<PathBuf>)> {
    if let Some(host) = address.map(String::from).or_else(|| settings::text("DOCKER_HOST")) {
        let host = if host.contains("://") { host } else { format!("tcp://{host}") };
        return Ok((host, None));
    }
    let config = (settings::text("DOCKER_CONFIG").map(PathBuf::from))
        .unwrap_or_else(|| dirs::home_dir().unwrap_or_default().join(".docker"));
    let context = settings::text("DOCKER_CONTEXT")
        .or_else(|| json_text(&config.join("config.json"), "/currentContext"));
    let Some(context) = context.filter(|context| context != "default") else {
        return Ok((DEFAULT_HOST.to_owned(), None));
    };
    let folder = |kind| config.join("contexts").join(kind).join(digest::of_bytes(&context));
    let missing = || format!("there is no Docker context `{context}` in {}", config.display());
    let host = json_text(&folder("meta").join("meta.json"), "/Endpoints/docker/Host");
    let tls = Some(folder("tls").join("docker")).filter(|folder| folder.is_dir());
    Ok((host.with_context(missing)?, tls))
}

fn json_text(file: &Path, pointer: &str) -> Option<String> {
    let document: Value = serde_json::from_slice(&std::fs::read(file).ok()?).ok()?;
    Some(document.pointer(pointer)?.as_str()?.to_owned()).filter(|text| !text.is_empty())
}
