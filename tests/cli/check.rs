//! `firstbad check`, alone and under `git bisect run`.

use crate::support::history::{CRASHES, CRASHES_OTHERWISE, History, PASSES};
use crate::support::{MYCC, Project};

#[test]
fn its_statuses_are_those_that_git_reads() {
    let mut project = Project::empty();
    project.script("bin/mycc", MYCC);
    project.env.push(("PATH", format!("bin:{}", std::env::var("PATH").unwrap())));
    for (source, arguments, status) in [
        ("# XFAIL: *\ntrue", &[][..], 0),
        (CRASHES, &[], 1),
        (CRASHES, &["--signature", "sound"], 1),
        (CRASHES_OTHERWISE, &["--signature", "sound"], 125),
        ("# REQUIRES: false", &[], 125),
        ("# TIMEOUT: soon", &[], 128),
        ("true", &["--no-such-option"], 128),
        ("true", &["--matrix", "absent.yaml"], 128),
        ("true", &["--only", "nonsense"], 128),
    ] {
        project.write("a.mc", format!("# RUN: mycc %s\n{source}"));
        project.firstbad(&[&["check", "a.mc"], arguments].concat()).expect(status);
    }
    project.firstbad(&["check", "absent.mc"]).expect(128);
    assert!(!project.path("results").exists());
}

#[test]
fn git_bisect_run_gets_past_another_crash_with_it() {
    let behaviour = |number| match number {
        12..20 => CRASHES_OTHERWISE,
        25.. => CRASHES,
        _ => PASSES,
    };
    let project = History::linear(32, |number| behaviour(number).to_owned()).project();
    let check = r#"PATH=.:$PATH git bisect run "$FIRSTBAD" check --matrix ../matrix.yaml a.mc --signature sound"#;
    let output = project.bash(&format!("cd mycc; git bisect start c31 c0; {check}"));
    assert!(output.contains(&format!("{} is the first bad commit", project.hash(25))), "{output}");
}
