//! Describes one part of a grid that is split between machines.

use std::str::FromStr;

use anyhow::{Error, Result, anyhow};
use serde::{Deserialize, Serialize};

const MAX_SHARDS: usize = 10_000;

/// Shard `index` of `count`, written `I/N` and counted from 1.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Part {
    pub index: usize,
    pub count: usize,
}

/// What a run records about its shard, so that `merge` can check that the shards fit together.
#[derive(Clone, Serialize, Deserialize)]
pub struct Shard {
    #[serde(flatten)]
    pub part: Part,
    /// A digest of the whole plan.
    pub plan: String,
    /// How many cells the whole plan has.
    pub total: usize,
    /// The index in the whole plan of each of this shard's cells.
    pub places: Vec<usize>,
}

impl FromStr for Part {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        numbers
            .filter(|&(index, count)| 1 <= index && index <= count && count <= MAX_SHARDS)
            .map(|(index, count)| Self { index, count })
            .ok_or_else(|| anyhow!("write it like 2/8, from 1/N to N/N, with N up to {MAX_SHARDS}"))
    }
}

impl std::fmt::Display for Part {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}/{}", self.index, self.count)
    }
}
