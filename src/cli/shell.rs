//! `firstbad shell`.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::options::{Machinery, Narrowing, Places, Revisions};
use super::project::Project;
use super::session::{Purpose, Session, check_revisions};
use super::show::several;
use super::{Exit, Stop};
use crate::plan::Group;
use crate::progress::Progress;
use crate::store::Store;
use crate::{analysis, harness};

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
    let group = project
        .plan(&progress)
        .and_then(|groups| one_cell(groups, places, "shell"))
        .map_err(Stop::Usage)?;
    let session =
        Session::open(places.cache.as_deref(), machinery, &progress, Purpose::Run).await?;
    let runner = session.runner(&project);
    let work = async {
        check_revisions(&runner, std::slice::from_ref(&group)).await?;
        let subject = runner.subject(&group.target).await.map_err(Stop::obstructed)?;
        let mut probe = runner.probe(&subject, &group.cells[0]).await.map_err(Stop::obstructed)?;
        let position = group.target.position_of(&group.cells[0]);
        progress
            .say(format_args!("{position}\nType `run`, or press Up to edit:\n{}", probe.commands));
        probe.job.script = harness::shell_startup(&probe.commands);
        probe.job.env.extend(std::env::var("TERM").map(|term| ("TERM".to_owned(), term)));
        Ok(session.backend.shell(&probe.sandbox, probe.job).await?)
    };
    session.conduct(work).await
}

/// The only cell that can run, else the one that the recorded grid points to, as a group of one.
fn one_cell<'a>(groups: Vec<Group<'a>>, places: &Places, command: &str) -> Result<Group<'a>> {
    let mut singles = Vec::new();
    for Group { target, cells } in groups.into_iter().filter(|group| group.target.source.is_some())
    {
        let runnable =
            cells.into_iter().filter(|cell| target.is_needed_by(std::slice::from_ref(cell)));
        singles.extend(runnable.map(|cell| {
            (target.position_of(&cell), Group { target: target.clone(), cells: vec![cell] })
        }));
    }
    let case = &singles
        .first()
        .context("every selected cell is skipped or unavailable; see `firstbad plan`")?
        .0
        .case;
    let recorded = match Store::open_if_present(&places.results())? {
        Some(store) => store.latest_cells(case)?,
        None => Vec::new(),
    };
    let index_of = |wanted| singles.iter().position(|(position, _)| position == wanted);
    let rows: Vec<_> = recorded
        .iter()
        .map(|cell| &cell.row)
        .filter(|row| index_of(&row.position).is_some())
        .collect();
    let is_one_case = singles.iter().all(|(position, _)| position.case == *case);
    let pointed_to =
        analysis::pointed_to(&rows).filter(|_| is_one_case).and_then(|row| index_of(&row.position));
    match pointed_to.or((singles.len() == 1).then_some(0)) {
        Some(index) => Ok(singles.swap_remove(index).1),
        None => Err(several(
            &places.command(command),
            singles.into_iter().map(|(position, _)| (position, "")),
        )),
    }
}
