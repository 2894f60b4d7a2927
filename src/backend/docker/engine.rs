//! Finding the engine as the `docker` command does.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use bollard::{API_DEFAULT_VERSION, Docker};
use serde_json::Value;

use crate::digest;

const DEFAULT_HOST: &str = "unix:///var/run/docker.sock";
const FIRST_ANSWER: Duration = Duration::from_secs(5);
/// For the headers of an answer. Loading a large image takes a while.
const LATER_ANSWERS: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct Engine {
    pub(super) api: Docker,
    pub host: String,
    pub version: String,
}

struct Endpoint {
    host: String,
    /// The folder of a context's key and certificates.
    tls: Option<PathBuf>,
}

impl Engine {
    pub async fn find() -> Result<Self> {
        let Endpoint { host, tls } = endpoint()?;
        let connect = async {
            let api = match tls {
                Some(folder) => {
                    let [key, cert, ca] =
                        ["key.pem", "cert.pem", "ca.pem"].map(|name| folder.join(name));
                    Docker::connect_with_ssl(&host, &key, &cert, &ca, 0, API_DEFAULT_VERSION)?
                }
                None => Docker::connect_with_host(&host)?,
            };
            let api = api.with_timeout(FIRST_ANSWER).negotiate_version().await?;
            let version = api.version().await?.version.unwrap_or_default();
            anyhow::Ok(Self { api: api.with_timeout(LATER_ANSWERS), host: host.clone(), version })
        };
        connect
            .await
            .map_err(|error| anyhow!("no Docker engine answers at {host}: {}", error.root_cause()))
    }

    /// Whether the engine's root is the user who started it.
    pub(super) async fn is_rootless(&self) -> Result<bool> {
        let options = self.api.info().await?.security_options.unwrap_or_default();
        Ok(options.iter().any(|option| option.contains("name=rootless")))
    }
}

/// DOCKER_HOST, else DOCKER_CONTEXT, else the current context, else the usual socket.
fn endpoint() -> Result<Endpoint> {
    let setting = |name| env::var(name).ok().filter(|value| !value.is_empty());
    if let Some(host) = setting("DOCKER_HOST") {
        let host = if host.contains("://") { host } else { format!("tcp://{host}") };
        return Ok(Endpoint { host, tls: None });
    }
    let config = (setting("DOCKER_CONFIG").map(PathBuf::from))
        .unwrap_or_else(|| dirs::home_dir().unwrap_or_default().join(".docker"));
    let context = setting("DOCKER_CONTEXT")
        .or_else(|| json_text(&config.join("config.json"), "/currentContext"));
    let Some(context) = context.filter(|context| context != "default") else {
        return Ok(Endpoint { host: DEFAULT_HOST.to_owned(), tls: None });
    };
    let folder = |kind| config.join("contexts").join(kind).join(digest::of_bytes(&context));
    let host = json_text(&folder("meta").join("meta.json"), "/Endpoints/docker/Host")
        .with_context(|| {
            format!("there is no Docker context `{context}` in {}", config.display())
        })?;
    Ok(Endpoint { host, tls: Some(folder("tls").join("docker")).filter(|folder| folder.is_dir()) })
}

fn json_text(file: &Path, pointer: &str) -> Option<String> {
    let document: Value = serde_json::from_slice(&std::fs::read(file).ok()?).ok()?;
    Some(document.pointer(pointer)?.as_str()?.to_owned()).filter(|text| !text.is_empty())
}
