//! Real compilers, fetched as a user's would be.
#![cfg(target_arch = "x86_64")]

use crate::support::{Project, backends, has_engine};

const LSR: &str = include_str!("../../cases/lsr-pointer.ll");

#[test]
fn a_new_project_shows_a_real_crash_and_its_fix() {
    let mut project = Project::empty();
    project.firstbad(&["init"]).expect(0);
    for backend in backends() {
        project
            .firstbad(&["run", "--backend", backend])
            .expect(0)
            .says(&["crash on llvm 9 to 10, passes from 11", "non-integral pointers"]);
    }
    project.env.push(("FIRSTBAD_CONDA_CHANNEL", project.path("no-channel").display().to_string()));
    project
        .write("matrix.yaml", "toolchains: {llvm: {versions: [9.0.1]}}")
        .case("lsr-pointer.ll", format!("\u{feff}{}", LSR.replace('\n', "\r\n")));
    project.run("local", &[]).expect(0).has_outcomes("crash");
}

#[test]
fn filecheck_not_and_count_are_there_for_a_real_llvm() {
    let project = Project::empty();
    project.write("matrix.yaml", "toolchains: {llvm: {versions: [9]}}");
    let function = "\ndefine i32 @f() {\n  %sum = add i32 1, 2\n  ret i32 %sum\n}\n";
    for (name, directives) in [
        ("a.ll", "; RUN: opt -instcombine -S %s | FileCheck %s\n; CHECK: ret i32 3"),
        ("b.ll", "; RUN: opt -instcombine -S %s | FileCheck %s\n; CHECK: ret i32 4"),
        ("c.ll", "; RUN: not opt -no-such-pass %s 2>&1 | grep Unknown | count 1"),
        ("d.ll", "; RUN: opt -no-such-pass %s | FileCheck %s\n; CHECK: ret"),
        ("e.ll", "define void @g() {\n  %a = add i32 %a, 1\n  ret void\n}"),
    ] {
        project.case(name, format!("{directives}{function}"));
    }
    for backend in backends() {
        let output = project.run(backend, &[]).has_outcomes("pass wrong-result pass error error");
        output.says(&[
            "expected string not found in input: ret i32 4",
            "input module is broken: Only PHI nodes",
        ]);
    }
}

#[test]
fn one_bug_has_one_signature_on_both_architectures() {
    if !has_engine() {
        return;
    }
    let project = Project::empty();
    project.write(
        "matrix.yaml",
        "toolchains: {llvm: {versions: [9, 11, 14]}}\narch: [x86_64, aarch64]",
    );
    project
        .case("lsr.ll", LSR)
        .case("target.ll", "; RUN: opt --version | grep 'Default target: %{arch}'");
    let cells = project
        .run("docker", &["lsr.ll"])
        .expect(0)
        .has_outcomes("crash crash pass pass pass pass")
        .cells();
    assert_eq!(cells[0]["signature"], cells[1]["signature"]);
    project.run("docker", &["target.ll"]).has_outcomes("pass pass pass pass pass pass");
}
