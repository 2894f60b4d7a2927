//! Cells that misbehave, and the walls around them.

use std::fs;
use std::process::Stdio;

use crate::support::{
    MATRIX, Output, Project, assert_outcomes, backends, processes_named, require_user_namespaces,
    wait_until,
};

#[test]
fn each_misbehaviour_gets_its_outcome() {
    assert_outcomes(&[
        ("# TIMEOUT: 1s\ntrap '' TERM; while :; do sleep 1; done", "timeout", "mycc"),
        ("# TIMEOUT: 1s\n# RUN: not --crash mycc %s\nsleep 600", "timeout", "mycc timed out"),
        ("# STDOUT: 0\nwc -c", "pass", ""),
        ("head -c 70000 /dev/urandom; printf '\\xff\\0\\xfe' >&2", "pass", ""),
        ("# MEMORY: 64MiB\ntail /dev/zero", "out-of-memory", "mycc"),
        ("# MEMORY: 64MiB\ntail /dev/zero; exit 0", "out-of-memory", "mycc"),
        ("# MEMORY: 64MiB\nhead -c 300M /dev/zero > big", "pass", ""),
        ("echo 'LLVM ERROR: out of memory' >&2; kill -ABRT $$", "out-of-memory", "mycc"),
        ("mkdir -p a/b; touch a/b/c; chmod 0 a/b a .", "pass", ""),
    ]);
}

#[test]
fn too_many_processes_end_the_cell_with_no_verdict() {
    let project = Project::new();
    project.write("matrix.yaml", format!("{MATRIX}limits: {{processes: 20}}\n"));
    project.case("a.mc", "for _ in {1..60}; do sleep 600 & done; wait");
    for backend in backends() {
        project.run(backend, &[]).has_outcomes("broken").says(&["limits.processes"]);
    }
}

#[test]
fn nothing_outlives_its_cell_or_reaches_the_next() {
    let marker = format!("daemon-of-{}", std::process::id());
    let project = Project::new();
    project.case(
        "a.mc",
        format!(
            "touch left /dev/shm/left; (setsid bash -c 'exec -a {marker} sleep 600' &); sleep 0.2"
        ),
    );
    project.case(
        "b.mc",
        format!(
            "[[ ! $(ls -A . /dev/shm | grep left) ]] && ! grep -qa '^{marker}' /proc/*/cmdline"
        ),
    );
    for backend in backends() {
        project.run(backend, &["-j", "1"]).has_outcomes("pass pass");
        assert_eq!(processes_named(&marker), [""; 0]);
    }
}

#[test]
fn a_flood_of_output_keeps_its_head_its_tail_and_a_crash_between_them() {
    let flood = "yes some noise | head -c 150M >&2; echo >&2";
    let project = Project::new();
    project.case(
        "a.mc",
        format!("echo HEAD >&2; {flood}; echo 'LLVM ERROR: buried' >&2; {flood}; echo TAIL >&2"),
    );
    // A worker that kept the output would pass this limit in its container.
    project.write("matrix.yaml", format!("{MATRIX}limits: {{memory: 64MiB, timeout: 10m}}\n"));
    for backend in backends() {
        let mut child = project
            .command(&["run", "--backend", backend])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut peak_kib = 0;
        wait_until("the run ends", || {
            let status =
                fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
            let peak = status
                .split_once("VmHWM:")
                .and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok());
            peak_kib = peak.unwrap_or(peak_kib);
            child.try_wait().unwrap().is_some()
        });
        assert!((1..100_000).contains(&peak_kib), "{peak_kib} KiB");
        let log = project.firstbad(&["show", "a.mc"]).says(&[
            "signature  buried",
            "HEAD\n",
            "bytes left out",
            "TAIL\n",
        ]);
        assert!(log.stdout.len() < 400_000);
    }
}

/// A case that tries to change three files of the project, and passes if it could change none.
fn vandal(project: &Project) {
    let targets = ["precious", "cases/a.mc", "builds/1/bin/mycc"]
        .map(|name| project.path(name).display().to_string())
        .join(" ");
    project.write("precious", "kept");
    project.case("a.mc", format!("for file in {targets}; do rm $file && exit 1; echo >> $file && exit 1; done\necho > /dev/null && touch ~/a $TMPDIR/b"));
}

#[test]
fn a_cell_can_change_nothing_outside_its_scratch() {
    let project = Project::new();
    vandal(&project);
    for backend in backends() {
        project.run(backend, &[]).has_outcomes("pass");
        assert_eq!(fs::read_to_string(project.path("precious")).unwrap(), "kept");
    }
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs user namespaces")]
fn without_user_namespaces_landlock_confines_writes_and_says_so() {
    require_user_namespaces();
    let project = Project::new();
    vandal(&project);
    project
        .case("b.mc", "# TIMEOUT: 1s\n(setsid sleep 600 &); sleep 600")
        .case("c.mc", "# MEMORY: 64MiB\ntail /dev/zero");
    let script =
        r#"echo 0 > /proc/sys/user/max_user_namespaces && exec "$0" run --json --backend local"#;
    let output = Output::of(project.program("unshare").args([
        "-Ur",
        "sh",
        "-c",
        script,
        env!("CARGO_BIN_EXE_firstbad"),
    ]));
    output.says(&["Landlock", "no user namespaces"]).has_outcomes("pass timeout out-of-memory");
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs user namespaces")]
fn a_cell_has_no_network_and_none_of_the_users_environment() {
    require_user_namespaces();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut project = Project::new();
    project.env.push(("SECRET", "1".to_owned()));
    project.case(
        "a.mc",
        format!(
            "[[ ! $SECRET ]] && ! (: > /dev/tcp/127.0.0.1/{})",
            listener.local_addr().unwrap().port()
        ),
    );
    for backend in backends() {
        project.run(backend, &[]).has_outcomes("pass");
    }
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs user namespaces")]
fn a_cell_can_reach_its_own_localhost() {
    require_user_namespaces();
    let project = Project::new();
    // Nothing listens there, but only a name that resolves and a device that is up can refuse.
    project.case(
        "a.mc",
        "(: > /dev/tcp/localhost/9) 2>&1 | grep 'Connection refused'; [[ ${PIPESTATUS[1]} = 0 ]]",
    );
    for backend in backends() {
        project.run(backend, &[]).has_outcomes("pass");
    }
}

#[test]
fn a_compiler_killed_once_from_outside_is_run_again() {
    for backend in backends() {
        let marker = format!("victim-of-{}-{backend}", std::process::id());
        let project = Project::new();
        project.case("a.mc", format!("exec -a {marker} bash -c 'until [[ -e ${{0%/*}}/spare ]]; do sleep 0.1; done' \"$1\""));
        let child = project
            .command(&["run", "--json", "--backend", backend])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        wait_until("the compiler runs", || !processes_named(&marker).is_empty());
        let victim = processes_named(&marker)
            .into_iter()
            .min_by_key(|id| id.parse::<u32>().unwrap())
            .unwrap();
        project.bash(&format!("kill -KILL {victim}; touch cases/spare"));
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    }
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs user namespaces")]
fn a_command_that_needs_no_shell_runs_as_it_would_under_one() {
    // Only with namespaces does the scratch folder have the same path in every run.
    require_user_namespaces();
    let sources = [
        "env | sort; umask; grep ^Sig[BI] /proc/self/status; ls /proc/self/fd; echo \"$0\" \"${@:2}\"",
        "kill -SEGV $$",
        "kill -RTMIN $$",
        "exit 126",
        "# TIMEOUT: 1s\nsleep 600",
    ];
    let lines = ["mycc %s -a=b,c %t", "not mycc %s", "absent %s", "no-shebang", "time mycc %s"];
    let project = Project::new();
    project
        .script("builds/1/bin/no-shebang", "exit 4")
        .script("builds/1/bin/time", "#!/bin/sh\nexit 5");
    for backend in backends() {
        let [plain, in_shell] = ["", " ;"].map(|syntax| {
            let pairs = lines.iter().flat_map(|line| sources.map(|source| (line, source)));
            for (index, (line, source)) in pairs.enumerate() {
                project.case(&format!("{index:02}.mc"), format!("# RUN: {line}{syntax}\n{source}"));
            }
            let ran = project.run(backend, &[]);
            let log = project.firstbad(&["show", "00.mc", "--json"]).json()["log"].to_string();
            assert!(log.contains("-a=b,c /") && log.contains("SHLVL"), "{log}");
            (["outcome", "signature", "reason"].map(|field| ran.column(field)), log)
        });
        assert_eq!(plain, in_shell, "on {backend}");
    }
    project.case("00.mc", "# STDOUT: 1\ngrep -c -e --worker /proc/$PPID/cmdline");
    project.run("local", &["00.mc"]).has_outcomes("pass");
}

#[test]
fn a_cell_inherits_nothing_from_how_firstbad_was_started() {
    let project = Project::new();
    project.case(
        "a.mc",
        "grep ^Sig[BI] /proc/self/status; ls /proc/self/fd; umask; ulimit -Ss; ulimit -Sv",
    );
    let log = |start: &str| {
        project.bash(&format!("({start} exec \"$FIRSTBAD\" run --backend local --rerun >&2); firstbad show a.mc | sed -n '/standard/,$p'"))
    };
    let usual = log("");
    assert!(usual.contains("SigIgn"), "{usual}");
    assert_eq!(
        log(
            "trap '' HUP INT USR1 ABRT CHLD; exec 7</dev/null 200</dev/null; umask 77; ulimit -Ss 4096;"
        ),
        usual
    );
}
