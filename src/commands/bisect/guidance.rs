//! Finds the clues that say which commits a search should try first.

use std::time::Duration;

use super::revisions::{Kind, Revisions};
use super::tester::Tester;
use crate::analysis::clues::Clues;
use crate::commands::blame::{Blame, find_pass};
use crate::engine::matcher::FailureMatcher;
use crate::model::{Outcome, ToolchainResult};
use crate::search::bisect::History;

/// With fewer commits than this, a hint could not save a build.
const FEWEST_COMMITS: usize = 8;
const TIME_FOR_PASSES: Duration = Duration::from_secs(300);
/// The search already knows the failure's rate, and a wrong pass would only be a wrong hint.
const STEADY_AFTER: usize = 2;

impl<'a> Tester<'a, '_> {
    /// Returns the clues that may guide a search of commits, unless it is to be unguided.
    pub async fn clues(
        &mut self,
        revisions: &impl Revisions<'a>,
        history: &History,
    ) -> ToolchainResult<Option<Clues>> {
        let Some(failure) =
            self.failure.clone().filter(|_| self.request.is_guided && revisions.kind().is_commit())
        else {
            return Ok(None);
        };
        // A search that resumes has the runs of the bad end, but not their logs.
        if self.log.is_none() && matches!(failure.outcome, Outcome::Crash | Outcome::Error) {
            self.test(revisions, &history.bad, 1).await?;
        }
        let case = self.cell().case.path.file_name().unwrap_or_default().to_string_lossy();
        let mut clues = Clues::of(&failure, self.log.as_deref().unwrap_or_default(), &case);
        if clues.names_nothing()
            && revisions.kind() == Kind::Build
            && history.size() > FEWEST_COMMITS
        {
            let pass =
                tokio::time::timeout(TIME_FOR_PASSES, Box::pin(self.guilty_pass(&history.bad)));
            if let Ok(Some(pass)) = pass.await {
                self.runner.say(format_args!(
                    "the guilty pass is {pass}, so the commits that change it come first"
                ));
                clues.add_pass(&pass);
            }
        }
        Ok(Some(clues))
    }

    /// Whatever goes wrong here costs only the hint.
    async fn guilty_pass(&self, bad: &str) -> Option<String> {
        let compiler = self.record(Kind::Build, bad)?.compiler()?;
        let job = self.runner.job(compiler, self.cell()).await.ok()?;
        let matcher =
            FailureMatcher::learn(self.runner, Some(self.store), &job, None, 1, STEADY_AFTER)
                .await
                .ok()?;
        match find_pass(&matcher, &job).await.ok()?.0 {
            Blame::Found { pass, exposed_by, .. } => Some(exposed_by.unwrap_or(pass.name)),
            Blame::NoPass { .. } => None,
        }
    }
}
