//! What the catalog and a matrix offer.

use crate::support::server::{Server, archive};
use crate::support::{MYCC, Project, assert_outcomes, text};

#[test]
fn the_listing_has_every_release_and_says_what_is_cached() {
    let (project, server) = (Project::new().with_own_cache(), Server::start());
    server.serve("/1.tar.gz", archive(&[("bin/mycc", MYCC)]));
    let source = format!("[{{url: '{}/{{version}}.tar.gz', releases: [1, 2]}}]", server.url);
    project.sources("[1]", &source, "").case("a.mc", "true").run("local", &[]).expect(0);

    project.firstbad(&["toolchains"]).expect(0).says(&["gfortran", "mycc", "1..2 (2)"]);
    project.firstbad(&["toolchains", "gcc"]).expect(0).says(&["\n7.5.0 ", "\n13.3.0 "]);
    let listing = project.firstbad(&["toolchains", "mycc", "--json"]).expect(0).json();
    let builds = listing["toolchains"][0]["builds"].as_array().unwrap().iter();
    let builds = builds.map(|build| format!("{} {}", text(&build["version"]), build["cached"]));
    assert_eq!(Vec::from_iter(builds), ["1 true", "2 false"]);
    project.firstbad(&["toolchains", "gc"]).expect(2).says(&["no toolchain `gc`", "gcc, gfortran"]);
}

#[test]
fn a_compiler_that_only_has_assertions_runs_with_them_unless_the_matrix_says_otherwise() {
    let project = Project::new();
    let sources = "[{path: builds/1, assertions: on}]\n    assertions_as_built: true";
    project.sources("[1]", sources, "").case("a.mc", "true");
    assert_eq!(project.run("local", &[]).has_outcomes("pass").column("assertions"), "true");
    project
        .sources("[1]", sources, "assertions: off")
        .run("local", &[])
        .has_outcomes("unavailable");
}

#[test]
fn a_toolchain_may_spell_each_level_in_its_own_way() {
    let project = Project::new();
    project.sources("[1]", "[{path: builds/1}]\n    levels: {O0: --debug}", "opt: [O0, O2]");
    project.case("a.mc", "# RUN: echo %O | grep -x -e --debug");
    project.run("local", &[]).has_outcomes("pass wrong-result");
}

#[test]
fn the_program_that_a_case_builds_is_no_compiler_even_without_run() {
    let build = "# RUN: printf '#!/bin/sh\\necho LLVM ERROR: mine >&2; exit 3' > %t && chmod +x %t";
    assert_outcomes(&[
        (&format!("{build} && %t"), "wrong-result", "the program exited with 3"),
        (&format!("{build}\n# RUN: mv %t a.out; ./a.out"), "wrong-result", "exited with 3"),
        (&format!("{build}\n# RUN: mv %t cc; ./cc"), "crash", "mine"),
    ]);
}
