//! Looks up, pulls and builds images, and makes them from Debian's packages.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bollard::body_try_stream;
use bollard::errors::Error::DockerResponseServerError;
use bollard::query_parameters::{
    BuildImageOptions, CreateImageOptions, DownloadFromContainerOptions, ImportImageOptions,
    ListImagesOptions, RemoveImageOptions,
};
use futures_util::TryStreamExt;
use serde_json::json;
use tokio_util::io::ReaderStream;

use super::prune::inert_container;
use super::{Engine, LABEL};
use crate::fetch::Fetcher;
use crate::fetch::cache::{Cache, Entry, Installed};
use crate::fetch::debian::Packages;
use crate::model::{Arch, ToolchainResult};
use crate::support::concurrency::blocking;
use crate::support::digest;

/// The label that holds the digest of the folder that an image was made from.
const FOLDER_LABEL: &str = "firstbad.folder";

pub struct Image {
    pub id: String,
    /// The image's architecture, as Docker names it.
    pub port: String,
    pub env: BTreeMap<String, String>,
    folder_digest: Option<String>,
}

impl Engine {
    pub async fn image(&self, name: &str) -> Result<Option<Image>> {
        let found = match self.call("inspect the image", name).inspect_image(name).await {
            Err(DockerResponseServerError { status_code: 404, .. }) => return Ok(None),
            found => found.with_context(|| format!("cannot look up the image {name}"))?,
        };
        let config = found.config.unwrap_or_default();
        Ok(Some(Image {
            id: found.id.unwrap_or_default(),
            port: found.architecture.unwrap_or_default(),
            env: variables(config.env),
            folder_digest: config.labels.and_then(|mut labels| labels.remove(FOLDER_LABEL)),
        }))
    }

    /// Looks up an image, and prefers its variant for `arch`. The containerd store keeps all the
    /// variants under one name and id, and describes only the engine's own. Creating a container
    /// is the one way to ask for another that all its versions have.
    pub async fn image_for(&self, cache: &Cache, name: &str, arch: Arch) -> Result<Option<Image>> {
        let Some(image) = self.image(name).await? else { return Ok(None) };
        if image.port == arch.port()
            || arch == Arch::HOST
            || !self.traits().await?.has_containerd_store
        {
            return Ok(Some(image));
        }
        let Ok(container) = self.create(inert_container(&image.id, cache), arch).await else {
            return Ok(Some(image));
        };
        let found = self.call("inspect", &container).inspect_container(&container, None).await;
        self.remove(&container).await;
        let env = variables(found?.config.and_then(|config| config.env));
        Ok(Some(Image { port: arch.port().to_owned(), env, ..image }))
    }

    pub(super) async fn existing_image(&self, name: &str) -> Result<Image> {
        self.image(name).await?.with_context(|| format!("the image {name} has gone"))
    }

    pub async fn pull(&self, name: &str, arch: Arch) -> Result<()> {
        // With no tag, the engine would pull every one.
        let has_tag = name.rsplit('/').next().is_some_and(|last| last.contains([':', '@']));
        let options = CreateImageOptions {
            from_image: Some(name.to_owned()),
            tag: (!has_tag).then(|| "latest".to_owned()),
            platform: format!("linux/{}", arch.port()),
            ..Default::default()
        };
        let pull = self.call("pull", name).create_image(Some(options), None, None);
        Ok(pull.try_for_each(async |_| Ok(())).await?)
    }

    /// Builds from a tar of the context, and writes what the engine says to `log`.
    pub async fn build(
        &self,
        mut options: BuildImageOptions,
        context: &Path,
        log: &mut impl Write,
    ) -> Result<Image> {
        let tag = options.t.clone().unwrap_or_default();
        options.labels = Some(HashMap::from([(LABEL.to_owned(), "image".to_owned())]));
        options.forcerm = true;
        let body = body_try_stream(chunks_of(context).await?);
        let mut steps = self.call("build", &tag).build_image(options, None, Some(body));
        while let Some(step) = steps.try_next().await? {
            log.write_all(step.stream.unwrap_or_default().as_bytes())?;
        }
        self.existing_image(&tag).await
    }

    /// Makes an image of Debian's packages, unless the engine has it.
    pub async fn debian_image(
        &self,
        fetcher: &Fetcher,
        packages: &Packages,
    ) -> ToolchainResult<Image> {
        let tag = debian_tag(fetcher, packages);
        if let Some(image) = self.image(&tag).await? {
            return Ok(image);
        }
        let root = fetcher.debian(packages).await?;
        let _activity = fetcher.progress.begin(format_args!("make the image {tag}"));
        let scratch = fetcher.cache.scratch()?;
        let (archive, arch) = (scratch.path().join("image.tar"), packages.arch);
        let (name, file) = (tag.clone(), archive.clone());
        blocking(move || write_archive(&root, arch, &name, &file)).await?;
        let options = ImportImageOptions { quiet: true, ..Default::default() };
        let body = body_try_stream(chunks_of(&archive).await?);
        let load = self.call("load", &tag).import_image(options, body, None);
        load.try_for_each(async |_| Ok(())).await.context("the engine did not load the image")?;
        Ok(self.existing_image(&tag).await?)
    }

    /// Returns the cache's folder with just the files of a Debian image, if the engine would serve
    /// that quicker than the image itself.
    pub async fn quicker_copy(&self, image: &Image, folder: Entry<'_>) -> Result<Option<PathBuf>> {
        let Some(digest) = &image.folder_digest else { return Ok(None) };
        if self.remote().is_some() || !self.traits().await?.has_fuse {
            return Ok(None);
        }
        Ok(folder.get().await?.filter(|own| own.digest == *digest).map(|own| own.path))
    }

    /// Reads a text file from an image, pulling the image first if necessary.
    pub async fn read_file(&self, cache: &Cache, image: &str, path: &str) -> Result<String> {
        if self.image(image).await?.is_none() {
            self.pull(image, Arch::HOST).await?;
        }
        let container = self.create(inert_container(image, cache), Arch::HOST).await?;
        let options = DownloadFromContainerOptions { path: path.to_owned() };
        let chunks = self.call("download", path).download_from_container(&container, Some(options));
        let chunks: Result<Vec<_>, _> = chunks.try_collect().await;
        self.remove(&container).await;
        let bytes = chunks?.concat();
        let mut archive = tar::Archive::new(&bytes[..]);
        let file = archive.entries()?.next().context("the engine sent no file")??;
        Ok(std::io::read_to_string(file)?)
    }

    /// The images that firstbad made, with their sizes.
    pub async fn own_images(&self) -> Result<Vec<(String, u64)>> {
        let images = self.call("list", "images").list_images(None::<ListImagesOptions>).await?;
        let tags = images.into_iter().flat_map(|image| {
            let size = image.size.unsigned_abs();
            image.repo_tags.into_iter().map(move |tag| (tag, size))
        });
        Ok(tags.filter(|(tag, _)| tag.split(':').next() == Some(LABEL)).collect())
    }

    pub async fn remove_image(&self, tag: &str) -> Result<()> {
        self.call("remove", tag).remove_image(tag, None::<RemoveImageOptions>, None).await?;
        Ok(())
    }
}

fn variables(entries: Option<Vec<String>>) -> BTreeMap<String, String> {
    let pairs = entries.iter().flatten().filter_map(|entry| entry.split_once('='));
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

pub fn debian_tag(fetcher: &Fetcher, packages: &Packages) -> String {
    format!("{LABEL}:system-{}", packages.entry(&fetcher.cache).name)
}

pub(super) async fn chunks_of(file: &Path) -> Result<ReaderStream<tokio::fs::File>> {
    Ok(ReaderStream::with_capacity(tokio::fs::File::open(file).await?, 1 << 18))
}

/// Writes what `docker load` reads. Old engines would label a plain import with their own
/// architecture, so the image brings its own configuration.
fn write_archive(root: &Installed, arch: Arch, tag: &str, file: &Path) -> Result<()> {
    let layer_file = file.with_extension("layer");
    let mut layer = tar::Builder::new(std::io::BufWriter::new(fs_err::File::create(&layer_file)?));
    layer.follow_symlinks(false);
    layer.sparse(false);
    layer.mode(tar::HeaderMode::Deterministic);
    layer.append_dir_all(".", &root.path)?;
    layer.into_inner()?.flush()?;

    let config = json!({
        "architecture": arch.port(),
        "os": "linux",
        "config": {"Labels": {LABEL: "image", FOLDER_LABEL: root.digest}},
        "rootfs": {"type": "layers", "diff_ids": [format!("sha256:{}", digest::of_file(&layer_file)?)]},
    });
    let manifest = json!([{"Config": "config.json", "RepoTags": [tag], "Layers": ["layer.tar"]}]);
    let mut archive = tar::Builder::new(fs_err::File::create(file)?);
    archive.sparse(false);
    archive.append_path_with_name(&layer_file, "layer.tar")?;
    for (name, document) in [("config.json", config), ("manifest.json", manifest)] {
        let text = document.to_string();
        let mut header = tar::Header::new_gnu();
        header.set_mode(0o644);
        header.set_size(text.len() as u64);
        archive.append_data(&mut header, name, text.as_bytes())?;
    }
    Ok(archive.finish()?)
}
