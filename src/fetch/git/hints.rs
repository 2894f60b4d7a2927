//! Finds the commits that a failure's clues point to.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;

use super::Repository;
use crate::analysis::clues::Clues;

/// Hints only save builds, so those that take longer than this to find are left out.
const TIME_LIMIT: Duration = Duration::from_secs(120);
/// A text that occurs in more files than this says nothing about where the failure is.
const MAX_FILES: usize = 8;

type Commits = HashSet<String>;

impl Repository {
    /// Returns one set of commits between the ends for each way of following a clue.
    pub async fn hints(&self, good: &str, bad: &str, clues: &Clues) -> Vec<Commits> {
        let mut hints = Vec::new();
        let followed = tokio::time::timeout(TIME_LIMIT, self.follow(good, bad, clues, &mut hints));
        if !matches!(followed.await, Ok(Ok(()))) {
            tracing::debug!("not every clue could be followed");
        }
        hints
    }

    async fn follow(
        &self,
        good: &str,
        bad: &str,
        clues: &Clues,
        hints: &mut Vec<Commits>,
    ) -> Result<()> {
        let range = format!("{good}...{bad}");
        let log = async |words: &str, values: &[&str]| -> Result<Commits> {
            let listing = self.git(&format!("log --format=%H {words}"), values).await?;
            Ok(listing.lines().map(String::from).collect())
        };
        for name in &clues.names {
            hints.push(log("-i -F", &[&format!("--grep={name}"), &range, "--"]).await?);
        }
        if self.is_treeless().await {
            return Ok(());
        }
        let named_alike = clues.names.iter().map(|name| format!("{name}*.*"));
        for file in clues.files.iter().cloned().chain(named_alike) {
            hints.push(self.touching(good, bad, &[format!(":(top,glob,icase)**/{file}")]).await?);
        }
        // Searching the contents of a partial clone would download them.
        if self.promisor().await.is_some() {
            return Ok(());
        }
        for text in clues.message.iter().chain(&clues.names) {
            let found = self.git("grep -z -l -I -F --full-name -e", &[text, bad, "--"]).await;
            let found = found.unwrap_or_default();
            let names = found.split_terminator('\0').filter_map(|name| name.split_once(':'));
            let files: Vec<_> = names.map(|(_, file)| format!(":(top,literal){file}")).collect();
            if (1..=MAX_FILES).contains(&files.len()) {
                hints.push(self.touching(good, bad, &files).await?);
                let changed_line =
                    format!("-G{}", regex::escape(text).replace(r"\-", "-").replace(r"\&", "&"));
                let values = [&changed_line, &range, "--"]
                    .into_iter()
                    .chain(files.iter().map(String::as_str));
                hints.push(log("--no-textconv", &values.collect::<Vec<_>>()).await?);
            }
        }
        Ok(())
    }
}
