//! The folder through which an external reducer's test script asks about its candidates.
//!
//! Candidates thus get the same sandbox, limits and verdicts as all others. `test.bash` is the
//! other side.

use std::io;
use std::path::{Path, PathBuf};

use futures_util::{TryStreamExt, stream};
use nix::sys::stat::Mode;
use nix::unistd::mkfifo;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Interest};
use tokio::net::unix::pipe;

use crate::search::SearchError;
use crate::support::files;

pub struct Exchange {
    pub path: PathBuf,
    asks: pipe::Receiver,
    _folder: TempDir,
}

impl Exchange {
    pub fn new() -> io::Result<Self> {
        // This cannot be in the cache's scratch area, over which a local worker mounts its own.
        let _folder = tempfile::Builder::new().prefix("firstbad-").tempdir()?;
        let path = _folder.path().canonicalize()?;
        mkfifo(&path.join("asks"), Mode::S_IRWXU)?;
        let asks = pipe::OpenOptions::new().read_write(true).open_receiver(path.join("asks"))?;
        let exchange = Self { path, asks, _folder };
        files::write_script(&exchange.test(), include_str!("test.bash"))?;
        Ok(exchange)
    }

    pub fn test(&self) -> PathBuf {
        self.path.join("test")
    }

    /// Answers up to `width` tests at a time. It ends only with an error.
    pub async fn serve(
        &mut self,
        width: usize,
        accepts: impl AsyncFn(Vec<u8>) -> Result<bool, SearchError>,
    ) -> Result<(), SearchError> {
        let slots =
            stream::try_unfold(BufReader::new(&mut self.asks).lines(), async |mut lines| {
                Ok::<_, SearchError>(lines.next_line().await?.map(|slot| (slot, lines)))
            });
        let answer = |slot: String| {
            let name = Path::new(&slot).file_name().unwrap_or("none".as_ref());
            answer(self.path.join(name), &accepts)
        };
        slots.try_for_each_concurrent(width, answer).await
    }
}

/// Answers the test that holds a slot, and frees the slot.
async fn answer(
    slot: PathBuf,
    accepts: &impl AsyncFn(Vec<u8>) -> Result<bool, SearchError>,
) -> Result<(), SearchError> {
    let [text, pipe] = ["text", "answer"].map(|ending| slot.with_extension(ending));
    // After a success, a reducer kills its other tests. That closes their pipes, and ends their probes.
    if let Ok(mut answer) = pipe::OpenOptions::new().open_sender(&pipe) {
        tokio::select! {
            is_accepted = accepts(fs_err::read(&text)?) => {
                let _ = answer.write_all(if is_accepted? { b"yes\n" } else { b"no\n" }).await;
            }
            _ = answer.ready(Interest::ERROR) => {}
        }
    }
    files::remove(&pipe)?;
    mkfifo(&pipe, Mode::S_IRWXU).map_err(io::Error::from)?;
    Ok(files::remove(&text)?)
}
