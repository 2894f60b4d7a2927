//! Bisecting between two recorded commits within a time budget, as part of a larger command.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout_at};

use super::{Bisection, History, Options, Report, Tester};
use crate::axis::Position;
use crate::outcome::Failure;
use crate::plan::{Cell, Target};
use crate::runner::Runner;
use crate::store::Store;

/// What is known of the commit behind a failure.
#[derive(Clone, Serialize, Deserialize)]
pub struct Culprit {
    /// The cell that was bisected.
    #[serde(flatten)]
    pub position: Position,
    #[serde(flatten)]
    pub failure: Failure,
    pub good: String,
    pub bad: String,
    /// Whether the search was for the commit that ended the failure.
    pub is_fix: bool,
    pub commit: Option<String>,
    pub subject: Option<String>,
    pub author: Option<String>,
    /// If no one commit can be named, those that may be the one.
    pub candidates: Vec<String>,
    /// Why there is no commit.
    pub reason: Option<String>,
}

/// A failure, and two revisions between which it comes or goes.
pub struct Lead<'a, 'r> {
    pub target: &'r Target<'a>,
    pub cell: &'r Cell<'a>,
    pub failure: Failure,
    pub good: String,
    pub bad: String,
    /// How the case fails at the good end, if it does. That then counts as a pass.
    pub forgiven: Option<Failure>,
}

impl<'a> Lead<'a, '_> {
    /// Whatever goes wrong becomes the reason. What was built and run by the deadline is kept.
    pub async fn follow(self, runner: &Runner<'a>, store: &Store, deadline: Instant) -> Culprit {
        let mut culprit = Culprit {
            position: self.target.position_of(self.cell),
            failure: self.failure.clone(),
            good: self.good.clone(),
            bad: self.bad.clone(),
            is_fix: false,
            commit: None,
            subject: None,
            author: None,
            candidates: Vec::new(),
            reason: None,
        };
        let out_of_time =
            || anyhow!("the time budget ran out; `firstbad bisect` resumes the search");
        let searched = match Instant::now() < deadline {
            true => timeout_at(deadline, Box::pin(self.search(runner, store))).await.ok(),
            false => None,
        };
        match searched.unwrap_or_else(|| Err(out_of_time())) {
            Ok(report) => {
                culprit.is_fix = report.is_for_fix();
                culprit.reason = report.commit.is_none().then(|| report.headline());
                (culprit.subject, culprit.author) =
                    report.details.map(|details| (details.subject, details.author)).unzip();
                (culprit.commit, culprit.candidates) = (report.commit, report.candidates);
            }
            Err(error) => culprit.reason = Some(format!("{error:#}")),
        }
        culprit
    }

    async fn search(self, runner: &Runner<'a>, store: &Store) -> Result<Report> {
        let target = self.target.in_git(&self.bad);
        target.source.context("no git source builds this cell")?;
        let provider = &runner.provider;
        let repository = provider.repository(&target).await.map_err(|fault| anyhow!("{fault}"))?;
        let commit = async |revision: &str| {
            let found = provider.resolve(&repository, revision).await;
            found
                .map_err(|fault| anyhow!("{fault}"))?
                .ok_or_else(|| repository.unknown_revision(revision))
        };
        let (good, bad) = (commit(&self.good).await?, commit(&self.bad).await?);
        ensure!(good != bad, "the commit is the same, so the case or the machine has changed");
        let history = History::new(repository.between(&good, &bad).await?, &good, &bad);
        let tester = Tester {
            runner,
            store,
            target: &target,
            cell: self.cell,
            rerun: false,
            forgiven: self.forgiven,
            subjects: HashMap::new(),
            builds_only: false,
        };
        let options = Options::default();
        let report =
            Bisection::new(tester, &repository, options, Vec::new()).run(&history, None).await?;
        if let Some(other) = report.failure.as_ref().filter(|&seen| *seen != self.failure) {
            return Err(anyhow!("built from git, it fails in another way: {other}"));
        }
        Ok(report)
    }
}
