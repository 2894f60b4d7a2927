//! A fuzzer's folder, listed and triaged by bug.

use serde_json::json;

use crate::support::{MYCC, Project};

/// File N shows bug N % 5, and later files are smaller. Version 2 has fixed bug 0, and rejects the
/// files of bug 1.
fn with_crashers(count: usize) -> Project {
    let project = Project::new();
    project.sources("[1, 2]", "[{path: 'builds/{version}'}]", "").script("builds/2/bin/mycc", MYCC);
    for number in 0..count {
        let (bug, padding) = (number % 5, ":".repeat(count - number));
        let text = format!(
            "# RUN: {padding} \\\n[[ $0 == */2/* && {bug} < 2 ]] && exit {bug}\necho 'LLVM ERROR: bug {}' >&2; exit 1\n",
            ["zero", "one", "two", "three", "four"][bug]
        );
        project.write(&format!("out/crashes/id:{number:06},sig:11,src:000001,op:havoc"), text);
    }
    project
        .write("out/crashes/README.txt", "")
        .write("out/queue/id:000000", "")
        .write("out/fuzzer_stats", "");
    project
}

fn assert_five_rows(count: usize) {
    let project = with_crashers(count);
    let printed = project.firstbad(&["run", "out", "--backend", "local"]).expect(1).stdout;
    assert!(
        printed.lines().count() <= 10 && printed.matches("crash: bug").count() == 5,
        "{printed}"
    );
    let listed = project.firstbad(&["bugs", "--json"]).expect(0).json();
    let bugs = listed["bugs"].as_array().unwrap();
    assert_eq!(bugs.len(), 5);
    for bug in bugs {
        assert_eq!(bug["cases"].as_array().unwrap().len(), count / 5);
        assert_eq!(bug["fixed"], json!(bug["signature"] == "bug zero"));
        assert_eq!(bug["smallest"], bug["cases"][count / 5 - 1]);
    }
    project.firstbad(&["bugs"]).says(&["crash: bug zero", "mycc 1 to 2", "yes"]);
}

#[test]
fn thirty_crashers_of_five_bugs_give_five_rows() {
    assert_five_rows(30);
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "is slow")]
fn a_thousand_crashers_of_five_bugs_give_five_rows() {
    assert_five_rows(1000);
}

#[test]
fn a_folder_gets_one_report_for_each_bug_whatever_its_files_are_called() {
    let project = Project::new();
    project
        .write("found/one", "true\ntrue\nkill -SEGV $$\n")
        .write("found/a b", "true\nkill -SEGV $$\n");
    project.write("found/three.bin", "kill -ABRT $$\n").write("found/invalid", "false\n");
    let words = ["triage", "found", "--backend", "local", "--output", "reports"];
    project
        .firstbad(&words)
        .expect(0)
        .says(&["reports/bug-1.md: crash: SIGSEGV", "reports/bug-2.md"]);
    assert_eq!(
        project.bash("ls reports | xargs; head -n 1 reports/bug-1.md"),
        "bug-1.mc bug-1.md bug-2.mc bug-2.md\n# mycc: crash in a\\_b.mc"
    );
    project.run("local", &["reports/bug-1.mc"]).has_outcomes("crash");
}
