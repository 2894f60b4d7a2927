//! Lets the worker start a command with no shell syntax directly, just as bash would. This is
//! worthwhile because starting bash takes a fifth as long as a small compile.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::analysis::step_log::CHECKERS;
use crate::config::case::Commands;
use crate::support::text::is_shell_safe;

/// The scratch folder, as it appears in the expansion of `%t`.
const SCRATCH: &str = "\"$SCRATCH\"";

/// Builtins and keywords, which bash prefers to a program of the same name.
const BASH_WORDS: &str = "alias bg bind break builtin caller case cd command compgen complete \
    compopt continue coproc declare dirs disown do done echo elif else enable esac eval exec exit \
    export false fc fg fi for function getopts hash help history if in jobs kill let local logout \
    mapfile popd printf pushd pwd read readarray readonly return select set shift shopt source \
    suspend test then time times trap true type typeset ulimit umask unalias unset until wait while";

#[derive(Clone, Serialize, Deserialize)]
pub struct DirectExec {
    pub program: String,
    arguments: Vec<String>,
    /// The case's file. If it is unreadable, bash is used after all, to report that.
    pub case: PathBuf,
}

impl DirectExec {
    pub fn of(commands: &Commands, case: &Path, env: &BTreeMap<String, String>) -> Option<Self> {
        let [line] = &commands.lines[..] else { return None };
        let mut words = line.split(' ').filter(|word| !word.is_empty()).map(String::from);
        let (program, arguments) = (words.next()?, words.collect::<Vec<_>>());
        let is_program = is_shell_safe(&program)
            && !program.contains('/')
            && !BASH_WORDS.split(' ').chain(CHECKERS).any(|word| word == program);
        let is_literal =
            |word: &String| is_shell_safe(&word.replace(SCRATCH, "/").replace(['=', ','], "-"));
        let is_plain = is_program
            && arguments.iter().all(is_literal)
            && commands.preamble().is_empty()
            && !env.keys().any(|name| name.starts_with("BASH"));
        is_plain.then(|| Self { program, arguments, case: case.to_owned() })
    }

    pub fn arguments(&self, scratch: &str) -> impl Iterator<Item = String> {
        self.arguments.iter().map(move |word| word.replace(SCRATCH, scratch))
    }

    /// Returns the line that the bash script would have written to the step log.
    pub fn step_log(&self) -> String {
        format!("step {} {}\n", self.program, self.arguments.join(" "))
    }
}
