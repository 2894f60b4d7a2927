//! The `image` and `dockerfile` sources: a compiler that is part of a container image.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Context;
use bollard::query_parameters::BuildImageOptions;

use super::{Provenance, Provider, Request, Supply};
use crate::backend::Image;
use crate::digest::Links;
use crate::files;
use crate::matrix::Template;
use crate::obstacle::Result;
use crate::task::blocking;

impl Provider<'_> {
    pub(super) async fn image(&self, request: &Request<'_>, name: &Template) -> Result<Supply> {
        let (engine, name, arch) =
            (self.backend.engine()?, request.fill(name), request.target.arch);
        let turn = self.memory.one_at_a_time.lock().await;
        let image = match engine.image(&name).await? {
            Some(image)
                if image.port == arch.port()
                    && (!request.is_moving() || self.fetcher.is_planning) =>
            {
                image
            }
            present => {
                let _activity = self.fetcher.begin(format_args!("pull {name}"))?;
                match (engine.pull(&name, arch).await, present) {
                    // It may have been built here, and be in no registry.
                    (Ok(image), _) | (Err(_), Some(image)) => image,
                    (Err(error), None) => {
                        let advice = format!(
                            "cannot pull the image {name} (if it needs a login, `docker pull` it first)"
                        );
                        return Err(error.context(advice).into());
                    }
                }
            }
        };
        drop(turn);
        self.in_image(request, image, format!("image {name}")).await
    }

    pub(super) async fn dockerfile(
        &self,
        request: &Request<'_>,
        file: &Template,
    ) -> Result<Supply> {
        let (engine, cache) = (self.backend.engine()?, &self.fetcher.cache);
        let mut file = files::resolve(&request.source.base, &request.fill(file))?;
        if file.is_dir() {
            file.push("Dockerfile");
        }
        let folder = file.parent().unwrap_or(&file).to_owned();
        let contents = cache.digest(&folder, Links::Keep, self.own_folders).await?;
        let entry = cache.entry(&request.title(), &(&file, contents, &request.values));
        let (tag, description) = (format!("firstbad:{}", entry.name), file.display().to_string());

        let turn = self.memory.one_at_a_time.lock().await;
        let built =
            engine.image(&tag).await?.filter(|_| !request.is_moving() || self.fetcher.is_planning);
        let image = match built {
            Some(image) => image,
            None => {
                let _activity =
                    self.fetcher.begin(format_args!("build an image from {description}"))?;
                let scratch = cache.scratch()?;
                let context = scratch.path().join("context.tar");
                let (tar, skipped) = (context.clone(), self.own_folders.to_owned());
                blocking(move || write_context(&folder, &skipped, &tar)).await?;
                let options = BuildImageOptions {
                    dockerfile: file.file_name().unwrap_or_default().to_string_lossy().into_owned(),
                    t: Some(tag),
                    platform: format!("linux/{}", request.target.arch.port()),
                    buildargs: Some(build_arguments(request)),
                    // The engine cannot know that what a step fetches has moved.
                    nocache: request.is_moving(),
                    ..Default::default()
                };
                let image =
                    engine.build(options, &context, &mut fs_err::File::create(entry.log())?).await;
                image.with_context(|| {
                    format!("the build of {description} failed (log: {})", entry.log().display())
                })?
            }
        };
        drop(turn);
        self.in_image(request, image, description).await
    }

    async fn in_image(
        &self,
        request: &Request<'_>,
        image: Image,
        description: String,
    ) -> Result<Supply> {
        let provenance =
            Provenance { digest: Some(image.id.clone()), ..Provenance::new(description) };
        let system = self.backend.image_system(self.fetcher, image, request.target.arch).await?;
        Ok(Supply { system, prefix: None, provenance })
    }
}

/// Each placeholder under its own name and in capitals.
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
