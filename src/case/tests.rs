use std::process::Command;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::model::{Arch, Axes};

fn runs(text: &str) -> Vec<String> {
    Directives::parse(text).unwrap().runs.into_iter().map(|run| run.command).collect()
}

#[test]
fn a_directive_follows_any_comment_marker_directly() {
    for line in [
        "; RUN: cc",
        ";;RUN: cc",
        "// RUN: cc",
        "/// RUN: cc",
        "# RUN: cc",
        "-- RUN: cc",
        "! RUN: cc",
        "% RUN: cc",
        "/* RUN: cc */",
        " * RUN: cc",
        "(* RUN: cc *)",
        "{- RUN: cc -}",
        "#= RUN: cc =#",
        "int x; // RUN: cc",
    ] {
        assert_eq!(runs(line), ["cc"], "{line}");
    }
    for line in [
        "; CHECK-RUN: cc",
        "; do not RUN: cc",
        "RUN: cc",
        "puts(\"# RUN: cc\")",
        "; RUNNING: cc",
        "; RUN it by hand",
    ] {
        assert!(Directives::parse(line).unwrap().is_empty(), "{line}");
    }
}

#[test]
fn lines_continue_and_end() {
    let text =
        "; RUN[a]: cc \\\n; TIMEOUT: 1s\n; RUN:  -c \\\n; RUN[a]: x\n; RUN: ld\n; END.\n; RUN: no";
    assert_eq!(runs(text), ["cc -c x", "ld"]);
}

#[test]
fn commas_in_quotes_separate_nothing() {
    let directives =
        Directives::parse("# AXIS: T = Bool, \"Array{UInt8, 3}\"\n# REQUIRES: T != \"a, b\", true")
            .unwrap();
    assert_eq!(directives.axes["T"], ["Bool", "Array{UInt8, 3}"]);
    assert_eq!(directives.requires.len(), 1);
}

fn expand(line: &str, value: &str) -> Commands {
    let (path, root) = ("/cases/a.c".into(), "/cases".into());
    let case = Case { name: "a.c".to_owned(), path, root, ..Case::default() };
    let axes = Axes::from(BTreeMap::from([("T".to_owned(), value.to_owned())]));
    let facts = Facts {
        toolchain: "cc",
        label: "14",
        version: "14.0.6",
        opt: Some(Level::O1),
        arch: Arch::Aarch64,
        assertions: false,
        axes: &axes,
        features: &[],
    };
    Commands::new(
        [substitute::with_level(line, Some("-O1"))].into_iter(),
        &case,
        &facts,
        CaseText::Own,
    )
}

#[test]
fn placeholders_are_filled_and_other_percent_signs_stay() {
    let commands =
        expand("%run cc %O %s %S %t.o %{version} %{triple} %{T} %%s %d %{U} %runner 5%", "x");
    let expected = r#"firstbad-run cc -O1 /cases/a.c /cases "$SCRATCH"/case.tmp.o 14 aarch64-unknown-linux-gnu x %s %d %{U} %runner 5%"#;
    assert_eq!(commands.to_string(), expected);
    assert!(!substitute::uses_level("echo %%O"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_value_reaches_the_program_as_it_is(value in r#"[a é'"$`\\(){}*;|&%!#~-]{0,12}"#) {
        let line = r#"printf '<%%s>' %{T} "%{T}" '%{T}' $'%{T}' "it's %{T}" "$(printf %%s '%{T}')" \'%{T}"#;
        let output = Command::new("bash").arg("-c").arg(expand(line, &value).to_string()).output().unwrap();
        let expected = format!("<{value}><{value}><{value}><{value}><it's {value}><{value}><'{value}>");
        prop_assert_eq!(String::from_utf8_lossy(&output.stdout), expected);
    }

    #[test]
    fn any_directive_is_read_or_refused_with_its_line(text in r#"; (RUN|XFAIL|AXIS|REQUIRES|STDOUT)[\[\]:=, a"é\\*(]{0,12}"#) {
        if let Err(error) = Directives::parse(&text) {
            prop_assert!(error.to_string().starts_with("line 1: "));
        }
    }
}
