//! A compiler under test, and the checks that it passes before any result counts.

use std::cell::Cell;

use tokio::sync::OnceCell;

use super::Runner;
use crate::axis::{Arch, on_off};
use crate::cache::{Area, Cache};
use crate::limits::Limits;
use crate::obstacle::{Obstacle, Result};
use crate::plan::Target;
use crate::text::{one_line, shell_word, shorten};
use crate::toolchain::{Compiler, View};
use crate::version;
use crate::worker::protocol::{Ending, Job, Raw};

/// How much longer a job may take under QEMU.
const EMULATION_SLOWDOWN: u32 = 10;

pub struct Subject<'a> {
    /// A revision has its compiler's own version here.
    pub target: Target<'a>,
    pub compiler: Compiler,
    smoke_test: OnceCell<Result<()>>,
    pub(super) is_under_test: Cell<bool>,
}

impl Subject<'_> {
    pub(super) fn stretched(&self, limits: Limits) -> Limits {
        let factor = if self.target.arch == Arch::HOST { 1 } else { EMULATION_SLOWDOWN };
        Limits { timeout: limits.timeout * factor, ..limits }
    }
}

impl<'a> Runner<'a> {
    pub async fn subject(&self, target: &Target<'a>) -> Result<Subject<'a>> {
        let compiler = self
            .provider
            .provide(target)
            .await
            .map_err(|obstacle| self.logged(target, obstacle, ""))?;
        self.subject_of(target, compiler).await
    }

    pub async fn subject_of(&self, target: &Target<'a>, compiler: Compiler) -> Result<Subject<'a>> {
        let mut subject = Subject {
            target: target.clone(),
            compiler,
            smoke_test: OnceCell::new(),
            is_under_test: Cell::new(false),
        };
        if let (true, Some(command)) = (target.is_revision, &target.toolchain.version_command) {
            if self.provider.fetcher.is_planning {
                return Err(Obstacle::Missing(
                    "built already; its version is asked at the run".to_owned(),
                ));
            }
            let raw = self.require(&subject, "version_command", command, &View::default()).await?;
            let output = format!("{}\n{}", raw.stdout.text, raw.stderr.text);
            let no_version = || {
                self.logged(
                    target,
                    Obstacle::Unusable(format!("`{command}` printed no version")),
                    &output,
                )
            };
            subject.target.version = version::find_in(&output).ok_or_else(no_version)?.to_owned();
        }
        let is_nightly = target.version == version::MASTER
            && subject.compiler.provenance.commit.is_none()
            && !self.provider.fetcher.is_planning;
        if let (true, Some(command)) = (is_nightly, &target.toolchain.commit_command) {
            // A compiler that cannot say is still good for a grid.
            let said =
                self.ask(&subject, command, &View::default()).await?.stdout.text.trim().to_owned();
            let is_hash = said.len() >= 7 && said.chars().all(|c| c.is_ascii_hexdigit());
            subject.compiler.provenance.commit = is_hash.then_some(said);
        }
        Ok(subject)
    }

    /// Runs once for a subject, and only if some cell has to run. `view` lets it share a worker.
    pub async fn smoke_test(&self, subject: &Subject<'_>, view: &View) -> Result<()> {
        let test = async || {
            let toolchain = subject.target.toolchain;
            let mut command = toolchain.smoke.clone().unwrap_or_else(|| "true".to_owned());
            let is_wrapped = |program: &&String| {
                subject
                    .compiler
                    .wrappers
                    .as_ref()
                    .is_some_and(|folder| folder.join(program).exists())
            };
            let program = toolchain.program.as_ref().filter(|program| !is_wrapped(program));
            if let (Some(program), Some(prefix)) = (program, &subject.compiler.prefix) {
                let (program, prefix) =
                    (shell_word(program), shell_word(&prefix.to_string_lossy()).into_owned());
                let complain = format!("echo {program} is not in {prefix} >&2; exit 1");
                command = format!(
                    "[[ $(type -P {program}) == {prefix}/* ]] || {{ {complain}; }}\n{command}"
                );
            }
            self.require(subject, "smoke test", &command, view).await?;
            self.check_install(subject, view).await?;
            self.check_assertions(subject, view).await
        };
        subject.is_under_test.set(true);
        let result = subject.smoke_test.get_or_init(test).await.clone();
        subject.is_under_test.set(false);
        result
    }

    /// This takes a second or so, so a pass is remembered until the compiler or its system changes.
    async fn check_install(&self, subject: &Subject<'_>, view: &View) -> Result<()> {
        let Compiler { identity, install_test: Some(command), .. } = &subject.compiler else {
            return Ok(());
        };
        let name = Cache::name("tested", &(identity, command));
        let passed = self.provider.fetcher.cache.area(Area::Indexes).join(name);
        if !passed.exists() {
            self.require(subject, "smoke test", command, view).await?;
            let _ = std::fs::write(passed, "");
        }
        Ok(())
    }

    async fn check_assertions(&self, subject: &Subject<'_>, view: &View) -> Result<()> {
        let target = &subject.target;
        let Some(command) = &target.toolchain.assertions_command else { return Ok(()) };
        let has_assertions = match self.ask(subject, command, view).await?.ending {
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
        Err(self.logged(target, Obstacle::Fault(cause), command))
    }

    async fn require(
        &self,
        subject: &Subject<'_>,
        what: &str,
        command: &str,
        view: &View,
    ) -> Result<Raw> {
        let raw = self.ask(subject, command, view).await?;
        let output = format!("{}{}", raw.stdout.text, raw.stderr.text);
        let obstacle = match raw.ending {
            Ending::Success => return Ok(raw),
            Ending::Status(status)
                if !raw.machine_was_short && crate::verdict::machine_fault(&output).is_none() =>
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
                Obstacle::Unusable(format!(
                    "the {what} failed with status {status}: {}{advice}",
                    shorten(&said, 300)
                ))
            }
            Ending::Status(_) => Obstacle::Fault(format!(
                "the machine let the {what} down, for lack of memory or disk"
            )),
            _ => Obstacle::Unusable(format!(
                "the {what} passed its limit on time, memory or processes"
            )),
        };
        Err(self.logged(&subject.target, obstacle, &format!("$ {command}\n{output}")))
    }

    /// Runs one of the toolchain's own commands. Tight limits are meant for cases, not for these.
    async fn ask(&self, subject: &Subject<'_>, command: &str, view: &View) -> Result<Raw> {
        let (own, usual) = (self.matrix.limits, Limits::default());
        let limits = subject.stretched(Limits {
            timeout: own.timeout.max(usual.timeout),
            memory: own.memory.max(usual.memory),
            processes: own.processes.max(usual.processes),
        });
        let job = Job {
            script: format!("set -e\n{command}"),
            env: subject.compiler.env(&[]),
            limits,
            ..Job::default()
        };
        let (backend, sandbox) = (self.provider.backend, subject.compiler.sandbox(&limits, view));
        let raw = match backend.run(&sandbox, &job).await {
            // An idle worker may have been ended from outside.
            Err(_) => backend.run(&sandbox, &job).await,
            raw => raw,
        };
        raw.map_err(|error| self.logged(&subject.target, error.into(), ""))
    }

    /// Writes a log for an obstacle that has none, and adds its path.
    fn logged(&self, target: &Target, mut obstacle: Obstacle, details: &str) -> Obstacle {
        if let Obstacle::Unusable(cause) | Obstacle::Fault(cause) = &mut obstacle
            && !cause.contains("(log: ")
            && !self.provider.fetcher.is_planning
        {
            let name = Cache::name(&target.to_string(), &(&cause, details));
            let log =
                self.provider.fetcher.cache.area(Area::Logs).join(name).with_added_extension("log");
            if std::fs::write(&log, format!("{target}: {cause}\n{details}")).is_ok() {
                *cause = format!("{cause} (log: {})", log.display());
            }
        }
        obstacle
    }
}
