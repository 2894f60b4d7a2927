//! Driving a reducer that knows the language, such as llvm-reduce or cvise.
//!
//! It runs in a sandbox of its own, and its test asks back through pipes in a shared folder. So its
//! candidates get the same walls, limits and verdicts as all others.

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
use crate::workflow::runner::Runner;

/// Only a budget or an interruption stops a reducer.
const NO_END: Duration = Duration::from_secs(30 * 24 * 3600);

impl Reduction<'_, '_> {
    /// Runs the first reducer that fits and can be had. Returns its name if it made the case smaller.
    pub(super) async fn drive_reducer(&self) -> Result<Option<String>, SearchError> {
        let (provider, target) = (&self.matcher.runner.provider, &self.job.compiler.target);
        let fits = |reducer: &&Reducer| {
            let is_there = || {
                target.arch == Arch::HOST
                    && self.job.compiler.installed.has_program(reducer.program())
            };
            reducer.when.as_ref().is_none_or(|when| when.0.holds(&target.facts()))
                && (reducer.debian.is_some() || is_there())
        };
        let Some(reducer) = target.toolchain.reducers.iter().find(fits) else { return Ok(None) };
        let (name, before) = (reducer.program(), self.best().len());
        let trouble = match self.place_for(reducer).await {
            Ok((sandbox, env)) => {
                let _activity = provider.fetcher.progress.begin(format_args!("run {name}"));
                self.converse(reducer, sandbox, env).await?
            }
            Err(error) => Some(error.to_string()),
        };
        if let Some(trouble) = trouble {
            let trouble = shorten(&one_line(&trouble), 200).into_owned();
            self.matcher.runner.say(format_args!("going on by lines, without {name}: {trouble}"));
        }
        Ok((self.best().len() < before).then(|| name.to_owned()))
    }

    async fn place_for(
        &self,
        reducer: &Reducer,
    ) -> ToolchainResult<(Sandbox, BTreeMap<String, String>)> {
        let (provider, compiler) = (&self.matcher.runner.provider, &self.job.compiler.installed);
        if provider.backend.remote().is_some() {
            return Err(ToolchainError::Unusable(
                "it needs an engine that shares this machine's files".to_owned(),
            ));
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

    /// Answers the reducer's tests until it ends. Returns its last words if it failed.
    async fn converse(
        &self,
        reducer: &Reducer,
        mut sandbox: Sandbox,
        mut env: BTreeMap<String, String>,
    ) -> Result<Option<String>, SearchError> {
        let Runner { provider, jobs, .. } = self.matcher.runner;
        // Not in the cache's scratch, which a local worker covers with its own.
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
        let promised = [("FILE", file.clone()), ("TEST", test), ("JOBS", jobs.to_string())];
        env.extend(promised.map(|(name, value)| (name.to_owned(), value)));
        let files = BTreeMap::from([(file, hex::encode(join(&code)))]);
        let task =
            Task { script: reducer.run.clone(), env, limits: limits(), files, ..Task::default() };
        sandbox.writable = vec![exchange.clone()];

        let names = stream::try_unfold(BufReader::new(asks).lines(), async |mut lines| {
            Ok::<_, SearchError>(lines.next_line().await?.map(|name| (name, lines)))
        });
        let (exchange, directives) = (&exchange, &directives);
        let answers = names.try_for_each_concurrent(*jobs, |name| async move {
            self.answer(
                &exchange.join(Path::new(&name).file_name().unwrap_or("none".as_ref())),
                directives,
            )
            .await
        });
        let ran = tokio::select! {
            ran = provider.backend.run(&sandbox, &task) => ran,
            Err(error) = answers => return Err(error),
        };
        Ok(match ran {
            Ok(raw) if raw.ending == Ending::Success => None,
            Ok(raw) => {
                let said = format!("{}\n{}", raw.stdout.text, raw.stderr.text);
                Some(said.trim().lines().next_back().unwrap_or("it failed in silence").to_owned())
            }
            Err(error) => Some(format!("{error:#}")),
        })
    }

    async fn answer(&self, ask: &Path, directives: &[Line]) -> Result<(), SearchError> {
        // A reducer kills the tests that it no longer needs, and then nobody is listening.
        let listening = std::fs::File::options()
            .write(true)
            .custom_flags(libc::O_NONBLOCK)
            .open(ask.join("answer"));
        if let Ok(mut answer) = listening {
            let code = Text::split(&fs_err::read(ask.join("text"))?);
            let is_same =
                self.judge(join(directives.iter().chain(&code)), false).await? == Match::Same;
            let _ = answer.write_all(if is_same { b"yes\n" } else { b"no\n" });
        }
        Ok(files::remove(ask)?)
    }
}

fn limits() -> Limits {
    Limits { timeout: NO_END, memory: host::memory() / 2, processes: 4096 }
}
