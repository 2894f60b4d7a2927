//! Reads from GitHub's API.

use anyhow::Context;
use serde::Deserialize;

use super::Fetcher;
use crate::model::ToolchainResult;
use crate::support::settings;

const PER_PAGE: usize = 100;
const MAX_PAGES: usize = 10;

#[derive(Deserialize)]
struct Comment {
    body: Option<String>,
}

impl Fetcher {
    /// Returns the texts of the comments on an issue or a pull request of `OWNER/NAME`, oldest first.
    pub async fn github_comments(
        &self,
        repository: &str,
        number: u64,
    ) -> ToolchainResult<Vec<String>> {
        let api =
            settings::text("GITHUB_API_URL").unwrap_or_else(|| "https://api.github.com".to_owned());
        let (api, token) = (api.trim_end_matches('/'), settings::text("GITHUB_TOKEN"));
        let mut texts = Vec::new();
        for page in 1..=MAX_PAGES {
            let url = format!(
                "{api}/repos/{repository}/issues/{number}/comments?per_page={PER_PAGE}&page={page}"
            );
            let json = self.download_text_as(&url, token.as_deref()).await?;
            let comments: Vec<Comment> = serde_json::from_str(&json)
                .with_context(|| format!("{} is no list of comments", Self::shown(&url)))?;
            let is_last = comments.len() < PER_PAGE;
            texts.extend(comments.into_iter().filter_map(|comment| comment.body));
            if is_last {
                break;
            }
        }
        Ok(texts)
    }
}
