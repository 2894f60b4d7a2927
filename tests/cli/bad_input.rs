//! Files as people save them, and files that are wrong.

use crate::support::{MATRIX, MYCC, Project, backends};

#[test]
fn a_matrix_as_people_save_it_gives_the_clean_result() {
    let project = Project::new();
    project.script("builds/1.10/bin/mycc", MYCC).case("a.mc", "# RUN: mycc %s %O\n[[ $2 == -O0 ]]");
    let clean = MATRIX.replace("[1]", "['1.10']") + "opt: [O0, O2]\n";
    for matrix in [
        clean.clone().into_bytes(),
        clean.replace('\'', "").into_bytes(),
        clean.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{clean}").into_bytes(),
        clean.replace("[O0, O2]", "[-O0, 2]").into_bytes(),
        [b"# caf\xe9\n", clean.as_bytes()].concat(),
    ] {
        let output =
            project.write("matrix.yaml", matrix).run("local", &[]).has_outcomes("pass error");
        assert_eq!(
            (output.column("version"), output.column("opt")),
            ("1.10 1.10".to_owned(), "O0 O2".to_owned())
        );
    }
}

#[test]
fn a_case_as_people_save_it_gives_the_clean_result() {
    let project = Project::new();
    let clean =
        "# RUN: mycc \\\n# RUN: %s\n# STDOUT: right\n# TIMEOUT: 50s\ncat ${1%/*}/Inputs/word #\n";
    project
        .case("Inputs/word", "right\n")
        .case("clean.mc", clean)
        .case("crlf.mc", clean.replace('\n', "\r\n"));
    project
        .case("mark.mc", format!("\u{feff}{clean}"))
        .case("latin.mc", [b"# caf\xe9\n", clean.as_bytes()].concat());
    for backend in backends() {
        project.run(backend, &[]).has_outcomes("pass pass pass pass");
        // A compiler that is shown the mark complains of it.
        assert!(
            !project.firstbad(&["show", "mark.mc"]).expect(0).stdout.contains("standard error")
        );
    }
}

#[test]
fn awkward_names_and_values_stay_text_to_the_shell() {
    let project = Project::new();
    let source = r#"# AXIS: T = "a b'\"$(exit 1)`x`\\"
# RUN: mycc %s && mycc "%s" && mycc '%s' && test "$(cat %s)" = "$(cat "%s")" && test -d %S
# RUN: printf '%%s\n' %{T} "%{T}" '%{T}' "$(printf %%s %{T})"
# STDOUT: %{T}
# STDOUT: %{T}
# STDOUT: %{T}
# STDOUT: %{T}
"#;
    let names =
        ["with space.mc", "it's \"quoted\".mc", "$(exit 1)`false`;.mc", "déjà vu/é.mc", "-dash.mc"];
    for name in names {
        project.case(name, source);
    }
    for backend in backends() {
        let output = project.run(backend, &[]).has_outcomes("pass pass pass pass pass");
        assert!(names.iter().all(|name| output.cells().iter().any(|cell| cell["case"] == *name)));
    }
}

#[track_caller]
fn assert_refused(project: &Project, arguments: &[&str], texts: &[&str]) {
    let output = project.run("local", arguments).expect(2).says(texts);
    assert!(output.stdout.is_empty() && output.stderr.len() < 1000, "{}", output.stderr);
    assert!(!project.path("results").exists());
}

#[test]
fn a_wrong_matrix_is_refused_with_the_place_and_the_word() {
    let project = Project::new();
    project.case("a.mc", "true");
    let deep = format!("exclude: ['{}mycc{}']", "(".repeat(50_000), ")".repeat(50_000));
    let laughs: String = (1..12)
        .map(|n| format!("l{n}: &l{n} [{}]\n", format!("*l{}, ", n - 1).repeat(10)))
        .collect();
    let wide =
        format!("exclude: &a [{}]\nprofiles: [{}]", "x, ".repeat(20_000), "*a, ".repeat(20_000));
    for (addition, texts) in [
        ("optt: [O2]", &["line 9", "`optt`"][..]),
        ("    smok: x", &["line 9", "`smok`"]),
        ("opt: [O1]\nopt: [O2]", &["line 10", "`opt` is repeated"]),
        ("  mycc: {versions: [2]}", &["line 9", "`mycc` is repeated"]),
        ("limits:\n\ttimeout: 1s", &["line 10", "a tab"]),
        ("opt:\u{a0}[O2]\narch: x86_64", &["line 9", "no-break space"]),
        ("opt: [O2, O7]", &["line 9", "`O7`"]),
        ("arch: [sparc]", &["line 9", "`sparc`"]),
        ("assertions: [maybe]", &["line 9", "`maybe`"]),
        ("exclude:\n  - mycc && asert", &["line 10", "`asert`"]),
        ("profiles: {quick: versoin < 3}", &["line 9", "`versoin`"]),
        ("limits: {timeout: soon}", &["line 9", "`soon`"]),
        ("  lvm: {versions: [9]}", &["toolchains.lvm", "not in the catalog"]),
        ("      - {path: '{verison}'}", &["sources[1]", "{verison}"]),
        (&deep, &["line 9", "nested more than 64"]),
        (&format!("l0: &l0 [a]\n{laughs}"), &["aliases"]),
        (&wide, &["aliases"]),
        (&"[".repeat(100_000), &["brackets"]),
        (&"#\n".repeat(200_000), &["256 KiB"]),
    ] {
        project.write("matrix.yaml", format!("{MATRIX}{addition}\n"));
        assert_refused(&project, &[], &[texts, &["matrix.yaml"]].concat());
    }
}

#[test]
fn a_malformed_directive_is_refused_with_the_place_and_the_word() {
    let project = Project::new();
    let deep = format!("REQUIRES: {}mycc", "!(".repeat(50_000));
    for (directive, word) in [
        ("RUN[version <]: true", "a value"),
        ("RUN[mycc: true", "`]:`"),
        ("RUN mycc %s", "`:`"),
        ("RUN: true \\", "no RUN line follows"),
        ("XFAIL[mycc]: crsh", "`crsh`"),
        ("TIMEOUT: soon", "`soon`"),
        ("MEMORY: 4", "`4`"),
        ("STDOUT-AS: O9", "`O9`"),
        ("AXIS: T = Array{Bool, 3}", "double quotes"),
        ("REQUIRES[mycc]: true", "brackets"),
        (&deep, "nested more than 64"),
    ] {
        project.case("bad.mc", format!("true\n# {directive}\n"));
        assert_refused(&project, &[], &["cases/bad.mc", "line 2", word]);
    }
    project.case("bad.mc", b"\xff\xfe#\0 \0R\0");
    assert_refused(&project, &[], &["cases/bad.mc", "UTF-16"]);
}

#[test]
fn a_file_that_cannot_be_read_as_a_case_is_named_and_the_others_run() {
    let wide = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let project = Project::new();
    project.case("fine.mc", "true").case("notes.txt", wide("\u{feff}No directive."));
    project.case("regex.mc", "# REQUIRES: target={{(}}").case("empty.mc", "# RUN:");
    project
        .case("marked.test", wide("\u{feff}# RUN: false"))
        .case("unmarked.test", wide("# RUN: false"));
    project
        .case("large.test", "# RUN: false\n")
        .bash("truncate -s 65M cases/large.test; ln -s gone cases/link.mc");
    let names = ["regex.mc", "empty.mc", "marked.test", "unmarked.test", "large.test", "link.mc"];
    let output = project.run("local", &[]).expect(2).has_outcomes("pass").says(&names);
    assert_eq!(output.json()["unreadable"].as_array().unwrap().len(), names.len());
    project.firstbad(&["plan", "--backend", "local"]).expect(2).says(&names);
    project.firstbad(&["report", "--format", "markdown"]).says(&names);
}

#[test]
fn a_keyword_that_filecheck_is_given_as_its_prefix_is_no_directive() {
    let project = Project::new();
    project.case("a.mc", "# RUN: true --check-prefix=STDOUT\n# STDOUT: hello");
    project.case("b.mc", "# RUN: true -check-prefixes A,TIMEOUT\n# TIMEOUT: timed out");
    project.run("local", &[]).expect(0).has_outcomes("pass pass");
}

#[test]
fn a_wrong_command_line_is_refused() {
    let project = Project::new();
    project.case("a.mc", "true");
    assert_refused(&project, &["--only", "mycx"], &["--only", "`mycx`"]);
    assert_refused(&project, &["--only", "opt > O9"], &["--only", "`O9`"]);
    assert_refused(&project, &["--only", "version == 7"], &["no cell is selected"]);
    assert_refused(&project, &["--profile", "quick"], &["`quick`"]);
    assert_refused(&project, &["b.mc"], &["`b.mc`"]);
    assert_refused(&project, &["--matrix", "other.yaml"], &["other.yaml", "firstbad init"]);
    assert_refused(&project, &["-j", "0"], &["--jobs"]);
    assert_refused(&project, &["--rev", "HEAD"], &["git source"]);
}

#[test]
fn a_grid_past_the_limit_is_refused() {
    let project = Project::new();
    let axes: String =
        (0..30).map(|n| format!("# AXIS: A{n} = 1, 2, 3, 4, 5, 6, 7, 8\n")).collect();
    assert_refused(project.case("a.mc", axes), &[], &["more than 5000000 cells"]);
}

#[test]
fn an_unknown_word_in_a_case_is_false_with_one_warning() {
    let project = Project::new();
    project.case("a.mc", "# REQUIRES: frobs\n").case("b.mc", "# UNSUPPORTED: frobs\n");
    let output = project.run("local", &[]).has_outcomes("skipped pass").expect(0);
    assert_eq!(output.stderr.matches("`frobs`").count(), 1, "{}", output.stderr);
}
