//! Lists and prunes what firstbad keeps in the cache and in the engine.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use crate::exec::backend::Engine;
use crate::fetch::cache::{Area, Cache, Entry};
use crate::support::files;

#[derive(Serialize)]
pub struct Item {
    pub name: String,
    pub bytes: u64,
}

fn item(cache: &Cache, path: &Path) -> Item {
    let name = path.strip_prefix(cache.root()).unwrap_or(path).to_string_lossy().into_owned();
    Item { name, bytes: files::size(path) }
}

pub fn list(cache: &Cache) -> Result<Vec<Item>> {
    let toolchains = cache.entries()?.into_iter().map(|entry| entry.path);
    let is_used =
        |folder: &PathBuf| folder.read_dir().is_ok_and(|mut inside| inside.next().is_some());
    let areas = Area::BESIDE_TOOLCHAINS.map(|area| cache.area(area)).into_iter().filter(is_used);
    Ok(toolchains.chain(areas).map(|path| item(cache, &path)).collect())
}

/// Removes what is older than `age`, and the least recently used entries beyond `max_bytes`.
pub fn prune(cache: &Cache, age: Duration, max_bytes: u64) -> Result<Vec<Item>> {
    let _alone = cache.hold_alone()?;
    let entries = cache.entries()?;
    let mut held: Vec<_> =
        entries.iter().map(|entry| (entry.last_used(), entry.path.clone(), Some(entry))).collect();
    for area in Area::BESIDE_TOOLCHAINS {
        let used = |path: &Path| files::last_change(path).filter(|_| area != Area::Scratch);
        held.extend(cache.contents(area)?.into_iter().map(|path| (used(&path), path, None)));
    }
    held.sort_by_key(|(used, ..)| *used);
    let items: Vec<_> = held.iter().map(|(_, path, _)| item(cache, path)).collect();
    let mut total: u64 = items.iter().map(|item| item.bytes).sum();
    let mut removed = Vec::new();
    for ((used, path, entry), item) in held.into_iter().zip(items) {
        if total > max_bytes || used.is_none_or(|used| used.elapsed().unwrap_or_default() >= age) {
            entry.map_or_else(|| files::remove(&path), Entry::remove)?;
            total -= item.bytes;
            removed.push(item);
        }
    }
    Ok(removed)
}

pub async fn own_images(remove: bool) -> Result<Vec<Item>> {
    let Ok(engine) = Engine::find(None).await else { return Ok(Vec::new()) };
    let mut items = Vec::new();
    for (tag, bytes) in engine.own_images().await? {
        if remove {
            engine.remove_image(&tag).await?;
        }
        items.push(Item { name: format!("image {tag}"), bytes });
    }
    Ok(items)
}
