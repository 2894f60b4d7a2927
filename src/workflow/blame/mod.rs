//! Finds the optimisation pass that introduces a failure.

mod search;
mod stage;

use std::path::Path;

use serde::Serialize;

use super::CommandResult;
use super::cell_selection::Choice;
use super::grid::GridRequest;
use super::investigation::Investigation;
use super::project::Project;
use super::session::Session;
use crate::model::{Failure, Position};
use crate::search::pass_log::Pass;
use crate::support::files;
pub(super) use search::find_pass;

pub struct BlameResult {
    pub cell: Position,
    pub failure: Failure,
    pub blame: Blame,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Blame {
    Found {
        program: String,
        #[serde(flatten)]
        pass: Pass,
        /// The file that has the IR from just before the pass.
        ir: Option<String>,
    },
    NoPass {
        reason: String,
    },
}

/// `output` is where to save the IR from just before the pass.
pub async fn blame(
    session: &Session,
    project: &Project,
    request: GridRequest,
    output: Option<&Path>,
) -> CommandResult<BlameResult> {
    let investigation = Investigation::open(session, project, request, output).await?;
    let (runner, choice) = (&investigation.grid.runner, investigation.choose().await?);
    let compiler = runner.prepare(&choice.target).await?;
    let job = runner.job(&compiler, &choice.cell).await?;
    let matcher = investigation.matcher(&job).await?;
    let (mut blame, ir) = find_pass(&matcher, &job).await?;
    blame.save_ir(ir, &investigation, &choice, output)?;
    Ok(BlameResult { cell: choice.position.clone(), failure: matcher.failure, blame })
}

impl Blame {
    pub(super) fn save_ir(
        &mut self,
        text: Option<String>,
        investigation: &Investigation,
        choice: &Choice,
        output: Option<&Path>,
    ) -> anyhow::Result<()> {
        let (Self::Found { pass, ir, .. }, Some(text)) = (self, text) else { return Ok(()) };
        let stem = choice.cell.case.path.file_stem().unwrap_or_default().to_string_lossy();
        let ending = if text.starts_with("# Machine code") { "mir" } else { "ll" };
        let name = format!("{stem}.before-{}.{ending}", pass.index);
        let file = investigation.artifact_path(output, &name)?;
        files::write_atomically(&file, text)?;
        *ir = Some(file.to_string_lossy().into_owned());
        Ok(())
    }
}
