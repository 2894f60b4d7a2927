//! A compiler under test, and the checks that it passes before any result counts.

use std::cell::Cell;

use tokio::sync::OnceCell;

use super::Runner;
use crate::config::plan::Target;
use crate::exec::worker::protocol::Task;
use crate::fetch::cache::{Area, Cache};
use crate::model::{
    Arch, Ending, Limits, TaskOutput, ToolchainError, ToolchainResult, on_off, version,
};
use crate::support::text::{one_line, shell_word, shorten};
use crate::toolchain::{Compiler, View};

/// How much longer a task may take under QEMU.
const EMULATION_SLOWDOWN: u32 = 10;

pub struct ReadyCompiler<'a> {
    /// A revision has its compiler's own version here.
    pub target: Target<'a>,
    pub installed: Compiler,
    smoke_test: OnceCell<ToolchainResult<()>>,
    pub(super) is_under_test: Cell<bool>,
}

impl<'a> ReadyCompiler<'a> {
    pub fn new(target: &Target<'a>, installed: Compiler) -> Self {
        let (smoke_test, is_under_test) = Default::default();
        Self { target: target.clone(), installed, smoke_test, is_under_test }
    }

    pub(super) fn stretched(&self, limits: Limits) -> Limits {
        let factor = if self.target.arch == Arch::HOST { 1 } else { EMULATION_SLOWDOWN };
        Limits { timeout: limits.timeout * factor, ..limits }
    }
}

impl<'a> Runner<'a> {
    pub async fn prepare(&self, target: &Target<'a>) -> ToolchainResult<ReadyCompiler<'a>> {
        let provided = self.provider.provide(target).await;
        self.identify(target, provided.map_err(|error| self.logged(target, error, ""))?).await
    }

    /// Asks a compiler for its version and its commit, where the target does not give them.
    pub async fn identify(
        &self,
        target: &Target<'a>,
        installed: Compiler,
    ) -> ToolchainResult<ReadyCompiler<'a>> {
        let mut compiler = ReadyCompiler::new(target, installed);
        if let (true, Some(command)) = (target.is_revision, &target.toolchain.version_command) {
            let raw = self.require(&compiler, "version_command", command, &View::default()).await?;
            let output = format!("{}\n{}", raw.stdout.text, raw.stderr.text);
            let Some(version) = version::find_in(&output) else {
                let error = ToolchainError::Unusable(format!("`{command}` printed no version"));
                return Err(self.logged(target, error, &output));
            };
            compiler.target.version = version.to_owned();
        }
        let is_nightly =
            target.version == version::MASTER && compiler.installed.provenance.commit.is_none();
        if let (true, Some(command)) = (is_nightly, &target.toolchain.commit_command) {
            // A compiler that cannot say is still good for a grid.
            let said =
                self.ask(&compiler, command, &View::default()).await?.stdout.text.trim().to_owned();
            let is_hash = said.len() >= 7 && said.chars().all(|c| c.is_ascii_hexdigit());
            compiler.installed.provenance.commit = is_hash.then_some(said);
        }
        Ok(compiler)
    }

    /// Runs once for a subject, and only if some cell has to run. `view` lets it share a worker.
    pub async fn smoke_test(
        &self,
        compiler: &ReadyCompiler<'_>,
        view: &View,
    ) -> ToolchainResult<()> {
        let test = async || {
            let toolchain = compiler.target.toolchain;
            let mut command = toolchain.smoke.clone().unwrap_or_else(|| "true".to_owned());
            let Compiler { wrappers, prefix, .. } = &compiler.installed;
            let is_wrapped = |program| wrappers.iter().any(|folder| folder.join(program).exists());
            let program = toolchain.program.as_ref().filter(|&program| !is_wrapped(program));
            if let (Some(program), Some(prefix)) = (program, prefix) {
                let (program, prefix) =
                    (shell_word(program), shell_word(&prefix.to_string_lossy()).into_owned());
                let complain = format!("echo {program} is not in {prefix} >&2; exit 1");
                command = format!(
                    "[[ $(type -P {program}) == {prefix}/* ]] || {{ {complain}; }}\n{command}"
                );
            }
            self.require(compiler, "smoke test", &command, view).await?;
            self.check_install(compiler, view).await?;
            self.check_assertions(compiler, view).await
        };
        compiler.is_under_test.set(true);
        let result = compiler.smoke_test.get_or_init(test).await.clone();
        compiler.is_under_test.set(false);
        result
    }

    /// This takes a second or so, so a pass is remembered until the compiler or its system changes.
    async fn check_install(
        &self,
        compiler: &ReadyCompiler<'_>,
        view: &View,
    ) -> ToolchainResult<()> {
        let Compiler { identity, install_test: Some(command), .. } = &compiler.installed else {
            return Ok(());
        };
        let name = Cache::name("tested", &(identity, command));
        let passed = self.provider.fetcher.cache.area(Area::Indexes).join(name);
        if !passed.exists() {
            self.require(compiler, "smoke test", command, view).await?;
            let _ = std::fs::write(passed, "");
        }
        Ok(())
    }

    async fn check_assertions(
        &self,
        compiler: &ReadyCompiler<'_>,
        view: &View,
    ) -> ToolchainResult<()> {
        let target = &compiler.target;
        let Some(command) = &target.toolchain.assertions_command else { return Ok(()) };
        let has_assertions = match self.ask(compiler, command, view).await?.ending {
            Ending::Success => true,
            Ending::Status(1) => false,
            _ => return Ok(()),
        };
        if has_assertions == target.assertions {
            return Ok(());
        }
        let (found, claimed) = (on_off(has_assertions), on_off(target.assertions));
        let cause = format!(
            "the smoke test found assertions {found}, not {claimed}; correct the source's `assertions`"
        );
        Err(self.logged(target, ToolchainError::Fault(cause), command))
    }

    async fn require(
        &self,
        compiler: &ReadyCompiler<'_>,
        what: &str,
        command: &str,
        view: &View,
    ) -> ToolchainResult<TaskOutput> {
        let raw = self.ask(compiler, command, view).await?;
        let output = format!("{}{}", raw.stdout.text, raw.stderr.text);
        let error = match raw.ending {
            Ending::Success => return Ok(raw),
            Ending::Status(status)
                if !raw.machine_was_out_of_memory
                    && crate::analysis::verdict::machine_fault(&output).is_none() =>
            {
                let lines = || raw.stderr.text.lines().chain(raw.stdout.text.lines());
                let said = (lines().find(|line| line.contains("error")))
                    .or_else(|| lines().find(|line| !line.trim().is_empty()));
                let said = one_line(said.unwrap_or("no output"));
                let needs_host = said.contains("error while loading shared")
                    && !self.provider.backend.is_local();
                let advice = if needs_host {
                    "; add system_packages to the source, or use --backend local"
                } else {
                    ""
                };
                ToolchainError::Unusable(format!(
                    "the {what} failed with status {status}: {}{advice}",
                    shorten(&said, 300)
                ))
            }
            Ending::Status(_) => ToolchainError::Fault(format!(
                "the machine let the {what} down, for lack of memory or disk"
            )),
            _ => ToolchainError::Unusable(format!(
                "the {what} passed its limit on time, memory or processes"
            )),
        };
        Err(self.logged(&compiler.target, error, &format!("$ {command}\n{output}")))
    }

    /// Runs one of the toolchain's own commands. Tight limits are meant for cases, not for these.
    async fn ask(
        &self,
        compiler: &ReadyCompiler<'_>,
        command: &str,
        view: &View,
    ) -> ToolchainResult<TaskOutput> {
        let (own, usual) = (self.project.matrix.limits, Limits::default());
        let limits = compiler.stretched(Limits {
            timeout: own.timeout.max(usual.timeout),
            memory: own.memory.max(usual.memory),
            processes: own.processes.max(usual.processes),
        });
        let task = Task {
            script: format!("set -e\n{command}"),
            env: compiler.installed.env(&[]),
            limits,
            ..Task::default()
        };
        let (backend, sandbox) = (self.provider.backend, compiler.installed.sandbox(&limits, view));
        let raw = match backend.run(&sandbox, &task).await {
            // An idle worker may have been ended from outside.
            Err(_) => backend.run(&sandbox, &task).await,
            raw => raw,
        };
        raw.map_err(|error| self.logged(&compiler.target, error.into(), ""))
    }

    /// Writes a log for an obstacle that has none, and adds its path.
    fn logged(&self, target: &Target, mut error: ToolchainError, details: &str) -> ToolchainError {
        if let ToolchainError::Unusable(cause) | ToolchainError::Fault(cause) = &mut error
            && !cause.contains("(log: ")
        {
            let name = Cache::name(&target.to_string(), &(&cause, details));
            let log =
                self.provider.fetcher.cache.area(Area::Logs).join(name).with_added_extension("log");
            if std::fs::write(&log, format!("{target}: {cause}\n{details}")).is_ok() {
                *cause = format!("{cause} (log: {})", log.display());
            }
        }
        error
    }
}
