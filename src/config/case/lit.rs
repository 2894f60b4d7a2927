//! What LLVM's lit understands and firstbad does not. A case that needs it gets no verdict.

use std::sync::LazyLock;

use regex::Regex;

use super::{Case, Directives};
use crate::model::Condition;

/// A folder's settings for lit, in Python.
pub(super) const FOLDER_SETTINGS: &str = "lit.local.cfg";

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

/// The directives that lit reads too, whatever FileCheck is told.
pub(super) const SHARED_DIRECTIVES: [&str; 4] = ["RUN", "REQUIRES", "UNSUPPORTED", "XFAIL"];

/// They change what the RUN lines after them mean.
pub(super) const DIRECTIVES: [&str; 2] = ["DEFINE", "REDEFINE"];

impl Directives {
    /// Reads the one test that most such files hold. Any other setting may change a command.
    pub(super) fn add_folder_settings(&mut self, python: &str) {
        static NEEDS_TARGET: LazyLock<Regex> = LazyLock::new(|| {
            let test = r#"(?:not )?['"](\w+)['"] (?:not )?in config\.root\.targets"#;
            Regex::new(&format!(r"(?m)^if ({test}):\s+config\.unsupported = True"))
                .expect("the pattern is valid")
        });
        let mut rest = python.to_owned();
        for found in NEEDS_TARGET.captures_iter(python).filter(|found| found[1].contains("not ")) {
            let feature = format!("{}-registered-target", found[2].to_lowercase());
            self.requires.extend(Condition::all_of(&feature));
            rest = rest.replace(&found[0], "");
        }
        let matters = |line: &str| {
            !line.trim_start().starts_with('#')
                && line.contains("config.")
                && !line.contains("config.suffixes")
        };
        if rest.lines().any(matters) {
            self.of_lit = Some(FOLDER_SETTINGS.to_owned());
        }
    }
}

impl Case {
    /// Why a failure of its commands may be none of the compiler's.
    pub fn unsupported_lit_feature(&self) -> Option<String> {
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
            "the case uses `{word}` of lit, which firstbad does not support; write it out in the case"
        ))
    }
}
