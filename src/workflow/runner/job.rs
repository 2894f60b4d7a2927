//! Prepares a job, which is one cell on one compiler: its task, its sandbox and its result's key.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::{ReadyCompiler, Runner};
use crate::analysis::verdict;
use crate::config::case::{Case, CaseText, Commands, REPLACEMENT_FILE};
use crate::config::plan::Cell;
use crate::exec::backend::Sandbox;
use crate::exec::harness::{self, DirectExec, Pipes};
use crate::exec::worker::protocol::Task;
use crate::model::{Arch, Facts, Failure, Level, ToolchainResult};
use crate::support::digest;
use crate::toolchain::{HelperTools, InstalledTool, View};

#[derive(Clone)]
pub struct Job<'a> {
    pub compiler: &'a ReadyCompiler<'a>,
    pub case: &'a Case,
    pub commands: Commands,
    pub task: Task,
    pub sandbox: Sandbox,
    pub(super) view: View,
    pub(super) expected_lines: Vec<String>,
    /// The same cell at the level that STDOUT-AS names, whose output this cell's has to equal.
    pub(super) reference: Option<(Level, Commands, Task)>,
    /// A SHA-256 of everything that can change the result. `None` if that cannot be known.
    pub key: Option<String>,
    /// Set once a crash has shown that the toolchain has no symbolizer of its own.
    pub(super) symbolizer: Rc<OnceCell<Symbolizer>>,
}

pub(super) struct Symbolizer {
    pub tool: InstalledTool,
    /// The crash as it was seen without a symbolizer.
    pub unnamed: Failure,
}

impl Job<'_> {
    /// Returns a copy that runs on `text`. The job must have been made with
    /// [`CaseText::Replacement`].
    pub fn with_text(&self, text: &[u8]) -> Self {
        let key = self.key.as_ref().map(|key| digest::of(&(key, digest::of_bytes(text))));
        let mut job = Self { key, ..self.clone() };
        let reference = job.reference.as_mut().map(|(.., task)| task);
        for task in reference.into_iter().chain([&mut job.task]) {
            task.files.insert(REPLACEMENT_FILE.to_owned(), hex::encode(text));
        }
        job
    }

    /// Returns a copy with other commands and with `scripts` in scratch, but the same reference.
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
        match &cell.case.replacement {
            Some(text) => {
                Ok(self.job_with(compiler, cell, CaseText::Replacement).await?.with_text(text))
            }
            None => self.job_with(compiler, cell, CaseText::Own).await,
        }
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
        Ok(Job {
            compiler,
            case,
            commands,
            task: own_task,
            sandbox: installed.sandbox(&limits, &view),
            view,
            expected_lines,
            reference,
            key,
            symbolizer: Rc::default(),
        })
    }
}
