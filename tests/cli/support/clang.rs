//! A generated compiler with clang's name and command line, which the catalog's entry applies to.

use super::Project;

impl Project {
    /// Has the compiler in the folder `tc`. Its `behaviour` sees the source file as `$source`.
    pub fn with_clang(behaviour: &str) -> Self {
        let project = Self::empty();
        let script = format!(
            r#"#!/bin/bash
[[ " $* " == *" --version "* ]] && {{ echo clang version 18.1.8; exit; }}
for word; do
    if [[ $last == -o ]]; then output=$word; elif [[ -f $word ]]; then source=$word; fi
    last=$word
done
{behaviour}
[[ -z $output ]] || echo object > "$output"
"#
        );
        project.script("tc/bin/clang", &script);
        project
    }

    /// Writes the script and the source that clang leaves after a crash, as `a-123456.sh` and `.c`.
    pub fn with_crash_files(&self, flag: &str, source: &str) -> &Self {
        let script = format!(
            "# Crash reproducer for clang version 18.1.8\n# Driver args: \"{flag}\" \"-c\" \"a.c\"\n \"clang\" \"-cc1\" \"-x\" \"c\" \"a-123456.c\"\n"
        );
        self.write("a-123456.sh", script).write("a-123456.c", source)
    }
}
