//! `firstbad run`.

use super::project::Project;
use super::session::{Purpose, Session, check_revisions};
use super::{Exit, Stop, print, print_json, status};
use crate::outcome::Outcome;
use crate::progress::Progress;
use crate::record::Row;
use crate::report::{FORMAT, Run};
use crate::runner::grid::Grid;
use crate::store::Store;

pub use super::options::GridOptions as Arguments;

pub async fn main(arguments: Arguments) -> Exit {
    let Arguments { cases, narrowing, revisions, machinery, places, .. } = &arguments;
    let progress = Progress::new();
    let project = Project::load(places, cases, narrowing, revisions).map_err(Stop::Usage)?;
    let groups = project.plan(&progress).map_err(Stop::Usage)?;
    let session =
        Session::open(places.cache.as_deref(), machinery, &progress, Purpose::Run).await?;
    let runner = session.runner(&project);
    let work = async {
        check_revisions(&runner, groups.iter().map(|group| &group.target)).await?;
        let store = Store::open(&places.results()).map_err(Stop::Usage)?;
        let backend = session.backend.name();
        let id = store.begin_run(backend)?;
        let grid = Grid {
            runner: &runner,
            store: &store,
            run: &id,
            repeat: arguments.repeat.get(),
            rerun: arguments.rerun,
        };
        let rows = grid.run(&groups).await?;
        store.finish_run(&id)?;

        let run = Run { format: FORMAT, run: &id, backend, cells: &rows };
        if arguments.json {
            console::strip_ansi_codes(&run.faults()).lines().for_each(|line| progress.say(line));
            print_json(&run)?;
        } else {
            print(&run.to_text(&project.matrix, &places.command("show")))?;
        }
        Ok(exit_status(&rows))
    };
    session.conduct(work).await
}

fn exit_status(rows: &[Row]) -> u8 {
    let any = |outcome| rows.iter().any(|row| row.outcome() == outcome);
    let nothing_on_offer =
        any(Outcome::Unavailable) && !rows.iter().any(|row| row.outcome().is_verdict());
    if rows.iter().any(Row::is_surprise) {
        status::UNEXPECTED
    } else if any(Outcome::Broken) || nothing_on_offer {
        status::BROKEN
    } else {
        status::AS_EXPECTED
    }
}
