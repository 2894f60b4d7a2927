//! `firstbad cache`.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use bytesize::ByteSize;
use clap::Subcommand;
use serde::Serialize;

use super::options::Pruning;
use super::{Exit, print, print_json};
use crate::backend::Engine;
use crate::cache::{Area, Cache, Entry};
use crate::files;
use crate::record::FORMAT;
use crate::text::one_line;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// Toolchains and builds [default: firstbad, in your cache folder]
    #[arg(long, global = true, value_name = "DIR", env = "FIRSTBAD_CACHE", hide_env_values = true)]
    cache: Option<PathBuf>,
    /// Print one JSON document
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Action {
    /// List what the cache holds, with sizes (the default)
    #[command(after_help = "Example:\n  firstbad cache list --json")]
    List,
    /// Remove what has not been used lately, and what interrupted runs left
    #[command(after_help = "Example:\n  firstbad cache prune --all --images")]
    Prune {
        #[command(flatten)]
        pruning: Pruning,
        /// Remove everything, however new
        #[arg(long, conflicts_with = "older_than")]
        all: bool,
        /// Also remove the Docker images that firstbad made, which all caches share
        #[arg(long)]
        images: bool,
    },
}

#[derive(Serialize)]
struct Item {
    name: String,
    bytes: u64,
}

pub async fn main(arguments: Arguments) -> Exit {
    let cache = Cache::open(arguments.cache.as_deref())?;
    let (verb, items) = match arguments.action.unwrap_or(Action::List) {
        Action::List => {
            ("in", [list(&cache)?, own_images(false).await?].into_iter().flatten().collect())
        }
        Action::Prune { pruning, all, images } => {
            let age = if all { Duration::ZERO } else { pruning.older_than };
            let mut removed = prune(&cache, age, pruning.max_bytes())?;
            if images {
                removed.extend(own_images(true).await?);
            }
            ("removed from", removed)
        }
    };
    let total: u64 = items.iter().map(|item| item.bytes).sum();
    if arguments.json {
        return print_json(
            &serde_json::json!({"format": FORMAT, "cache": cache.root(), "bytes": total, "items": items}),
        );
    }
    let mut text = String::new();
    for item in &items {
        let _ =
            writeln!(text, "{:>10}  {}", ByteSize(item.bytes).to_string(), one_line(&item.name));
    }
    print(&format!(
        "{text}{:>10}  {verb} {}\n",
        ByteSize(total).to_string(),
        one_line(&cache.root().to_string_lossy())
    ))
}

fn item(cache: &Cache, path: &Path) -> Item {
    let name = path.strip_prefix(cache.root()).unwrap_or(path).to_string_lossy().into_owned();
    Item { name, bytes: files::size(path) }
}

fn list(cache: &Cache) -> Result<Vec<Item>> {
    let toolchains = cache.entries()?.into_iter().map(|entry| entry.path);
    let is_used =
        |folder: &PathBuf| folder.read_dir().is_ok_and(|mut inside| inside.next().is_some());
    let areas = Area::BESIDE_TOOLCHAINS.map(|area| cache.area(area)).into_iter().filter(is_used);
    Ok(toolchains.chain(areas).map(|path| item(cache, &path)).collect())
}

/// Removes what was used longest ago first.
fn prune(cache: &Cache, age: Duration, max_bytes: u64) -> Result<Vec<Item>> {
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

async fn own_images(remove: bool) -> Result<Vec<Item>> {
    let Ok(engine) = Engine::find().await else { return Ok(Vec::new()) };
    let mut items = Vec::new();
    for (tag, bytes) in engine.own_images().await? {
        if remove {
            engine.remove_image(&tag).await?;
        }
        items.push(Item { name: format!("image {tag}"), bytes });
    }
    Ok(items)
}
