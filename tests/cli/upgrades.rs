//! What earlier releases stored still opens, and a night after the upgrade reports nothing new.

use crate::support::Project;

fn with_store(dump: &str) -> Project {
    let project = Project::new();
    project.write("results/firstbad.sqlite", "");
    let store = rusqlite::Connection::open(project.path("results/firstbad.sqlite")).unwrap();
    store.execute_batch(dump).unwrap();
    project
}

#[track_caller]
fn assert_quiet(project: &Project, baseline: &str) {
    let night = project.run("local", &["--baseline", baseline]).expect(0).json();
    assert!(night["baseline"]["run"].is_string(), "{night}");
    assert_eq!(night["baseline"]["changes"], serde_json::json!([]));
}

#[test]
fn a_store_of_the_first_release_opens_whole_and_serves_as_a_baseline() {
    let project = with_store(include_str!("../fixtures/store-1.sql"));
    let facts = ["crash, unexpected", "signature  from format 1", "LLVM ERROR"];
    project.firstbad(&["show", "old.mc"]).expect(0).says(&facts);
    project.firstbad(&["results"]).expect(0).says(&["2 runs"]);
    project.firstbad(&["report"]).expect(0).says(&["1 pass, 1 crash", "1 newly failing"]);
    project.case("fine.mc", "true").case("old.mc", "echo 'LLVM ERROR: from format 1' >&2; exit 1");
    assert_quiet(&project, "latest");
}

/// The second release gave each of these failures another signature than today's.
fn with_respelled_cases(project: &Project) {
    project.case("fine.mc", "true").case("hang.mc", "# TIMEOUT: 200ms\necho folding >&2; sleep 9");
    project.case("silent.mc", "echo parsing >&2; kill -SEGV $$");
    project.case("typed.mc", "echo 'error[E0282]: type annotations needed' >&2; exit 1");
}

#[test]
fn a_store_of_the_second_release_reports_only_real_changes() {
    let project = with_store(include_str!("../fixtures/store-1-second-release.sql"));
    project.firstbad(&["report"]).expect(0).says(&["mycc timed out\n", "4 cells"]);
    with_respelled_cases(&project);
    assert_quiet(&project, "latest");
    project.case("typed.mc", "kill -ABRT $$");
    project.locally("run --baseline latest").expect(1).says(&["1 failing differently"]);
}

#[test]
fn the_json_of_the_second_release_serves_as_a_baseline() {
    let project = Project::new();
    project.write("old.json", include_str!("../fixtures/run-second-release.json"));
    project.firstbad(&["report", "old.json"]).expect(0).says(&["4 cells"]);
    with_respelled_cases(&project);
    assert_quiet(&project, "old.json");
    for change in ["kill -SEGV $$", "echo 'error[E0308]: mismatched types' >&2; exit 1"] {
        project
            .case("typed.mc", change)
            .locally("run --baseline old.json")
            .expect(1)
            .says(&["1 failing differently"]);
    }
}

#[test]
fn the_workflow_installs_this_release_and_the_changelog_describes_it() {
    let (project, version) = (Project::empty(), env!("CARGO_PKG_VERSION"));
    project.firstbad(&["init", "--ci"]).expect(0);
    let workflow = project.read(".github/workflows/firstbad.yml");
    assert!(workflow.contains(&format!("FIRSTBAD_VERSION: {version}\n")), "{workflow}");
    assert!(include_str!("../../CHANGELOG.md").contains(&format!("\n## {version}\n")));
}

#[test]
fn saving_a_case_again_renews_its_xfail_lines() {
    let project = Project::new();
    project.case("a.mc", "\u{feff}# XFAIL[mycc]: crash an old spelling\r\nkill -SEGV $$ #\r\n");
    project.locally("run cases/a.mc --save").expect(1);
    let saved = project.read("cases/a.mc");
    assert!(
        saved.starts_with('\u{feff}') && saved.contains("crash SIGSEGV in mycc\r\n"),
        "{saved}"
    );
    project.locally("run --timeout 9.5").expect(0);
}
