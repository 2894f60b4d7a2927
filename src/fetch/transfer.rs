//! Gets one file over HTTP. It resumes a transfer that breaks off, and waits as the server asks.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use indicatif::ProgressBar;
use jiff::Timestamp;
use reqwest::header::{self, HeaderMap, HeaderValue};
use reqwest::{RequestBuilder, Response, StatusCode};

use crate::model::{ToolchainError, ToolchainResult};
use crate::support::progress::Progress;

/// The pauses after a try that brought nothing, if the server does not say how long to wait.
const PAUSES: [Duration; 2] = [Duration::from_millis(300), Duration::from_millis(1500)];
const MAX_ASKED_WAITS: usize = 10;
const LONGEST_WAIT: Duration = Duration::from_secs(600);
/// How long a server that limits its rate is left alone at first. The time doubles with each refusal.
const FIRST_BACK_OFF: Duration = Duration::from_secs(1);
const MAX_BACK_OFFS: usize = 6;

pub(super) struct Transfer<'a> {
    request: RequestBuilder,
    /// The URL, without its secrets.
    shown: &'a str,
    path: &'a Path,
    bar: &'a ProgressBar,
    /// How many bytes of the file have arrived.
    length: u64,
    /// The size that the server gave for the file, and its ETag or date.
    announced: (Option<u64>, Option<HeaderValue>),
}

/// Whether an answer says that there is no such file. An object store says so with a 403, in XML or
/// with no text. A proxy or a rate limit has other words for its 403.
pub(super) fn means_missing(response: &Response) -> bool {
    let is_from_store =
        field(response.headers(), "content-type").is_none_or(|kind| kind.contains("/xml"));
    matches!(response.status().as_u16(), 404 | 410)
        || (response.status() == StatusCode::FORBIDDEN
            && is_from_store
            && asked_wait(response.headers()).is_none())
}

fn field<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

/// Reads `Retry-After`, in seconds or as a date, or else the end of GitHub's rate limit.
fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let until = |time: Timestamp| {
        Duration::try_from(time.duration_since(Timestamp::now())).unwrap_or_default()
    };
    if let Some(text) = field(headers, "retry-after") {
        let date = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok();
        return text.parse().ok().map(Duration::from_secs).or_else(|| date().map(until));
    }
    let reset = field(headers, "x-ratelimit-reset")
        .filter(|_| field(headers, "x-ratelimit-remaining") == Some("0"));
    Timestamp::from_second(reset?.parse().ok()?).ok().map(until)
}

impl<'a> Transfer<'a> {
    pub fn new(
        request: RequestBuilder,
        shown: &'a str,
        path: &'a Path,
        bar: &'a ProgressBar,
    ) -> Self {
        Self { request, shown, path, bar, length: 0, announced: (None, None) }
    }

    pub async fn run(mut self, progress: &Progress) -> ToolchainResult<()> {
        let (shown, mut failures, mut waits, mut furthest) = (self.shown, 0, 0, 0);
        loop {
            let error = match self.attempt().await {
                Ok(None) => return Ok(()),
                Ok(Some(refusal)) => {
                    let status = refusal.status();
                    let cause = format!("cannot download {shown}: the server answered {status}");
                    let back_off = (status == StatusCode::TOO_MANY_REQUESTS
                        && waits < MAX_BACK_OFFS)
                        .then(|| FIRST_BACK_OFF * (1 << waits));
                    match asked_wait(refusal.headers()).or(back_off) {
                        _ if means_missing(&refusal) => return Err(ToolchainError::Absent(cause)),
                        Some(wait) if wait <= LONGEST_WAIT && waits < MAX_ASKED_WAITS => {
                            progress.say(format_args!(
                                "{shown}: the server is busy; waiting {} s",
                                wait.as_secs()
                            ));
                            waits += 1;
                            tokio::time::sleep(wait).await;
                            continue;
                        }
                        Some(wait) => {
                            return Err(ToolchainError::Fault(format!(
                                "{cause}, and asks to try again in {} s",
                                wait.as_secs()
                            )));
                        }
                        None if status.is_server_error() => anyhow!("the server answered {status}"),
                        None => return Err(ToolchainError::Fault(cause)),
                    }
                }
                Err(error) => error,
            };
            // A try that has got further than any before it does not count against the server.
            if self.length > furthest {
                (furthest, failures) = (self.length, 0);
            }
            let Some(pause) = PAUSES.get(failures) else {
                let cause = format!(
                    "cannot download {shown} in {} tries: {}",
                    failures + 1,
                    error.root_cause()
                );
                let never_connected = error.downcast_ref().is_some_and(reqwest::Error::is_connect);
                return Err(if never_connected {
                    ToolchainError::Unreachable(cause)
                } else {
                    ToolchainError::Fault(cause)
                });
            };
            failures += 1;
            tokio::time::sleep(*pause).await;
        }
    }

    /// Returns the server's answer if that is a refusal.
    async fn attempt(&mut self) -> Result<Option<Response>> {
        let mut request =
            self.request.try_clone().ok_or_else(|| anyhow!("the request is not valid"))?;
        let mut expected_range = None;
        if let (start @ 1.., (Some(size), validator)) = (self.length, &self.announced) {
            request = request.header(header::RANGE, format!("bytes={start}-"));
            request = validator
                .iter()
                .fold(request, |request, own| request.header(header::IF_RANGE, own));
            expected_range = Some(format!("bytes {start}-{}/{size}", size.saturating_sub(1)));
        }
        let mut response = request.send().await?;
        let (status, headers) = (response.status(), response.headers());
        if !status.is_success() && status != StatusCode::RANGE_NOT_SATISFIABLE {
            return Ok(Some(response));
        }
        let is_rest = status == StatusCode::PARTIAL_CONTENT
            && expected_range.is_some()
            && field(headers, "content-range") == expected_range.as_deref();
        if !is_rest {
            self.bar.dec(std::mem::take(&mut self.length));
            ensure!(
                !matches!(status.as_u16(), 206 | 416),
                "the server sent another part than was asked for"
            );
            let etag = headers.get(header::ETAG).filter(|tag| !tag.as_bytes().starts_with(b"W/"));
            self.announced =
                (response.content_length(), etag.or(headers.get(header::LAST_MODIFIED)).cloned());
        }
        let mut file = fs_err::File::options().create(true).append(true).open(self.path)?;
        file.set_len(self.length)?;
        while let Some(chunk) = response.chunk().await? {
            file.write_all(&chunk)?;
            self.length += chunk.len() as u64;
            self.bar.inc(chunk.len() as u64);
        }
        Ok(None)
    }
}
