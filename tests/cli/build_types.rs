//! The cheapest build that shows a failure, and the commits that a search need not build.

use std::fmt::Write;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::Project;
use crate::support::history::{CRASHES, History, PASSES, compiler, git_source};

/// The compiler can read its parts and its optimisation from the file `made`. From commit 3, it does `failure`.
fn with_build_types(failure: &str) -> Project {
    let project =
        History::breaking(6, 3, &format!("made=$(< ${{0%/*}}/made); {failure}")).project();
    let recipe = format!(
        "mkdir $PREFIX/bin; echo $PARTS $OPTIMISE | tee -a {} > $PREFIX/bin/made;",
        project.path("log").display()
    );
    let keys = "{unoptimised: true, parts: {arm: {text: thumb}, libc: {command: mycc, unless: ' -c'}}, git";
    project.sources("[master]", &git_source(&recipe).replace("{git", keys), "");
    project
}

/// The kinds of build that were made since the last call, in their order.
fn builds_made(project: &Project) -> String {
    project.bash("uniq log | paste -sd,; : > log")
}

#[test]
fn a_revision_gets_only_the_parts_that_its_case_needs() {
    let project = with_build_types(PASSES);
    for (case, options, made) in [
        ("# RUN: mycc -c %s", &["--rev", "c0"][..], "off"),
        ("# RUN: mycc %s", &["--rev", "c0"], "libc off"),
        ("# RUN: mycc -c %s\nthumb", &["--rev", "c0"], "arm off"),
        ("# RUN: mycc -c %s", &["--rev", "c0", "--measure", "time"], "on"),
        ("# RUN: mycc -c %s", &["--rev", "c0", "--build-type", "all-parts"], "arm libc off"),
        ("# RUN: mycc -c %s", &[], "arm libc on"),
    ] {
        project.case("a.mc", case).run("local", options).has_outcomes("pass");
        assert_eq!(builds_made(&project), made, "{case} {options:?}");
    }
}

#[test]
fn a_search_climbs_to_the_build_that_shows_the_failure() {
    for (shows_with, made) in
        [("*", "off"), ("arm*", "off,arm libc off"), ("*on", "off,arm libc off,arm libc on")]
    {
        let project = with_build_types(&format!("[[ $made != {shows_with} ]] || {{ {CRASHES}; }}"));
        project.case("a.mc", "# RUN: mycc -c %s");
        project.assert_found(project.bisect(0, 5, &[]), 3);
        assert_eq!(builds_made(&project), made);
    }
}

#[test]
fn an_unoptimised_build_judges_no_stack_overflow() {
    let project =
        with_build_types("echo 'note: rustc unexpectedly overflowed its stack' >&2; kill -ABRT $$");
    project.case("a.mc", "# RUN: mycc -c %s");
    project.run("local", &["--rev", "c5"]).has_outcomes("broken").says(&["--build-type optimised"]);
    project.assert_found(project.bisect(0, 5, &[]), 3);
    assert_eq!(builds_made(&project), "off,on");
    // Now that a run has recorded the failure, no unoptimised build is tried.
    project.run("local", &["--rev", "c5", "--build-type", "optimised"]).has_outcomes("crash");
    let output = project.bisect(0, 4, &[]);
    assert!(!output.stderr.contains("build type"), "{}", output.stderr);
    project.assert_found(output, 3);
}

#[test]
fn a_failure_that_names_nothing_is_led_to_its_commit_by_the_guilty_pass() {
    let passes = r#"[[ $* == *limit* ]] && echo 'BISECT: running pass (1) FoldPass on main' >&2
        [[ $* == *limit=0* ]] || (($(< "${0%/*}"/count) < 77)) || echo wrong"#;
    let project = with_files(256, "install -D -t $PREFIX/bin mycc count", |number| {
        let mut files =
            vec![("mycc".to_owned(), compiler(passes)), ("count".to_owned(), number.to_string())];
        files.extend((number % 70 == 7).then(|| ("lib/Fold.cpp".to_owned(), number.to_string())));
        files
    });
    project.write(
        "matrix.yaml",
        project.read("matrix.yaml").replace("sources:", "llvm_options: {mycc: {}}\n    sources:"),
    );
    project.case("a.mc", "# RUN: mycc %s | not grep wrong");
    let report = project
        .assert_found(project.bisect(0, 255, &[]).says(&["the guilty pass is FoldPass"]), 77);
    assert!(report["builds"].as_u64() <= Some(7), "{report}");
}

/// A project whose commit number N writes some files, and has the tag `cN`.
fn with_files(
    length: usize,
    build: &str,
    files: impl Fn(usize) -> Vec<(String, String)>,
) -> Project {
    let mut stream = String::new();
    for number in 0..length {
        let _ = writeln!(
            stream,
            "commit refs/heads/main\ncommitter generated <generated@example.invalid> {number} +0000"
        );
        let _ = writeln!(stream, "data <<END\ncommit {number}\nEND");
        for (name, text) in files(number) {
            let _ = writeln!(stream, "M 100644 inline {name}\ndata <<END\n{text}\nEND");
        }
    }
    let project = Project::empty().with_own_cache();
    project.write("stream", stream).case("a.mc", "");
    project.bash("git init -qb main mycc; cd mycc; git fast-import --quiet < ../stream
        git rev-list --reverse main | awk '{ print $1, \"refs/tags/c\" NR - 1 }' | sort -k2 > .git/packed-refs");
    project.sources("[master]", &format!("[{{git: mycc, build: '{build}'}}]"), "");
    project
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "is slow")]
fn commits_that_change_nothing_that_the_build_reads_are_not_searched() {
    for culprit in [10, 1230, 2500, 4990] {
        let project = with_files(5001, "install -D src/mycc $PREFIX/bin/mycc", |number| {
            let program = compiler(&format!(
                "# {number}\n{}",
                if number < culprit { PASSES } else { CRASHES }
            ));
            vec![if number % 10 == 0 {
                ("src/mycc".to_owned(), program)
            } else {
                (format!("src/other{}", number % 10), number.to_string())
            }]
        });
        let output = project.bisect(0, 5000, &["--unguided"]).says(&["500 of 5000 commits"]);
        let report = project.assert_found(output, culprit);
        assert!(report["builds"].as_u64() <= Some(12), "{report}");
        assert!(report["tested"].to_string().contains(&project.hash(culprit - 1)), "{report}");
    }
}

const LENGTH: usize = 40;
const SOURCES: usize = 4;

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 6,
        rng_seed: RngSeed::Fixed(26),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// The file `list` names the one source that the build reads. Each commit changes a source or the
    /// list. The culprit breaks the source of its time, and a list never again names a sound one.
    #[test]
    #[cfg_attr(not(feature = "real-tests"), ignore = "is slow")]
    fn the_answer_is_right_when_the_inputs_change_along_the_way(
        changes in prop::collection::vec((0..SOURCES, prop::bool::weighted(0.15)), LENGTH),
        culprit in 1..LENGTH,
    ) {
        let listed = |number: usize| {
            let switch = (1..=number).rev().find(|&own| changes[own].1 && own != culprit);
            switch.map_or(0, |own| changes[own].0)
        };
        let project = with_files(LENGTH, "install -D $(< list) $PREFIX/bin/mycc", |number| {
            let source = |which: usize| {
                let is_broken = number >= culprit && which == listed(number);
                (format!("source{which}"), compiler(&format!("# {number}\n{}", if is_broken { CRASHES } else { PASSES })))
            };
            let mut files = vec![("list".to_owned(), format!("source{}", listed(number)))];
            match number {
                0 => files.extend((0..SOURCES).map(source)),
                _ if number == culprit || changes[number].1 => files.push(source(listed(number))),
                _ => files.push(source(changes[number].0)),
            }
            files
        });
        project.assert_found(project.bisect(0, LENGTH - 1, &["--unguided"]), culprit);
    }
}
