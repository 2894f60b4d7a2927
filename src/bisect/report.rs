//! How a search ended, for people or for programs.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;

use anyhow::Result;
use serde::Serialize;

use super::History;
use super::search::{Commit, Conclusion, LookingFor, Search, Seen, Verdict};
use crate::digest::short;
use crate::git::Repository;
use crate::outcome::{Failure, Outcome};
use crate::record::FORMAT;
use crate::text::{counted, one_line};

const MAX_LISTED: usize = 40;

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
    pub(super) commit: Option<String>,
    pub(super) candidates: Vec<String>,
    confidence: f64,
    builds: usize,
    tested: Vec<Tested>,
    pub(super) failure: Option<Failure>,
    /// Failures within a range that may be the same bug under another signature.
    other_failures: Vec<Failure>,
    /// Why each candidate of a range is neither good nor bad.
    why: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(flatten)]
    pub(super) details: Option<Details>,
    /// The commits on both sides of the change, the older side first.
    #[serde(skip)]
    sides: Vec<String>,
}

#[derive(Serialize)]
struct Tested {
    commit: String,
    outcome: Outcome,
    signature: Option<String>,
    runs: usize,
    /// Runs that showed the failure that was looked for.
    failures: usize,
    summary: String,
}

#[derive(Serialize)]
pub(super) struct Details {
    pub author: String,
    date: String,
    pub subject: String,
    files: Vec<String>,
}

impl Report {
    /// `order` names the tested commits in the order of their runs.
    pub(super) async fn new(
        repository: &Repository,
        history: &History,
        search: &Search,
        conclusion: &Conclusion,
        order: impl Iterator<Item = &str>,
        builds: usize,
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

    pub(super) fn is_for_fix(&self) -> bool {
        self.looking_for == "fix"
    }

    pub(super) fn headline(&self) -> String {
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

    /// `run` is a command that runs the same cell, to which revisions can be added.
    pub fn to_text(&self, run: &str) -> String {
        let mut lines = vec![self.headline()];
        let mut field = |name: &str, values: Vec<String>| {
            let more = (values.len() > MAX_LISTED)
                .then(|| format!("and {} more; --json has all", values.len() - MAX_LISTED));
            for (index, value) in values.into_iter().take(MAX_LISTED).chain(more).enumerate() {
                lines.push(format!("  {:11}{value}", if index == 0 { name } else { "" }));
            }
        };
        if let Some(Details { author, date, subject, files }) = &self.details {
            field("author", vec![author.clone()]);
            field("date", vec![date.clone()]);
            field("subject", vec![subject.clone()]);
            field("files", files.clone());
        }
        let seen_at = |commit: &String| {
            let tested = self.tested.iter().find(|tested| tested.commit == *commit);
            let story = self.why.get(commit).or(tested.map(|tested| &tested.summary));
            format!("{} {}", short(commit), story.map_or("", String::as_str))
        };
        if self.status == Status::Range {
            field("candidates", self.candidates.iter().map(seen_at).collect());
        }
        field("failure", self.failure.iter().map(Failure::to_string).collect());
        field("also", self.other_failures.iter().map(Failure::to_string).collect());
        field("evidence", self.sides.iter().map(seen_at).collect());
        if self.status != Status::Refused {
            let percent = (self.confidence * 10_000.0).floor() / 100.0;
            let work = format!(
                "{} tested, {}",
                counted(self.tested.len(), "commit"),
                counted(self.builds, "build")
            );
            field("confidence", vec![format!("{percent}% ({work})")]);
        }
        let mut text: String = lines.iter().map(|line| one_line(line) + "\n").collect();
        if !self.other_failures.is_empty() {
            text += "The bug's signature may have changed here. If so, use --signature or --any-failure.\n";
        }
        if !self.sides.is_empty() {
            let revisions: String =
                self.sides.iter().map(|commit| format!(" --rev {}", short(commit))).collect();
            let is_flaky = self
                .tested
                .iter()
                .any(|tested| 0 < tested.failures && tested.failures < tested.runs);
            let repeat = if is_flaky { " --repeat 100" } else { "" };
            let _ = writeln!(
                text,
                "To check it again:\n  {}",
                one_line(&format!("{run} --rerun{repeat}{revisions}"))
            );
        }
        text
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
