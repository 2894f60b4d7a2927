//! Removing containers: this run's when it is done with them, and those that dead runs have left.

use std::collections::HashMap;

use anyhow::{Context, Result};
use bollard::errors::Error::DockerResponseServerError;
use bollard::models::ContainerCreateBody;
use bollard::query_parameters::{
    ListContainersOptions, ListImagesOptions, RemoveContainerOptions, WaitContainerOptions,
};
use futures_util::StreamExt;
use tempfile::TempDir;
use tokio::sync::oneshot;

use super::{Docker, Engine, LABEL};
use crate::fetch::cache::Cache;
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

impl Docker {
    pub(super) fn labels(&self) -> HashMap<String, String> {
        labels(&self.cache)
    }

    /// Creates a container, which is removed with its folder when the sender is dropped. A task of
    /// its own does both, so that an interruption cannot come between.
    pub(super) async fn lease(
        &self,
        config: ContainerCreateBody,
        folder: Option<TempDir>,
    ) -> Result<(String, oneshot::Sender<()>)> {
        let (engine, (tell, told), (lease, released)) =
            (self.engine.clone(), oneshot::channel(), oneshot::channel());
        self.cleanup.spawn(async move {
            let api =
                engine.call("create a container of", config.image.as_deref().unwrap_or_default());
            let created = api.create_container(None, config).await.map(|created| created.id);
            let id = created.as_ref().ok().cloned();
            let _ = (tell.send(created), released.await);
            if let Some(id) = id {
                engine.remove(&id).await;
            }
            let _ = folder.map(|folder| files::remove(folder.path()));
        });
        let id =
            told.await?.map_err(|error| match error.to_string().contains("bind source path") {
                true => anyhow::Error::new(error).context(
                    "the engine does not share this machine's files; set FIRSTBAD_UPLOAD=1",
                ),
                false => error.into(),
            });
        Ok((id.context("cannot create a container")?, lease))
    }

    /// Only a run on the same cache can be known to be dead, so all others' are left alone.
    pub async fn sweep(&self) -> Result<()> {
        let label = format!("{CACHE_LABEL}={}", self.cache.identity());
        let filters = Some(HashMap::from([("label".to_owned(), vec![label])]));
        let is_left = |labels: &HashMap<String, String>| {
            labels.get(OWNER_LABEL).is_some_and(|owner| !self.cache.is_live(owner))
        };
        let options =
            ListContainersOptions { all: true, filters: filters.clone(), ..Default::default() };
        for container in
            self.engine.call("list", "containers").list_containers(Some(options)).await?
        {
            if let Some(id) =
                container.id.filter(|_| container.labels.as_ref().is_some_and(is_left))
            {
                self.engine.remove(&id).await;
            }
        }
        if self.engine.remote.is_some() {
            let options = ListImagesOptions { filters, ..Default::default() };
            for image in self.engine.call("list", "images").list_images(Some(options)).await? {
                if is_left(&image.labels) {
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
