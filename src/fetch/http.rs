//! Downloads files, with retries and checksums.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use indicatif::ProgressBar;
use reqwest::{Client, StatusCode, Url, header};

use super::Fetcher;
use crate::model::{ToolchainError, ToolchainResult};
use crate::support::concurrency::blocking;
use crate::support::digest;
use crate::support::text_file::TextFile;

const PAUSES: [Duration; 2] = [Duration::from_millis(300), Duration::from_millis(1500)];

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(3600);

const MAX_TEXT_MIB: u64 = 64;

/// What a server says of a file without sending it.
#[derive(Default)]
pub struct Head {
    pub is_missing: bool,
    pub size: Option<u64>,
    /// Its strong ETag.
    pub etag: Option<String>,
}

/// Object stores answer 403 for a file that they lack.
fn means_missing(status: StatusCode) -> bool {
    matches!(status.as_u16(), 403 | 404 | 410)
}

impl Fetcher {
    fn client(&self) -> Result<&Client> {
        if let Some(client) = self.http.get() {
            return Ok(client);
        }
        // An archive's checksum is of its bytes as they are stored, so nothing may be decoded.
        let client = (Client::builder().no_gzip().no_zstd())
            .user_agent(concat!("firstbad/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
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
    ) -> ToolchainResult<String> {
        let parsed = Url::parse(url).with_context(|| format!("`{url}` is not a URL"))?;
        // A private conda channel has its token in the path.
        let token = regex::regex!(r"^(\w+://[^/]+/t/)[^/]+");
        let shown = token.replace(&without_secrets(parsed.clone()), "$1***").into_owned();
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
                let cause =
                    format!("cannot download {shown} in {tries} tries: {}", error.root_cause());
                let never_connected = error.downcast_ref().is_some_and(reqwest::Error::is_connect);
                return Err(if never_connected {
                    ToolchainError::Unreachable(cause)
                } else {
                    ToolchainError::Fault(cause)
                });
            };
            tokio::time::sleep(pause).await;
        };
        if !status.is_success() {
            let cause = format!("cannot download {shown}: the server answered {status}");
            return Err(if means_missing(status) {
                ToolchainError::Absent(cause)
            } else {
                ToolchainError::Fault(cause)
            });
        }
        let file = file.to_owned();
        let found = blocking(move || Ok(digest::of_file(&file)?)).await?;
        if let Some(expected) = expected.filter(|expected| !expected.eq_ignore_ascii_case(&found)) {
            return Err(ToolchainError::Fault(format!(
                "wrong checksum: {shown} has the sha256 {found}, not {expected}; check the URL and the checksum"
            )));
        }
        Ok(found)
    }

    pub async fn download_text(&self, url: &str) -> ToolchainResult<String> {
        let scratch = self.cache.scratch()?;
        let file = scratch.path().join("text");
        self.download(url, &file, None, &ProgressBar::hidden()).await?;
        Ok(read_text(&file).with_context(|| Self::shown(url))?)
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

    /// Sends a file with `PUT`.
    pub async fn upload(&self, url: &str, file: &Path) -> Result<()> {
        tracing::debug!("PUT {}", Self::shown(url));
        let file = tokio::fs::File::open(file).await?;
        let length = file.metadata().await?.len();
        // A client with a limit on the wait for an answer would give up during a long upload.
        let client =
            Client::builder().connect_timeout(CONNECT_TIMEOUT).timeout(UPLOAD_TIMEOUT).build()?;
        let request = client.put(url).header(header::CONTENT_LENGTH, length).body(file);
        let status = request.send().await.map_err(reqwest::Error::without_url)?.status();
        ensure!(status.is_success(), "the server answered {status}");
        Ok(())
    }

    /// Asks about a file. If the server does not answer, nothing is known of it.
    pub async fn head(&self, url: &str) -> Head {
        if let Some(path) = Url::parse(url).ok().filter(|url| url.scheme() == "file") {
            let is_missing = !path.to_file_path().is_ok_and(|path| path.is_file());
            return Head { is_missing, ..Head::default() };
        }
        let ask = async {
            self.client().ok()?.head(url).timeout(Duration::from_secs(5)).send().await.ok()
        };
        let Some(response) = ask.await else { return Head::default() };
        let field = |name| {
            response.headers().get(name).filter(|_| response.status().is_success())?.to_str().ok()
        };
        Head {
            is_missing: means_missing(response.status()),
            size: field(header::CONTENT_LENGTH).and_then(|length| length.parse().ok()),
            etag: field(header::ETAG).filter(|tag| !tag.starts_with("W/")).map(String::from),
        }
    }

    /// Strips the credentials and the query from a URL, so that it can be shown and recorded.
    pub fn shown(url: &str) -> String {
        Url::parse(url).map_or_else(|_| url.to_owned(), without_secrets)
    }
}

/// Reads a list, such as one of builds or of checksums.
pub fn read_text(file: &Path) -> Result<String> {
    Ok(TextFile::read(file, bytesize::ByteSize::mib(MAX_TEXT_MIB))?.text().into_owned())
}

fn without_secrets(mut url: Url) -> String {
    let _ = (url.set_password(None), url.set_username(""));
    url.set_query(None);
    url.into()
}
