//! `firstbad cache`.

use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use clap::Subcommand;
use serde_json::json;

use super::options::Pruning;
use super::{Exit, print, print_json};
use crate::commands::cache::{Item, list, own_images, prune};
use crate::fetch::cache::Cache;
use crate::model::FORMAT;
use crate::support::text::one_line;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// The folder for toolchains and builds [default: firstbad, in your cache folder]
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
    /// Remove entries that have not been used lately, and leftovers of interrupted runs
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
        let whole =
            json!({"format": FORMAT, "cache": cache.root(), "bytes": total, "items": items});
        return print_json(&whole);
    }
    let line = |Item { name, bytes }: &Item| {
        format!("{:>10}  {}\n", ByteSize(*bytes).to_string(), one_line(name))
    };
    let text: String = items.iter().map(line).collect();
    let (total, root) = (ByteSize(total).to_string(), one_line(&cache.root().to_string_lossy()));
    print(&format!("{text}{total:>10}  {verb} {root}\n"))
}
