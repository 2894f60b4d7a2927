//! The command line. Each command has a file.

mod bisect;
mod blame;
mod cache;
mod check;
mod choice;
mod diff;
mod doctor;
mod init;
mod inquiry;
mod merge;
mod options;
mod plan;
mod project;
mod question;
mod reduce;
mod reference;
mod report;
mod results;
mod run;
mod runs;
mod save;
mod session;
mod shell;
mod show;
mod triage;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Context;
use clap::{CommandFactory, Parser, Subcommand};
use serde::Serialize;

use crate::text::{inert, inert_json, printable};

/// Exit statuses, which scripts rely on.
mod status {
    pub const AS_EXPECTED: u8 = 0;
    pub const UNEXPECTED: u8 = 1;
    /// Wrong usage, matrix or case. Only the cases that could be read may have run.
    pub const USAGE: u8 = 2;
    /// The machinery failed, or had nothing to offer.
    pub const BROKEN: u8 = 3;
}

/// Why a command stopped short. An error that is not marked otherwise is the machine's.
enum Stop {
    Usage(anyhow::Error),
    /// The case gives the command nothing to work on.
    Refused(String),
    Machine(anyhow::Error),
    Signal(i32),
}

impl<E: Into<anyhow::Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Machine(error.into())
    }
}

/// An exit status, or why the command stopped short.
type Exit = Result<u8, Stop>;

/// Find where a compiler bug lives: at which versions, levels, architectures and assertion modes
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = "Example:\n  firstbad init && firstbad run")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the grid, record it and print it
    #[command(
        after_help = "Examples:\n  firstbad run\n  firstbad run crash.ll --only 'version >= 9 && O2'\n  firstbad run --patch fix.diff\n  firstbad run --baseline latest --bisect-new\n  firstbad run crash.ll --toolchain llvm --versions 9..14 --cmd 'opt %O %s -disable-output'"
    )]
    Run(run::Arguments),
    /// List the cells, and what would be downloaded, built or reused
    #[command(after_help = "Example:\n  firstbad plan --profile full")]
    Plan(plan::Arguments),
    /// Show a recorded cell: its signature, toolchain, command and log
    #[command(after_help = "Example:\n  firstbad show lsr-pointer.ll --only 'version == 9'")]
    Show(show::Arguments),
    /// Open a shell in one cell's environment, where `run` runs its commands
    #[command(
        after_help = "Example:\n  firstbad shell lsr-pointer.ll --only 'version == 9 && x86_64 && !asserts'"
    )]
    Shell(shell::Arguments),
    /// Find the first bad commit, or the commit that fixed a failure
    #[command(
        after_help = "Examples:\n  firstbad bisect crash.ll --good llvmorg-11.0.0 --bad llvmorg-10.0.0\n  firstbad run crash.ll; firstbad bisect crash.ll"
    )]
    Bisect(bisect::Arguments),
    /// Judge the compiler on PATH, for `git bisect run`: 0 good, 1 bad, 125 skip, 128 stop
    #[command(
        after_help = "Example:\n  git bisect run sh -c 'make || exit 125; PATH=bin:$PATH firstbad check ../crash.ll'"
    )]
    Check(check::Arguments),
    /// Make a case smaller while it fails in the same way
    #[command(
        after_help = "Examples:\n  firstbad reduce crash.ll --output small.ll\n  firstbad reduce generated.jl --all-culprits"
    )]
    Reduce(reduce::Arguments),
    /// Find the optimisation pass that is at fault
    #[command(
        after_help = "Example:\n  firstbad blame crash.ll --toolchain llvm --versions 9 --cmd 'opt -O2 %s -disable-output'"
    )]
    Blame(blame::Arguments),
    /// Run the grid, reduce, blame and bisect, and print a bug report
    #[command(
        after_help = "Example:\n  firstbad triage crash.ll --toolchain llvm --versions 9..14 > report.md"
    )]
    Triage(triage::Arguments),
    /// Print a recorded run as a table, Markdown, a page, JUnit or JSON
    #[command(after_help = "Example:\n  firstbad report --format html > grid.html")]
    Report(report::Arguments),
    /// Say what changed between two runs
    #[command(after_help = "Example:\n  firstbad diff last-night.json latest")]
    Diff(diff::Arguments),
    /// Record the JSON of several shards as one run
    #[command(after_help = "Example:\n  firstbad merge shard-*.json --baseline latest")]
    Merge(merge::Arguments),
    /// List the recorded runs, or prune them
    #[command(
        after_help = "Examples:\n  firstbad results\n  firstbad results prune --older-than 90d"
    )]
    Results(results::Arguments),
    /// Write a starter matrix and case, or a nightly workflow
    #[command(after_help = "Example:\n  firstbad init my-bugs")]
    Init(init::Arguments),
    /// Say what this machine lacks, and how to get it
    #[command(after_help = "Example:\n  firstbad doctor")]
    Doctor(doctor::Arguments),
    /// List what the cache holds, or prune it
    #[command(after_help = "Examples:\n  firstbad cache\n  firstbad cache prune --older-than 7d")]
    Cache(cache::Arguments),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(firstbad completions bash)")]
    Completions { shell: clap_complete::Shell },
    /// Print the JSON Schema of the matrix, for editors
    #[command(after_help = "Example:\n  firstbad schema > matrix.schema.json")]
    Schema,
}

pub fn main(arguments: Vec<OsString>) -> ExitCode {
    // To `git bisect run`, a status such as 2 would say that the commit is bad.
    let is_check = arguments.get(1).is_some_and(|command| command == "check");
    let fault = |status| if is_check { check::ABORT } else { status };
    let command = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments.command,
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(if error.use_stderr() {
                fault(status::USAGE)
            } else {
                status::AS_EXPECTED
            });
        }
    };
    let exit = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(Stop::from)
        .and_then(|runtime| {
            let exit = runtime.block_on(dispatch(command));
            // A thread may still be waiting for a lock or a key press.
            runtime.shutdown_background();
            exit
        });
    let (status, message) = match exit {
        Ok(status) => return ExitCode::from(status),
        Err(Stop::Usage(error)) => (fault(status::USAGE), format!("error: {error:#}")),
        Err(Stop::Refused(reason)) => (status::UNEXPECTED, format!("refused: {reason}")),
        Err(Stop::Machine(error)) => (fault(status::BROKEN), format!("error: {error:#}")),
        Err(Stop::Signal(number)) => {
            (128 + number as u8, "interrupted; what had finished is kept".to_owned())
        }
    };
    let _ = writeln!(io::stderr(), "{}", inert(&printable(&message)));
    ExitCode::from(status)
}

async fn dispatch(command: Command) -> Exit {
    match command {
        Command::Run(arguments) => run::main(arguments).await,
        Command::Plan(arguments) => plan::main(arguments).await,
        Command::Show(arguments) => show::main(&arguments),
        Command::Shell(arguments) => shell::main(arguments).await,
        Command::Bisect(arguments) => bisect::main(arguments).await,
        Command::Check(arguments) => check::main(arguments).await,
        Command::Reduce(arguments) => Box::pin(reduce::main(arguments)).await,
        Command::Blame(arguments) => Box::pin(blame::main(arguments)).await,
        Command::Triage(arguments) => Box::pin(triage::main(arguments)).await,
        Command::Report(arguments) => report::main(&arguments),
        Command::Diff(arguments) => diff::main(&arguments),
        Command::Merge(arguments) => merge::main(&arguments),
        Command::Results(arguments) => results::main(&arguments),
        Command::Init(arguments) => init::main(&arguments),
        Command::Doctor(arguments) => doctor::main(arguments).await,
        Command::Cache(arguments) => cache::main(arguments).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "firstbad", &mut script);
            print_exactly(&String::from_utf8_lossy(&script))
        }
        Command::Schema => print(&crate::matrix::schema()),
    }
}

fn print(text: &str) -> Exit {
    print_exactly(&inert(text))
}

fn print_json(document: &impl Serialize) -> Exit {
    print_exactly(&(inert_json(&serde_json::to_string(document)?) + "\n"))
}

/// For text that is harmless already. A reader that has gone, such as `head`, is no error.
fn print_exactly(text: &str) -> Exit {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
        written => written.context("cannot write to standard output")?,
    }
    Ok(status::AS_EXPECTED)
}
