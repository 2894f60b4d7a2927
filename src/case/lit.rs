//! Detects features of LLVM's lit that firstbad lacks, which may make a case fail.

use regex::{Regex, regex};

use super::{Case, Directives};
use crate::matrix::Toolchain;
use crate::model::Condition;

/// A folder's settings for lit, in Python.
pub(super) const FOLDER_SETTINGS: &str = "lit.local.cfg";

/// Matches the substitutions of lit and of LLVM's test suites, and any `%name` used as a command.
fn substitution_pattern() -> &'static Regex {
    regex!(
        r#"(?x)
        (?:^|[\s='"<>]) ( %:[sStTp]\b | %if\b | %basename_\w | %errc_\w+ | %load[a-z]{3,}\b
                        | %llvm\w*dir\b | %\{ (?:pathsep|fs-|/[sStTp]:|[sStTp]:|readfile:) [^\s}]* \}? )
        | ( %(?:shlibext|pluginext|exeext)\b )
        | (?:^|[|;&]\s*|^not\s+) ( %[a-z]\w{2,} )"#
    )
}

/// The directives that lit obeys even if their keyword is also a FileCheck prefix.
pub(super) const SHARED_DIRECTIVES: [&str; 4] = ["RUN", "REQUIRES", "UNSUPPORTED", "XFAIL"];

impl Directives {
    /// Turns the usual check for a registered target in `lit.local.cfg` into a REQUIRES condition.
    /// Any other setting may change a command, so it counts as an unsupported feature.
    pub(super) fn add_folder_settings(&mut self, python: &str) {
        let needs_target = regex!(
            r#"(?m)^if ((?:not )?['"](\w+)['"] (?:not )?in config\.root\.targets):\s+config\.unsupported = True"#
        );
        let mut rest = python.to_owned();
        for found in needs_target.captures_iter(python).filter(|found| found[1].contains("not ")) {
            let feature = format!("{}-registered-target", found[2].to_lowercase());
            self.requires.extend(Condition::all_of(&feature));
            rest = rest.replace(&found[0], "");
        }
        let mut code = rest.lines().filter(|line| !line.trim_start().starts_with('#'));
        if code.any(|line| line.contains("config.") && !line.contains("config.suffixes")) {
            self.lit_feature = Some(FOLDER_SETTINGS.to_owned());
        }
    }
}

impl Case {
    /// Explains which unsupported lit feature, rather than the compiler, may make this case fail.
    ///
    /// `commands` have the toolchain's substitutions filled in, but not yet the built-in ones.
    pub(super) fn unsupported_lit_feature(
        &self,
        commands: &[String],
        toolchain: &Toolchain,
    ) -> Option<String> {
        // A suite that has substitutions has more of them, such as `%std_cxx17`.
        let of_suite = |command: &str| {
            let words = regex!(r"%%|%[a-z]{2,}\w*_\w+").find_iter(command);
            let word = words.map(|word| word.as_str()).find(|word| *word != "%%");
            word.filter(|_| !toolchain.substitutions.is_empty()).map(String::from)
        };
        let in_command = |command: &str| {
            let matches = substitution_pattern().captures_iter(command);
            let words = matches.filter_map(|found| found.iter().skip(1).flatten().next());
            words.map(|word| word.as_str().to_owned()).find(|word| word != "%run")
        };

        let word = (self.directives.lit_feature.clone()).or_else(|| {
            commands.iter().find_map(|own| in_command(own).or_else(|| of_suite(own)))
        })?;
        Some(format!(
            "the case uses `{word}` of lit, which firstbad does not support; write it out in the case"
        ))
    }
}
