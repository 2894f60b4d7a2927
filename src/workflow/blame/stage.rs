//! The programs in a cell's commands that run LLVM's passes, and scripts that give them a limit.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::config::matrix::OptionRoute;
use crate::support::text::shell_word;
use crate::workflow::runner::Job;

/// The file of scratch that a watched stage writes to.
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

/// In the order in which they work on the code.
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

/// The job with the stages before `current` whole, that one limited, and the later ones with no
/// optional pass. So the passes of all stages are searched as one sequence.
pub fn limited<'p>(
    job: &Job<'p>,
    stages: &[Stage],
    current: usize,
    limit: u32,
    watch: Watch,
) -> Job<'p> {
    let (mut lines, mut scripts) = (job.commands.lines.clone(), BTreeMap::new());
    for (number, stage) in stages.iter().enumerate().skip(current).rev() {
        // It keeps the program's name, which a signature may have in it.
        let name = format!(".stage{number}/{}", stage.program);
        lines[stage.line].replace_range(stage.place.clone(), &format!("\"$SCRATCH\"/{name}"));
        let script = if number == current {
            stage.script(limit, Some(watch))
        } else {
            stage.script(0, None)
        };
        scripts.insert(name, script);
    }
    let mut limited = job.with_lines(lines, scripts);
    limited.task.collect = Some((LOG.to_owned(), watch.room()));
    limited
}

impl Watch {
    pub fn room(self) -> u64 {
        match self {
            Self::Passes => 64 << 10,
            Self::Ir => 64 << 20,
        }
    }
}

impl Stage<'_> {
    /// The lines about passes never reach the cell's output, where a checker might trip on them.
    fn script(&self, limit: u32, watch: Option<Watch>) -> String {
        let mut options = vec![format!("-opt-bisect-limit={limit}")];
        let filter = match watch {
            None => "-e '/^BISECT: /d' -e p".to_owned(),
            // sed buffers any other file, and would lose the last passes at a timeout.
            Some(Watch::Passes) => format!(
                r#"-e '/^BISECT: running/w /dev/stderr' -e '/^BISECT: /d' -e p 2>"$SCRATCH/{LOG}""#
            ),
            Some(Watch::Ir) => {
                // The old pass manager prints before it asks whether to run a pass, and the new one after.
                options.extend(
                    ["-print-before-all", "-print-after-all", "-print-module-scope"]
                        .map(String::from),
                );
                format!(
                    r#"-e '/^BISECT: NOT/{{H;x' -e "w $SCRATCH/{LOG}" -e 'q}}' -e '/^BISECT: /d' -e '/\*\*\* IR Dump /{{h;d}}' -e H"#
                )
            }
        };
        let (program, joined) = (shell_word(&self.program), options.join(" "));
        let command = match self.route {
            OptionRoute { variable: Some(variable), .. } => {
                format!(r#"{variable}="${variable} {joined}" {program} "$@""#)
            }
            OptionRoute { flag: Some(flag), .. } => {
                let flagged: String = options
                    .iter()
                    .map(|option| format!(" {} {option}", shell_word(flag)))
                    .collect();
                format!(r#"{program} "$@"{flagged}"#)
            }
            _ => format!(r#"{program} {joined} "$@""#),
        };
        // This shell's own report of a death would be one more than the cell usually has.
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
        assert_eq!(
            stages.iter().map(|stage| &stage.program).collect::<Vec<_>>(),
            ["opt", "llc-14", "llc"]
        );
    }
}
