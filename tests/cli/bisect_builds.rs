//! What makes a bisect's builds fewer and cheaper: hints, unbuilt paths, programs and engines.

use serde_json::Value;

use crate::support::history::{CRASHES, History, PASSES, git_source};
use crate::support::proxy::Proxy;
use crate::support::{Project, backends, require_engine, require_program};

fn builds(report: &Value) -> u64 {
    report["builds"].as_u64().unwrap()
}

/// 1,000 commits, of which 15 touch the file that the assertion names. The compiler's script is
/// the same in all of them, so it gives nothing away.
fn with_fold_c(culprit: usize) -> Project {
    let behaviour =
        format!("(($(sort -n \"${{0%/*}}\"/part* | tail -1) < {culprit})) || {{ {CRASHES}; }}");
    let mut history = History::default();
    for number in 0..1000_usize {
        history.commit(number.checked_sub(1).as_slice(), &behaviour);
        if number % 66 == 30 {
            history.touch("src/opt/fold.c");
        }
    }
    let project = history.project();
    project.sources("[master]", &git_source("install -D -t $PREFIX/bin part*;"), "");
    project
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "is slow")]
fn a_right_hint_saves_builds_and_a_wrong_one_costs_two_at_most() {
    for (culprit, options, allowed) in
        [(624, &[][..], 6..=9), (600, &[], 11..=14), (624, &["--unguided"], 11..=12)]
    {
        let project = with_fold_c(culprit);
        let report = project.assert_found(project.bisect(0, 999, options), culprit);
        assert!(allowed.contains(&builds(&report)), "{culprit} {options:?}: {report}");
        assert_eq!(builds(&project.assert_found(project.bisect(0, 999, options), culprit)), 0);
    }
}

#[test]
fn a_commit_that_changes_only_unbuilt_paths_is_its_parents_build() {
    let project = History::breaking(40, 23, CRASHES).project();
    let unbuilt = "{unbuilt: [part1, part2, part3, part4, part5, part6, part7, part8, part9], git";
    project.sources("[master]", &git_source("").replace("{git", unbuilt), "");
    let output = project.bisect(0, 39, &["--unguided"]).says(&["5 commits left", "builds"]);
    let report = project.assert_found(output, 23);
    // The fifth build is that of the real parent.
    assert_eq!((builds(&report), &report["last_good"]["commit"]), (5, &project.hash(22).into()));
    let again = project.run("local", &["--rev", "c22", "--rev", "c24"]).has_outcomes("pass crash");
    assert!(!again.stderr.contains("build mycc"), "{}", again.stderr);
}

#[test]
fn a_revision_gets_only_the_programs_that_its_case_runs() {
    let project = History::breaking(4, 2, CRASHES).project();
    let log = project.path("made");
    let recipe = git_source(&format!("echo $PROGRAMS >> {};", log.display()));
    project.sources(
        "[master]",
        &recipe.replace("{git", "{programs: [mycc, my-as, my-ld], git"),
        "",
    );
    let made = |case: &str, arguments: &[&str]| {
        project.write("made", "").case("a.mc", case).run("local", arguments);
        project.bash("cat made")
    };
    assert_eq!(made("# RUN: mycc %s || my-ld", &["--rev", "c1"]), "mycc my-ld");
    assert_eq!(made("# RUN: %S/script", &["--rev", "c2"]), "mycc my-as my-ld");
    assert_eq!(made("", &[]), "mycc my-as my-ld");
    assert_eq!(made("", &["--rev", "c3"]), "");
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs ccache and a Docker engine")]
fn what_a_recipe_compiles_goes_through_ccache() {
    require_program("ccache");
    for backend in backends() {
        let mut project = History::breaking(3, 2, PASSES).project();
        project.cache = Project::empty().cache;
        // The text is this project's own, so the first build misses and the second one hits.
        let first = format!(
            "echo \"char *name = \\\"{}\\\";\" > a.c; ccache -z; cc -c a.c; mkdir $PREFIX/bin; ccache --print-stats > $PREFIX/bin/stats;",
            project.path("").display()
        );
        project.sources("[master]", &git_source(&first), "");
        project.case(
            "a.mc",
            "# RUN: grep -P 'direct_cache_hit\\t1' \"$(dirname \"$(type -P mycc)\")/stats\"",
        );
        project.run(backend, &["--rev", "c0"]).has_outcomes("wrong-result");
        project.run(backend, &["--rev", "c1"]).has_outcomes("pass");
    }
}

/// A recipe's first words, with which it fails unless another build starts while it waits.
fn waits_for_another_build(folder: &str) -> String {
    format!(
        "mkdir -p {folder}; mktemp -p {folder}; timeout 60 sh -c \"until [ \\$(ls {folder} | wc -l) -ge 2 ]; do sleep 0.1; done\";"
    )
}

#[test]
fn spare_jobs_build_several_commits_at_once() {
    let project = History::breaking(64, 41, CRASHES).project();
    project.sources(
        "[master]",
        &git_source(&waits_for_another_build(&project.path("met").display().to_string())),
        "",
    );
    let output = project.bisect(0, 63, &["-j", "3", "--unguided"]);
    let rounds = output.stderr.matches("left: testing").count()
        + output.stderr.matches("to go: testing").count();
    let report = project.assert_found(output, 41);
    // Each round leaves a quarter.
    assert!(rounds == 3 && builds(&report) <= 11, "{rounds} rounds: {report}");
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs a Docker engine")]
fn each_engine_gets_builds() {
    require_engine();
    let mut project = History::breaking(16, 11, CRASHES).project();
    project.cache = Project::empty().cache;
    project.sources(
        "[master]",
        &git_source(&format!(": $JOBS {};", project.path("").display())),
        "",
    );
    let proxies = [0, 1].map(|_| Proxy::on_loopback());
    let mut options = vec!["--backend", "docker", "--unguided"];
    options.extend(proxies.iter().flat_map(|proxy| ["--engine", &proxy.host]));
    project.assert_found(project.bisect(0, 15, &options), 11);
    assert!(proxies.iter().all(|proxy| proxy.take_requests().contains("-build-")));
    project.bisect(0, 15, &["--engine", &proxies[0].host]).expect(2).says(&["--backend local"]);
}

#[test]
fn submodules_can_be_turned_off_or_narrowed() {
    let project = History::breaking(1, 1, PASSES).project();
    project.bash(
        "for name in one two; do
        git init -q $name; touch $name/file; git -C $name add .; git -C $name commit -qm file
        git -C mycc -c protocol.file.allow=always submodule -q add $PWD/$name
    done; git -C mycc commit -qm submodules",
    );
    let recipe = git_source(&format!("echo */file > {};", project.path("seen").display()));
    for (setting, seen) in
        [("true", "one/file two/file"), ("[two, later]", "two/file"), ("false", "*/file")]
    {
        project.sources(
            "[master]",
            &recipe.replace("{git", &format!("{{submodules: {setting}, git")),
            "",
        );
        project.run("local", &[]).has_outcomes("pass");
        assert_eq!(project.bash("cat seen"), seen);
    }
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "is slow")]
fn a_filtered_mirror_is_searched_and_outlives_a_killed_fetch() {
    for filter in ["blob:none", "tree:0"] {
        let project = History::breaking(16, 11, CRASHES).project();
        project.bash("git -C mycc config uploadpack.allowFilter true");
        let remote = format!(
            "filter: '{filter}', unbuilt: [part3], git: 'file://{}'",
            project.path("mycc").display()
        );
        project.sources("[master]", &git_source("").replace("git: mycc", &remote), "");
        project.assert_found(project.bisect(0, 15, &[]), 11);
        let state = "cd cache/repositories/mycc-*; git config remote.origin.partialclonefilter";
        assert_eq!(project.bash(state), filter);
        project.bash("git -C mycc reset -q --hard c5; cd cache/repositories/mycc-*; touch refs/heads/main.lock packed-refs.lock");
        project.run("local", &[]).has_outcomes("pass");
    }
}
