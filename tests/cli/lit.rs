//! The substitutions and conditions of tests that are written for lit.

use crate::support::{MATRIX, Project, assert_outcomes};

#[test]
fn lits_own_substitutions_are_expanded() {
    assert_outcomes(&[
        ("# RUN: test -f %p/00.mc -a -d %p -a -f %/s && touch %T/a && test -f a", "pass", ""),
        ("# RUN: echo '%p, %%p/'\n# STDOUT: %p, %p/", "pass", ""),
        ("# RUN: date +%T | grep :\n# RUN: test %(line-1) = 1", "pass", ""),
        (
            "# RUN: %if mycc %{ %if !asserts %{ true %} %else %{ false %} %} %else %{ false %}",
            "pass",
            "",
        ),
        (
            "# RUN: %if asserts %{ false %}\n# RUN: %if target={{.*-linux.*}} %{ false %}",
            "error",
            "",
        ),
        ("# RUN: %if mycc %{ false", "broken", "`%if` of lit"),
        (
            "# DEFINE: %{n} = 1\n# DEFINE: %{is-one} = test %{n} \\\n# DEFINE: = 1\n# RUN: %{is-one}\n\
             # REDEFINE: %{n} = 2\n# RUN: ! %{is-one}",
            "pass",
            "",
        ),
        (
            "# REQUIRES: target={{(x86_64|aarch64)-.*}}\n# UNSUPPORTED: target=x-y, {{.*}}-windows",
            "pass",
            "",
        ),
        ("# REQUIRES: target={{.*}}-darwin{{.*}}", "skipped", "darwin"),
    ]);
}

#[test]
fn a_toolchain_has_substitutions_and_endings_of_its_own_for_tests() {
    let project = Project::new();
    let more = "    substitutions: {cc: 'false', cc_1: mycc %s}\n    test_extensions: [s]\n";
    project.write("matrix.yaml", format!("{MATRIX}{more}"));
    project.case("a.s", "# RUN: %cc_1").case("b.s", "# RUN: %cc").case("helper.s", "false");
    project.case("c.s", "# RUN: test %std_cxx17 = c++17");
    project.run("local", &[]).has_outcomes("pass error broken").says(&["`%std_cxx17` of lit"]);
}
