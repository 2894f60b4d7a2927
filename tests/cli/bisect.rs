//! Histories with traps in them, and what `bisect` makes of each.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::history::{
    CRASHES, CRASHES_OTHERWISE, History, PASSES, UNBUILDABLE, git_source,
};
use crate::support::server::{Server, archive};
use crate::support::{Project, backends, processes_named, wait_until};

fn builds(report: &Value) -> u64 {
    report["builds"].as_u64().unwrap()
}

/// A crash from `culprit` on, and `trouble` instead throughout a stretch.
fn troubled(
    length: usize,
    culprit: usize,
    stretch: std::ops::Range<usize>,
    trouble: &str,
) -> Project {
    let usual = |number| if number < culprit { PASSES } else { CRASHES };
    History::linear(length, |number| {
        if stretch.contains(&number) { trouble } else { usual(number) }.to_owned()
    })
    .project()
}

#[test]
fn a_thousand_commits_take_twelve_builds_and_a_second_case_none() {
    let project = History::breaking(1000, 617, CRASHES).project();
    let report = project.assert_found(project.bisect(0, 999, &[]), 617);
    assert!(builds(&report) <= 12 && report["looking_for"] == "regression", "{report}");
    assert_eq!(report["tested"][0]["commit"], project.hash(999));
    assert_eq!(
        (&report["tested"][0]["outcome"], &report["tested"][1]["outcome"]),
        (&json!("crash"), &json!("pass"))
    );
    assert_eq!(
        builds(
            &project.assert_found(project.case("a.mc", "another case").bisect(0, 999, &[]), 617)
        ),
        0
    );
}

#[test]
fn both_backends_find_it_and_leave_the_users_repository_alone() {
    for backend in backends() {
        let mut project = History::breaking(6, 4, CRASHES).project();
        project.cache = Project::empty().cache;
        project
            .bash("cd mycc; echo edited >> mycc; echo staged > new; git add new; touch untracked");
        let state = "cd mycc; find . -type f | sort | xargs sha256sum";
        let before = project.bash(state);
        project.assert_found(project.bisect(0, 5, &["--backend", backend]), 4);
        assert_eq!(project.bash(state), before);
    }
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs the network and user namespaces")]
fn a_bug_of_one_architecture_and_mode_is_found_in_that_cell() {
    let mut project = History::breaking(
        5,
        2,
        &format!(
            "[[ $(uname -m) != {} && -e ${{0%/*}}/on ]] && {{ {CRASHES}; }}; true",
            std::env::consts::ARCH
        ),
    )
    .project();
    let axes = "arch: [x86_64, aarch64]\nassertions: [off, on]\n";
    let source = git_source("install -D /dev/null $PREFIX/bin/$ASSERTIONS;")
        .replace("{git", "{arch: [x86_64, aarch64], assertions: [off, on], git");
    project.cache = Project::empty().cache;
    project.sources("[0, 4]", &source, axes);
    project.bisect(0, 4, &[]).expect(2).says(&["4 cells fit", "--good c0 --bad c4"]);
    project.run("local", &[]).expect(1);
    project.assert_found(project.bisect(0, 4, &[]), 2);
}

/// A trunk of ten, a branch of ten from its third commit, their merge, and five more.
fn merged(branch: impl Fn(usize) -> &'static str) -> Project {
    let mut history = History::linear(10, |_| PASSES.to_owned());
    let side = history.grow(Some(2), 10, |number| branch(number).to_owned());
    let merge = history.commit(&[9, side], CRASHES);
    history.grow(Some(merge), 5, |_| CRASHES.to_owned());
    history.project()
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "is slow")]
fn a_side_branch_is_entered_unless_first_parent_is_asked_for() {
    for culprit in [10, 14] {
        let project = merged(|number| if number < culprit { PASSES } else { CRASHES });
        // The second good end is younger than the fork.
        for good in [0, 6] {
            project.assert_found(project.bisect(good, 25, &[]), culprit);
        }
        project.assert_found(project.bisect(0, 25, &["--first-parent"]), 20);
    }
}

#[test]
fn a_merge_that_alone_fails_is_the_culprit() {
    let project = merged(|_| PASSES);
    project.assert_found(project.bisect(0, 25, &[]), 20);
}

#[test]
fn a_long_stretch_that_does_not_build_is_stepped_clear_of() {
    let project = troubled(1000, 800, 350..650, UNBUILDABLE);
    assert!(builds(&project.assert_found(project.bisect(0, 999, &[]), 800)) <= 16);
}

#[test]
fn unbuildable_commits_around_the_culprit_give_exactly_those() {
    let project = troubled(40, 20, 18..22, UNBUILDABLE);
    let report = project.bisect(0, 39, &[]).expect(1).json();
    assert_eq!((&report["status"], &report["commit"]), (&json!("range"), &Value::Null));
    assert_eq!(
        report["candidates"],
        json!((18..=22).map(|number| project.hash(number)).collect::<Vec<_>>())
    );
    assert!(
        (18..22).all(|number| report["why"][project.hash(number)]
            .as_str()
            .unwrap()
            .contains("the build failed")),
        "{report}"
    );
    assert_eq!(builds(&project.bisect(0, 39, &[]).json()), 0);
    assert_eq!(builds(&project.bisect(0, 39, &["--rerun"]).json()), 4);
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "is slow")]
fn another_crash_or_a_refused_flag_is_neither_good_nor_bad() {
    for (culprit, trouble) in
        [(800, CRASHES_OTHERWISE), (200, "echo 'error: unknown flag' >&2; exit 1")]
    {
        let project = troubled(1000, culprit, 350..650, trouble);
        project.assert_found(project.bisect(0, 999, &[]), culprit);
    }
}

#[test]
fn an_assertion_whose_line_moves_is_one_failure() {
    let moving = |number: usize| {
        if number < 13 { PASSES.to_owned() } else { CRASHES.replace("12", &number.to_string()) }
    };
    let project = History::linear(50, moving).project();
    project.assert_found(project.bisect(0, 49, &[]), 13);
}

#[test]
fn a_signature_that_changes_is_shown_and_can_be_overridden() {
    let project = troubled(16, 5, 5..9, &CRASHES.replace("sound", "sound && whole"));
    let arguments = ["bisect", "a.mc", "--backend", "local", "--good", "c0", "--bad", "c15"];
    project.firstbad(&arguments).expect(1).says(&[
        "Cannot tell which of 5",
        "`sound` in fold",
        "`sound && whole`",
        "--any-failure",
    ]);
    project.assert_found(project.bisect(0, 15, &["--signature", "sound"]), 5);
    project.assert_found(project.bisect(0, 15, &["--any-failure"]), 5);
}

#[test]
fn a_bad_end_older_than_the_good_one_finds_the_fix() {
    let project =
        History::linear(64, |number| if number < 23 { CRASHES } else { PASSES }.to_owned())
            .project();
    let report = project.assert_found(project.bisect(63, 0, &[]), 23);
    assert!(report["looking_for"] == "fix" && builds(&report) <= 8, "{report}");
}

#[test]
fn ends_on_release_branches_go_by_way_of_the_merge_base() {
    for (before, after) in [(PASSES, CRASHES), (CRASHES, PASSES)] {
        let mut history =
            History::linear(30, |number| if number < 17 { before } else { after }.to_owned());
        let (old, new) = (
            history.grow(Some(5), 3, |_| before.to_owned()),
            history.grow(Some(25), 3, |_| after.to_owned()),
        );
        let (project, (good, bad)) =
            (history.project(), if before == PASSES { (old, new) } else { (new, old) });
        let report = project.assert_found(project.bisect(good, bad, &[]), 17);
        assert_eq!(report["looking_for"], if before == PASSES { "regression" } else { "fix" });
    }
}

#[test]
fn a_failure_on_three_runs_in_ten_is_found() {
    let project =
        History::breaking(64, 41, &format!("((SRANDOM % 10 >= 3)) || {{ {CRASHES}; }}")).project();
    // The runs are truly random, so the test asks for more than the usual confidence.
    let report = project.assert_found(project.bisect(0, 63, &["--confidence", "0.999999"]), 41);
    assert!(report["confidence"].as_f64().unwrap() >= 0.999_999);
}

#[test]
fn an_end_that_belies_its_label_is_refused_with_what_was_seen() {
    let project = troubled(10, 5, 9..10, UNBUILDABLE);
    for (good, bad, seen) in [
        (0, 3, "the bad end passed"),
        (6, 8, "the good end showed the failure"),
        (0, 9, "the build failed"),
    ] {
        let report = project.bisect(good, bad, &[]).expect(1).json();
        assert!(
            report["status"] == "refused"
                && report["candidates"] == json!([])
                && report["reason"].as_str().unwrap().contains(seen),
            "{report}"
        );
    }
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "is slow")]
fn a_hang_and_a_wrong_result_are_found_as_a_crash_is() {
    for (failure, outcome) in [("exec sleep 600", "timeout"), ("echo wrong", "wrong-result")] {
        let project =
            History::linear(4, |number| if number < 3 { "echo right" } else { failure }.to_owned())
                .project();
        project.case("a.mc", "# TIMEOUT: 2s\n# STDOUT: right");
        assert_eq!(
            project.assert_found(project.bisect(0, 3, &[]), 3)["failure"]["outcome"],
            outcome
        );
    }
}

#[test]
fn each_commit_gets_the_run_line_of_its_own_version() {
    let compiler = |number: usize| {
        let (version, flag) = if number < 10 { (1, "-old") } else { (2, "-new") };
        format!(
            "[[ $1 == -V ]] && exec echo mycc {version}.0; [[ $1 == {flag} ]] || exit 1; {}",
            if number < 4 { PASSES } else { CRASHES }
        )
    };
    let project = History::linear(20, compiler).project();
    project.sources("[master]", &git_source(""), "    version_command: mycc -V\n");
    project.case("a.mc", "# RUN[version < 2]: mycc -old\n# RUN[version >= 2]: mycc -new");
    project.assert_found(project.bisect(0, 19, &[]), 4);
}

#[test]
fn the_grid_gives_the_ends_and_the_report_a_command_that_checks_it() {
    let project = troubled(40, 13, 27..40, PASSES);
    project.sources("[0, 10, 20, 30]", &git_source(""), "");
    let bisect = |more: &[&str]| {
        project.firstbad(&[&["bisect", "a.mc", "--backend", "local"], more].concat())
    };
    bisect(&[]).expect(2).says(&["--good and --bad"]);
    project.run("local", &[]).has_outcomes("pass pass crash pass");
    bisect(&[]).expect(2).says(&["2 changes"]);
    project.assert_found(bisect(&["--json", "--only", "version >= 20"]), 27);

    let text = bisect(&["--only", "version <= 20"]).expect(0);
    let text = text.says(&[
        "is the first bad commit",
        "generated <",
        "2020-09-13",
        "commit 13",
        "part3",
        "passed ",
        "showed the failure",
        "to go",
    ]);
    let again = text.stdout.lines().last().unwrap();
    assert!(
        project.bash(&format!("{again} --json || true")).contains(r#""outcome":"crash""#),
        "{again}"
    );
}

#[test]
fn paths_narrow_the_search_and_cannot_mislead_it() {
    for (path, most_builds) in [("part7", 8), ("part2", 12)] {
        let project = History::breaking(200, 117, CRASHES).project();
        assert!(
            builds(&project.assert_found(project.bisect(0, 199, &["--", path]), 117))
                <= most_builds,
            "{path}"
        );
    }
}

#[test]
fn a_failed_incremental_build_is_tried_clean() {
    let project = History::breaking(8, 5, CRASHES).project();
    let report =
        project.sources("[master]", &git_source("mkdir $BUILD_DIR/once;"), "").bisect(0, 7, &[]);
    let report = project.assert_found(report, 5);
    // The two ends are clean from the start.
    assert_eq!(builds(&report), 2 * report["tested"].as_array().unwrap().len() as u64 - 2);
}

#[test]
fn a_fault_of_the_machine_exits_3_and_the_same_command_resumes() {
    let project = History::breaking(32, 9, CRASHES).project();
    let full = project.path("full").display().to_string();
    let fault = format!(
        "if [[ -e {full} && $(git log -1 --format=%s) != commit\\ @(0|31) ]]; then echo > /dev/full; fi;"
    );
    project.write("full", "").sources("[master]", &git_source(&fault), "");
    project.bisect(0, 31, &[]).expect(3).says(&["No space left", "resumes"]);
    project.bash("rm full");
    assert!(builds(&project.assert_found(project.bisect(0, 31, &[]), 9)) <= 5);
}

#[test]
fn a_killed_search_resumes_where_it_was() {
    let marker = format!("builder-of-{}", std::process::id());
    let project = History::breaking(32, 9, CRASHES).project();
    let stall = format!(
        "if [[ $(git log -1 --format=%s) == commit\\ 9 && ! -e {} ]]; then exec -a {marker} sleep 600; fi;",
        project.path("go").display()
    );
    project.sources("[master]", &git_source(&stall), "");
    let mut search = project
        .command(&["bisect", "a.mc", "--backend", "local", "--good", "c0", "--bad", "c31"])
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until("the build stalls", || !processes_named(&marker).is_empty());
    search.kill().unwrap();
    search.wait().unwrap();
    wait_until("the build ends", || processes_named(&marker).is_empty());
    assert!(builds(&project.assert_found(project.write("go", "").bisect(0, 31, &[]), 9)) <= 2);
}

#[test]
fn an_engine_that_does_not_answer_is_no_verdict() {
    let mut project = History::breaking(4, 2, CRASHES).project();
    project.env.push(("DOCKER_HOST", format!("unix://{}", project.path("none.sock").display())));
    project.bisect(0, 3, &["--backend", "docker"]).expect(3).says(&["no Docker engine"]);
}

#[test]
fn bad_ends_are_refused_with_the_remedy() {
    let mut history = History::breaking(20, 10, CRASHES);
    let stranger = history.commit(&[], PASSES);
    let project = history.project();
    project.bisect(0, 99, &[]).expect(2).says(&["`c99`", "fetch"]);
    project.bisect(3, 3, &[]).expect(2).says(&["the same commit"]);
    for more in [&[][..], &["--first-parent"]] {
        project.bisect(stranger, 19, more).expect(2).says(&["unrelated histories"]);
    }
    project.bisect(0, 19, &["--", "nowhere"]).expect(2).says(&["nowhere"]);
    project
        .firstbad(&["bisect", "a.mc", "--good=--output=written", "--bad=c19"])
        .expect(2)
        .says(&["no revision `--output=written`"]);

    project.bash("mv mycc whole; git clone -q --depth 2 --branch c19 file://$PWD/whole mycc; git -C mycc fetch -q --depth 1 origin tag c3");
    project.bisect(3, 19, &[]).expect(2).says(&["shallow", "--unshallow"]);
    project
        .sources("[1]", "[{path: builds}]", "")
        .bisect(0, 19, &[])
        .expect(2)
        .says(&["git source"]);
    assert!(!project.path("results").exists());
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "is slow")]
fn the_seam_between_downloads_and_builds_is_never_the_answer() {
    // The makers' builds of commits 20 and later fail. The recipe's fail from `culprit` on, or never.
    for culprit in [5, 25, 32] {
        let (server, project) =
            (Server::start(), History::breaking(32, culprit, CRASHES).project());
        for number in 20..32 {
            let program = format!("#!/bin/bash\n[[ $1 == --version ]] && exit\n{CRASHES}");
            server.serve(&format!("/{}", project.hash(number)), archive(&[("bin/mycc", &program)]));
        }
        let sources =
            git_source("").replacen('[', &format!("[{{url: '{}/{{commit}}'}}, ", server.url), 1);
        let output = project.sources("[master]", &sources, "").bisect(0, 31, &[]);
        match culprit {
            32 => assert_eq!(output.expect(1).json().get("commit"), Some(&Value::Null)),
            _ => drop(project.assert_found(output, culprit)),
        }
    }
}

#[test]
fn a_skipped_commit_is_never_built() {
    for paths in [&[][..], &["--", "part0"]] {
        let project = History::breaking(32, 20, CRASHES).project();
        let report = project.bisect(0, 31, &[&["--skip", "c19"], paths].concat()).expect(1);
        assert_eq!(report.json()["candidates"], json!([project.hash(19), project.hash(20)]));
        let is_built =
            |number| report.stderr.contains(&format!("build mycc {}", &project.hash(number)[..12]));
        assert!(is_built(20) && !is_built(19), "{}", report.stderr);
    }
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "is slow")]
fn a_build_that_failed_for_an_outside_cause_is_tried_again() {
    for (message, status) in [
        ("curl: (6) Could not resolve host: deps.invalid", 3),
        ("fatal: unable to access deps: The requested URL returned error: 503", 3),
        ("OSError: [Errno 28] No space left on device", 3),
        ("curl: (22) The requested URL returned error: 404", 1),
        ("/bin/sh: 1: bison: not found", 1),
    ] {
        let project = History::breaking(4, 2, CRASHES).project();
        let fault = format!(
            "if [[ -e part2 && ! -e part3 ]] && cat {}; then exit 1; fi;",
            project.path("fault").display()
        );
        project.write("fault", message).sources("[master]", &git_source(&fault), "");
        project.bisect(0, 3, &[]).expect(status);
        project.bash("rm fault");
        project.assert_found(project.bisect(0, 3, &[]), 2);
    }
}

#[test]
fn partial_clones_are_searched_and_left_as_they_are() {
    for filter in ["blob:none", "tree:0"] {
        let project = History::breaking(16, 11, CRASHES).project();
        project.bash(&format!(
            "mv mycc whole; git -C whole config uploadpack.allowFilter true
            git clone -q --filter={filter} file://$PWD/whole mycc"
        ));
        let state = "cd mycc; find . -type f | sort | xargs sha256sum";
        let before = project.bash(state);
        project.assert_found(project.bisect(0, 15, &["--", "part1"]), 11);
        assert_eq!(project.bash(state), before);
    }
}

#[test]
fn the_users_git_configuration_changes_nothing() {
    let mut project = History::breaking(8, 5, CRASHES).project();
    project.write("attributes", "* text eol=crlf").write("gitconfig", format!(
        "[safe]\nbareRepository = explicit\n[core]\nautocrlf = true\nattributesFile = {}\n\
         [clone]\ndefaultRemoteName = upstream\n[color]\nui = always\n[i18n]\nlogOutputEncoding = UTF-16\n",
        project.path("attributes").display()
    ));
    project.env.push(("GIT_CONFIG_GLOBAL", project.path("gitconfig").display().to_string()));
    let remote = git_source("")
        .replace("git: mycc", &format!("git: 'file://{}'", project.path("mycc").display()));
    project.sources("[master]", &remote, "").run("local", &[]).has_outcomes("crash");
    assert_eq!(project.assert_found(project.bisect(0, 7, &[]), 5)["subject"], "commit 5");
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "is slow")]
fn a_search_stops_at_its_budget_says_how_far_it_is_and_resumes() {
    let project = History::breaking(9, 6, CRASHES).project();
    // The build of commit 4, the first between the ends, waits for as long as this file is there.
    let wait = format!(
        "while [ \"$(cat part4 part5)\" = 4 -a -e {} ]; do sleep .1; done;",
        project.path("hold").display()
    );
    project.write("hold", "").sources("[master]", &git_source(&wait), "");
    let stopped = project.bisect(0, 8, &["--unguided", "--budget", "10s"]).expect(1);
    stopped.says(&[
        "the budget ran out",
        "8 commits and 3 steps left",
        &format!("and {}, with", &project.hash(8)[..12]),
    ]);
    project.bash("rm hold");
    project.assert_found(project.bisect(0, 8, &["--unguided", "--budget", "1h"]), 6);
}
