//! firstbad runs compiler bug reproducers over a grid of versions, levels, architectures and
//! assertion modes.
//!
//! Its interface is its command line, so the library offers one function: [`main`].

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
compile_error!("firstbad runs on Linux, on x86_64 or aarch64");

mod analysis;
mod axis;
mod backend;
mod bisect;
mod blame;
mod cache;
mod case;
mod cli;
mod condition;
mod digest;
mod fetch;
mod files;
#[cfg(any(test, fuzzing))]
mod fuzzing;
mod git;
mod harness;
mod host;
mod limits;
mod matrix;
mod obstacle;
mod outcome;
mod plan;
mod progress;
mod record;
mod reduce;
mod report;
mod runner;
mod store;
mod task;
mod text;
mod toolchain;
mod verdict;
mod version;
mod watch;
mod worker;

use std::process::ExitCode;

/// Runs the command that this process's arguments name.
///
/// Cells run under copies of the current executable, so call this first thing in `main`, before
/// any thread is started.
pub fn main() -> ExitCode {
    // SAFETY: no handler is installed. With this signal ignored, no child could be waited for.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
    let arguments: Vec<_> = std::env::args_os().collect();
    match &arguments[..] {
        [_, mode, setup] if mode == worker::ARGUMENT => worker::main(&setup.to_string_lossy()),
        _ => cli::main(arguments),
    }
}
