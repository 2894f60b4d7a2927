//! Drives an external reducer that knows the language, such as llvm-reduce or cvise.
//!
//! The reducer has its own sandbox, and its test script calls back through pipes in a shared
//! folder. Its candidates thus get the same sandbox, limits and verdicts as all others.

use std::collections::BTreeMap;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use futures_util::{TryStreamExt, stream};
use nix::sys::stat::Mode;
use nix::unistd::mkfifo;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::unix::pipe;

use super::Reduction;
use crate::config::case::{Line, Text, join};
use crate::config::matrix::Reducer;
use crate::exec::backend::Sandbox;
use crate::exec::worker::protocol::Task;
use crate::fetch::debian::Packages;
use crate::model::{Arch, Ending, Limits, ToolchainError, ToolchainResult};
use crate::search::{Match, SearchError};
use crate::support::text::{one_line, shorten};
use crate::support::{files, host};
use crate::toolchain::View;
use crate::workflow::runner::{ReadyCompiler, Runner};

/// Only a budget or an interruption stops a reducer.
const NO_TIMEOUT: Duration = Duration::from_secs(30 * 24 * 3600);

type Env = BTreeMap<String, String>;

impl Reduction<'_, '_> {
    /// Runs the first applicable, available reducer. Returns its name if it made the case smaller.
    pub(super) async fn drive_reducer(&self) -> Result<Option<String>, SearchError> {
        let runner = self.matcher.runner;
        let ReadyCompiler { target, installed, .. } = self.job.compiler;
        let fits = |reducer: &&Reducer| {
            let is_installed =
                || target.arch == Arch::HOST && installed.has_program(reducer.program());
            reducer.when.as_ref().is_none_or(|when| when.0.holds(&target.facts()))
                && (reducer.debian.is_some() || is_installed())
        };
        let Some(reducer) = target.toolchain.reducers.iter().find(fits) else { return Ok(None) };
        let (name, before) = (reducer.program(), self.best().len());
        let trouble = match self.environment_for(reducer).await {
            Ok((sandbox, env)) => {
                let _activity = runner.provider.fetcher.progress.begin(format_args!("run {name}"));
                self.run_reducer(reducer, sandbox, env).await?
            }
            Err(error) => Some(error.to_string()),
        };
        if let Some(trouble) = trouble {
            let trouble = shorten(&one_line(&trouble), 200).into_owned();
            runner.say(format_args!("reducing by lines, without {name}: {trouble}"));
        }
        Ok((self.best().len() < before).then(|| name.to_owned()))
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
        env.insert("LANG".to_owned(), "C.UTF-8".to_owned());
        Ok((Sandbox { system, toolchain: Vec::new(), ..own }, env))
    }

    /// Runs the reducer and answers its tests. If it fails, returns its last line of output.
    async fn run_reducer(
        &self,
        reducer: &Reducer,
        mut sandbox: Sandbox,
        mut env: Env,
    ) -> Result<Option<String>, SearchError> {
        let Runner { provider, jobs, .. } = self.matcher.runner;
        // This cannot be in the cache's scratch area, over which a local worker mounts its own.
        let folder = tempfile::Builder::new().prefix("firstbad-").tempdir()?;
        let exchange = folder.path().canonicalize()?;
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
        let task =
            Task { script: reducer.run.clone(), env, limits: limits(), files, ..Task::default() };
        sandbox.writable = vec![exchange.clone()];

        let names = stream::try_unfold(BufReader::new(asks).lines(), async |mut lines| {
            Ok::<_, SearchError>(lines.next_line().await?.map(|name| (name, lines)))
        });
        let (exchange, directives) = (&exchange, &directives);
        let answers = names.try_for_each_concurrent(*jobs, |name| async move {
            let name = Path::new(&name).file_name().unwrap_or("none".as_ref());
            self.answer(&exchange.join(name), directives).await
        });
        let ran = tokio::select! {
            ran = provider.backend.run(&sandbox, &task) => ran,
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

    async fn answer(&self, ask: &Path, directives: &[Line]) -> Result<(), SearchError> {
        // A reducer kills the tests that it no longer needs, and then nobody is listening.
        let mut options = std::fs::File::options();
        options.write(true).custom_flags(libc::O_NONBLOCK);
        if let Ok(mut answer) = options.open(ask.join("answer")) {
            let code = Text::split(&fs_err::read(ask.join("text"))?);
            let is_same =
                self.judge(join(directives.iter().chain(&code)), false).await? == Match::Same;
            let _ = answer.write_all(if is_same { b"yes\n" } else { b"no\n" });
        }
        Ok(files::remove(ask)?)
    }
}

fn limits() -> Limits {
    Limits { timeout: NO_TIMEOUT, memory: host::memory() / 2, processes: 4096 }
}
