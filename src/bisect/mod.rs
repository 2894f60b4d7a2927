//! Bisecting: the pure search says what to test, and this asks the tester and tells it.

mod culprit;
pub mod ends;
mod history;
mod report;
mod search;
mod tester;

use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::digest;
use crate::git::Repository;
use crate::text::{counted, one_line, shorten};
pub use culprit::{Culprit, Lead};
pub use history::History;
pub use report::{Report, Status};
use search::{Conclusion, Observation, Search, Step, Verdict};
pub use search::{Matching, Options};
pub use tester::Tester;

pub struct Bisection<'a, 'r> {
    tester: Tester<'a, 'r>,
    repository: &'r Repository,
    options: Options,
    /// Every run so far, in order.
    runs: Vec<(String, Observation)>,
    tested: HashSet<String>,
    started: Instant,
}

impl<'a, 'r> Bisection<'a, 'r> {
    pub fn new(
        tester: Tester<'a, 'r>,
        repository: &'r Repository,
        options: Options,
        skipped: Vec<String>,
    ) -> Self {
        let skip = |commit| (commit, Observation::Untestable("left out by --skip".to_owned()));
        let runs = skipped.into_iter().map(skip).collect();
        Self { tester, repository, options, runs, tested: HashSet::new(), started: Instant::now() }
    }

    /// `narrowed` is where to look first. The answer always rests on the whole history, so a wrong
    /// guess at the paths costs builds, and cannot name the wrong commit.
    pub async fn run(mut self, history: &History, narrowed: Option<&History>) -> Result<Report> {
        if let Some(narrowed) = narrowed
            && let Verdict::Found { commit, .. } = self.search(narrowed).await?.1.verdict
        {
            for parent in history.parents(narrowed.hash(commit)) {
                if self.runs.iter().all(|(known, _)| known != parent) {
                    self.test(history, parent, 1).await?;
                }
            }
        }
        let (mut search, mut conclusion) = self.search(history).await?;
        if self.rests_on_a_seam(history, &conclusion) {
            self.tester.runner.provider.fetcher.progress.say(
                "the change lies between a downloaded and a built commit, so the search starts again with builds alone",
            );
            self.runs.retain(|(commit, _)| !self.tester.is_downloaded(commit));
            self.tester.build_everything();
            (search, conclusion) = self.search(history).await?;
        }
        let order = self.runs.iter().map(|(commit, _)| commit.as_str());
        let builds = self.tester.runner.provider.builds_started();
        Report::new(self.repository, history, &search, &conclusion, order, builds).await
    }

    /// Differently made builds may differ in what they show, so they cannot vouch for each other.
    fn rests_on_a_seam(&self, history: &History, conclusion: &Conclusion) -> bool {
        let (first, witnesses) = match &conclusion.verdict {
            Verdict::Found { commit, witnesses, .. } => (Some(*commit), witnesses),
            Verdict::Range { candidates, witnesses, .. } => {
                (candidates.last().map(|last| last.commit), witnesses)
            }
            Verdict::Refused(_) => return false,
        };
        let sides = first.iter().chain(witnesses);
        sides
            .map(|&commit| self.tester.is_downloaded(history.hash(commit)))
            .collect::<HashSet<_>>()
            .len()
            > 1
    }

    async fn search(&mut self, history: &History) -> Result<(Search, Conclusion)> {
        let is_built = self.tester.runner.provider.built_commits(self.tester.target);
        let already_built: BTreeSet<_> = history
            .hashes()
            .enumerate()
            .filter(|(_, hash)| is_built(hash))
            .map(|(commit, _)| commit)
            .collect();
        let mut search = history.search(Options { already_built, ..self.options.clone() })?;
        let mut told = 0;
        loop {
            for (hash, observation) in &self.runs[told..] {
                if let Some(commit) = history.number(hash) {
                    search.record(commit, observation.clone());
                }
            }
            told = self.runs.len();
            match search.next() {
                Step::Done(conclusion) => return Ok((search, conclusion)),
                Step::Test { commit, runs } => {
                    let hash = history.hash(commit);
                    if !self.tested.contains(hash) {
                        self.announce(hash, &search).await?;
                    }
                    self.test(history, hash, runs).await?;
                }
            }
        }
    }

    async fn test(&mut self, history: &History, commit: &str, runs: usize) -> Result<()> {
        let observations =
            self.tester.test(commit, runs, commit == history.good || commit == history.bad).await?;
        self.tested.insert(commit.to_owned());
        self.runs
            .extend(observations.into_iter().map(|observation| (commit.to_owned(), observation)));
        Ok(())
    }

    async fn announce(&self, commit: &str, search: &Search) -> Result<()> {
        let left = search.progress();
        let pace = self.started.elapsed().as_secs_f64() / self.tested.len() as f64;
        let time = Duration::try_from_secs_f64((pace * left.steps_left as f64).ceil());
        let time = time.map(|time| format!(", about {} to go", humantime::format_duration(time)));
        let subject = one_line(&self.repository.describe(commit, "%s").await?);
        self.tester.runner.provider.fetcher.progress.say(format_args!(
            "{} and {} left{}: testing {} {}",
            counted(left.commits_left, "commit"),
            counted(left.steps_left, "step"),
            time.unwrap_or_default(),
            digest::short(commit),
            shorten(&subject, 60),
        ));
        Ok(())
    }
}
