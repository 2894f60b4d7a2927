//! firstbad runs compiler bug reproducers over a grid of versions, levels, architectures and
//! assertion modes.
//!
//! Its interface is its command line, so the library offers one function: [`main`].
//!
//! The code has twelve layers, and each uses only those before it: `support`, `model`, `config`,
//! `analysis`, `search`, `fetch`, `exec`, `toolchain`, `store`, `workflow`, `report` and `cli`.

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
compile_error!("firstbad runs on Linux, on x86_64 or aarch64");

mod analysis;
mod cli;
mod config;
mod exec;
mod fetch;
mod model;
mod report;
mod search;
mod store;
mod support;
mod toolchain;
mod workflow;

use std::process::ExitCode;

use exec::worker;

/// Runs the command that this process's arguments name.
///
/// Cells run under copies of the current executable, so call this first thing in `main`, before
/// any thread is started.
pub fn main() -> ExitCode {
    // SAFETY: no handler is installed. With this signal ignored, no child could be waited for.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
    #[cfg(all(target_feature = "crt-static", target_env = "gnu"))]
    support::host::use_built_in_name_services();
    let arguments: Vec<_> = std::env::args_os().collect();
    match &arguments[..] {
        [_, mode, setup] if mode == worker::ARGUMENT => worker::main(&setup.to_string_lossy()),
        _ => cli::main(arguments),
    }
}
