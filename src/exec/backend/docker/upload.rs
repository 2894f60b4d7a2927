//! Uploads the files that a container needs, when the engine does not share this machine's files.
//!
//! Each upload becomes an image layer, since a layer is read-only and is created atomically.
//! Toolchains are kept for later runs, keyed by their contents. Cases are removed after the run.

use std::cell::RefCell;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bollard::body_try_stream;
use bollard::models::ContainerConfig;
use bollard::query_parameters::{
    CommitContainerOptions, DownloadFromContainerOptions, UploadToContainerOptions,
};
use futures_util::TryStreamExt;
use walkdir::WalkDir;

use super::image::chunks_of;
use super::launcher::Launcher;
use super::prune::{inert_container, labels};
use super::{Docker, LABEL};
use crate::exec::backend::{Sandbox, outermost};
use crate::fetch::cache::Cache;
use crate::model::Arch;
use crate::support::concurrency::{OnceMap, blocking};
use crate::support::digest::Links;
use crate::support::files;

/// Paths of this machine, and where a container is to see them.
pub(super) type Placed = Vec<(PathBuf, PathBuf)>;

/// The image that a layer is added to, and which of its architectures.
type Base = (String, Arch);

#[derive(Default)]
pub struct Layers {
    /// Image ids, keyed by the base image and the files added to it.
    made: OnceMap<(Base, Placed), String>,
    /// The tags of the images to remove when this run ends.
    temporary: RefCell<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Lifetime {
    Kept,
    ThisRun,
}

pub(super) fn in_place(paths: &[PathBuf]) -> Placed {
    paths.iter().map(|path| (path.clone(), path.clone())).collect()
}

impl Docker {
    /// Returns an image that adds everything that the sandbox reads to `image`.
    pub(super) async fn with_uploads(
        &self,
        image: &str,
        sandbox: &Sandbox,
        launcher: &Launcher,
    ) -> Result<String> {
        let arch = sandbox.system.arch;
        let kept = outermost(&sandbox.toolchain).into_iter().map(|folder| in_place(&[folder]));
        let mut image = image.to_owned();
        for placed in [launcher.files_for(sandbox)].into_iter().chain(kept) {
            image = self.layer((image, arch), placed, Lifetime::Kept).await?;
        }
        self.layer((image, arch), in_place(&outermost(&sandbox.inputs)), Lifetime::ThisRun).await
    }

    async fn layer(&self, below: Base, placed: Placed, lifetime: Lifetime) -> Result<String> {
        if placed.is_empty() {
            return Ok(below.0);
        }
        let make = Box::pin(self.make_layer(&below, &placed, lifetime));
        let made = self.layers.made.try_get((below.clone(), placed.clone()), make).await;
        made.with_context(|| format!("cannot upload {}", placed[0].0.display()))
    }

    /// Reuses the engine's image of this upload, if it has one.
    async fn make_layer(
        &self,
        below: &Base,
        placed: &Placed,
        lifetime: Lifetime,
    ) -> Result<String> {
        let mut contents = Vec::new();
        for (source, _) in placed.iter().filter(|_| lifetime == Lifetime::Kept) {
            contents.push(self.cache.digest(&source.canonicalize()?, Links::Keep, &[]).await?);
        }
        let targets: Vec<_> = placed.iter().map(|(_, target)| target).collect();
        let run = (lifetime == Lifetime::ThisRun).then(|| self.cache.owner());
        let name = Cache::name("upload", &(below, targets, contents, run));
        let tag = format!("{LABEL}:{name}");
        if let Some(image) = self.engine.image(&tag).await? {
            return Ok(image.id);
        }
        let (container, _lease) =
            self.lease(inert_container(&below.0, &self.cache), below.1, None).await?;
        self.upload(&container, placed.clone()).await?;
        if lifetime == Lifetime::ThisRun {
            self.layers.temporary.borrow_mut().push(tag.clone());
        }
        let options = CommitContainerOptions {
            container: Some(container),
            repo: Some(LABEL.to_owned()),
            tag: Some(name),
            ..Default::default()
        };
        // A kept image has no owner, so that it is not removed as a dead run's leftover.
        let mut labels = labels(&self.cache);
        labels.values_mut().filter(|_| lifetime == Lifetime::Kept).for_each(String::clear);
        labels.insert(LABEL.to_owned(), "image".to_owned());
        let config = ContainerConfig { labels: Some(labels), ..Default::default() };
        self.engine.call("commit", "an upload").commit_container(options, config).await?;
        // Podman's answer spells the id differently, which would change the next layer's name.
        Ok(self.engine.existing_image(&tag).await?.id)
    }

    pub(super) async fn upload(&self, container: &str, placed: Placed) -> Result<()> {
        let scratch = self.cache.scratch()?;
        let archive = scratch.path().join("upload.tar");
        let (file, cache) = (archive.clone(), self.cache.root().to_owned());
        blocking(move || write_archive(&placed, &cache, &file)).await?;
        let options = UploadToContainerOptions { path: "/".to_owned(), ..Default::default() };
        let body = body_try_stream(chunks_of(&archive).await?);
        let api = self.engine.call("upload to", container);
        Ok(api.upload_to_container(container, Some(options), body).await?)
    }

    /// Replaces a path of this machine with what the container has there.
    pub(super) async fn download(&self, container: &str, path: &Path) -> Result<()> {
        let scratch = self.cache.scratch()?;
        let (archive, unpacked) =
            (scratch.path().join("download.tar"), scratch.path().join("files"));
        let options = DownloadFromContainerOptions { path: path.to_string_lossy().into_owned() };
        let api = self.engine.call("download", &options.path);
        let mut chunks = api.download_from_container(container, Some(options));
        let mut file = fs_err::File::create(&archive)?;
        while let Some(chunk) = chunks.try_next().await? {
            file.write_all(&chunk)?;
        }
        let arrived = unpacked.join(path.file_name().unwrap_or_default());
        blocking(move || Ok(tar::Archive::new(fs_err::File::open(archive)?).unpack(unpacked)?))
            .await?;
        files::remove(path)?;
        Ok(fs_err::rename(arrived, path)?)
    }

    pub(super) async fn remove_temporary_layers(&self) {
        for tag in self.layers.temporary.take() {
            let _ = self.engine.remove_image(&tag).await;
        }
    }
}

/// Writes a tar file in which root owns everything, since remote workers run as root.
fn write_archive(placed: &Placed, cache: &Path, file: &Path) -> Result<()> {
    let mut archive = tar::Builder::new(BufWriter::new(fs_err::File::create(file)?));
    for (source, target) in placed {
        let source = source.canonicalize()?;
        for entry in WalkDir::new(&source).into_iter().filter_entry(|entry| entry.path() != cache) {
            let entry = entry?;
            let inside = entry.path().strip_prefix(&source)?;
            let name: PathBuf = target.strip_prefix("/")?.iter().chain(inside).collect();
            let mut header = tar::Header::new_gnu();
            header.set_metadata(&entry.metadata()?);
            header.set_uid(0);
            header.set_gid(0);
            if entry.file_type().is_symlink() {
                archive.append_link(&mut header, name, fs_err::read_link(entry.path())?)?;
            } else if entry.file_type().is_dir() {
                archive.append_data(&mut header, name, io::empty())?;
            } else if entry.file_type().is_file() {
                // A file that grows meanwhile must not run past its header.
                let contents = io::Read::take(fs_err::File::open(entry.path())?, header.size()?);
                archive.append_data(&mut header, name, contents)?;
            }
        }
    }
    Ok(archive.into_inner()?.flush()?)
}
