//! Creates and removes containers, including those that dead runs have left behind.

use std::collections::HashMap;

use anyhow::{Context, Result};
use bollard::errors::Error::DockerResponseServerError;
use bollard::models::{ContainerCreateBody, ContainerSummary};
use bollard::query_parameters::{
    CreateContainerOptions, ListContainersOptions, ListImagesOptions, RemoveContainerOptions,
    WaitContainerOptions,
};
use futures_util::StreamExt;
use tempfile::TempDir;
use tokio::sync::oneshot;

use super::{Docker, Engine, LABEL};
use crate::fetch::cache::Cache;
use crate::model::Arch;
use crate::support::files;

const CACHE_LABEL: &str = "firstbad.cache";
const OWNER_LABEL: &str = "firstbad.owner";

pub(super) fn labels(cache: &Cache) -> HashMap<String, String> {
    HashMap::from([
        (LABEL.to_owned(), "worker".to_owned()),
        (format!("{LABEL}.pid"), std::process::id().to_string()),
        (CACHE_LABEL.to_owned(), cache.identity()),
        (OWNER_LABEL.to_owned(), cache.owner()),
    ])
}

/// Configures a container that is never started, and only gives access to an image's files.
pub(super) fn inert_container(image: &str, cache: &Cache) -> ContainerCreateBody {
    ContainerCreateBody {
        image: Some(image.to_owned()),
        cmd: Some(vec!["true".to_owned()]),
        labels: Some(labels(cache)),
        ..Default::default()
    }
}

impl Docker {
    /// Creates a container, which is removed along with `folder` when the returned sender is
    /// dropped. A separate task does both steps, so that an interruption cannot leak the container.
    pub(super) async fn lease(
        &self,
        config: ContainerCreateBody,
        arch: Arch,
        folder: Option<TempDir>,
    ) -> Result<(String, oneshot::Sender<()>)> {
        let engine = self.engine.clone();
        let ((send_id, receive_id), (lease, released)) = (oneshot::channel(), oneshot::channel());
        self.cleanup.spawn(async move {
            let created = engine.create(config, arch).await;
            let id = created.as_ref().ok().cloned();
            let _ = (send_id.send(created), released.await);
            if let Some(id) = id {
                engine.remove(&id).await;
            }
            let _ = folder.map(|folder| files::remove(folder.path()));
        });
        Ok((receive_id.await?.context("cannot create a container")?, lease))
    }

    /// Removes dead runs' leftovers. Only runs that use this cache can be known to be dead.
    pub async fn sweep(&self) -> Result<()> {
        let label = format!("{CACHE_LABEL}={}", self.cache.identity());
        let filters = Some(HashMap::from([("label".to_owned(), vec![label])]));
        let is_orphan = |labels: &HashMap<String, String>| {
            labels.get(OWNER_LABEL).is_some_and(|owner| !self.cache.is_live(owner))
        };
        let options =
            ListContainersOptions { all: true, filters: filters.clone(), ..Default::default() };
        let api = self.engine.call("list", "containers");
        for ContainerSummary { id, labels, .. } in api.list_containers(Some(options)).await? {
            if let Some(id) = id.filter(|_| labels.as_ref().is_some_and(is_orphan)) {
                self.engine.remove(&id).await;
            }
        }
        if self.engine.remote().is_some() {
            let options = ListImagesOptions { filters, ..Default::default() };
            for image in self.engine.call("list", "images").list_images(Some(options)).await? {
                if is_orphan(&image.labels) {
                    self.engine.remove_image(&image.id).await?;
                }
            }
        }
        Ok(())
    }

    /// Waits for the containers to go, but not for an engine that has stopped answering.
    pub async fn close(&self) {
        let tidy = async {
            self.cleanup.finish().await;
            self.remove_temporary_layers().await;
        };
        tokio::select! {
            () = tidy => {}
            () = self.engine.stops_answering() => {}
        }
    }
}

impl Engine {
    /// Creates a container, and returns its id.
    pub(super) async fn create(&self, config: ContainerCreateBody, arch: Arch) -> Result<String> {
        // An image may have several architectures, and the engine takes its own unless it is told.
        let platform = (arch != Arch::HOST).then(|| CreateContainerOptions {
            platform: format!("linux/{}", arch.port()),
            ..Default::default()
        });
        let api = self.call("create a container of", config.image.as_deref().unwrap_or_default());
        Ok(api.create_container(platform, config).await?.id)
    }

    /// Returns once the container is gone, even if it was already removing itself.
    pub(super) async fn remove(&self, container: &str) {
        let options = RemoveContainerOptions { force: true, v: true, ..Default::default() };
        let removed =
            self.call("remove", container).remove_container(container, Some(options)).await;
        if let Err(DockerResponseServerError { status_code: 409, .. }) = removed {
            let options = WaitContainerOptions { condition: "removed".to_owned() };
            self.call("wait for", container).wait_container(container, Some(options)).next().await;
        }
    }
}
