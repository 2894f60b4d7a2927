//! `firstbad bisect`.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::choice::{Choice, Choices, several, this_command_with};
use super::options::{Machinery, Narrowing, Places, Revisions};
use super::project::Project;
use super::session::{Purpose, Session, commit};
use super::{Exit, Stop, print, print_json, status};
use crate::bisect::ends::{Change, changes};
use crate::bisect::{Bisection, History, Matching, Options, Status, Tester};
use crate::git::Repository;
use crate::progress::Progress;
use crate::record::Row;
use crate::store::Store;
use crate::version::MASTER;

#[derive(clap::Args)]
pub struct Arguments {
    /// A file, by path or by name under the cases folder
    case: PathBuf,
    /// A revision at which the case passes [default: from the recorded grid]
    #[arg(long, value_name = "REV", requires = "bad")]
    good: Option<String>,
    /// A revision at which it fails. If that is the older one, the search is for the fix
    #[arg(long, value_name = "REV", requires = "good")]
    bad: Option<String>,
    /// Look for any failure with this in its signature, not just the bad end's
    #[arg(long, value_name = "TEXT", conflicts_with = "any_failure")]
    signature: Option<String>,
    /// Count every failure as the one that is looked for
    #[arg(long)]
    any_failure: bool,
    /// Stay on the trunk, and name a merge rather than a commit within it
    #[arg(long)]
    first_parent: bool,
    /// How sure the answer has to be, from 0.5 to below 1
    #[arg(long, value_name = "P", default_value = "0.99", value_parser = confidence)]
    confidence: f64,
    /// Do not test this commit; repeatable
    #[arg(long, value_name = "REV")]
    skip: Vec<String>,
    /// Settle for a range once this many of its commits have proved untestable
    #[arg(long, value_name = "N", default_value_t = Options::default().max_untestable)]
    max_untestable: usize,
    /// Ignore the runs and failed builds of earlier searches
    #[arg(long)]
    rerun: bool,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    narrowing: Narrowing,
    #[command(flatten)]
    machinery: Machinery,
    #[command(flatten)]
    places: Places,
    /// Look first at the commits that change these paths of the repository
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<String>,
}

fn confidence(text: &str) -> Result<f64> {
    let confidence = match text.strip_suffix('%') {
        Some(percent) => percent.parse::<f64>()? / 100.0,
        None => text.parse()?,
    };
    ensure!((0.5..1.0).contains(&confidence), "write it like 0.99 or 99%");
    Ok(confidence)
}

pub async fn main(arguments: Arguments) -> Exit {
    let Arguments { case, narrowing, machinery, places, .. } = &arguments;
    let progress = Progress::new();
    let revisions = Revisions { rev: vec![MASTER.to_owned()], patch: None };
    let project = Project::load(places, std::slice::from_ref(case), narrowing, &revisions)
        .map_err(Stop::Usage)?;
    let (Choice { target, cell, position }, [good, bad]) =
        arguments.choose(&project, &progress).map_err(Stop::Usage)?;
    let session =
        Session::open(places.cache.as_deref(), machinery, &progress, Purpose::Run).await?;
    let runner = session.runner(&project);
    let work = async {
        let repository = runner.provider.repository(&target).await.map_err(Stop::obstructed)?;
        let (good, bad) =
            (commit(&runner, &target, &good).await?, commit(&runner, &target, &bad).await?);
        let mut skipped = Vec::new();
        for revision in &arguments.skip {
            skipped.push(commit(&runner, &target, revision).await?);
        }
        let (history, narrowed) =
            arguments.histories(&repository, &good, &bad).await.map_err(Stop::Usage)?;
        let store = Store::open(&places.results()).map_err(Stop::Usage)?;

        let tester = Tester {
            runner: &runner,
            store: &store,
            target: &target,
            cell: &cell,
            rerun: arguments.rerun,
            forgiven: None,
            subjects: HashMap::new(),
            builds_only: false,
        };
        let report = Bisection::new(tester, &repository, arguments.options(), skipped)
            .run(&history, narrowed.as_ref())
            .await?;
        if arguments.json {
            print_json(&report)?;
        } else {
            let backend = if session.backend.is_local() { " --backend local" } else { "" };
            print(&report.to_text(&format!(
                "{}{backend} {}",
                project.command("run"),
                position.selector_of_any_version()
            )))?;
        }
        Ok(if report.status == Status::Found { status::AS_EXPECTED } else { status::UNEXPECTED })
    };
    session.conduct(work).await
}

impl Arguments {
    /// The cell, and its good and bad revisions.
    fn choose<'a>(
        &self,
        project: &'a Project,
        progress: &Progress,
    ) -> Result<(Choice<'a>, [String; 2])> {
        let mut choices = Choices::new(project.plan(progress)?, &self.places)?;
        if let (Some(good), Some(bad)) = (&self.good, &self.bad) {
            let ends = [good.clone(), bad.clone()];
            return Ok((choices.one()?, ends));
        }
        choices.recorded.retain(|row| project.selects(row) && project.lists(row));
        let search = |change: Change| {
            let choice = choices.of(change.bad).context("the recorded cell is not selected")?;
            let revision = |row: &Row| {
                row.commit.clone().unwrap_or_else(|| choice.target.revision_of(&row.release))
            };
            anyhow::Ok((choice.clone(), [revision(change.good), revision(change.bad)]))
        };
        match changes(&choices.recorded.iter().collect::<Vec<_>>())[..] {
            [] => bail!(
                "the recorded grid has no version that passes beside one that fails; run the case on more versions, or give --good and --bad"
            ),
            [change] => {
                progress.say(format_args!(
                    "from the grid: {} fails, and {} passes",
                    change.bad.position, change.good.position.version
                ));
                search(change)
            }
            ref all => {
                let searches = all.iter().flat_map(|&change| search(change));
                Err(several(
                    "changes in the recorded grid",
                    searches
                        .map(|(choice, [good, bad])| {
                            let only = choice.position.condition_of_any_version();
                            this_command_with(&["--good", &good, "--bad", &bad, "--only", &only])
                        })
                        .collect(),
                ))
            }
        }
    }

    /// The whole history between the ends, and the part that the paths pick out.
    async fn histories(
        &self,
        repository: &Repository,
        good: &str,
        bad: &str,
    ) -> Result<(History, Option<History>)> {
        if good == bad {
            return Err(anyhow!(
                "--good and --bad are the same commit, {good}; choose one that passes and one that fails"
            ));
        }
        let links = match self.first_parent {
            true => repository.first_parents_between(good, bad).await?,
            false => repository.between(good, bad).await?,
        };
        let history = History::new(links, good, bad);
        if self.paths.is_empty() {
            return Ok((history, None));
        }
        let touching = repository.touching(good, bad, &self.paths).await?;
        ensure!(
            !touching.is_empty(),
            "no commit between the ends changes {}; check the paths",
            self.paths.join(" or ")
        );
        let narrowed = history.narrowed(|commit| touching.contains(commit));
        Ok((history, Some(narrowed)))
    }

    fn options(&self) -> Options {
        let matching = match &self.signature {
            Some(text) => Matching::Signature(text.clone()),
            None if self.any_failure => Matching::AnyFailure,
            None => Matching::Learn,
        };
        Options {
            confidence: self.confidence,
            matching,
            max_untestable: self.max_untestable,
            ..Options::default()
        }
    }
}
