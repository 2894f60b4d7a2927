//! Sums up what a machine adds to a build, so that one made under other conditions is not reused.

use std::collections::BTreeSet;

use regex::regex;

use crate::support::{cpu, digest, settings};
use crate::toolchain::Provider;

/// The programs that build systems look for on PATH without being told to.
const USUAL_TOOLS: [&str; 14] = [
    "as", "c++", "cargo", "cc", "clang", "clang++", "cmake", "g++", "gcc", "gfortran", "go", "ld",
    "make", "rustc",
];

/// A recipe may tune its product to the CPU without saying so. Only a build on the local backend
/// sees the user's environment and tools.
pub(super) fn identity(provider: &Provider, script: &str) -> String {
    let cpu = provider.backend.remote().map_or(&cpu::CPU.identity, |remote| &remote.id);
    if !provider.backend.is_local() {
        return cpu.clone();
    }
    let words =
        BTreeSet::from_iter(regex!(r"[\w+.-]+").find_iter(script).map(|word| word.as_str()));
    let mut env = settings::environment();
    env.retain(|name, _| {
        !describes_the_login(name) || (name != "PATH" && words.contains(name.as_str()))
    });
    let file_of = |name: &&str| {
        let path = which::which(name).ok()?.canonicalize().ok()?;
        let file = path.metadata().ok()?;
        Some((path, file.len(), file.modified().ok()?))
    };
    let tools: Vec<_> = USUAL_TOOLS.iter().chain(&words).filter_map(file_of).collect();
    digest::of(&(cpu, env, tools))
}

/// Whether a variable says who is working, where or in which job, and not how to build. PATH
/// counts only by the tools that it leads to.
fn describes_the_login(name: &str) -> bool {
    let login = regex!(
        r"(?xi)^(?:
            _ | SHLVL | (?:OLD)?PWD | PATH | USER | LOGNAME | SHELL | MAIL | HOSTNAME | DISPLAY | LANG\w*
            | EDITOR | VISUAL | PAGER | COLUMNS | LINES | STY | PS\d | TZ | CI | INVOCATION_ID | JOURNAL_STREAM
            | BUILD_(?:ID|NUMBER|TAG|URL) | CCACHE_DIR | RUST_(?:LOG|BACKTRACE)
            | (?:LC|XDG|SSH|SUDO|DBUS|GPG|WT|CI|GITHUB|GITLAB|RUNNER|ACTIONS|DOCKER|SYSTEMD|PYTEST)_\w+
            | (?:LESS|HIST|PROMPT|WINDOW|TMUX|WAYLAND|GNOME|KDE|VSCODE|WSL|BUILDKITE|JENKINS|FIRSTBAD)\w*
            | \w*(?:TERM|COLOR|SESSION)\w* | \w+_(?:PROXY|TOKEN|SECRET|PASSWORD|PID)
        )$"
    );
    login.is_match(name)
}
