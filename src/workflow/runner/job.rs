//! One cell on one compiler: its task, the key of its result, and running it.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::anyhow;

use super::{ReadyCompiler, Runner};
use crate::analysis::step_log::StepLog;
use crate::analysis::verdict::{self, Expected, Verdict};
use crate::config::case::{Case, CaseText, Commands, REPLACEMENT_FILE};
use crate::config::plan::Cell;
use crate::exec::backend::Sandbox;
use crate::exec::harness::{self, DirectExec, Pipes};
use crate::exec::worker::protocol::Task;
use crate::model::{
    Arch, Facts, Failure, Level, Outcome, TaskOutput, ToolchainError, ToolchainResult,
};
use crate::search::StopRule;
use crate::support::digest;
use crate::toolchain::{HelperTools, InstalledTool, View};
use crate::workflow::sampler::Sampler;

/// How often a run is tried that the machine, or a signal from outside, has spoilt.
const ATTEMPTS: usize = 3;

#[derive(Clone)]
pub struct Job<'a> {
    pub compiler: &'a ReadyCompiler<'a>,
    pub case: &'a Case,
    pub commands: Commands,
    pub task: Task,
    pub sandbox: Sandbox,
    view: View,
    expected_lines: Vec<String>,
    /// The same cell at the level of STDOUT-AS.
    reference: Option<(Level, Commands, Task)>,
    /// A SHA-256 of everything that can change the result. `None` if that cannot be known.
    pub key: Option<String>,
    /// Once a crash has shown that the toolchain has no symbolizer: the one to lend it, and what
    /// that crash was called without one.
    symbolizer: Rc<OnceCell<(InstalledTool, Failure)>>,
}

/// One run of a job.
pub struct JobResult {
    /// `Ok(None)` is a pass.
    pub result: ToolchainResult<Option<Failure>>,
    /// Whether it may be recorded under the job's key.
    pub is_reusable: bool,
    pub seconds: f64,
    pub log: String,
    /// Of the file that the task was to send back.
    pub collected: String,
}

impl Job<'_> {
    /// For a job of [`CaseText::Replacement`].
    pub fn with_text(&self, text: &[u8]) -> Self {
        let key = self.key.as_ref().map(|key| digest::of(&(key, digest::of_bytes(text))));
        let mut job = Self { key, ..self.clone() };
        let reference = job.reference.as_mut().map(|(.., task)| task);
        for task in reference.into_iter().chain([&mut job.task]) {
            task.files.insert(REPLACEMENT_FILE.to_owned(), hex::encode(text));
        }
        job
    }

    /// With other commands, and scripts for them in scratch. Its reference stays as it is.
    pub fn with_lines(&self, lines: Vec<String>, scripts: BTreeMap<String, String>) -> Self {
        let mut job = Self { key: None, ..self.clone() };
        job.commands.lines = lines;
        job.task.script = harness::script(&job.commands, &self.case.path, Pipes::Direct);
        job.task.direct_exec = None;
        job.task.files.extend(scripts.into_iter().map(|(name, text)| (name, hex::encode(text))));
        job
    }
}

impl<'a> Runner<'a> {
    pub async fn job<'s>(
        &self,
        compiler: &'s ReadyCompiler<'s>,
        cell: &Cell<'s>,
    ) -> ToolchainResult<Job<'s>> {
        self.job_with(compiler, cell, CaseText::Own).await
    }

    pub async fn job_with<'s>(
        &self,
        compiler: &'s ReadyCompiler<'s>,
        cell: &Cell<'s>,
        case_text: CaseText,
    ) -> ToolchainResult<Job<'s>> {
        let (case, toolchain, installed) =
            (cell.case, compiler.target.toolchain, &compiler.installed);
        let facts = compiler.target.facts_of(cell);
        let limits = compiler.stretched(case.limits(self.project.matrix.limits));
        let commands = case.commands(toolchain, &facts, case_text);
        let level =
            case.directives.stdout_as.filter(|&level| facts.opt.is_some_and(|own| own != level));
        let reference = level.map(|level| {
            (level, case.commands(toolchain, &Facts { opt: Some(level), ..facts }, case_text))
        });
        let lines =
            reference.iter().flat_map(|(_, commands)| &commands.lines).chain(&commands.lines);
        let lines: Vec<_> = lines.map(String::as_str).collect();
        let mut view = View { inputs: self.visible_to(case), tools: Vec::new() };
        for tool in HelperTools::needed(toolchain, installed, &lines) {
            view.tools.push(self.provider.helper_tools.get(tool).await?);
        }
        let env = installed.env(&view.tools);
        let task = |commands: &Commands| Task {
            script: harness::script(commands, &case.path, Pipes::Direct),
            needs_output: case.needs_output(toolchain),
            direct_exec: DirectExec::of(commands, &case.path, &env),
            env: env.clone(),
            limits,
            watch: toolchain.crash_patterns.iter().map(ToString::to_string).collect(),
            cpu: if facts.arch == Arch::HOST { case.cpu_features() } else { BTreeMap::new() },
            ..Task::default()
        };
        let own_task = task(&commands);
        let reference =
            reference.map(|(level, commands)| (level, commands.clone(), task(&commands)));
        let expected_lines = case.expected_stdout(&facts);
        let key = self.inputs_of(case).digest.as_ref().map(|inputs| {
            let checks = (&toolchain.smoke, &toolchain.assertions_command, verdict::RULES.as_str());
            let axes = (facts.opt, facts.arch, facts.assertions, facts.axes, facts.label);
            let tasks = (&own_task, &reference, &expected_lines);
            digest::of(&(inputs, tasks, &installed.identity, checks, axes))
        });
        let sandbox = installed.sandbox(&limits, &view);
        Ok(Job {
            compiler,
            case,
            commands,
            task: own_task,
            sandbox,
            view,
            expected_lines,
            reference,
            key,
            symbolizer: Rc::default(),
        })
    }

    pub(super) async fn run_once(&self, job: &Job<'_>) -> JobResult {
        if job.compiler.is_under_test.get() {
            self.provider.backend.warm_up(&job.sandbox).await;
        }
        if let Err(error) = self.smoke_test(job.compiler, &job.view).await {
            return JobResult::of(Err(error), None);
        }
        let reads = if job.case.is_loose { self.unforeseen_reads(job) } else { 0 };
        let mut run_once = self.with_named_frames(job).await;
        match self.check_inputs(job, reads) {
            Ok(is_reusable) => run_once.is_reusable &= is_reusable,
            Err(change) => run_once.result = Err(change),
        }
        run_once
    }

    /// A crash whose frames have no names is run again with a symbolizer, so that its signature
    /// does not depend on whether the toolchain or the machine has one.
    async fn with_named_frames(&self, job: &Job<'_>) -> JobResult {
        // A flaky crash may take several runs to come again.
        const MAX_RUNS: usize = 20;
        if job.symbolizer.get().is_some() {
            return self.with_symbolizer(job).await;
        }
        let first = self.compared(job).await;
        let (Ok(Some(crash @ Failure { outcome: Outcome::Crash, .. })), Some(tool)) =
            (&first.result, verdict::missing_symbolizer(&first.log))
        else {
            return first;
        };
        let Ok(symbolizer) = self.provider.helper_tools.get(tool).await else {
            return JobResult { is_reusable: false, ..first };
        };
        job.symbolizer.get_or_init(|| (symbolizer, crash.clone()));
        let rule = StopRule::AtFirst { settles: &|run| run.is_some(), limit: MAX_RUNS };
        let again = Sampler::new(rule).sample(async || self.with_symbolizer(job).await).await;
        let result = match (again.failures().next(), &again.error) {
            (None, None) => return JobResult { is_reusable: false, ..first },
            (failure, error) => error.clone().map_or(Ok(failure.cloned()), Err),
        };
        JobResult { result, log: again.log, collected: again.collected, ..first }
    }

    async fn with_symbolizer(&self, job: &Job<'_>) -> JobResult {
        let mut equipped = job.clone();
        let Some((symbolizer, unnamed)) = job.symbolizer.get() else {
            return self.compared(job).await;
        };
        equipped.view.tools.push(symbolizer.clone());
        equipped.sandbox = job.compiler.installed.sandbox(&job.task.limits, &equipped.view);
        let path = symbolizer.program.display().to_string();
        equipped.task.env.insert("LLVM_SYMBOLIZER_PATH".to_owned(), path);
        let mut run_once = self.compared(&equipped).await;
        if let Ok(Some(crash @ Failure { outcome: Outcome::Crash, .. })) = &mut run_once.result {
            let earlier: Vec<_> =
                unnamed.spellings().filter(|own| *own != crash).cloned().collect();
            crash.former.0.extend(earlier);
        }
        run_once
    }

    /// Runs the cell and, if it passes, the level that its output is compared with.
    async fn compared(&self, job: &Job<'_>) -> JobResult {
        let input = &job.case.path.file_name().unwrap_or_default().to_string_lossy();
        let expected = Expected { lines: &job.expected_lines, like: None, input };
        let (result, raw) = self.judged(job, &job.commands, &job.task, expected).await;
        let (Ok(None), Some(own), Some((level, commands, task))) = (&result, &raw, &job.reference)
        else {
            return JobResult::of(result, raw.as_ref());
        };
        match self.judged(job, commands, task, Expected::default()).await {
            (Ok(None), Some(reference)) => {
                let expected =
                    Expected { like: Some((&reference.stdout, &level.to_string())), ..expected };
                let mut run_once =
                    JobResult::of(Ok(verdict::wrong_output(&own.stdout, expected)), Some(own));
                run_once.log +=
                    &section(&format!("standard output at {level}"), &reference.stdout.text);
                run_once
            }
            (Err(error), reference) => JobResult::of(Err(error), reference.as_ref()),
            (Ok(failure), reference) => {
                let failure = failure.map(|failure| failure.to_string()).unwrap_or_default();
                let reason = format!("there is no output at {level} to compare with ({failure})");
                JobResult::of(Err(ToolchainError::Unusable(reason)), reference.as_ref())
            }
        }
    }

    /// Runs a task until the machine lets it finish, or gives up.
    async fn judged(
        &self,
        job: &Job<'_>,
        commands: &Commands,
        task: &Task,
        expected: Expected<'_>,
    ) -> (ToolchainResult<Option<Failure>>, Option<TaskOutput>) {
        let mut last = (Err(anyhow!("the cell was killed from outside").into()), None);
        let mut kills = 0;
        for _ in 0..ATTEMPTS {
            let raw = match self.run(job, commands, task).await {
                Ok(raw) => raw,
                Err(error) => {
                    last = (Err(error.into()), None);
                    continue;
                }
            };
            match verdict::judge(&raw, expected, &job.compiler.target.toolchain.crash_patterns) {
                Verdict::Pass => return (Ok(None), Some(raw)),
                Verdict::Failed(failure) => {
                    let is_doubtful =
                        matches!(failure.outcome, Outcome::Error | Outcome::WrongResult);
                    let unseen = || {
                        let file = self.unseen_file(job, &raw.stderr.text)?;
                        Some(format!(
                            "the cell cannot see {}; name it in the case by a relative path, or use --backend local",
                            file.display()
                        ))
                    };
                    let doubt = is_doubtful
                        .then(|| job.case.unsupported_lit_feature().or_else(unseen))
                        .flatten();
                    return (
                        doubt.map_or(Ok(Some(failure)), |doubt| {
                            Err(ToolchainError::Unusable(doubt))
                        }),
                        Some(raw),
                    );
                }
                Verdict::Unjudged(reason) => {
                    let reason = job.case.unsupported_lit_feature().unwrap_or(reason);
                    return (Err(ToolchainError::Unusable(reason)), Some(raw));
                }
                Verdict::MachineFault(reason) => {
                    last = (Err(ToolchainError::Fault(reason)), Some(raw))
                }
                Verdict::Killed(failure) if kills + 1 == ATTEMPTS => {
                    return (Ok(Some(failure)), Some(raw));
                }
                Verdict::Killed(_) => kills += 1,
            }
        }
        last
    }

    /// If a writer in a pipeline may have been ended by its reader, runs it again to find out.
    async fn run(
        &self,
        job: &Job<'_>,
        commands: &Commands,
        task: &Task,
    ) -> anyhow::Result<TaskOutput> {
        let backend = self.provider.backend;
        let raw = self.memory_budget.run(backend, &job.sandbox, task).await?;
        if !StepLog::parse(&raw.step_log).suspects_closed_pipe {
            return Ok(raw);
        }
        let script = harness::script(commands, &job.case.path, Pipes::Watched);
        self.memory_budget.run(backend, &job.sandbox, &Task { script, ..task.clone() }).await
    }
}

impl JobResult {
    fn of(result: ToolchainResult<Option<Failure>>, raw: Option<&TaskOutput>) -> Self {
        let log = raw.map(|raw| {
            section("standard output", &raw.stdout.text)
                + &section("standard error", &raw.stderr.text)
                + &section("standard error of checkers, not and %run", &raw.exempt.text)
        });
        let collected = raw.map(|raw| raw.collected.clone()).unwrap_or_default();
        Self {
            result,
            is_reusable: true,
            seconds: raw.map_or(0.0, |raw| raw.seconds),
            log: log.unwrap_or_default(),
            collected,
        }
    }
}

fn section(title: &str, text: &str) -> String {
    match text {
        "" => String::new(),
        _ => format!("--- {title}\n{}\n", text.strip_suffix('\n').unwrap_or(text)),
    }
}
