//! What `reduce`, `blame` and `triage` share: one case, and the cell in which it fails.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use tokio::time::{Instant, timeout_at};

use super::choice::{Choice, Choices};
use super::options::{Machinery, Narrowing, Places, Revisions};
use super::project::Project;
use super::run::{header, recorded};
use super::session::{Purpose, Session, check_revisions};
use super::{Exit, Stop};
use crate::analysis::most_telling;
use crate::outcome::Outcome;
use crate::plan::Group;
use crate::progress::Progress;
use crate::record::Run;
use crate::runner::grid::Grid;
use crate::runner::{Halt, Hunt, Probe, Runner};
use crate::store::Store;

#[derive(clap::Args)]
pub struct Options {
    /// A file, by path or by name under the cases folder
    case: PathBuf,
    #[command(flatten)]
    narrowing: Narrowing,
    #[command(flatten)]
    revisions: Revisions,
    /// Run each probe at least this often before a pass is believed
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZeroU32,
    /// Ignore the runs of earlier calls
    #[arg(long)]
    rerun: bool,
    /// Print one JSON document
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub machinery: Machinery,
    #[command(flatten)]
    places: Places,
}

pub struct Inquiry<'a, 'r> {
    pub project: &'a Project,
    pub groups: Vec<Group<'a>>,
    pub runner: &'r Runner<'a>,
    pub store: Store,
    pub progress: Progress,
    options: &'r Options,
    session: &'r Session,
    has_run_grid: std::cell::Cell<bool>,
}

impl Options {
    /// `output` is a file that the work is going to replace.
    pub async fn inquire(
        &self,
        output: Option<&Path>,
        work: impl AsyncFnOnce(&Inquiry) -> Exit,
    ) -> Exit {
        let (places, progress) = (&self.places, Progress::new());
        let project = Project::load(
            places,
            std::slice::from_ref(&self.case),
            &self.narrowing,
            &self.revisions,
        )
        .map_err(Stop::Usage)?;
        let [case] = &project.cases[..] else {
            return Err(Stop::Usage(anyhow!(
                "{} holds several cases; name one file",
                self.case.display()
            )));
        };
        output.map(|output| check_output(output, &case.path)).transpose().map_err(Stop::Usage)?;
        let groups = project.plan(&progress).map_err(Stop::Usage)?;
        let session =
            Session::open(places.cache.as_deref(), &self.machinery, &progress, Purpose::Run)
                .await?;
        let runner = session.runner(&project);
        let work = async {
            check_revisions(&runner, groups.iter().map(|group| &group.target)).await?;
            let store = Store::open(&places.results()).map_err(Stop::Usage)?;
            let inquiry = Inquiry {
                project: &project,
                groups,
                runner: &runner,
                store,
                progress,
                options: self,
                session: &session,
                has_run_grid: false.into(),
            };
            Box::pin(work(&inquiry)).await
        };
        session.conduct(work).await
    }
}

/// It is replaced by renaming, which would destroy a device, and must not be the case itself.
fn check_output(output: &Path, case: &Path) -> anyhow::Result<()> {
    let shown = output.display();
    ensure!(
        output.canonicalize().ok() != Some(case.canonicalize()?),
        "--output: {shown} is the case itself; name another file"
    );
    let is_replaceable = output.symlink_metadata().map_or(true, |file| file.is_file());
    ensure!(is_replaceable, "--output: {shown} is not a regular file; name one");
    let folder = std::path::absolute(output)?.with_file_name("");
    tempfile::tempfile_in(&folder)
        .with_context(|| format!("--output: cannot write to {}", folder.display()))?;
    Ok(())
}

impl<'a> Inquiry<'a, '_> {
    /// A first question has no recorded grid to point to a cell, so it runs one.
    pub async fn choose(&self) -> Result<Choice<'a>, Stop> {
        let choices = self.choices()?;
        if choices.all.len() > 1 && self.project.is_question() {
            return self.failing_in(&self.run_grid(&self.groups, None).await?);
        }
        let choice = choices.one().map_err(Stop::Usage)?;
        self.progress.say(format_args!("cell: {}", choice.position));
        Ok(choice)
    }

    pub fn choices(&self) -> Result<Choices<'a>, Stop> {
        Choices::new(self.groups.clone(), &self.options.places).map_err(Stop::Usage)
    }

    /// At the deadline, the run has the cells that have ended.
    pub async fn run_grid(
        &self,
        groups: &[Group<'a>],
        deadline: Option<Instant>,
    ) -> anyhow::Result<Run> {
        self.has_run_grid.set(true);
        let header = header(self.project, self.session);
        let id = self.store.begin_run(&header)?;
        let Options { repeat, rerun, .. } = *self.options;
        let grid = Grid {
            runner: self.runner,
            store: &self.store,
            run: &id,
            repeat: repeat.get(),
            rerun,
            baseline: None,
        };
        if let Some(ran) = until(deadline, grid.run(groups)).await {
            ran?;
            self.store.finish_run(&id, &header)?;
        }
        recorded(&self.store, &id)
    }

    pub fn failing_in(&self, run: &Run) -> Result<Choice<'a>, Stop> {
        let choices = self.choices()?;
        let failing = most_telling(&run.cells)
            .and_then(|row| choices.all.iter().find(|choice| choice.position == row.position));
        let broken = run.cells.iter().find(|row| row.outcome() == Outcome::Broken);
        match (failing, broken) {
            (Some(choice), _) => {
                self.progress.say(format_args!("cell: {}", choice.position));
                Ok(choice.clone())
            }
            (None, Some(row)) => {
                Err(Halt::Broken(row.observation.reason.clone().unwrap_or_default()).into_stop())
            }
            (None, None) => Err(Stop::Refused(format!("the case does not fail. {}", run.counts()))),
        }
    }

    pub async fn hunt(&self, probe: &Probe<'_>) -> Result<Hunt<'a, '_>, Halt> {
        let store = Some(&self.store).filter(|_| !self.options.rerun);
        let recorded = match &probe.key {
            Some(key) if store.is_some() || self.has_run_grid.get() => {
                self.store.reusable(key, 1)?
            }
            _ => None,
        };
        let known = recorded.and_then(|(_, seen)| seen.failure());
        Box::pin(Hunt::begin(self.runner, store, probe, known.as_ref(), self.options.repeat.get()))
            .await
    }

    /// Where to keep a file that was given no place.
    pub fn keepsake(&self, name: &str) -> std::io::Result<PathBuf> {
        let folder = self.options.places.results().join("files");
        fs_err::create_dir_all(&folder).map(|()| folder.join(name))
    }
}

/// `None` if the deadline came first.
pub async fn until<T>(deadline: Option<Instant>, work: impl Future<Output = T>) -> Option<T> {
    match deadline {
        Some(deadline) => timeout_at(deadline, Box::pin(work)).await.ok(),
        None => Some(Box::pin(work).await),
    }
}

impl Halt {
    pub(super) fn into_stop(self) -> Stop {
        match self {
            Self::Refused(reason) => Stop::Refused(reason),
            broken => Stop::Machine(anyhow!("{broken}")),
        }
    }
}
