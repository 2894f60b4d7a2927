//! Night after night: baselines, the commits behind new failures, and the workflow.

use serde_json::Value;

use crate::support::history::{CRASHES, History, PASSES, git_source};
use crate::support::{Output, Project, require_program, text};

/// Commit 37 breaks the compiler, and commit 55 mends it.
fn history() -> Project {
    let project = History::linear(60, |number| {
        if (37..55).contains(&number) { CRASHES } else { PASSES }.to_owned()
    })
    .project();
    project.case("b.mc", "");
    project
}

fn advance(project: &Project, commit: usize) {
    project.bash(&format!("git -C mycc reset -q --hard c{commit}"));
}

fn night(project: &Project, commit: usize) -> Output {
    advance(project, commit);
    project.run("local", &["--baseline", "latest", "--bisect-new"])
}

fn changes(run: &Value) -> Vec<String> {
    run["baseline"]["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|change| text(&change["change"]))
        .collect()
}

#[test]
fn three_nights_are_quiet_then_name_the_commit_then_see_its_fix() {
    let project = history();
    night(&project, 0).expect(0).says(&["no baseline"]);
    let quiet = night(&project, 1).expect(0).json();
    assert!(changes(&quiet).is_empty(), "{quiet}");

    let bad = night(&project, 51).expect(1).json();
    assert_eq!(changes(&bad), ["newly-failing"; 2]);
    assert!(bad["cells"][0]["runs"].as_u64() > Some(1), "it was not run again: {bad}");
    assert_eq!(bad["culprits"].as_array().unwrap().len(), 1, "one signature, one search");
    let hash = project.hash(37);
    for format in ["table", "markdown", "html", "junit", "json"] {
        project.firstbad(&["report", "--format", format]).expect(0).says(&[&hash]);
    }
    project
        .firstbad(&["diff", &text(&quiet["run"]), "latest"])
        .expect(1)
        .says(&["2 newly failing", &hash]);

    assert!(changes(&night(&project, 52).expect(0).json()).is_empty());
    assert_eq!(changes(&night(&project, 59).expect(0).json()), ["fixed"; 2]);
}

#[test]
fn a_broken_night_does_not_hide_the_regression_on_the_next() {
    let project = history();
    night(&project, 1).expect(0);
    project.sources("[master]", &git_source("exit 1;"), "");
    project
        .write("broken.json", night(&project, 40).expect(3).has_outcomes("broken broken").stdout);
    project.sources("[master]", &git_source(""), "");
    let elsewhere = ["--baseline", "broken.json", "--results", "fresh", "--bisect-new"];
    project.run("local", &elsewhere).expect(1).says(&["newly failing", &project.hash(37)]);
}

#[test]
fn a_failure_that_does_not_come_again_is_flaky_and_fails_no_job() {
    let project = Project::new();
    project.case("a.mc", "true").run("local", &[]).expect(0);
    project.case("a.mc", "((SRANDOM % 2)) || kill -SEGV $$");
    assert_eq!(
        changes(
            &project.run("local", &["--baseline", "latest", "--repeat", "40"]).expect(0).json()
        ),
        ["flaky"]
    );
}

#[test]
fn a_spent_budget_is_said_and_names_no_commit() {
    let project = history();
    night(&project, 1).expect(0);
    advance(&project, 51);
    let run = project
        .run("local", &["--bisect-new", "--bisect-budget", "1ms"])
        .expect(1)
        .says(&["budget ran out"]);
    assert_eq!(run.json()["culprits"].as_array().unwrap().len(), 1);
    assert_eq!(run.json()["culprits"][0]["commit"], Value::Null);
}

#[test]
fn pruning_keeps_the_baseline() {
    let project = Project::new();
    let ids = ["true", "false", "true # again"]
        .map(|case| text(&project.case("a.mc", case).run("local", &[]).json()["run"]));
    project.firstbad(&["results", "prune"]).expect(0).says(&["0 runs removed"]);
    project.firstbad(&["results", "prune", "--max-size", "1KiB"]).expect(0).says(&[
        &ids[0],
        &ids[1],
        "2 runs removed",
    ]);
    project
        .firstbad(&["results", "prune", "--older-than", "0s"])
        .expect(0)
        .says(&["0 runs removed"]);
    project.run("local", &["--baseline", &ids[2]]).expect(0).says(&[r#""cached":true"#]);
    project.run("local", &["--baseline", &ids[0]]).expect(2).says(&[&ids[0]]);
}

/// Runs a job's shell steps in a fresh copy of the project. Returns whether all succeeded.
fn run_job(project: &Project, job: &str, folder: &str, settings: &str) -> bool {
    let workflow = std::fs::read_to_string(project.path(".github/workflows/firstbad.yml")).unwrap();
    let workflow: serde_yaml::Value = serde_yaml::from_str(&workflow).unwrap();
    let steps = workflow["jobs"][job]["steps"].as_sequence().unwrap().iter();
    let scripts: Vec<_> = steps
        .filter(|step| step["name"] != "Build firstbad" && step["name"] != "Fetch the history")
        .filter_map(|step| step["run"].as_str())
        .collect();
    assert!(!scripts.is_empty(), "the job `{job}` has no shell steps");
    project.bash(&format!("mkdir -p {folder}; cp -r matrix.yaml cases {folder}; ln -s \"$PWD/mycc\" {folder}; : >{folder}/outputs"));
    scripts.iter().all(|script| {
        let prelude = format!("cd {folder}; export SHARDS=2 PROFILE= GITHUB_OUTPUT=outputs GITHUB_STEP_SUMMARY=summary {settings}; STATUS=$(sed -n s/^status=//p outputs)");
        Output::of(project.program("bash").args(["-eo", "pipefail", "-c", &format!("{prelude}\n{script}")])).status == 0
    })
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs actionlint")]
fn the_workflow_is_valid() {
    require_program("actionlint");
    let project = history();
    project.firstbad(&["init", "--ci"]).expect(0);
    let release = concat!(env!("CARGO_MANIFEST_DIR"), "/.github/workflows/release.yml");
    project.write(".github/workflows/release.yml", std::fs::read(release).unwrap());
    project.bash("actionlint .github/workflows/*.yml");
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "is slow")]
fn the_workflows_steps_hand_over_the_commit() {
    let project = history();
    project.firstbad(&["init", "--ci"]).expect(0);
    for (commit, is_green) in [(1, true), (51, false)] {
        advance(&project, commit);
        // The copies stand for what the workflow's actions carry between jobs.
        project.bash("rm -rf job; mkdir -p job/{plan/kit/bin,merge,1,2}; ln -s \"$FIRSTBAD\" job/plan/kit/bin/firstbad
            [[ ! -d kept ]] || cp -r kept job/plan/kit/results");
        assert!(run_job(&project, "plan", "job/plan", ""));
        assert_eq!(
            project.bash(
                "for job in 1 2 merge; do cp -r job/plan/kit job/$job; done; cat job/plan/outputs"
            ),
            "shards=[1,2]"
        );
        for shard in [1, 2] {
            assert!(run_job(&project, "shard", &format!("job/{shard}"), &format!("SHARD={shard}")));
        }
        project.bash("cp job/[12]/shard-*.json job/merge");
        assert_eq!(run_job(&project, "merge", "job/merge", ""), is_green);
        let summary = project.bash("rm -rf kept; cp -r job/merge/results kept; test -s job/merge/report/index.html; cat job/merge/summary");
        assert_eq!(summary.contains(&project.hash(37)), !is_green, "{summary}");
    }
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "is slow")]
fn no_other_run_changes_what_the_next_night_announces() {
    for (between, status) in [
        ("run a.mc", 1),
        ("run", 1),
        ("run a.mc --baseline latest", 1),
        ("run --only mycc --baseline latest", 1),
        ("run --cmd true --baseline latest", 0),
        ("triage a.mc", 0),
        ("run --baseline latest >/dev/full", 3),
    ] {
        let project = Project::new();
        project.case("a.mc", "true").case("always.mc", "false");
        project.run("local", &["--baseline", "latest"]).expect(1);
        project.case("a.mc", "kill -SEGV $$");
        let said =
            project.bash(&format!("set +e; firstbad {between} --backend local; echo status $?"));
        assert!(said.ends_with(&format!("status {status}")), "{between}: {said}");
        project.firstbad(&["results", "prune", "--older-than", "0s"]).expect(0);
        let night = project.run("local", &["--baseline", "latest"]).expect(1).json();
        assert_eq!(changes(&night), ["newly-failing"], "after {between}");
    }
}

#[test]
fn a_flaky_or_unreadable_night_neither_hides_a_regression_nor_repeats_one() {
    let project = Project::new();
    project.case("other.mc", "true");
    let (flaky, unreadable) = ("((SRANDOM % 2)) || kill -SEGV $$", "# TIMEOUT: soon");
    let crash = "kill -SEGV $$";
    for (source, status) in [
        ("true", 0),
        (flaky, 0),
        (unreadable, 2),
        (crash, 1),
        (flaky, 0),
        (crash, 0),
        (unreadable, 2),
        (crash, 0),
    ] {
        project
            .case("a.mc", source)
            .run("local", &["--baseline", "latest", "--repeat", "30"])
            .expect(status);
    }
}

#[test]
fn an_unchanged_night_prints_a_few_lines() {
    let project = Project::new();
    for number in 0..20 {
        project.case(&format!("{number}.mc"), format!("exit {number}"));
    }
    let night = || project.firstbad(&["run", "--backend", "local", "--baseline", "latest"]);
    assert!(night().stdout.lines().count() > 20);
    assert!(night().expect(0).says(&["Nothing has changed"]).stdout.lines().count() <= 4);
}
