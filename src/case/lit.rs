//! What LLVM's lit understands and firstbad does not. A case that needs it gets no verdict.

use std::sync::LazyLock;

use regex::Regex;

use super::Case;

/// Substitutions of lit itself and of LLVM's suites, and any `%name` where a program belongs.
static SUBSTITUTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?x)
        (?:^|[\s='"<>]) ( %p/ | %T\b | %[/:][sStTp]\b | %if\b | %basename_\w | %\(line | %errc_\w+ | %load[a-z]{3,}\b
                        | %llvm\w*dir\b | %\{ (?:pathsep|fs-|/[sStTp]:|[sStTp]:|readfile:) [^\s}]* \}? )
        | ( %(?:shlibext|pluginext|exeext)\b )
        | (?:^|[|;&]\s*|^not\s+) ( %[a-z]\w{2,} )"#,
    )
    .expect("the pattern is valid")
});

/// They change what the RUN lines after them mean.
pub(super) const DIRECTIVES: [&str; 2] = ["DEFINE", "REDEFINE"];

impl Case {
    /// Why a failure of its commands may be none of the compiler's.
    pub fn needs_lit(&self) -> Option<String> {
        let in_command = |command: &str| {
            let words = SUBSTITUTION
                .captures_iter(command)
                .filter_map(|found| found.iter().skip(1).flatten().next());
            words.map(|word| word.as_str().to_owned()).find(|word| word != "%run")
        };
        let runs = &self.directives.runs;
        let word = (self.directives.of_lit.clone())
            .or_else(|| runs.iter().find_map(|run| in_command(&run.command)))?;
        Some(format!(
            "the case uses `{word}` of lit, which firstbad does not support; write it out in the RUN line"
        ))
    }
}
