//! Runs one task, and enforces its limits.

use std::io::{self, PipeReader, Read, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::capture::Capture;
use super::clock::{Clock, Reading};
use super::launch::{self, Gate, Outputs};
use super::pipeline::Pipelines;
use super::processes::{self, ProcessSnapshot};
use super::protocol::Task;
use crate::analysis::verdict;
use crate::exec::harness::DirectExec;
use crate::model::{Ending, Limits, TaskOutput, Usage};
use crate::support::host;

const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);
/// An upper bound on how fast a task can allocate memory.
const MEMORY_PER_MILLISECOND: u64 = 32 << 20;
const HEARTBEAT: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
#[error("the commands cannot run without a shell")]
pub struct NeedsShell;

struct Stream<'a> {
    pipe: Option<PipeReader>,
    capture: Capture<'a>,
}

/// Runs the task's script, or `direct_exec` in its place.
pub fn run(task: &Task, direct_exec: Option<&DirectExec>, scratch: &Path) -> Result<TaskOutput> {
    let started = Instant::now();
    let (outputs, [stdout, stderr, exempt, step_log]) = Outputs::new()?;
    let mut streams = [
        (stdout, Capture::new()),
        (stderr, Capture::watching(|| verdict::notable_lines(&task.watch))),
        (exempt, Capture::new()),
        (step_log, Capture::new()),
    ]
    .map(|(pipe, capture)| Stream { pipe: Some(pipe), capture });

    let (has_exited, until_exit) = io::pipe()?;
    let (gate, mut usage) = (Gate::default(), Usage::default());
    let run_commands = || {
        // These are closed when the commands have ended.
        let (_until_exit, outputs, gate) = (until_exit, &{ outputs }, &gate);
        match direct_exec {
            Some(commands) => Pipelines { task, scratch, outputs, gate }.run(commands, &mut usage),
            None => launch::run_script(task, scratch, outputs, gate, &mut usage),
        }
    };
    let (limit, status) = std::thread::scope(|scope| {
        let commands = scope.spawn(run_commands);
        let limit = watch(&mut streams, &has_exited, &task.limits, started);
        if !matches!(limit, Ok(None)) {
            gate.close();
        }
        (limit, commands.join())
    });
    let seconds = started.elapsed().as_secs_f64();
    processes::sweep(&mut usage);
    let ending = match limit? {
        Some(limit) => limit,
        None => match status.map_err(|_| anyhow!("lost track of the task's process"))? {
            Ok(0) => Ending::Success,
            Ok(status) => Ending::Status(status),
            Err(_) if direct_exec.is_some() => bail!(NeedsShell),
            Err(error) => return Err(error),
        },
    };

    let mut buffer = [0; 1 << 16];
    for stream in &mut streams {
        while stream.pipe.is_some() {
            stream.read(&mut buffer)?;
        }
    }
    let [stdout, stderr, exempt, step_log] = streams.map(|stream| stream.capture.finish());
    Ok(TaskOutput {
        ending,
        stdout,
        stderr,
        exempt,
        step_log: step_log.text,
        seconds,
        usage,
        ..TaskOutput::default()
    })
}

/// Reads the streams until the commands have ended, or returns the limit that the task exceeded.
fn watch(
    streams: &mut [Stream],
    has_exited: &PipeReader,
    limits: &Limits,
    started: Instant,
) -> Result<Option<Ending>> {
    let mut clock = Clock::new(limits.timeout, host::cores().try_into()?);
    // There is no need to look before a task could have come near a limit.
    let safe_pause = Duration::from_millis(limits.memory / MEMORY_PER_MILLISECOND)
        .min(limits.timeout / 100)
        .clamp(SHORTEST_PAUSE, LONGEST_PAUSE / 2);
    let (mut next_check, mut next_heartbeat) = (started + safe_pause, started + HEARTBEAT);
    let mut buffer = [0; 1 << 16];
    let requests = io::stdin();
    loop {
        let pipes = streams.iter().filter_map(|stream| Some(stream.pipe.as_ref()?.as_fd()));
        let mut polled: Vec<_> = ([requests.as_fd(), has_exited.as_fd()].into_iter().chain(pipes))
            .map(|fd| PollFd::new(fd, PollFlags::POLLIN))
            .collect();
        let wait = next_check.saturating_duration_since(Instant::now()) + Duration::from_millis(1);
        match poll(&mut polled, PollTimeout::try_from(wait)?) {
            Ok(_) | Err(Errno::EINTR) => {}
            Err(error) => return Err(error.into()),
        }
        let ready: Vec<_> = polled.iter().map(|fd| fd.any().unwrap_or(true)).collect();
        // No request comes while a task runs, so this can only be the end of the stream.
        ensure!(!ready[0], "firstbad has gone");
        if ready[1] {
            return Ok(None);
        }
        let open = streams.iter_mut().filter(|stream| stream.pipe.is_some());
        for (stream, _) in open.zip(&ready[2..]).filter(|(_, is_ready)| **is_ready) {
            stream.read(&mut buffer)?;
        }

        let now = Instant::now();
        if now >= next_heartbeat {
            io::stdout().write_all(b" ").and_then(|()| io::stdout().flush())?;
            next_heartbeat = now + HEARTBEAT;
        }
        if now >= next_check {
            let snapshot = ProcessSnapshot::take();
            if let Some(ending) = snapshot.exceeded(limits) {
                return Ok(Some(ending));
            }
            match clock.read(snapshot.sample(now - started)) {
                Reading::InTime => {}
                Reading::TimedOut => return Ok(Some(Ending::TimedOut)),
                Reading::Starved => {
                    bail!("the machine is too busy to give the cell its time; lower -j")
                }
            }
            // These checks must cost only a small fraction of the task's own time.
            let pause = (now.elapsed() * 10).max(started.elapsed() / 100);
            next_check = now + pause.clamp(safe_pause, LONGEST_PAUSE);
        }
    }
}

impl Stream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        match self.pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(buffer))? {
            0 => self.pipe = None,
            length => self.capture.push(&buffer[..length]),
        }
        Ok(())
    }
}
