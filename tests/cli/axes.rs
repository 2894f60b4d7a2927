//! Architectures and assertions.

use crate::support::{Project, backends, require_user_namespaces};

const FOREIGN: &str = if cfg!(target_arch = "aarch64") { "x86_64" } else { "aarch64" };

fn foreign_project() -> Project {
    let project = Project::new();
    project.sources(
        "[1]",
        &format!("[{{path: builds/1, arch: {FOREIGN}}}]"),
        &format!("arch: {FOREIGN}\n"),
    );
    project
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs the network and user namespaces")]
fn an_emulated_cell_has_children_more_time_and_the_same_signatures() {
    let project = foreign_project();
    project.case("a.mc", "# RUN: %run mycc %s | grep -x %{arch}\nuname -m | cat");
    project.case("b.mc", "kill -SEGV $$").case("c.mc", "# TIMEOUT: 2s\nsleep 3");
    let table = || project.bash("ls -A /proc/sys/fs/binfmt_misc");
    let before = table();
    for backend in backends() {
        assert_eq!(
            project.run(backend, &[]).has_outcomes("pass crash pass").cells()[1]["signature"],
            "SIGSEGV in mycc"
        );
    }
    assert_eq!(table(), before);
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs the network and user namespaces")]
fn the_script_registers_an_emulator_that_is_then_used() {
    require_user_namespaces();
    let project = foreign_project();
    project.case("a.mc", "uname -m | cat").run("local", &[]).has_outcomes("pass");
    // In a namespace of its own, the script fills a table of its own.
    project.script("register", include_str!("../../scripts/register-qemu.sh")).script(
        "session",
        &format!(
            r#"#!/bin/bash -e
            mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
            ./register "$(command -v qemu-{FOREIGN}-static || ls "$FIRSTBAD_CACHE"/toolchains/*/usr/bin/qemu-{FOREIGN}-static)"
            "$FIRSTBAD" doctor | grep 'registered on this machine'
            "$FIRSTBAD" run --backend local --rerun
            ./register --remove
            "$FIRSTBAD" doctor"#
        ),
    );
    assert!(project.bash("unshare -Urm ./session").contains("registered privately"));
}

#[test]
fn without_an_emulator_a_cell_is_broken() {
    let mut project = foreign_project();
    project.case("a.mc", "true").write("not-qemu", "text");
    for emulator in ["absent", "not-qemu"] {
        project.env.push(("FIRSTBAD_QEMU", project.path(emulator).display().to_string()));
        for backend in backends() {
            project.run(backend, &[]).expect(3).has_outcomes("broken");
        }
    }
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs the network and user namespaces")]
fn a_binary_of_the_wrong_architecture_is_broken() {
    let project = foreign_project();
    project.case("a.mc", "true").bash("cp /bin/true builds/1/bin/mycc");
    project.run("local", &[]).has_outcomes("broken").says(&["wrong architecture", "(log: "]);
}

#[test]
fn a_source_serves_only_the_architectures_and_modes_that_it_names() {
    let project = Project::new();
    project.sources(
        "[1]",
        "[{path: builds/1}]",
        &format!("arch: [{}, {FOREIGN}]\nassertions: [off, on]\n", std::env::consts::ARCH),
    );
    project
        .case("a.mc", "true")
        .run("local", &[])
        .expect(0)
        .has_outcomes("pass unavailable unavailable unavailable");
}

const COMPILER_IN_C: &str = r#"
#include <assert.h>
#include <string.h>
static int lower(int operands) { assert(operands == 2 && "binary operators only"); return 0; }
int main(int argc, char **argv) {
    if (strcmp(argv[1], "--has-assertions") != 0) return lower(argc);
#ifdef NDEBUG
    return 1;
#endif
}
"#;

#[test]
fn assertions_are_built_in_and_the_claim_is_checked() {
    let project = Project::empty();
    project
        .write("mycc/mycc.c", COMPILER_IN_C)
        .bash("cd mycc; git init -q; git add .; git commit -qm first");
    project.case("a.mc", "# RUN: mycc %s extra");
    let matrix = |flags: &str| {
        let source = format!(
            "[{{git: mycc, assertions: [off, on], build: 'mkdir $PREFIX/bin; cc {flags} mycc.c -o $PREFIX/bin/mycc'}}]"
        );
        project.sources(
            "[master]",
            &source,
            "    assertions_command: mycc --has-assertions\nassertions: [off, on]\n",
        )
    };
    for backend in backends() {
        let output = matrix("$([ $ASSERTIONS = on ] || echo -DNDEBUG)")
            .run(backend, &[])
            .has_outcomes("pass crash");
        assert_eq!(
            output.cells()[1]["signature"],
            r#"assertion `operands == 2 && "binary operators only"` in lower"#
        );
        project
            .firstbad(&["run", "--backend", backend])
            .says(&["crash on mycc master (with assertions only)"]);
    }
    matrix("-DNDEBUG")
        .run("local", &[])
        .has_outcomes("pass broken")
        .says(&["found assertions off, not on"]);
}
