//! A compiler has to be what its label says, and only compilers that were made alike are compared.

use crate::support::Project;
use crate::support::history::{CRASHES, PASSES, compiler};
use crate::support::server::{Server, archive};

/// Version 1.0 with assertions is the release 1.0.0, and without them one of `releases`.
fn with_patch_releases(releases: &str) -> Project {
    let project = Project::empty();
    project
        .script("off/1.0.5/bin/mycc", &compiler(PASSES))
        .script("off/1.0.0/bin/mycc", &compiler(PASSES));
    project.script("on/1.0.0/bin/mycc", &compiler(CRASHES)).case("a.mc", "");
    let sources = format!(
        "[{{path: 'off/{{version}}', releases: {releases}}}, {{path: 'on/{{version}}', releases: [1.0.0], assertions: on}}]"
    );
    project.sources("[1.0]", &sources, "assertions: [off, on]\n");
    project
}

#[test]
fn a_trigger_names_no_axis_where_the_release_differs_too() {
    let grid = with_patch_releases("[1.0.5]").locally("run").expect(1);
    let grid = grid.says(&["the cause is open", "1.0.0 from a folder: x86_64 with assertions"]);
    assert!(!grid.stdout.contains("with assertions only"), "{}", grid.stdout);
}

#[test]
fn a_column_takes_the_release_that_all_its_cells_can_have() {
    let project = with_patch_releases("[1.0.0, 1.0.5]");
    assert_eq!(project.run("local", &[]).column("release"), "1.0.0 1.0.0");
    project.locally("run").says(&["(with assertions only)"]);
}

#[test]
fn a_nightly_change_says_that_the_release_has_changed_too() {
    let project = Project::empty();
    project
        .script("builds/1.0/bin/mycc", &compiler(PASSES))
        .script("builds/1.1/bin/mycc", &compiler(CRASHES));
    let night = |releases: &str| {
        let source = format!("[{{path: 'builds/{{version}}', releases: {releases}}}]");
        project.case("a.mc", "").sources("[1]", &source, "").locally("run --baseline latest")
    };
    night("[1.0]").expect(0);
    night("[1.0, 1.1]").expect(1).says(&["the compiler was 1.0 from a folder, and is now 1.1"]);
}

#[test]
fn an_axis_that_nothing_uses_is_a_mistake_in_the_matrix() {
    let project = Project::new();
    project.case("a.mc", "").sources("[1]", "[{path: builds/1}]", "    axes: {llvm: [9, 12]}\n");
    project
        .run("local", &[])
        .expect(2)
        .says(&["no source or command of mycc uses its axis `llvm`"]);
    project.case("b.mc", "# RUN: test %{llvm} = 9");
    project.run("local", &["b.mc"]).has_outcomes("pass wrong-result");
}

#[test]
fn a_download_that_is_empty_or_of_another_release_gives_no_verdict() {
    let (project, server) = (Project::empty().with_own_cache(), Server::start());
    let saying = |version: &str| format!("#!/bin/bash\necho mycc version {version}");
    for (version, program) in
        [("1.0", saying("1.0.7")), ("2.0", saying("1.9.0")), ("3.0", String::new())]
    {
        server.serve(&format!("/{version}.tar.gz"), archive(&[("top/bin/mycc", &program)]));
    }
    let source = format!("[{{url: '{}/{{version}}.tar.gz'}}]", server.url);
    project.case("a.mc", "").sources(
        "[1.0, 2.0, 3.0]",
        &source,
        "    version_command: mycc --version\n",
    );
    let run = project.run("local", &[]).expect(3).has_outcomes("pass broken broken");
    run.says(&["the download for 2.0 says that it is 1.9.0", "is an empty file"]);
}

#[test]
fn a_result_is_not_reused_once_the_program_behind_a_wrapper_has_changed() {
    let project = Project::new();
    let wrapper = format!("#!/bin/sh\nexec {} \"$@\"\n", project.path("elsewhere/cc").display());
    project.script("builds/1/bin/mycc", &wrapper).case("a.mc", "");
    project.script("elsewhere/cc", &compiler(PASSES)).run("local", &[]).has_outcomes("pass");
    assert_eq!(project.run("local", &[]).column("cached"), "true");
    project.script("elsewhere/cc", &compiler(CRASHES)).run("local", &[]).has_outcomes("crash");
}
