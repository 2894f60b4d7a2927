//! `firstbad check`: a predicate for `git bisect run`.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use super::choice::{Choice, Choices};
use super::options::{Machinery, Narrowing, Places};
use super::project::Project;
use super::session::{Purpose, Session};
use super::{Exit, Stop, print};
use crate::axis::Arch;
use crate::case;
use crate::matrix::{Matrix, catalog};
use crate::obstacle::{self, Obstacle};
use crate::outcome::Failure;
use crate::plan::Group;
use crate::progress::Progress;
use crate::runner::Runner;
use crate::text::one_line;
use crate::version::MASTER;

/// What `git bisect run` makes of an exit status.
const GOOD: u8 = 0;
const BAD: u8 = 1;
const SKIP: u8 = 125;
pub const ABORT: u8 = 128;

#[derive(clap::Args)]
pub struct Arguments {
    /// A file, by path or by name under the cases folder
    case: PathBuf,
    /// Skip the commit if the case fails without this in its signature
    #[arg(long, value_name = "TEXT")]
    signature: Option<String>,
    /// Run up to this many times, for a flaky failure
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZeroU32,
    #[command(flatten)]
    narrowing: Narrowing,
    #[command(flatten)]
    places: Places,
}

pub async fn main(arguments: Arguments) -> Exit {
    let progress = Progress::new();
    let project = arguments.project().map_err(Stop::Usage)?;
    let choice =
        arguments.choose(project.plan(&progress).map_err(Stop::Usage)?).map_err(Stop::Usage)?;
    let session = Session::open(
        arguments.places.cache.as_deref(),
        &Machinery::local(),
        &progress,
        Purpose::Run,
    )
    .await?;
    let runner = session.runner(&project);
    let work = async {
        let (status, words) = match arguments.sought_failure(&runner, &choice).await {
            Ok(None) => (GOOD, "good: pass".to_owned()),
            Ok(Some(failure)) => (BAD, format!("bad: {failure}")),
            Err(Obstacle::Unusable(reason)) => (SKIP, format!("skip: {reason}")),
            Err(fault) => return Err(Stop::obstructed(fault)),
        };
        print(&(one_line(&words) + "\n"))?;
        Ok(status)
    };
    session.conduct(work).await
}

impl Arguments {
    /// The matrix lends its commands, levels and limits. The compiler is the one on PATH.
    fn project(&self) -> Result<Project> {
        let mut matrix = if self.places.has_matrix() {
            Matrix::load(&self.places.matrix)?
        } else {
            matrix_for(&self.case)?
        };
        matrix.arches = vec![Arch::HOST];
        for toolchain in &mut matrix.toolchains {
            toolchain.versions.push(MASTER.to_owned());
            toolchain.assertions_command = None;
        }
        let mut project = Project::around(matrix, &self.places, &self.narrowing);
        project.find_cases(std::slice::from_ref(&self.case))?;
        project.narrow(&self.narrowing, false)?;
        Ok(project)
    }

    /// Versions and assertion modes are no choice here, since there is one compiler.
    fn choose<'a>(&self, groups: Vec<Group<'a>>) -> Result<Choice<'a>> {
        let mut all: Vec<Choice> = Vec::new();
        for Group { target, cells } in groups {
            let target = target.at_commit(MASTER);
            for cell in cells {
                let position = target.position_of(&cell);
                let is_known = |known: &Choice| {
                    known.position
                        == crate::axis::Position {
                            assertions: known.position.assertions,
                            ..position.clone()
                        }
                };
                if !all.iter().any(is_known) {
                    all.push(Choice { target: target.clone(), cell, position });
                }
            }
        }
        Choices { all, recorded: Vec::new() }.one()
    }

    /// Any other failure makes the commit unusable.
    async fn sought_failure<'a>(
        &self,
        runner: &Runner<'a>,
        choice: &Choice<'a>,
    ) -> obstacle::Result<Option<Failure>> {
        let subject = runner
            .subject_of(&choice.target, runner.provider.on_path(&choice.target).await?)
            .await?;
        if let Some(reason) =
            choice.cell.case.reason_to_skip(&subject.target.facts_of(&choice.cell))
        {
            return Err(Obstacle::Unusable(format!("the case does not apply ({reason})")));
        }
        let probe = runner.probe(&subject, &choice.cell).await?;
        let mut other = None;
        for _ in 0..self.repeat.get() {
            match runner.trial(&probe).await.result? {
                Some(failure)
                    if failure.mentions(self.signature.as_deref().unwrap_or_default()) =>
                {
                    return Ok(Some(failure));
                }
                failure => other = other.or(failure),
            }
        }
        other.map_or(Ok(None), |failure| {
            Err(Obstacle::Unusable(format!("another failure, {failure}")))
        })
    }
}

/// With no matrix, one that has the toolchains that the case names or that its ending implies.
fn matrix_for(case: &Path) -> Result<Matrix> {
    let ending = case.extension().unwrap_or_default().to_string_lossy();
    let mut names = case::toolchains_named_in(case).with_context(|| case.display().to_string())?;
    if names.is_empty() {
        names.push(catalog::owner_of_ending(&ending).unwrap_or("compiler").to_owned());
    }
    let toolchain =
        json!({"versions": [MASTER], "extensions": [ending], "sources": [{"path": "."}]});
    let toolchains: serde_json::Map<_, _> =
        names.into_iter().map(|name| (name, toolchain.clone())).collect();
    let mut matrix =
        Matrix::parse(&json!({"toolchains": toolchains}).to_string(), &std::env::current_dir()?)?;
    matrix.has_cases_folder = false;
    Ok(matrix)
}
