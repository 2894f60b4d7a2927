//! What a run prints.

use crate::support::{MATRIX, MYCC, Output, Project};

/// A project with one `mycc` for each version, which cases tell apart by `%{version}`.
fn with_versions(versions: &[String], more: &str) -> Project {
    let project = Project::new();
    project.script("builds/any/bin/mycc", MYCC);
    project.sources(&format!("[{}]", versions.join(", ")), "[{path: builds/any}]", more);
    project
}

fn text_of(project: &Project, arguments: &[&str]) -> Output {
    project.firstbad(&[&["run", "--backend", "local"], arguments].concat())
}

#[test]
fn eighteen_versions_fit_a_hundred_columns() {
    for (suffix, tables) in [("", 1), (".0.6", 3)] {
        let versions: Vec<_> = (5..=22).map(|major| format!("{major}{suffix}")).collect();
        let project = with_versions(&versions, "opt: [O0, O2]\n");
        let source = "# RUN: mycc %s %{version} %O\n# XFAIL: version <= 10\n((${2%%.*} > 10)) || kill -SEGV $$";
        project.case("a-case-with-quite-a-long-name-of-its-own-indeed.mc", source);
        let output = text_of(&project, &[]).expect(0);
        assert!(output.stdout.lines().all(|line| line.chars().count() <= 100), "{}", output.stdout);
        assert_eq!(
            output.stdout.lines().filter(|line| line.starts_with("mycc ")).count(),
            tables,
            "{}",
            output.stdout
        );
        output.says(&[
            &format!("crash on mycc 5{suffix} to 10{suffix},"),
            &format!("passes from 11{suffix}"),
        ]);
    }
}

#[test]
fn each_surprise_comes_with_a_command_that_shows_it() {
    let project = with_versions(&["1.1".to_owned(), "1.1.1".to_owned()], "opt: [O0, O2]\n");
    project.case("it's odd.mc", "# AXIS: T = \"a \\\"b\\\"\", c\n# RUN: mycc %s %O %{version} %{T}\necho \"error: $2 $3 $4\" >&2; exit 1");
    let output = text_of(&project, &["--results", "other results"]).expect(1);
    let commands: Vec<_> =
        output.stdout.lines().filter(|line| line.starts_with("    firstbad show")).collect();
    let shown = project.bash(&commands.join("\n"));
    let mut signatures: Vec<_> =
        shown.lines().filter(|line| line.starts_with("signature")).collect();
    signatures.sort_unstable();
    signatures.dedup();
    assert_eq!((commands.len(), signatures.len()), (8, 8), "{shown}");
}

#[test]
fn a_compilers_escapes_never_reach_the_terminal() {
    let project = Project::new();
    project.case("a\x1b[2J.mc", r"printf 'error: \e]0;title\a \e[2J\n' >&2; exit 1");
    for output in
        [text_of(&project, &[]).expect(1), project.firstbad(&["show", "a\x1b[2J.mc"]).expect(0)]
    {
        assert!(!output.stdout.contains(['\x1b', '\x07']), "{}", output.stdout);
    }
}

#[test]
fn colour_is_for_terminals_and_yields_to_no_color() {
    let project = Project::new();
    project.case("a.mc", "false");
    let on_terminal = |env: &str| {
        project.bash(&format!(r#"env -u NO_COLOR TERM=xterm {env} script -qc '"$FIRSTBAD" run --backend local' /dev/null"#))
    };
    let colour = regex::Regex::new(r"\x1b\[[0-9;]*m").unwrap();
    assert!(colour.is_match(&on_terminal("")));
    assert!(!colour.is_match(&on_terminal("NO_COLOR=1")));
    let piped = text_of(&project, &[]).expect(1);
    assert!(!(piped.stdout + &piped.stderr).contains(['\x1b', '\r']));
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_exit_status() {
    let project = Project::new();
    project.write("matrix.yaml", MATRIX).case("a.mc", "false");
    for (arguments, status) in [
        (&["run", "--backend", "local"][..], 1),
        (&["plan", "--backend", "local"], 0),
        (&["completions", "bash"], 0),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = Output::of(project.command(arguments).stdout(writer)).expect(status);
        assert!(
            output.stderr.lines().all(|line| line.starts_with("backend: ")),
            "{}",
            output.stderr
        );
    }
}
