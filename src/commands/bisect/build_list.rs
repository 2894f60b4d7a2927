//! Published builds that follow each other in a line: releases, daily builds or listed builds.

use std::collections::HashMap;

use anyhow::Result;

use super::revisions::{Kind, Revisions};
use super::timeline::Point;
use crate::matrix::Source;
use crate::matrix::index::PublishedBuild;
use crate::plan::{BuildMode, Target};
use crate::search::bisect::History;
use crate::toolchain::Provider;

/// How many places on each side of a missing build are asked for one that exists.
const MAX_PROBES: usize = 40;

#[derive(Clone)]
pub struct BuildList<'a, 'r> {
    provider: &'r Provider<'a>,
    target: &'r Target<'a>,
    kind: Kind,
    /// Oldest first. A server may lack any of them.
    pub builds: Vec<(PublishedBuild, &'a Source)>,
    places: HashMap<String, usize>,
}

impl<'a, 'r> BuildList<'a, 'r> {
    pub fn new(
        provider: &'r Provider<'a>,
        target: &'r Target<'a>,
        kind: Kind,
        builds: Vec<(PublishedBuild, &'a Source)>,
    ) -> Self {
        let places = builds.iter().enumerate().map(|(place, (build, _))| (build.id.clone(), place));
        Self { provider, target, kind, places: places.collect(), builds }
    }

    pub fn ids(&self) -> Vec<&str> {
        self.builds.iter().map(|(build, _)| build.id.as_str()).collect()
    }

    pub fn place_of(&self, id: &str) -> Option<usize> {
        self.places.get(id).copied()
    }

    /// Returns the place of a point that is one of these builds.
    pub fn find(&self, point: &Point) -> Option<usize> {
        self.place_of(&point.build.id).filter(|_| point.kind == Some(self.kind))
    }

    pub fn point(&self, place: usize) -> Point {
        Point { build: self.builds[place].0.clone(), kind: Some(self.kind), height: None }
    }

    pub fn is_from_catalog(&self) -> bool {
        self.builds.iter().all(|(_, source)| source.is_from_catalog)
    }

    /// Returns the nearest build that exists before a place, and the nearest from that place on.
    pub async fn nearest(&self, place: usize) -> Vec<String> {
        let ids = self.ids();
        let (before, after) = ids.split_at(place.min(ids.len()));
        let mut nearest = Vec::new();
        for side in [before.iter().rev().collect::<Vec<_>>(), after.iter().collect()] {
            for id in side.into_iter().take(MAX_PROBES) {
                if !self.provider.is_missing(&self.target(id)).await {
                    nearest.push((*id).to_owned());
                    break;
                }
            }
        }
        nearest
    }
}

impl<'a> Revisions<'a> for BuildList<'a, '_> {
    fn kind(&self) -> Kind {
        self.kind
    }

    fn target(&self, id: &str) -> Target<'a> {
        let source = self.builds[self.places[id]].1;
        match self.kind {
            Kind::Release => self.target.at_release(source, id),
            _ => self.target.at_snapshot(source, id),
        }
    }

    async fn history(&self, good: &str, bad: &str) -> Result<History> {
        let (one, other) = (self.places[good], self.places[bad]);
        let ids = self.ids();
        Ok(History::line(ids[one.min(other)..=one.max(other)].iter().copied(), good, bad))
    }

    fn listed_commit<'s>(&'s self, id: &'s str) -> Option<&'s str> {
        self.builds[self.places[id]].0.commit.as_deref()
    }

    fn cached(&self, _: BuildMode) -> impl Fn(&str) -> bool {
        let has_title = self.provider.fetcher.cache.titles();
        move |id| has_title(&self.target(id).title())
    }

    fn is_built(&self, id: &str) -> bool {
        self.builds[self.places[id]].1.build.is_some()
    }
}
