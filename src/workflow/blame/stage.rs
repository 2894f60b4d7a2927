//! Finds the stages of a cell, which are the programs that run LLVM's passes, and limits them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::config::matrix::OptionRoute;
use crate::support::text::shell_word;
use crate::workflow::runner::Job;

/// The file in scratch to which the watched stage writes its log.
const LOG: &str = ".passes";

/// Words after which a command's name is still to come.
const PREFIXES: [&str; 10] =
    ["not", "--crash", "env", "exec", "time", "if", "then", "do", "!", "{"];

pub struct Stage<'a> {
    pub program: String,
    route: &'a OptionRoute,
    line: usize,
    place: Range<usize>,
}

/// What to learn from the one stage that is being searched.
#[derive(Clone, Copy, PartialEq)]
pub enum Watch {
    /// The last passes that ran.
    Passes,
    /// The IR as it was when the first pass was skipped.
    Ir,
}

/// Returns the stages in the order in which they process the code.
pub fn find<'a>(lines: &[String], routes: &'a BTreeMap<String, OptionRoute>) -> Vec<Stage<'a>> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?:[^\s|;&()'"]|'[^']*'|"[^"]*")+|\S"#).expect("the pattern is valid")
    });
    let mut stages = Vec::new();
    for (line, text) in lines.iter().enumerate() {
        let mut is_name = true;
        for token in TOKEN.find_iter(text) {
            let word = token.as_str();
            // Debian's are called `opt-14` and the like.
            let unversioned = word.trim_end_matches(|c: char| c.is_ascii_digit()).strip_suffix('-');
            if let Some(route) = routes.get(unversioned.unwrap_or(word)).filter(|_| is_name) {
                stages.push(Stage { program: word.to_owned(), route, line, place: token.range() });
            }
            is_name = "|;&(".contains(word)
                || (is_name && (PREFIXES.contains(&word) || word.contains('=')));
        }
    }
    stages
}

/// Returns a job in which the stages before `current` run all their passes, `current` runs up to
/// `limit`, and later ones run no optional pass. All the passes thus form one sequence to search.
pub fn limited<'p>(
    job: &Job<'p>,
    stages: &[Stage],
    current: usize,
    limit: u32,
    watch: Watch,
) -> Job<'p> {
    let (mut lines, mut scripts) = (job.commands.lines.clone(), BTreeMap::new());
    for (number, stage) in stages.iter().enumerate().skip(current).rev() {
        // The wrapper script keeps the program's name, since a signature may contain it.
        let name = format!(".stage{number}/{}", stage.program);
        lines[stage.line].replace_range(stage.place.clone(), &format!("\"$SCRATCH\"/{name}"));
        let (limit, watch) = if number == current { (limit, Some(watch)) } else { (0, None) };
        scripts.insert(name, stage.script(limit, watch));
    }
    let mut limited = job.with_lines(lines, scripts);
    limited.task.collect = Some((LOG.to_owned(), watch.max_bytes()));
    limited
}

impl Watch {
    fn max_bytes(self) -> u64 {
        match self {
            Self::Passes => 64 << 10,
            Self::Ir => 64 << 20,
        }
    }
}

impl Stage<'_> {
    /// Returns a wrapper script. It hides the lines about passes, which might confuse a checker.
    fn script(&self, limit: u32, watch: Option<Watch>) -> String {
        let mut options = format!("-opt-bisect-limit={limit}");
        let filter = match watch {
            None => "-e '/^BISECT: /d' -e p".to_owned(),
            // sed buffers any other file, and would lose the last passes at a timeout.
            Some(Watch::Passes) => format!(
                r#"-e '/^BISECT: running/w /dev/stderr' -e '/^BISECT: /d' -e p 2>"$SCRATCH/{LOG}""#
            ),
            Some(Watch::Ir) => {
                // The old pass manager prints before it asks whether to run a pass, and the new one after.
                options += " -print-before-all -print-after-all -print-module-scope";
                format!(
                    r#"-e '/^BISECT: NOT/{{H;x' -e "w $SCRATCH/{LOG}" -e 'q}}' -e '/^BISECT: /d' -e '/\*\*\* IR Dump /{{h;d}}' -e H"#
                )
            }
        };
        let program = shell_word(&self.program);
        let command = match self.route {
            OptionRoute { variable: Some(variable), .. } => {
                format!(r#"{variable}="${variable} {options}" {program} "$@""#)
            }
            OptionRoute { flag: Some(flag), .. } => {
                let with_flag = |option| format!(" {} {option}", shell_word(flag));
                let flagged: String = options.split(' ').map(with_flag).collect();
                format!(r#"{program} "$@"{flagged}"#)
            }
            _ => format!(r#"{program} {options} "$@""#),
        };
        // The wrapper's stderr is discarded, or bash would report a crash a second time.
        format!(
            "#!/usr/bin/env bash\nexec 3>&1 4>&2 2>/dev/null\n{command} 2>&1 >&3 | LC_ALL=C sed -n {filter} >&4\nexit \"${{PIPESTATUS[0]}}\"\n"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_word_that_is_run_is_a_stage() {
        let routes = ["opt", "llc"].map(|name| (name.to_owned(), OptionRoute::default())).into();
        let lines =
            ["A=1 opt -O2 x 2>&1|not --crash llc-14 -o opt", "grep 'a | opt' opt && (llc x)"];
        let stages = find(&lines.map(String::from), &routes);
        let programs: Vec<_> = stages.iter().map(|stage| &stage.program).collect();
        assert_eq!(programs, ["opt", "llc-14", "llc"]);
    }
}
