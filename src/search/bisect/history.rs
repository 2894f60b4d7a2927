//! Maps between commit hashes and the numbers that the search uses.

use std::collections::HashMap;

use anyhow::{Context, Result};

use super::{Commit, Graph, Options, Search};

/// A revision's id, and the ids of its parents.
pub type Link = (String, Vec<String>);

pub struct History {
    pub good: String,
    pub bad: String,
    links: Vec<Link>,
    numbers: HashMap<String, Commit>,
}

impl History {
    /// `links` must list parents before their children.
    pub fn new(links: Vec<Link>, good: &str, bad: &str) -> Self {
        let numbers =
            links.iter().enumerate().map(|(number, (hash, _))| (hash.clone(), number)).collect();
        Self { good: good.to_owned(), bad: bad.to_owned(), links, numbers }
    }

    pub fn hash(&self, commit: Commit) -> &str {
        &self.links[commit].0
    }

    pub fn hashes(&self) -> impl Iterator<Item = &str> {
        self.links.iter().map(|(hash, _)| hash.as_str())
    }

    pub fn number(&self, hash: &str) -> Option<Commit> {
        self.numbers.get(hash).copied()
    }

    pub fn parents(&self, hash: &str) -> &[String] {
        self.number(hash).map_or(&[], |commit| &self.links[commit].1)
    }

    pub fn search(&self, options: Options) -> Result<Search> {
        let numbered = |(_, parents): &Link| -> Vec<_> {
            parents.iter().filter_map(|hash| self.number(hash)).collect()
        };
        let graph = Graph::new(self.links.iter().map(numbered))?;
        let end = |hash| self.number(hash).context("git left an end out of the range");
        Ok(Search::new(graph, end(&self.good)?, end(&self.bad)?, options)?)
    }

    /// Drops the commits that are not `wanted`, except for the ends, roots and merges.
    pub fn narrowed(&self, wanted: impl Fn(&str) -> bool) -> Self {
        let mut stand_ins = HashMap::new();
        let mut links = Vec::new();
        for (hash, parents) in &self.links {
            let mut parents: Vec<&String> =
                parents.iter().filter_map(|parent| stand_ins.get(parent).copied()).collect();
            parents.dedup();
            match parents[..] {
                [parent] if !wanted(hash) && *hash != self.good && *hash != self.bad => {
                    stand_ins.insert(hash, parent)
                }
                _ => {
                    links.push((hash.clone(), parents.into_iter().cloned().collect()));
                    stand_ins.insert(hash, hash)
                }
            };
        }
        Self::new(links, &self.good, &self.bad)
    }
}
