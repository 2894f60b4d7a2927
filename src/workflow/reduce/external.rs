//! Drives an external reducer that knows the language, such as llvm-reduce or cvise.
//!
//! The reducer has its own sandbox, and its test script calls back through pipes in a shared
//! folder. Its candidates thus get the same sandbox, limits and verdicts as all others.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::{TryStreamExt, stream};
use nix::sys::stat::Mode;
use nix::unistd::mkfifo;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::unix::pipe;

use super::Reduction;
use crate::config::case::{Line, Text, join};
use crate::config::matrix::Reducer;
use crate::exec::backend::{Sandbox, Worker};
use crate::exec::worker::protocol::Task;
use crate::fetch::debian::Packages;
use crate::model::{Arch, Ending, Limits, ToolchainError, ToolchainResult};
use crate::search::reduce::c_tokens;
use crate::search::{Match, SearchError};
use crate::support::text::{one_line, shorten};
use crate::support::{digest, files, host};
use crate::toolchain::View;
use crate::workflow::runner::{ReadyCompiler, Runner};

/// Only a budget or an interruption stops a reducer.
const NO_TIMEOUT: Duration = Duration::from_secs(30 * 24 * 3600);

type Env = BTreeMap<String, String>;

/// A reducer whose sandbox has been started.
pub(super) struct ReadyReducer<'r> {
    reducer: &'r Reducer,
    worker: Worker,
    sandbox: Sandbox,
    env: Env,
    /// The folder through which its test script calls back. It goes when `_folder` is dropped.
    exchange: PathBuf,
    _folder: TempDir,
}

impl<'r> Reduction<'_, 'r> {
    /// Fetches the first applicable reducer, if one can be had.
    pub(super) async fn ready_reducer(&self) -> Result<Option<ReadyReducer<'r>>, SearchError> {
        let ReadyCompiler { target, installed, .. } = self.job.compiler;
        let fits = |reducer: &&Reducer| {
            let is_installed =
                || target.arch == Arch::HOST && installed.has_program(reducer.program());
            reducer.when.as_ref().is_none_or(|when| when.0.holds(&target.facts()))
                && (reducer.debian.is_some() || is_installed())
        };
        let Some(reducer) = target.toolchain.reducers.iter().find(fits) else { return Ok(None) };
        // This cannot be in the cache's scratch area, over which a local worker mounts its own.
        let folder = tempfile::Builder::new().prefix("firstbad-").tempdir()?;
        let exchange = folder.path().canonicalize()?;
        let start = async {
            let (sandbox, env) = self.environment_for(reducer).await?;
            let sandbox = Sandbox { writable: vec![exchange.clone()], ..sandbox };
            let worker = self.matcher.runner.provider.backend.worker(&sandbox).await?;
            ToolchainResult::Ok(ReadyReducer {
                reducer,
                worker,
                sandbox,
                env,
                exchange,
                _folder: folder,
            })
        };
        Ok(start.await.inspect_err(|error| self.do_without(reducer, &error.to_string())).ok())
    }

    /// Returns the reducer's name if it made the case smaller.
    pub(super) async fn drive_reducer(
        &self,
        ready: ReadyReducer<'r>,
    ) -> Result<Option<String>, SearchError> {
        let (reducer, before) = (ready.reducer, self.best().len());
        let (name, progress) = (reducer.program(), &self.matcher.runner.provider.fetcher.progress);
        let _activity = progress.begin(format_args!("run {name}"));
        if let Some(trouble) = self.run_reducer(ready).await? {
            self.do_without(reducer, &trouble);
        }
        Ok((self.best().len() < before).then(|| name.to_owned()))
    }

    fn do_without(&self, reducer: &Reducer, trouble: &str) {
        let (name, trouble) = (reducer.program(), one_line(trouble));
        let trouble = shorten(&trouble, 200);
        self.matcher.runner.say(format_args!("reducing by lines, without {name}: {trouble}"));
    }

    async fn environment_for(&self, reducer: &Reducer) -> ToolchainResult<(Sandbox, Env)> {
        let (provider, compiler) = (&self.matcher.runner.provider, &self.job.compiler.installed);
        if provider.backend.remote().is_some() {
            let reason = "it needs an engine that shares this machine's files";
            return Err(ToolchainError::Unusable(reason.to_owned()));
        }
        let own = compiler.sandbox(&limits(), &View::default());
        let Some(debian) = &reducer.debian else { return Ok((own, compiler.env(&[]))) };
        let packages = &debian.packages.0;
        let system = Packages::system(&debian.suite, Arch::HOST, packages);
        let system = provider.backend.debian_system(provider.fetcher, &system).await?;
        let mut env = system.env.clone();
        let versioned: String =
            packages.iter().map(|name| format!("/usr/lib/{name}/bin:")).collect();
        env.entry("PATH".to_owned()).or_default().insert_str(0, &versioned);
        // Each test would start slower if it had to load a whole locale, or to look up its shell.
        let quick = [("LC_CTYPE", "C.UTF-8"), ("SHELL", "/bin/bash")];
        env.extend(quick.map(|(name, value)| (name.to_owned(), value.to_owned())));
        Ok((Sandbox { system, toolchain: Vec::new(), ..own }, env))
    }

    /// Runs the reducer and answers its tests. If it fails, returns its last line of output.
    async fn run_reducer(&self, ready: ReadyReducer<'r>) -> Result<Option<String>, SearchError> {
        let ReadyReducer { reducer, worker, sandbox, mut env, exchange, _folder } = ready;
        let Runner { provider, jobs, .. } = self.matcher.runner;
        files::write_script(&exchange.join("test"), include_str!("test.bash"))?;
        mkfifo(&exchange.join("asks"), Mode::S_IRWXU).map_err(std::io::Error::from)?;
        let asks =
            pipe::OpenOptions::new().read_write(true).open_receiver(exchange.join("asks"))?;

        // Reducers drop comments, so they get no directives, and each candidate gets them back.
        let (directives, code): (Vec<_>, Vec<_>) =
            Text::split(&self.best()).into_iter().partition(Line::is_directive);
        let ending = self.job.case.path.extension().unwrap_or_default().to_string_lossy();
        let file = format!("case.{ending}");
        let test = exchange.join("test").to_string_lossy().into_owned();
        let variables = [("FILE", file.clone()), ("TEST", test), ("JOBS", jobs.to_string())];
        env.extend(variables.map(|(name, value)| (name.to_owned(), value)));
        let files = BTreeMap::from([(file, hex::encode(join(&code)))]);
        let script = format!("{}\n{}", reducer.setup.as_deref().unwrap_or_default(), reducer.run);
        let task = Task { script, env, limits: limits(), files, ..Task::default() };

        let names = stream::try_unfold(BufReader::new(asks).lines(), async |mut lines| {
            Ok::<_, SearchError>(lines.next_line().await?.map(|name| (name, lines)))
        });
        let rejected = RefCell::new(HashSet::new());
        let is_same = async |code: Vec<u8>| {
            let tokens = reducer.c_tokens.then(|| digest::of_bytes(c_tokens(&code).join(&0)));
            if tokens.as_ref().is_some_and(|tokens| rejected.borrow().contains(tokens)) {
                return Ok(false);
            }
            let text = join(directives.iter().chain(&Text::split(&code)));
            let is_same = self.judge(text, false).await? == Match::Same;
            rejected.borrow_mut().extend(tokens.filter(|_| !is_same));
            Ok(is_same)
        };
        let answers = names.try_for_each_concurrent(*jobs, |name| {
            let name = Path::new(&name).file_name().unwrap_or("none".as_ref());
            answer(exchange.join(name), &is_same)
        });
        let ran = tokio::select! {
            ran = provider.backend.run_on(worker, &sandbox, &task) => ran,
            Err(error) = answers => return Err(error),
        };
        Ok(match ran {
            Ok(output) if output.ending == Ending::Success => None,
            Ok(output) => {
                let text = format!("{}\n{}", output.stdout.text, output.stderr.text);
                let last_line = text.trim().lines().next_back();
                Some(last_line.unwrap_or("it failed with no output").to_owned())
            }
            Err(error) => Some(format!("{error:#}")),
        })
    }
}

/// Answers the test whose files have the name `ask`.
async fn answer(
    ask: PathBuf,
    is_same: &impl AsyncFn(Vec<u8>) -> Result<bool, SearchError>,
) -> Result<(), SearchError> {
    let [text, pipe] = ["text", "answer"].map(|ending| ask.with_extension(ending));
    // A reducer kills the tests that it no longer needs, and then nobody is listening.
    let mut options = std::fs::File::options();
    options.write(true).custom_flags(libc::O_NONBLOCK);
    if let Ok(mut answer) = options.open(&pipe) {
        let word = if is_same(fs_err::read(&text)?).await? { "yes\n" } else { "no\n" };
        let _ = answer.write_all(word.as_bytes());
    }
    Ok(files::remove(&text).and(files::remove(&pipe))?)
}

fn limits() -> Limits {
    Limits { timeout: NO_TIMEOUT, memory: host::memory() / 2, processes: 4096 }
}
