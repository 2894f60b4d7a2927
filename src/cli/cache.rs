//! `firstbad cache`.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use bytesize::ByteSize;
use clap::Subcommand;
use serde::Serialize;

use super::{Exit, print, print_json};
use crate::backend::Engine;
use crate::cache::{Area, Cache};
use crate::files;
use crate::report::FORMAT;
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
        /// Remove what has not been used for this long
        #[arg(long, value_name = "TIME", default_value = "30d", value_parser = humantime::parse_duration)]
        older_than: Duration,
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
        Action::Prune { older_than, all, images } => {
            let mut removed = prune(&cache, if all { Duration::ZERO } else { older_than })?;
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

fn prune(cache: &Cache, age: Duration) -> Result<Vec<Item>> {
    let _alone = cache.hold_alone()?;
    let is_stale = |used: Option<SystemTime>| {
        used.is_none_or(|used| used.elapsed().unwrap_or_default() >= age)
    };
    let mut removed = Vec::new();
    for entry in cache.entries()?.iter().filter(|entry| is_stale(entry.last_used())) {
        removed.push(item(cache, &entry.path));
        entry.remove()?;
    }
    for area in Area::BESIDE_TOOLCHAINS {
        for path in cache.contents(area)? {
            if area == Area::Scratch || is_stale(files::last_change(&path)) {
                removed.push(item(cache, &path));
                files::remove(&path)?;
            }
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
