//! Maps between commit hashes and the numbers that the search uses.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};

use super::{Commit, Graph, Options, Search};

/// A revision's id, and the ids of its parents.
pub type Link = (String, Vec<String>);

/// How likely a search takes it to be that one of its hints is right.
const TRUST_IN_HINTS: f64 = 0.5;

#[derive(Clone)]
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

    /// The history of revisions that follow each other, oldest first.
    pub fn line<'a>(ids: impl IntoIterator<Item = &'a str>, good: &str, bad: &str) -> Self {
        let link = |parent: &mut Option<String>, id: &str| {
            Some((id.to_owned(), Vec::from_iter(parent.replace(id.to_owned()))))
        };
        Self::new(ids.into_iter().scan(None, link).collect(), good, bad)
    }

    pub fn size(&self) -> usize {
        self.links.len()
    }

    /// Weighs the commits by some hints, each a set of commits that a clue points to. The hints
    /// count equally, so a commit in a small set gains the most.
    pub fn weights(&self, hints: &[HashSet<String>]) -> Vec<u32> {
        const TOTAL: f64 = (1 << 30) as f64;
        let numbered =
            hints.iter().map(|ids| Vec::from_iter(ids.iter().filter_map(|id| self.number(id))));
        let useful: Vec<_> =
            numbered.filter(|set| (1..=self.size() / 4).contains(&set.len())).collect();
        if useful.is_empty() {
            return Vec::new();
        }
        let mut shares = vec![(1.0 - TRUST_IN_HINTS) / self.size() as f64; self.size()];
        for set in &useful {
            let share = TRUST_IN_HINTS / (useful.len() * set.len()) as f64;
            set.iter().for_each(|&commit| shares[commit] += share);
        }
        shares.into_iter().map(|share| (share * TOTAL) as u32).collect()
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
