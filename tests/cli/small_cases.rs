//! A small case fails alone, stays valid and passes where the original does.

use crate::support::history::{CRASHES, History, compiler};
use crate::support::{Project, text};

fn crashes_if(condition: &str) -> String {
    format!("if {condition}; then {CRASHES}; fi")
}

#[test]
fn a_small_case_fails_without_its_original() {
    let project = Project::new();
    project.script("builds/1/bin/mycc", &compiler(&crashes_if("grep -q ^boom $1")));
    let absolute = project.path("cases/a.mc").canonicalize().unwrap_or(project.path("cases/a.mc"));
    for path in ["%S/a.mc".to_owned(), absolute.display().to_string()] {
        project.case("a.mc", format!("# RUN: mycc {path}\npad\nboom\n"));
        project.locally("reduce a.mc --output small.mc").expect(0);
        assert_eq!(project.read("small.mc"), "# RUN: mycc %s\nboom\n");
    }
    project.case("Inputs/b", "boom\n").case("a.mc", "# RUN: mycc %S/Inputs/b\npad\n");
    project.locally("reduce a.mc --output other.mc").expect(1).says(&["with none of its code"]);
}

#[test]
fn a_small_case_that_needs_its_neighbours_says_so() {
    let project = Project::new();
    project.case("Inputs/crash", CRASHES).case("a.mc", "true\nsource \"${1%/*}/Inputs/crash\"\n");
    project
        .locally("reduce a.mc --output small.mc")
        .expect(0)
        .says(&["1 line of 2", "needs the files beside"]);
}

#[test]
fn a_crash_on_valid_code_stays_on_valid_code() {
    let rejects =
        "grep -q '^int use' $source || echo \"$source:1:2: error: use is undeclared\" >&2";
    let project =
        Project::with_clang(&format!("{rejects}\n{}", crashes_if("grep -q boom $source")));
    project.write("a.c", "int use(int);\nint pad;\nint boom = use(1);\n");
    project.locally("reduce a.c --versions ./tc --by-lines --output small.c").expect(0);
    assert_eq!(project.read("small.c"), "int use(int);\nint boom = use(1);\n");
}

#[test]
fn a_small_case_passes_on_every_version_that_passed_the_original() {
    let project = Project::new();
    for (version, behaviour) in
        [(1, "grep -q ^one $1"), (2, "grep -q ^two $1"), (4, "grep -q ^four $1")]
    {
        project.script(&format!("builds/{version}/bin/mycc"), &compiler(behaviour));
    }
    project.script("builds/3/bin/mycc", &compiler(&crashes_if("grep -q ^boom $1")));
    project.sources("[1, 2, 3, 4]", "[{path: 'builds/{version}'}]", "");
    project
        .case("a.mc", "pad\none\npad\ntwo\npad\nboom\npad\nfour\n")
        .run("local", &[])
        .has_outcomes("pass pass crash pass");
    project.locally("reduce a.mc --output small.mc").expect(0);
    assert_eq!(project.read("small.mc"), "one\ntwo\nboom\nfour\n");
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "is slow")]
fn triage_gives_the_commit_of_the_users_case_and_labels_that_of_the_small_one() {
    let triage = |old: &str| {
        let history = History::linear(12, |number| match number {
            0..3 => old.to_owned(),
            3..9 => crashes_if("grep -q ^boom $1 && ! grep -q ^guard $1") + "\n" + old,
            _ => crashes_if("grep -q ^boom $1"),
        });
        let project = history.project();
        let matrix = project.read("matrix.yaml").replace("[master]", "[0, 11]");
        project.write("matrix.yaml", matrix).case("a.mc", "guard\nboom\n");
        let report = project.locally("triage a.mc --json").expect(0).json();
        let number =
            |key: &str| (0..12).find(|&own| project.hash(own) == text(&report[key]["commit"]));
        (number("commit"), number("small_commit"))
    };
    assert_eq!(triage("true"), (Some(9), None));
    assert_eq!(triage("! grep -q ^guard $1"), (None, Some(3)));
}
