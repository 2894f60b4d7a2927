//! `firstbad shell`.

use std::path::PathBuf;

use super::choice::{Choice, Choices};
use super::options::{Machinery, Narrowing, Places, Revisions};
use super::project::Project;
use super::session::{Purpose, Session, check_revisions};
use super::{Exit, Stop};
use crate::harness;
use crate::progress::Progress;

#[derive(clap::Args)]
pub struct Arguments {
    /// A file, by path or by name under the cases folder
    case: PathBuf,
    #[command(flatten)]
    narrowing: Narrowing,
    #[command(flatten)]
    revisions: Revisions,
    #[command(flatten)]
    machinery: Machinery,
    #[command(flatten)]
    places: Places,
}

pub async fn main(arguments: Arguments) -> Exit {
    let Arguments { case, narrowing, revisions, machinery, places } = &arguments;
    let progress = Progress::new();
    let project = Project::load(places, std::slice::from_ref(case), narrowing, revisions)
        .map_err(Stop::Usage)?;
    let choose = || Choices::new(project.plan(&progress)?, places)?.one();
    let Choice { target, cell, position } = choose().map_err(Stop::Usage)?;
    let session =
        Session::open(places.cache.as_deref(), machinery, &progress, Purpose::Run).await?;
    let runner = session.runner(&project);
    let work = async {
        check_revisions(&runner, [&target]).await?;
        let subject = runner.subject(&target).await.map_err(Stop::obstructed)?;
        let mut probe = runner.probe(&subject, &cell).await.map_err(Stop::obstructed)?;
        progress
            .say(format_args!("{position}\nType `run`, or press Up to edit:\n{}", probe.commands));
        probe.job.script = harness::shell_startup(&probe.commands);
        probe.job.env.extend(std::env::var("TERM").map(|term| ("TERM".to_owned(), term)));
        Ok(session.backend.shell(&probe.sandbox, probe.job).await?)
    };
    session.conduct(work).await
}
