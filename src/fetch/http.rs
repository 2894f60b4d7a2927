//! Downloads files, with retries and checksums.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use indicatif::ProgressBar;
use reqwest::{Client, StatusCode, Url, header};

use super::Fetcher;
use crate::model::ToolchainError;
use crate::support::concurrency::blocking;
use crate::support::digest;

const PAUSES: [Duration; 2] = [Duration::from_millis(300), Duration::from_millis(1500)];

/// The server has said that it has no such file.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NotFound(pub String);

impl From<NotFound> for ToolchainError {
    fn from(missing: NotFound) -> Self {
        Self::Unusable(missing.0)
    }
}

impl Fetcher {
    fn client(&self) -> Result<&Client> {
        if let Some(client) = self.http.get() {
            return Ok(client);
        }
        // An archive's checksum is of its bytes as they are stored, so nothing may be decoded.
        let client = (Client::builder().no_gzip().no_zstd())
            .user_agent(concat!("firstbad/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(20))
            .read_timeout(Duration::from_secs(120))
            .build()?;
        Ok(self.http.get_or_init(|| client))
    }

    /// Saves `url` as `file` and returns its SHA-256, which must be `expected` if that is given.
    pub async fn download(
        &self,
        url: &str,
        file: &Path,
        expected: Option<&str>,
        bar: &ProgressBar,
    ) -> Result<Result<String, NotFound>> {
        let parsed = Url::parse(url).with_context(|| format!("`{url}` is not a URL"))?;
        let shown = without_secrets(parsed.clone());
        tracing::debug!("GET {shown}");
        let mut pauses = PAUSES.into_iter();
        let is_transient = |status: StatusCode| status.is_server_error() || status.as_u16() == 429;
        let status = loop {
            let error = match self.try_download(&parsed, file, bar).await {
                Ok(status) if is_transient(status) => anyhow!("the server answered {status}"),
                Ok(status) => break status,
                Err(error) => error,
            };
            let Some(pause) = pauses.next() else {
                let tries = PAUSES.len() + 1;
                bail!("cannot download {shown} in {tries} tries: {}", error.root_cause());
            };
            tokio::time::sleep(pause).await;
        };
        if !status.is_success() {
            let refusal = format!("cannot download {shown}: the server answered {status}");
            // Object stores answer 403 for a file that they lack.
            ensure!(matches!(status.as_u16(), 403 | 404 | 410), refusal);
            return Ok(Err(NotFound(refusal)));
        }
        let file = file.to_owned();
        let found = blocking(move || Ok(digest::of_file(&file)?)).await?;
        if let Some(expected) = expected.filter(|expected| !expected.eq_ignore_ascii_case(&found)) {
            bail!(
                "wrong checksum: {shown} has the sha256 {found}, not {expected}; check the URL and the checksum"
            );
        }
        Ok(Ok(found))
    }

    async fn try_download(&self, url: &Url, path: &Path, bar: &ProgressBar) -> Result<StatusCode> {
        if url.scheme() == "file" {
            let source = url.to_file_path().ok().filter(|source| source.is_file());
            let Some(source) = source else { return Ok(StatusCode::NOT_FOUND) };
            fs_err::copy(source, path)?;
            return Ok(StatusCode::OK);
        }
        let mut response = self.client()?.get(url.clone()).send().await?;
        let mut file = fs_err::File::create(path)?;
        while let Some(chunk) = response.chunk().await? {
            file.write_all(&chunk)?;
            bar.inc(chunk.len() as u64);
        }
        Ok(response.status())
    }

    /// The size of what is at `url` and its strong ETag, as far as the server tells.
    pub async fn ask_about(&self, url: &str) -> (Option<u64>, Option<String>) {
        let ask = async {
            let request = self.client().ok()?.head(url).timeout(Duration::from_secs(5));
            request.send().await.ok()?.error_for_status().ok()
        };
        let response = ask.await;
        let field = |name| response.as_ref()?.headers().get(name)?.to_str().ok();
        let size = field(header::CONTENT_LENGTH).and_then(|length| length.parse().ok());
        (size, field(header::ETAG).filter(|tag| !tag.starts_with("W/")).map(String::from))
    }

    /// Strips the credentials and the query from a URL, so that it can be shown and recorded.
    pub fn shown(url: &str) -> String {
        Url::parse(url).map_or_else(|_| url.to_owned(), without_secrets)
    }
}

fn without_secrets(mut url: Url) -> String {
    let _ = (url.set_password(None), url.set_username(""));
    url.set_query(None);
    url.into()
}
