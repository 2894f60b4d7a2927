//! What a stage of the search needs to know of the compilers that it tests.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;

use crate::analysis::clues::Clues;
use crate::plan::{BuildMode, Target};
use crate::search::bisect::History;
use crate::toolchain::{BuildInputs, BuildType, Lack};

/// How a compiler was made. Runs on one kind never count as evidence about another.
#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Release,
    /// A daily or a listed build, with the number of its source among those that have such builds.
    Daily(usize),
    /// A download of one commit.
    Download,
    /// A build of one commit, by the git source's recipe.
    Build,
}

impl Kind {
    pub fn is_commit(self) -> bool {
        matches!(self, Self::Download | Self::Build)
    }

    /// What messages call one of these.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Release => "release",
            Self::Daily(_) => "daily build",
            Self::Download | Self::Build => "commit",
        }
    }
}

/// The revisions of a compiler that a search can test, each known by an id.
pub trait Revisions<'a> {
    fn kind(&self) -> Kind;

    /// Says how to get the compiler of a revision.
    fn target(&self, id: &str) -> Target<'a>;

    /// Returns the revisions between two ends.
    async fn history(&self, good: &str, bad: &str) -> Result<History>;

    /// The same, with those that would share the build of their parent.
    async fn exact_history(&self, good: &str, bad: &str) -> Result<History> {
        self.history(good, bad).await
    }

    /// Returns the part of a history that changes any of the files that a build has read.
    async fn reading(&self, history: &History, _inputs: &BuildInputs) -> Result<History> {
        Ok(history.clone())
    }

    /// Turns to a fuller type of build, if there is one that makes up for a lack.
    fn build_more(&self, _lack: Lack) -> Option<BuildType> {
        None
    }

    /// The commit that an index gives for a revision, which its compiler has to confirm.
    fn listed_commit<'s>(&'s self, _id: &'s str) -> Option<&'s str> {
        None
    }

    /// Returns a test of whether a revision's compiler is in the cache, and so costs nothing.
    fn cached(&self, mode: BuildMode) -> impl Fn(&str) -> bool;

    /// Whether getting the compiler of a revision takes a build.
    fn is_built(&self, id: &str) -> bool;

    /// How many revisions can be made ready at the same time.
    fn at_once(&self) -> usize {
        1
    }

    /// How long earlier calls took to get compilers like these.
    fn earlier_times(&self) -> Vec<Duration> {
        Vec::new()
    }

    /// Why an earlier call could not get the compiler of a revision, if it could not.
    fn earlier_failure(&self, _id: &str) -> Option<String> {
        None
    }

    /// A line that describes a revision, such as a commit's subject.
    async fn title(&self, _id: &str) -> Result<String> {
        Ok(String::new())
    }

    /// Returns the part of a history that the user has asked to be searched first, if there is one.
    async fn shortlist(&self, _history: &History) -> Result<Option<History>> {
        Ok(None)
    }

    /// Returns sets of revisions that a failure's clues point to.
    async fn hints(&self, _history: &History, _clues: &Clues) -> Vec<HashSet<String>> {
        Vec::new()
    }
}
