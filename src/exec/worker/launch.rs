//! Starts a task's first process.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use nix::fcntl::{FcntlArg, fcntl};
use nix::unistd::{AccessFlags, Pid, access};

use super::protocol::Task;
use crate::exec::harness::{DirectExec, EXEMPT_FD, STDERR_FD, STEP_LOG_FD};

pub const NO_BASH: &str = "cannot start bash in the cell's environment";

pub struct Launched {
    pub child: Pid,
    /// Standard output, standard error, exempt standard error and the step log.
    pub pipes: [PipeReader; 4],
    /// The lines of the step log that precede those read from its pipe.
    pub first_steps: String,
}

pub fn launch(task: &Task, scratch: &Path) -> Result<Launched> {
    let [stdout, stderr, exempt, step_log] = [io::pipe()?, io::pipe()?, io::pipe()?, io::pipe()?];
    let _inherited = [
        inheritable(&step_log.1, STEP_LOG_FD)?,
        inheritable(&exempt.1, EXEMPT_FD)?,
        inheritable(&stderr.1, STDERR_FD)?,
    ];
    let spawn = |command: &mut Command| {
        command.stdin(Stdio::null()).stdout(stdout.1.try_clone()?).stderr(stderr.1.try_clone()?);
        command.spawn()
    };
    // If the command cannot be started directly, bash tries again and reports the error.
    let without_shell = task.direct_exec.as_ref().and_then(|direct_exec| {
        let child = spawn(&mut direct_command(direct_exec, task, scratch)?).ok()?;
        Some((child, direct_exec.step_log()))
    });
    let (child, first_steps) = match without_shell {
        Some(started) => started,
        None => {
            let child = spawn(bash(task, scratch)?.args(["--norc", "-c", &task.script]));
            (child.context(NO_BASH)?, String::new())
        }
    };
    let pipes = [stdout.0, stderr.0, exempt.0, step_log.0];
    Ok(Launched { child: Pid::from_raw(child.id().try_into()?), pipes, first_steps })
}

pub fn bash(task: &Task, scratch: &Path) -> Result<Command> {
    command("bash", task, scratch).context(NO_BASH)
}

fn direct_command(direct_exec: &DirectExec, task: &Task, scratch: &Path) -> Option<Command> {
    access(&direct_exec.case, AccessFlags::R_OK).ok()?;
    let mut command = command(&direct_exec.program, task, scratch)?;
    let path = command.get_program().to_owned();
    // What bash adds to the environment.
    command.env("_", path).env("PWD", scratch).env("SHLVL", "1");
    command.args(direct_exec.arguments(scratch.to_str()?));
    Some(command)
}

/// Looks the program up first, since with a full path `Command` can spawn it without forking.
fn command(name: &str, task: &Task, scratch: &Path) -> Option<Command> {
    let mut command = Command::new(which::which_in(name, task.env.get("PATH"), scratch).ok()?);
    command.arg0(name).env_clear().current_dir(scratch);
    command.envs(["HOME", "TMPDIR", "SCRATCH"].map(|name| (name, scratch))).envs(&task.env);
    Some(command)
}

/// Copies a descriptor to the number under which the next child is to find it.
fn inheritable(pipe: &PipeWriter, number: i32) -> Result<OwnedFd> {
    let copy = fcntl(pipe, FcntlArg::F_DUPFD(number))?;
    // SAFETY: `fcntl` has just made this descriptor, and nothing else owns it.
    let owned = unsafe { OwnedFd::from_raw_fd(copy) };
    ensure!(copy == number, "descriptor {number} is in use; close it before starting firstbad");
    Ok(owned)
}
