//! Drives an external reducer that knows the language, such as llvm-reduce or cvise, in its
//! own sandbox.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use tokio::sync::watch;

use super::Reduction;
use super::exchange::Exchange;
use crate::case::{Line, Text, join};
use crate::engine::runner::{ReadyCompiler, Runner};
use crate::exec::backend::{Sandbox, Worker};
use crate::exec::worker::protocol::Task;
use crate::fetch::debian::Packages;
use crate::matrix::{Reducer, catalog};
use crate::model::{Arch, Ending, Limits, ToolchainError, ToolchainResult};
use crate::search::reduce::c_tokens;
use crate::search::{Match, SearchError};
use crate::support::text::{cause_in, one_line, shorten};
use crate::support::{digest, memory};
use crate::toolchain::View;

/// Only a budget or an interruption stops a reducer.
const NO_TIMEOUT: Duration = Duration::from_secs(30 * 24 * 3600);

type Env = BTreeMap<String, String>;

/// A reducer whose sandbox has been started.
pub(super) struct ReadyReducer<'r> {
    reducer: &'r Reducer,
    worker: Worker,
    sandbox: Sandbox,
    env: Env,
    exchange: Exchange,
}

impl<'r> Reduction<'_, 'r> {
    /// Returns the first of the toolchain's reducers that applies.
    pub(super) fn reducer(&self) -> Option<&'r Reducer> {
        let ReadyCompiler { target, installed, .. } = self.job.compiler;
        target.toolchain.reducers.iter().find(|reducer| {
            let is_installed =
                || target.arch == Arch::HOST && installed.has_program(reducer.program());
            reducer.when.as_ref().is_none_or(|when| when.0.holds(&target.facts()))
                && (reducer.debian.is_some() || is_installed())
        })
    }

    /// Fetches a reducer and starts its sandbox, if it can be had.
    pub(super) async fn ready_reducer(
        &self,
        reducer: Option<&'r Reducer>,
    ) -> Result<Option<ReadyReducer<'r>>, SearchError> {
        let Some(reducer) = reducer else { return Ok(None) };
        let exchange = Exchange::new()?;
        let start = async {
            let (sandbox, env) = self.environment_for(reducer).await?;
            let sandbox = Sandbox { writable: vec![exchange.path.clone()], ..sandbox };
            let worker = self.matcher.runner.provider.backend.worker(&sandbox).await?;
            ToolchainResult::Ok(ReadyReducer { reducer, worker, sandbox, env, exchange })
        };
        Ok(start.await.inspect_err(|error| self.do_without(reducer, &error.to_string())).ok())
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

    /// Runs the reducer on the text in `progress`, and keeps its smallest result there.
    ///
    /// A reducer may print the code in a longer layout of its own, so its results are compared with
    /// each other and not with its input. Dropping lines may yet make such a result the best.
    pub(super) async fn run_reducer(
        &self,
        ready: ReadyReducer<'r>,
        progress: &watch::Sender<Vec<u8>>,
    ) -> Result<(), SearchError> {
        let ReadyReducer { reducer, worker, sandbox, mut env, mut exchange } = ready;
        let Runner { provider, jobs, .. } = self.matcher.runner;
        let _activity = provider.fetcher.progress.begin(format_args!("run {}", reducer.program()));

        // Reducers drop comments, so they get no directives, and each candidate gets them back.
        let (directives, code): (Vec<_>, Vec<_>) =
            Text::split(&progress.borrow()).into_iter().partition(Line::is_directive);
        let ending = self.job.case.path.extension().unwrap_or_default().to_string_lossy();
        let file = format!("case.{ending}");
        let variables = [
            ("FILE", file.clone()),
            ("TEST", exchange.test().to_string_lossy().into_owned()),
            ("JOBS", jobs.to_string()),
            ("COMMANDS", self.job.commands.lines.join("\n")),
        ];
        env.extend(variables.map(|(name, value)| (name.to_owned(), value)));
        let mut files = BTreeMap::from([(file, hex::encode(join(&code)))]);
        // This has no effect unless the reducer's `setup` puts the folder on Python's path.
        if let Some(module) = catalog::text(&format!("{}.py", reducer.program())) {
            files.insert("sitecustomize.py".to_owned(), hex::encode(module));
        }
        let script = format!("{}\n{}", reducer.setup.as_deref().unwrap_or_default(), reducer.run);
        let task = Task { script, env, limits: limits(), files, ..Task::default() };

        let input = join(directives.iter().chain(&code));
        let smallest = Cell::new(usize::MAX);
        let rejected = RefCell::new(HashSet::new());
        let accepts = async |code: Vec<u8>| {
            let tokens = reducer.c_tokens.then(|| digest::of_bytes(c_tokens(&code).join(&0)));
            if tokens.as_ref().is_some_and(|tokens| rejected.borrow().contains(tokens)) {
                return Ok(false);
            }
            let text = join(directives.iter().chain(&Text::split(&code)));
            let is_same = self.judge(text.clone(), false).await? == Match::Same;
            if !is_same {
                rejected.borrow_mut().extend(tokens);
            } else if text != input && text.len() < smallest.get() {
                smallest.set(text.len());
                progress.send_replace(text);
            }
            Ok(is_same)
        };
        let ran = tokio::select! {
            ran = provider.backend.run_on(worker, &sandbox, &task) => ran,
            Err(error) = exchange.serve(*jobs, accepts) => return Err(error),
        };
        match ran {
            Ok(output) if output.ending == Ending::Success => {}
            Ok(output) => {
                let text = format!("{}\n{}", output.stdout.text, output.stderr.text);
                self.do_without(reducer, cause_in(&text));
            }
            Err(error) => self.do_without(reducer, &format!("{error:#}")),
        }
        Ok(())
    }
}

fn limits() -> Limits {
    Limits { timeout: NO_TIMEOUT, memory: memory::total() / 2, processes: 4096 }
}
