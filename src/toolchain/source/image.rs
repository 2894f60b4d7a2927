//! The `image` and `dockerfile` sources: a compiler that is part of a container image.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Context;
use async_trait::async_trait;
use bollard::query_parameters::BuildImageOptions;

use super::{Installation, Installer, Request};
use crate::exec::backend::Image;
use crate::fetch::cache::Entry;
use crate::matrix::Template;
use crate::model::ToolchainResult;
use crate::support::concurrency::blocking;
use crate::support::digest::Links;
use crate::support::files;
use crate::toolchain::{Provenance, Provider};

pub struct Registry<'a>(pub &'a Template);
pub struct Dockerfile<'a>(pub &'a Template);

#[async_trait(?Send)]
impl Installer for Registry<'_> {
    async fn pending(&self, request: &Request) -> ToolchainResult<Option<String>> {
        let name = request.fill(self.0);
        pending_image(request, &name, format!("pull {name}")).await
    }

    async fn refresh(&self, request: &Request) -> ToolchainResult<()> {
        if request.is_moving() {
            self.get(request, true).await?;
        }
        Ok(())
    }

    async fn install(&self, request: &Request) -> ToolchainResult<Installation> {
        let image = self.get(request, false).await?;
        in_image(request, image, format!("image {}", request.fill(self.0))).await
    }
}

impl Registry<'_> {
    async fn get(&self, request: &Request<'_>, pull_again: bool) -> anyhow::Result<Image> {
        let Provider { backend, fetcher, builder, .. } = request.provider;
        let (engine, name, arch) = (backend.engine()?, request.fill(self.0), request.target.arch);
        let _turn = builder.images.lock().await;
        let look_up = || engine.image_for(&fetcher.cache, &name, arch);
        let present = match look_up().await? {
            Some(image) if image.port == arch.port() && !pull_again => return Ok(image),
            present => present,
        };
        let _activity = fetcher.progress.begin(format_args!("pull {name}"));
        fetcher.count_download();
        let pull = async {
            engine.pull(&name, arch).await?;
            look_up().await?.context("it has gone again")
        };
        // An image that is present may have been built here, and be in no registry.
        pull.await.or_else(|error| present.ok_or(error)).with_context(|| {
            format!("cannot pull the image {name} (if it needs a login, `docker pull` it first)")
        })
    }
}

#[async_trait(?Send)]
impl Installer for Dockerfile<'_> {
    async fn pending(&self, request: &Request) -> ToolchainResult<Option<String>> {
        let (file, entry) = self.locate(request).await?;
        let work = format!("build an image from {}", file.display());
        pending_image(request, &tag(&entry), work).await
    }

    async fn refresh(&self, request: &Request) -> ToolchainResult<()> {
        if request.is_moving() {
            let (file, entry) = self.locate(request).await?;
            build(request, &file, &entry, true).await?;
        }
        Ok(())
    }

    async fn install(&self, request: &Request) -> ToolchainResult<Installation> {
        let (file, entry) = self.locate(request).await?;
        let image = build(request, &file, &entry, false).await?;
        in_image(request, image, file.display().to_string()).await
    }
}

impl Dockerfile<'_> {
    /// Returns the Dockerfile, and an entry of the cache that is named after the whole context.
    async fn locate<'a>(&self, request: &Request<'a>) -> anyhow::Result<(PathBuf, Entry<'a>)> {
        let Provider { fetcher, own_folders, .. } = request.provider;
        let mut file = files::resolve(&request.source.base, &request.fill(self.0))?;
        if file.is_dir() {
            file.push("Dockerfile");
        }
        let contents =
            fetcher.cache.digest(file.parent().unwrap_or(&file), Links::Keep, own_folders).await?;
        let entry = fetcher.cache.entry(&request.title, &(&file, contents, &request.values));
        Ok((file, entry))
    }
}

fn tag(entry: &Entry) -> String {
    format!("firstbad:{}", entry.name)
}

async fn build(
    request: &Request<'_>,
    file: &Path,
    entry: &Entry<'_>,
    build_again: bool,
) -> anyhow::Result<Image> {
    let Provider { backend, fetcher, builder, own_folders, .. } = request.provider;
    let (engine, shown) = (backend.engine()?, file.display());
    let _turn = builder.images.lock().await;
    if let Some(image) = engine.image(&tag(entry)).await?.filter(|_| !build_again) {
        return Ok(image);
    }
    let _activity = fetcher.progress.begin(format_args!("build an image from {shown}"));
    let scratch = fetcher.cache.scratch()?;
    let context = scratch.path().join("context.tar");
    let folder = file.parent().unwrap_or(file).to_owned();
    let (tar, skipped) = (context.clone(), own_folders.to_vec());
    blocking(move || write_context(&folder, &skipped, &tar)).await?;
    let options = BuildImageOptions {
        dockerfile: file.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        t: Some(tag(entry)),
        platform: format!("linux/{}", request.target.arch.port()),
        buildargs: Some(build_arguments(request)),
        // The engine cannot know that what a step downloads has changed.
        nocache: build_again,
        ..Default::default()
    };
    let image = engine.build(options, &context, &mut fs_err::File::create(entry.log())?).await;
    image.with_context(|| format!("the build of {shown} failed (log: {})", entry.log().display()))
}

async fn pending_image(
    request: &Request<'_>,
    name: &str,
    work: String,
) -> ToolchainResult<Option<String>> {
    let (Provider { backend, fetcher, .. }, arch) = (request.provider, request.target.arch);
    match backend.engine()?.image_for(&fetcher.cache, name, arch).await? {
        Some(image) if image.port == arch.port() => backend.pending_emulator(fetcher, arch).await,
        _ => Ok(Some(work)),
    }
}

async fn in_image(
    request: &Request<'_>,
    image: Image,
    description: String,
) -> ToolchainResult<Installation> {
    let Provider { backend, fetcher, .. } = request.provider;
    let provenance = Provenance { digest: Some(image.id.clone()), ..Provenance::new(description) };
    let system = backend.image_system(fetcher, image, request.target.arch).await?;
    Ok(Installation { system, prefix: None, provenance })
}

/// Passes each placeholder as a build argument, both under its own name and in capitals.
fn build_arguments(request: &Request) -> HashMap<String, String> {
    let both = |(name, value): (&String, &String)| {
        [(name.clone(), value.clone()), (name.to_uppercase(), value.clone())]
    };
    request.values.iter().flat_map(both).collect()
}

fn write_context(folder: &Path, skipped: &[PathBuf], tar: &Path) -> anyhow::Result<()> {
    let mut builder = tar::Builder::new(fs_err::File::create(tar)?);
    builder.follow_symlinks(false);
    for entry in files::walk(folder, skipped).skip(1) {
        let entry = entry?;
        builder.append_path_with_name(entry.path(), entry.path().strip_prefix(folder)?)?;
    }
    Ok(builder.finish()?)
}
