//! How a search ended, for people or for programs.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use serde::Serialize;

use crate::fetch::git::Repository;
use crate::model::{FORMAT, Failure, Outcome, Position};
use crate::search::bisect::{Commit, Conclusion, History, LookingFor, Search, Seen, Verdict};
use crate::support::digest::short;
use crate::support::text::counted;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Found,
    Range,
    Refused,
}

#[derive(Serialize)]
pub struct Report {
    format: u32,
    pub status: Status,
    looking_for: &'static str,
    pub commit: Option<String>,
    pub candidates: Vec<String>,
    pub confidence: f64,
    pub builds: usize,
    pub tested: Vec<Tested>,
    pub failure: Option<Failure>,
    /// Failures within a range that may be the same bug under another signature.
    pub other_failures: Vec<Failure>,
    /// Why each candidate of a range is neither good nor bad.
    pub why: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(flatten)]
    pub details: Option<Details>,
    /// The commits on both sides of the change, the older side first.
    #[serde(skip)]
    pub sides: Vec<String>,
    #[serde(skip)]
    pub cell: Position,
}

#[derive(Serialize)]
pub struct Tested {
    pub commit: String,
    outcome: Outcome,
    signature: Option<String>,
    pub runs: usize,
    /// Runs that showed the failure that was looked for.
    pub failures: usize,
    pub summary: String,
}

#[derive(Serialize)]
pub struct Details {
    pub author: String,
    pub date: String,
    pub subject: String,
    pub files: Vec<String>,
}

impl Report {
    /// `order` names the tested commits in the order of their runs.
    pub async fn new(
        repository: &Repository,
        history: &History,
        (search, conclusion): (&Search, &Conclusion),
        order: impl Iterator<Item = &str>,
        builds: usize,
        cell: Position,
    ) -> Result<Self> {
        let (seen, mut listed) = (search.tested(), HashSet::new());
        let tested = |hash| Some(Tested::new(hash, seen.get(&history.number(hash)?)?, conclusion));
        let hash = |commit: &Commit| history.hash(*commit).to_owned();
        let mut report = Self {
            format: FORMAT,
            status: Status::Refused,
            looking_for: if conclusion.looking_for == LookingFor::Fix {
                "fix"
            } else {
                "regression"
            },
            commit: None,
            candidates: Vec::new(),
            confidence: 0.0,
            builds,
            tested: order.filter(|hash| listed.insert(*hash)).filter_map(tested).collect(),
            failure: conclusion.failure.clone(),
            other_failures: conclusion.other_failures().into_iter().cloned().collect(),
            why: BTreeMap::new(),
            reason: None,
            details: None,
            sides: Vec::new(),
            cell,
        };
        match &conclusion.verdict {
            Verdict::Found { commit, witnesses, confidence } => {
                (report.status, report.confidence) = (Status::Found, *confidence);
                report.commit = Some(hash(commit));
                report.candidates = vec![hash(commit)];
                report.sides = witnesses.iter().chain([commit]).map(hash).collect();
                report.details = Some(Details::read(repository, history.hash(*commit)).await?);
            }
            Verdict::Range { candidates, witnesses, confidence } => {
                (report.status, report.confidence) = (Status::Range, *confidence);
                report.candidates =
                    candidates.iter().map(|candidate| hash(&candidate.commit)).collect();
                report.why = (candidates.iter())
                    .filter_map(|candidate| {
                        Some((hash(&candidate.commit), candidate.why.as_ref()?.to_string()))
                    })
                    .collect();
                report.sides =
                    witnesses.iter().map(hash).chain(report.candidates.last().cloned()).collect();
            }
            Verdict::Refused(refusal) => {
                report.reason =
                    Some(format!("at {}, {refusal}", short(history.hash(refusal.commit))))
            }
        }
        Ok(report)
    }

    pub fn is_for_fix(&self) -> bool {
        self.looking_for == "fix"
    }

    pub fn headline(&self) -> String {
        let what =
            if self.is_for_fix() { "the commit that fixed it" } else { "the first bad commit" };
        match (&self.reason, &self.commit) {
            (Some(reason), _) => format!("Refused: {reason}."),
            (_, Some(commit)) => format!("{commit} is {what}"),
            _ => format!(
                "Cannot tell which of {} is {what}",
                counted(self.candidates.len(), "commit")
            ),
        }
    }
}

impl Tested {
    fn new(commit: &str, seen: &Seen, conclusion: &Conclusion) -> Self {
        let sought = conclusion.failure.as_ref().filter(|_| seen.failures > 0);
        let failure = sought.or(seen.other_failure.as_ref()).filter(|_| seen.untestable.is_none());
        let otherwise = if seen.untestable.is_some() { Outcome::Broken } else { Outcome::Pass };
        Self {
            commit: commit.to_owned(),
            outcome: failure.map_or(otherwise, |failure| failure.outcome),
            signature: failure.map(|failure| failure.signature.clone()),
            runs: seen.runs,
            failures: seen.failures,
            summary: seen.to_string(),
        }
    }
}

impl Details {
    async fn read(repository: &Repository, commit: &str) -> Result<Self> {
        Ok(Self {
            author: repository.describe(commit, "%an <%ae>").await?,
            date: repository.describe(commit, "%aI").await?,
            subject: repository.describe(commit, "%s").await?,
            files: repository.changed_files(commit).await?,
        })
    }
}
