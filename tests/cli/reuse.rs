//! A result is reused exactly as long as nothing that could change it has changed.

use std::process::Stdio;

use crate::support::{MATRIX, MYCC, Output, Project, backends, processes_named, wait_until};

#[track_caller]
fn assert_cached(project: &Project, arguments: &[&str], expected: &str) {
    assert_eq!(project.run("local", arguments).column("cached"), expected);
}

#[test]
fn a_second_run_runs_no_cell() {
    let project = Project::new();
    project.case("a.mc", "echo $SRANDOM$SRANDOM >&2; exit 1").case("b.mc", "true");
    for backend in backends() {
        let (first, second) = (project.run(backend, &[]), project.run(backend, &[]).expect(1));
        assert_eq!(
            (first.column("cached"), second.column("cached")),
            ("false false".to_owned(), "true true".to_owned())
        );
        assert_eq!(first.column("signature"), second.column("signature"));
        assert_ne!(
            first.column("signature"),
            project.run(backend, &["--rerun"]).column("signature")
        );
    }
}

#[test]
fn whatever_can_change_a_result_runs_it_again() {
    let project = Project::new();
    project.case("a.mc", "source ${1%/*}/named.mc").case("b.mc", "true").case("named.mc", "true");
    assert_cached(&project, &[], "false false false");
    assert_cached(project.case("b.mc", "true # edited"), &[], "true false true");
    assert_cached(project.case("named.mc", "false"), &[], "false true false");
    assert_cached(project.case("Inputs/data", "1"), &[], "false false false");
    assert_cached(project.case("header.h", "1"), &[], "false false false");
    for addition in
        ["limits: {timeout: 59s}", "limits: {memory: 1GiB}", "    env: {A: 1}", "    env: {A: 2}"]
    {
        assert_cached(
            project.write("matrix.yaml", format!("{MATRIX}{addition}\n")),
            &[],
            "false false false",
        );
    }
    assert_cached(
        project.write("matrix.yaml", MATRIX.replace("mycc %s", "mycc %s -g")),
        &[],
        "false false false",
    );
    assert_cached(&project, &["--repeat", "2"], "false false false");
    assert_cached(&project, &["--repeat", "2"], "true true true");
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "is slow")]
fn a_compiler_rebuilt_at_the_same_path_with_the_same_size_and_time_is_run_again() {
    let project = Project::new();
    project.case("a.mc", "").script("builds/1/bin/mycc", &format!("{MYCC}exit 0"));
    // Only files that have been still for a while are remembered by their stamps.
    project.bash("touch -d 2020-01-01 builds/1/bin/mycc; sleep 3");
    project.run("local", &[]).has_outcomes("pass");
    project
        .script("builds/1/bin/mycc", &format!("{MYCC}exit 1"))
        .bash("touch -d 2020-01-01 builds/1/bin/mycc");
    project.run("local", &[]).has_outcomes("error");
}

#[test]
fn a_broken_cell_is_never_reused() {
    let project = Project::new();
    project.case("a.mc", "nosuchtool").run("local", &[]).has_outcomes("broken");
    assert_cached(&project, &[], "false");
}

#[test]
fn a_store_of_a_newer_format_is_refused_and_left_alone() {
    let project = Project::new();
    project.case("a.mc", "true").run("local", &[]).expect(0);
    let path = project.path("results/firstbad.sqlite");
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 99).unwrap();
    let before = std::fs::read(&path).unwrap();
    project.run("local", &[]).expect(2).says(&["format 99", "upgrade"]);
    assert_eq!(std::fs::read(&path).unwrap(), before);
}

#[test]
fn an_input_ends_reuse_wherever_it_lies_and_however_it_is_named() {
    for (case, source, input) in [
        ("cases/a.mc", "# RUN: mycc %S/.hidden/h", "cases/.hidden/h"),
        ("cases/sub/a.mc", "# RUN: mycc %S/../../outside/h", "outside/h"),
        ("cases/a.mc", "source ${1%/*}/../outside/h.inc", "outside/h.inc"),
        ("cases/a.mc", "import() { source ${1%/*}/$2.mc; }\nimport $1 lib", "cases/lib.mc"),
        ("loose/a.mc", "source \"${1%/*}\"/'my h'", "loose/my h"),
        ("loose/a.mc", "source ${1%/*}/first.inc", "loose/deep/second.inc"),
        ("loose/a.mc", "# RUN: mycc %s -I%S/inc\nsource ${2#-I}/h.inc", "loose/inc/h.inc"),
        ("loose/a.mc", "# RUN: cat %S/parts/* > %t; mycc %t", "loose/parts/one"),
        ("loose/a.mc", "n=7; source ${1%/*}/part$n", "loose/part7"),
    ] {
        for backend in backends() {
            let project = Project::new();
            project.write(case, source).write("loose/first.inc", "source ${1%/*}/deep/second.inc");
            project.write(input, "true").run(backend, &[case]).has_outcomes("pass");
            project.write(input, "kill -SEGV $$").run(backend, &[case]).has_outcomes("crash");
        }
    }
}

#[test]
fn a_case_from_elsewhere_does_not_depend_on_files_that_it_does_not_use() {
    let project = Project::new();
    project
        .write("loose/a.mc", "# RUN: mycc %s -I %S\nsource ${1%/*}/used.inc")
        .write("loose/used.inc", "true");
    assert_cached(&project, &["loose/a.mc"], "false");
    project
        .write("loose/b.mc", "false")
        .write("loose/tax/notes.txt", "1")
        .bash("truncate -s 3G loose/film.iso");
    assert_cached(&project, &["loose/a.mc"], "true");
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "is slow")]
fn a_result_is_not_kept_if_what_it_rests_on_changes_during_the_run() {
    for (file, outcome) in [
        ("cases/a.mc", "broken"),
        ("cases/named.inc", "broken"),
        ("builds/1/bin/mycc", "broken"),
        ("cases/other", "pass"),
    ] {
        let (project, marker) = (Project::new(), format!("edited-of-{}", std::process::id()));
        project.case("named.inc", "true").case("other", "true");
        project.case("a.mc", format!("source ${{1%/*}}/named.inc; (exec -a {marker} sleep 1)"));
        let before = std::fs::read(project.path(file)).unwrap();
        let mut command = project.command(&["run", "--json", "--backend", "local"]);
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        wait_until("the cell runs", || !processes_named(&marker).is_empty());
        let cell = &processes_named(&marker)[0];
        project.bash(&format!("kill -STOP {cell}; echo >> {file}; kill -CONT {cell}"));
        Output::of_child(child).has_outcomes(outcome);
        assert_cached(project.write(file, before), &[], "false");
    }
}

#[test]
fn a_signature_of_an_earlier_release_is_no_news() {
    let project = Project::new();
    let says = |text: &str| format!("printf \"{text}\\n\" >&2; exit 1");
    let cases = [
        (
            "thread 'rustc' panicked at compiler/a/src/b.rs:1:2:\\nno type",
            "crash",
            "panic: no type",
        ),
        ("error: in function f void (): no way", "error", "in function f void (): no way"),
        ("thread 'rustc' panicked at 'x', src/a.rs:1:2\\nerror: gave up", "error", "gave up"),
    ];
    for (output, outcome, signature) in cases {
        let mut old = project.case("a.mc", says(output)).run("local", &[]).expect(1).json();
        assert_ne!(old["cells"][0]["signature"], signature);
        (old["cells"][0]["outcome"], old["cells"][0]["signature"]) =
            (outcome.into(), signature.into());
        project.write("old.json", old.to_string());
        project.run("local", &["--baseline", "old.json"]).expect(1).says(&["failing differently"]);
        old["cells"][0]["details"]["rules"] = "earlier".into();
        project.write("old.json", old.to_string());
        project.run("local", &["--baseline", "old.json"]).expect(0).says(&["Nothing has changed"]);
    }
}
