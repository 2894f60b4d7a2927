//! Finds the Docker engine in the same way as the `docker` command.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use bollard::{API_DEFAULT_VERSION, Docker};
use serde_json::Value;
use tokio::time::{sleep, timeout};

use crate::fetch::Fetcher;
use crate::model::Arch;
use crate::support::digest;

const DEFAULT_HOST: &str = "unix:///var/run/docker.sock";
const UPLOAD_SETTING: &str = "FIRSTBAD_UPLOAD";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// The wait for a response's headers. It is long because loading a large image takes a while.
const HEADER_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct Engine {
    api: Docker,
    pub host: String,
    pub version: String,
    /// This is `None` if the engine shares this machine's files.
    pub remote: Option<Remote>,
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
        let connect = async {
            let api = match tls {
                Some(folder) => {
                    let [key, cert, ca] =
                        ["key.pem", "cert.pem", "ca.pem"].map(|name| folder.join(name));
                    Docker::connect_with_ssl(&host, &key, &cert, &ca, 0, API_DEFAULT_VERSION)?
                }
                None => Docker::connect_with_host(&host)?,
            };
            let api = api.with_timeout(CONNECT_TIMEOUT).negotiate_version().await?;
            let version = api.version().await?.version.unwrap_or_default();
            let is_remote = !host.starts_with("unix:")
                || env::var(UPLOAD_SETTING).is_ok_and(|value| value == "1");
            let info = if is_remote { Some(api.info().await?) } else { None };
            anyhow::Ok((api.with_timeout(HEADER_TIMEOUT), version, info))
        };
        let (api, version, info) = connect.await.map_err(|error| {
            anyhow!("no Docker engine answers at {host}: {}", error.root_cause())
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
        Ok(Self { api, host, version, remote })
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

    /// Whether the engine's root is the user who started it.
    pub(super) async fn is_rootless(&self) -> Result<bool> {
        let info = self.call("read", "its settings").info().await?;
        let options = info.security_options.unwrap_or_default();
        Ok(options.iter().any(|option| option.contains("name=rootless")))
    }
}

/// Returns the engine's address, and the folder of its TLS key and certificates if it has one.
/// Tries `address`, DOCKER_HOST, DOCKER_CONTEXT, the current context and the default socket.
fn endpoint(address: Option<&str>) -> Result<(String, Option<PathBuf>)> {
    let setting = |name| env::var(name).ok().filter(|value| !value.is_empty());
    if let Some(host) = address.map(String::from).or_else(|| setting("DOCKER_HOST")) {
        let host = if host.contains("://") { host } else { format!("tcp://{host}") };
        return Ok((host, None));
    }
    let config = (setting("DOCKER_CONFIG").map(PathBuf::from))
        .unwrap_or_else(|| dirs::home_dir().unwrap_or_default().join(".docker"));
    let context = setting("DOCKER_CONTEXT")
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
