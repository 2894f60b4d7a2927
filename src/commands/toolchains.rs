//! Lists the compilers that the catalog and the matrix offer, and those that are cached.

use std::collections::HashSet;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::commands::cache::own_images;
use crate::engine::suite::Paths;
use crate::fetch::cache::Cache;
use crate::matrix::{Matrix, Numbering, Origin, Source, Toolchain, catalog};
use crate::model::{Arch, Axes, version};
use crate::plan::Target;
use crate::support::text::excerpt;
use crate::toolchain::debian_packages;

#[derive(Serialize)]
pub struct Listing {
    pub name: String,
    /// Oldest first.
    pub builds: Vec<Offer>,
    /// The other kinds of build that it has, such as daily ones.
    pub stores: Vec<&'static str>,
}

#[derive(Serialize)]
pub struct Offer {
    pub version: String,
    pub arch: Arch,
    pub assertions: bool,
    /// The kind of its source, such as `conda`.
    pub source: &'static str,
    /// Whether it has to be compiled first.
    pub needs_build: bool,
    pub cached: bool,
}

pub async fn list(paths: &Paths, name: Option<&str>) -> Result<Vec<Listing>> {
    let own = paths.matrix.exists().then(|| Matrix::load(&paths.matrix)).transpose()?;
    let mut toolchains = own.map_or(Vec::new(), |matrix| matrix.toolchains);
    let others = catalog::names().filter(|name| toolchains.iter().all(|own| own.name != *name));
    let others = Vec::from_iter(others);
    if !others.is_empty() {
        toolchains.extend(Matrix::of_catalog(others)?.toolchains);
    }
    toolchains.sort_by_key(|toolchain| toolchain.name.clone());
    if let Some(name) = name {
        let names = Vec::from_iter(toolchains.iter().map(|own| own.name.as_str())).join(", ");
        let unknown = || format!("there is no toolchain `{}`; there are {names}", excerpt(name));
        toolchains =
            vec![toolchains.into_iter().find(|own| own.name == name).with_context(unknown)?];
    }

    let cache = Cache::open(paths.cache.as_deref())?;
    let images: HashSet<_> = own_images(false).await?.into_iter().map(|item| item.name).collect();
    let has_title = cache.titles();
    let is_cached = |target: &Target| match debian_packages(target) {
        Some(packages) => {
            let entry = packages.entry(&cache);
            entry.manifest().is_some() || images.iter().any(|image| image.ends_with(&entry.name))
        }
        None => has_title(&target.title()),
    };
    Ok(toolchains.iter().map(|toolchain| listing(toolchain, is_cached)).collect())
}

fn listing(toolchain: &Toolchain, is_cached: impl Fn(&Target) -> bool) -> Listing {
    let mut versions: Vec<_> = toolchain.releases().chain([version::MASTER]).collect();
    versions.sort_by_key(|label| version::sort_key(label));
    let (mut builds, mut seen) = (Vec::new(), HashSet::new());
    for label in versions {
        for arch in [Arch::X86_64, Arch::Aarch64] {
            for assertions in [false, true] {
                let target = Target::new(toolchain, label, arch, assertions, Axes::default());
                let target = target.with_source();
                let Some(source) = target.source else { continue };
                if seen.insert((target.version.clone(), arch, assertions)) {
                    builds.push(Offer {
                        version: target.version.clone(),
                        arch,
                        assertions,
                        source: (&source.origin).into(),
                        needs_build: source.build.is_some(),
                        cached: is_cached(&target),
                    });
                }
            }
        }
    }
    builds.sort_by_key(|build| version::sort_key(&build.version));
    let mut stores: Vec<_> = toolchain.sources.iter().filter_map(store).collect();
    stores.sort_unstable();
    stores.dedup();
    Listing { name: toolchain.name.clone(), builds, stores }
}

fn store(source: &Source) -> Option<&'static str> {
    match (&source.numbering, &source.origin) {
        (Numbering::Date, _) => Some("daily builds"),
        (Numbering::Listed(_), _) => Some("listed builds"),
        (Numbering::Commit, _) => Some("per-commit builds"),
        (_, Origin::Git(_)) => Some("git"),
        _ => None,
    }
}
