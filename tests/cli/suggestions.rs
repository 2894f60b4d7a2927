//! Every command that firstbad suggests works as it is printed.

use crate::support::history::{CRASHES, History, git_source};
use crate::support::{MATRIX, MYCC, Output, Project};

/// Runs each line of the output that is a firstbad command. Returns their statuses and outputs.
#[track_caller]
fn follow(project: &Project, output: &Output) -> Vec<Output> {
    let text = format!("{}\n{}", output.stdout, output.stderr);
    let commands: Vec<_> =
        text.lines().map(str::trim).filter(|line| line.starts_with("firstbad ")).collect();
    assert!(!commands.is_empty(), "no command is suggested in:\n{text}");
    let run = |command: &&str| {
        let script = command.replacen("firstbad", env!("CARGO_BIN_EXE_firstbad"), 1);
        let output = Output::of(project.program("bash").args(["-c", &script]));
        assert!(matches!(output.status, 0 | 1), "{command}\n{}", output.stderr);
        output
    };
    commands.iter().map(run).collect()
}

fn two_versions() -> Project {
    let project = Project::new();
    let matrix = MATRIX.replace("[1]", "[1, 2]") + "opt: [O0, O2]\n";
    project.write("matrix.yaml", matrix).script("builds/2/bin/mycc", MYCC);
    project
}

#[test]
fn show_tells_apart_the_cells_of_a_case_whose_axes_have_changed() {
    let project = two_versions();
    for directives in ["# RUN: mycc %s", "# RUN: mycc %s %O", "# AXIS: T = a\n# RUN: mycc %s"] {
        project.case("a.mc", format!("{directives}\ntrue")).run("local", &[]).expect(0);
    }
    project.case("a.mc", "true");
    let shown = follow(&project, &project.firstbad(&["show", "a.mc"]).expect(2));
    let mut cells: Vec<_> = shown.iter().map(|own| own.stdout.lines().next().unwrap()).collect();
    cells.sort_unstable();
    cells.dedup();
    assert_eq!(cells.len(), 8, "{cells:?}");
}

#[test]
fn show_keeps_to_the_versions_that_it_is_given() {
    let project = two_versions();
    project.case("a.mc", "true").run("local", &[]).expect(0);
    let show = |versions| project.firstbad(&["show", "a.mc", "--versions", versions]);
    for (versions, cell) in [("1", "mycc 1"), ("mycc:2", "mycc 2"), ("2..5", "mycc 2")] {
        show(versions).expect(0).says(&[cell]);
    }
    assert_eq!(follow(&project, &show("1,2").expect(2)).len(), 2);
    show("3").expect(2).says(&["no such cell"]);
}

#[test]
fn a_surprise_can_be_shown_with_no_matrix_and_beside_a_file_of_its_name() {
    let project = Project::new();
    project.case("-a.mc", "exit 7").write("-a.mc", "true");
    let output = project.firstbad(&["run", "--backend", "local"]).expect(1);
    project.bash("rm matrix.yaml");
    for output in [output, project.firstbad(&["report"])] {
        assert!(follow(&project, &output)[0].stdout.contains("exited with 7"));
    }
}

#[test]
fn a_choice_of_cells_keeps_the_other_options() {
    let project = two_versions();
    project.case("a.mc", "# RUN: mycc %s %O\nidle=1\nkill -SEGV $$");
    for (command, cells) in [
        (&["reduce", "a.mc", "--output", "small case.mc", "--backend", "local"][..], 4),
        (&["blame", "--backend", "local", "--only", "O2", "--", "a.mc"], 2),
        (&["shell", "a.mc", "--backend", "local"], 4),
    ] {
        assert_eq!(follow(&project, &project.firstbad(command).expect(2)).len(), cells);
    }
    assert!(project.path("small case.mc").exists());
}

#[test]
fn the_choices_and_the_check_of_a_bisect_work() {
    let project = History::breaking(4, 2, CRASHES).project();
    project
        .sources("[0, 3]", &git_source(""), "")
        .case("-a.mc", "# AXIS: T = a, b\n# RUN: mycc %{T}");
    let bisect = [
        "bisect",
        "./-a.mc",
        "--backend",
        "local",
        "--good",
        "c0",
        "--bad",
        "c3",
        "--only",
        "version < 9",
        "--",
        "mycc",
    ];
    for found in follow(&project, &project.firstbad(&bisect).expect(2)) {
        assert!(follow(&project, &found)[0].stdout.contains("1 pass, 1 crash"));
    }
}

#[test]
fn a_report_reproduces_its_failure_in_a_plain_shell() {
    let project = Project::new();
    let commands = "# AXIS: T = \"it's $x\"\n# RUN: not mycc %S/absent && echo one | count 1\n\
        # RUN: cp %s %t && %run mycc \"%t\" \"%{T}\" '%{T}' %{T}\n";
    project.write(
        "my files/a b.mc",
        format!("{commands}[[ $2$3$4 == \"it's \\$x\"*x*x ]] && exit 42"),
    );
    let triage = project.firstbad(&["triage", "my files/a b.mc", "--backend", "local"]).expect(0);
    let section = triage.stdout.split_once("## To reproduce").unwrap().1;
    let script = section.split("```").nth(1).unwrap().strip_prefix("sh\n").unwrap();
    project.write("reader/script", script);
    let status = project.bash(
        "cp 'my files/a b.mc' reader; cd reader
        env -i PATH=../builds/1/bin:/usr/bin:/bin sh -e script || echo $?",
    );
    assert_eq!(status, "42", "{script}");
}
