//! A result is reused exactly as long as nothing that could change it has changed.

use crate::support::{MATRIX, MYCC, Project, backends};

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
fn a_store_of_format_1_opens_whole() {
    let project = Project::new();
    project.write("results/firstbad.sqlite", "");
    let store = rusqlite::Connection::open(project.path("results/firstbad.sqlite")).unwrap();
    store.execute_batch(include_str!("../fixtures/store-1.sql")).unwrap();
    project.firstbad(&["show", "old.mc"]).expect(0).says(&[
        "crash, unexpected",
        "signature  from format 1",
        "LLVM ERROR",
    ]);
    project.firstbad(&["results"]).expect(0).says(&["2 runs"]);
    project.firstbad(&["report"]).expect(0).says(&["1 pass, 1 crash", "1 newly failing"]);
}
