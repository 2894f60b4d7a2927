//! Starting a job's first process.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use nix::fcntl::{FcntlArg, fcntl};
use nix::unistd::{AccessFlags, Pid, access};

use super::protocol::Job;
use crate::harness::{EXEMPT_FD, NOTES_FD, Plain, STDERR_FD};

const NO_BASH: &str = "cannot start bash in the cell's environment";

pub struct Launched {
    pub child: Pid,
    /// Standard output, standard error, exempt standard error and notes.
    pub pipes: [PipeReader; 4],
    /// Notes that come before those of the pipe.
    pub notes: String,
}

pub fn launch(job: &Job, scratch: &Path) -> Result<Launched> {
    let [stdout, stderr, exempt, notes] = [io::pipe()?, io::pipe()?, io::pipe()?, io::pipe()?];
    let _inherited = [
        inheritable(&notes.1, NOTES_FD)?,
        inheritable(&exempt.1, EXEMPT_FD)?,
        inheritable(&stderr.1, STDERR_FD)?,
    ];
    let spawn = |command: &mut Command| {
        command.stdin(Stdio::null()).stdout(stdout.1.try_clone()?).stderr(stderr.1.try_clone()?);
        command.spawn()
    };
    // Whatever keeps a plain command from starting is left for bash to meet and report.
    let without_shell = job.plain.as_ref().and_then(|plain| {
        Some((spawn(&mut plain_command(plain, job, scratch)?).ok()?, plain.note()))
    });
    let (child, noted) = match without_shell {
        Some(started) => started,
        None => {
            let child = spawn(bash(job, scratch)?.args(["--norc", "-c", &job.script]));
            (child.context(NO_BASH)?, String::new())
        }
    };
    Ok(Launched {
        child: Pid::from_raw(child.id().try_into()?),
        pipes: [stdout.0, stderr.0, exempt.0, notes.0],
        notes: noted,
    })
}

pub fn bash(job: &Job, scratch: &Path) -> Result<Command> {
    command("bash", job, scratch).context(NO_BASH)
}

fn plain_command(plain: &Plain, job: &Job, scratch: &Path) -> Option<Command> {
    access(&plain.case, AccessFlags::R_OK).ok()?;
    let mut command = command(&plain.program, job, scratch)?;
    let path = command.get_program().to_owned();
    // What bash adds to the environment.
    command.env("_", path).env("PWD", scratch).env("SHLVL", "1");
    command.args(plain.arguments(scratch.to_str()?));
    Some(command)
}

/// Given a whole path, `Command` starts it without copying this process first.
fn command(name: &str, job: &Job, scratch: &Path) -> Option<Command> {
    let is_program = |path: &PathBuf| access(path, AccessFlags::X_OK).is_ok() && path.is_file();
    let folders = job.env.get("PATH")?.split(':');
    let path = folders.map(|folder| scratch.join(folder).join(name)).find(is_program)?;
    let mut command = Command::new(path);
    command.arg0(name).env_clear().current_dir(scratch);
    command.envs(["HOME", "TMPDIR", "SCRATCH"].map(|name| (name, scratch))).envs(&job.env);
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
