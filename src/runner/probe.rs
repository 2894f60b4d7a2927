//! One cell on one compiler: its job, the key of its result, and running it.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::anyhow;

use super::{Runner, Subject};
use crate::axis::{Arch, Level};
use crate::backend::Sandbox;
use crate::case::{Case, Commands, STAND_IN, Wording};
use crate::condition::Facts;
use crate::harness::{Notes, Pipes, Plain};
use crate::obstacle::{Obstacle, Result};
use crate::outcome::{Failure, Outcome};
use crate::plan::Cell;
use crate::record::{Evidence, Observation};
use crate::toolchain::{Borrowed, View};
use crate::verdict::{self, Expected, Verdict};
use crate::worker::protocol::{Job, Raw};
use crate::{digest, harness};

/// How often a run is tried that the machine, or a signal from outside, has spoilt.
const ATTEMPTS: usize = 3;

#[derive(Clone)]
pub struct Probe<'a> {
    pub subject: &'a Subject<'a>,
    pub case: &'a Case,
    pub commands: Commands,
    pub job: Job,
    pub sandbox: Sandbox,
    view: View,
    expected_lines: Vec<String>,
    /// The same cell at the level of STDOUT-AS.
    reference: Option<(Level, Commands, Job)>,
    /// A SHA-256 of everything that can change the result. `None` if that cannot be known.
    pub key: Option<String>,
    /// Once a crash has shown that the toolchain has no symbolizer: the one to lend it, and what
    /// that crash was called without one.
    symbolizer: Rc<OnceCell<(Borrowed, Failure)>>,
}

/// One run of a probe.
pub struct Trial {
    /// `Ok(None)` is a pass.
    pub result: Result<Option<Failure>>,
    /// Whether it may be recorded under the probe's key.
    pub is_reusable: bool,
    seconds: f64,
    log: String,
    /// Of the file that the job was to send back.
    pub collected: String,
}

impl Probe<'_> {
    /// For a probe of [`Wording::StandIn`].
    pub fn with_text(&self, text: &[u8]) -> Self {
        let key = self.key.as_ref().map(|key| digest::of(&(key, digest::of_bytes(text))));
        let mut probe = Self { key, ..self.clone() };
        let reference = probe.reference.as_mut().map(|(.., job)| job);
        for job in reference.into_iter().chain([&mut probe.job]) {
            job.files.insert(STAND_IN.to_owned(), hex::encode(text));
        }
        probe
    }

    /// With other commands, and scripts for them in scratch. Its reference stays as it is.
    pub fn with_lines(&self, lines: Vec<String>, scripts: BTreeMap<String, String>) -> Self {
        let mut probe = Self { key: None, ..self.clone() };
        probe.commands.lines = lines;
        probe.job.script = harness::script(&probe.commands, &self.case.path, Pipes::Direct);
        probe.job.plain = None;
        probe.job.files.extend(scripts.into_iter().map(|(name, text)| (name, hex::encode(text))));
        probe
    }
}

impl<'a> Runner<'a> {
    pub async fn probe<'s>(&self, subject: &'s Subject<'s>, cell: &Cell<'s>) -> Result<Probe<'s>> {
        self.probe_with(subject, cell, Wording::Own).await
    }

    pub async fn probe_with<'s>(
        &self,
        subject: &'s Subject<'s>,
        cell: &Cell<'s>,
        wording: Wording,
    ) -> Result<Probe<'s>> {
        let (case, toolchain, compiler) = (cell.case, subject.target.toolchain, &subject.compiler);
        let facts = subject.target.facts_of(cell);
        let limits = subject.stretched(case.limits(self.matrix.limits));
        let commands = case.commands(toolchain, &facts, wording);
        let level =
            case.directives.stdout_as.filter(|&level| facts.opt.is_some_and(|own| own != level));
        let reference = level.map(|level| {
            (level, case.commands(toolchain, &Facts { opt: Some(level), ..facts }, wording))
        });
        let lines =
            reference.iter().flat_map(|(_, commands)| &commands.lines).chain(&commands.lines);
        let borrowed =
            self.provider.borrow(toolchain, compiler, &lines.collect::<Vec<_>>()).await?;
        let view = View { inputs: self.visible_to(case), borrowed };
        let env = compiler.env(&view.borrowed);
        let job = |commands: &Commands| Job {
            script: harness::script(commands, &case.path, Pipes::Direct),
            needs_output: case.needs_output(toolchain),
            plain: Plain::of(commands, &case.path, &env),
            env: env.clone(),
            limits,
            watch: toolchain.crash_patterns.iter().map(ToString::to_string).collect(),
            cpu: if facts.arch == Arch::HOST { case.cpu_features() } else { BTreeMap::new() },
            ..Job::default()
        };
        let own_job = job(&commands);
        let reference =
            reference.map(|(level, commands)| (level, commands.clone(), job(&commands)));
        let expected_lines = case.expected_stdout(&facts);
        let key = self.inputs_of(case).digest.as_ref().map(|inputs| {
            let checks = (&toolchain.smoke, &toolchain.assertions_command, verdict::RULES.as_str());
            let axes = (facts.opt, facts.arch, facts.assertions, facts.axes, facts.label);
            digest::of(&(
                inputs,
                &own_job,
                &reference,
                &expected_lines,
                &compiler.identity,
                checks,
                axes,
            ))
        });
        let sandbox = compiler.sandbox(&limits, &view);
        Ok(Probe {
            subject,
            case,
            commands,
            job: own_job,
            sandbox,
            view,
            expected_lines,
            reference,
            key,
            symbolizer: Rc::default(),
        })
    }

    /// Runs a probe `repeat` times. One run with no verdict leaves the whole without one.
    /// Also says whether the result may be reused.
    pub async fn observe(&self, probe: &Probe<'_>, repeat: u32) -> (Observation, Evidence, bool) {
        let mut are_all_reusable = true;
        let mut seen = Observation {
            outcome: Outcome::Pass,
            signature: None,
            runs: 0,
            failures: 0,
            seconds: 0.0,
            reason: None,
            former: Default::default(),
        };
        let mut evidence = Evidence {
            command: probe.commands.to_string(),
            log: String::new(),
            source: probe.subject.compiler.provenance.description.clone(),
            identity: probe.subject.compiler.identity.clone(),
        };
        let mut total_seconds = 0.0;
        while seen.runs < repeat {
            let Trial { result, seconds, log, is_reusable, .. } = self.trial(probe).await;
            are_all_reusable &= is_reusable;
            let failure = match result {
                Ok(failure) => failure,
                Err(obstacle) => {
                    return (
                        Observation::without_verdict(Outcome::Broken, obstacle.to_string()),
                        Evidence { log, ..evidence },
                        false,
                    );
                }
            };
            if seen.failures == 0 {
                evidence.log = log;
                seen.outcome = failure.as_ref().map_or(Outcome::Pass, |failure| failure.outcome);
                seen.signature = failure.as_ref().map(|failure| failure.signature.clone());
                seen.former =
                    failure.as_ref().map(|failure| failure.former.clone()).unwrap_or_default();
            }
            seen.runs += 1;
            seen.failures += u32::from(failure.is_some());
            total_seconds += seconds;
        }
        seen.seconds = (total_seconds / f64::from(repeat) * 1000.0).round() / 1000.0;
        (seen, evidence, are_all_reusable)
    }

    pub async fn trial(&self, probe: &Probe<'_>) -> Trial {
        if probe.subject.is_under_test.get() {
            self.provider.backend.warm_up(&probe.sandbox).await;
        }
        if let Err(obstacle) = self.smoke_test(probe.subject, &probe.view).await {
            return Trial::of(Err(obstacle), None);
        }
        let reads = if probe.case.is_loose { self.unforeseen_reads(probe) } else { 0 };
        let mut trial = self.with_named_frames(probe).await;
        match self.check_inputs(probe, reads) {
            Ok(is_reusable) => trial.is_reusable &= is_reusable,
            Err(change) => trial.result = Err(change),
        }
        trial
    }

    /// A crash whose frames have no names is run again with a symbolizer, so that its signature
    /// does not depend on whether the toolchain or the machine has one.
    async fn with_named_frames(&self, probe: &Probe<'_>) -> Trial {
        // A flaky crash may take several runs to come again.
        const MAX_RUNS: usize = 20;
        if probe.symbolizer.get().is_some() {
            return self.with_symbolizer(probe).await;
        }
        let first = self.compared(probe).await;
        let (Ok(Some(crash @ Failure { outcome: Outcome::Crash, .. })), Some(loan)) =
            (&first.result, verdict::missing_symbolizer(&first.log))
        else {
            return first;
        };
        if let Ok(borrowed) = self.provider.lend(loan).await {
            probe.symbolizer.get_or_init(|| (borrowed, crash.clone()));
            for _ in 0..MAX_RUNS {
                let again = self.with_symbolizer(probe).await;
                if !matches!(again.result, Ok(None)) {
                    return again;
                }
            }
        }
        Trial { is_reusable: false, ..first }
    }

    async fn with_symbolizer(&self, probe: &Probe<'_>) -> Trial {
        let mut equipped = probe.clone();
        let Some((borrowed, unnamed)) = probe.symbolizer.get() else {
            return self.compared(probe).await;
        };
        equipped.view.borrowed.push(borrowed.clone());
        equipped.sandbox = probe.subject.compiler.sandbox(&probe.job.limits, &equipped.view);
        equipped
            .job
            .env
            .insert("LLVM_SYMBOLIZER_PATH".to_owned(), borrowed.program.display().to_string());
        let mut trial = self.compared(&equipped).await;
        if let Ok(Some(crash @ Failure { outcome: Outcome::Crash, .. })) = &mut trial.result {
            let earlier: Vec<_> =
                unnamed.spellings().filter(|own| *own != crash).cloned().collect();
            crash.former.0.extend(earlier);
        }
        trial
    }

    /// Runs the cell and, if it passes, the level that its output is compared with.
    async fn compared(&self, probe: &Probe<'_>) -> Trial {
        let input = &probe.case.path.file_name().unwrap_or_default().to_string_lossy();
        let expected = Expected { lines: &probe.expected_lines, like: None, input };
        let (result, raw) = self.judged(probe, &probe.commands, &probe.job, expected).await;
        let (Ok(None), Some(own), Some((level, commands, job))) = (&result, &raw, &probe.reference)
        else {
            return Trial::of(result, raw.as_ref());
        };
        match self.judged(probe, commands, job, Expected::default()).await {
            (Ok(None), Some(reference)) => {
                let expected =
                    Expected { like: Some((&reference.stdout, &level.to_string())), ..expected };
                let mut trial =
                    Trial::of(Ok(verdict::wrong_output(&own.stdout, expected)), Some(own));
                trial.log +=
                    &section(&format!("standard output at {level}"), &reference.stdout.text);
                trial
            }
            (Err(obstacle), reference) => Trial::of(Err(obstacle), reference.as_ref()),
            (Ok(failure), reference) => {
                let failure = failure.map(|failure| failure.to_string()).unwrap_or_default();
                let reason = format!("there is no output at {level} to compare with ({failure})");
                Trial::of(Err(Obstacle::Unusable(reason)), reference.as_ref())
            }
        }
    }

    /// Runs a job until the machine lets it finish, or gives up.
    async fn judged(
        &self,
        probe: &Probe<'_>,
        commands: &Commands,
        job: &Job,
        expected: Expected<'_>,
    ) -> (Result<Option<Failure>>, Option<Raw>) {
        let mut last = (Err(anyhow!("the cell was killed from outside").into()), None);
        let mut kills = 0;
        for _ in 0..ATTEMPTS {
            let raw = match self.run(probe, commands, job).await {
                Ok(raw) => raw,
                Err(error) => {
                    last = (Err(error.into()), None);
                    continue;
                }
            };
            match verdict::judge(&raw, expected, &probe.subject.target.toolchain.crash_patterns) {
                Verdict::Pass => return (Ok(None), Some(raw)),
                Verdict::Failed(failure) => {
                    let is_doubtful =
                        matches!(failure.outcome, Outcome::Error | Outcome::WrongResult);
                    let unseen = || {
                        let file = self.unseen_file(probe, &raw.stderr.text)?;
                        Some(format!(
                            "the cell cannot see {}; name it in the case by a relative path, or use --backend local",
                            file.display()
                        ))
                    };
                    let doubt =
                        is_doubtful.then(|| probe.case.needs_lit().or_else(unseen)).flatten();
                    return (
                        doubt.map_or(Ok(Some(failure)), |doubt| Err(Obstacle::Unusable(doubt))),
                        Some(raw),
                    );
                }
                Verdict::Unjudged(reason) => {
                    let reason = probe.case.needs_lit().unwrap_or(reason);
                    return (Err(Obstacle::Unusable(reason)), Some(raw));
                }
                Verdict::MachineFault(reason) => last = (Err(Obstacle::Fault(reason)), Some(raw)),
                Verdict::Killed(failure) if kills + 1 == ATTEMPTS => {
                    return (Ok(Some(failure)), Some(raw));
                }
                Verdict::Killed(_) => kills += 1,
            }
        }
        last
    }

    /// If a writer in a pipeline may have been ended by its reader, runs it again to find out.
    async fn run(&self, probe: &Probe<'_>, commands: &Commands, job: &Job) -> anyhow::Result<Raw> {
        let backend = self.provider.backend;
        let raw = self.admission.run(backend, &probe.sandbox, job).await?;
        if !Notes::parse(&raw.notes).suspects_closed_pipe {
            return Ok(raw);
        }
        let script = harness::script(commands, &probe.case.path, Pipes::Watched);
        self.admission.run(backend, &probe.sandbox, &Job { script, ..job.clone() }).await
    }
}

impl Trial {
    fn of(result: Result<Option<Failure>>, raw: Option<&Raw>) -> Self {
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
