//! The worker runs most commands by itself, and has to judge them just as it does through bash.

use crate::support::{Project, backends};

/// It prints its arguments and its input, and then does what its first argument says.
const TOOL: &str = r#"#!/bin/bash
[[ $1 == flood ]] && exec yes
printf '<%s>\n' "${@/#"$SCRATCH"/SCRATCH}"; cat
case $1 in
refuse) echo "error: no $2" >&2; exit 1 ;;
assert) echo "cc: a.c:1: fold: Assertion \`x' failed." >&2; kill -ABRT $$ ;;
fault) kill -SEGV $$ ;;
term) kill -TERM $$ ;;
exit) exit "$2" ;;
esac
"#;

const COMMANDS: [&str; 24] = [
    "tool",
    "tool",
    "tool %s",
    "tool 'a  b' \"c 'd'\" '' e\"\"f x=1,2",
    "tool \"%t.x\" %%",
    "env A=1 tool",
    "tool refuse it",
    "tool assert",
    "tool fault",
    "tool term",
    "tool exit 3",
    "tool exit 74",
    "tool exit 127",
    "tool flood | head -1",
    "tool flood | grep -q y",
    "grep '<'",
    "grep -c \"no such\"",
    "grep -q error %t",
    "diff %s %t",
    "cmp %t %t",
    "count 1",
    "absent",
    "%t",
    "unmarked",
];
const PREFIXES: [&str; 7] = ["", "", "", "", "not ", "not --crash ", "%run "];
const REDIRECTIONS: [&str; 15] = [
    "",
    "",
    "",
    "",
    "",
    "",
    " 2>&1",
    " >%t",
    " >> %t",
    " 2>%t",
    " < %s",
    " <%t",
    " > %t 2>&1",
    " 2>&1 >/dev/null",
    " >/dev/stderr",
];

fn random_case(random: &mut fastrand::Rng) -> String {
    let mut case = "# RUN: tool first > %t\n# RUN: ".to_owned();
    for number in 0..random.usize(1..4) {
        let joint = random.choice([" | ", "|", " && ", "\n# RUN: "]).filter(|_| number > 0);
        // Members of a pipeline would race for one file, and for the first word on standard error.
        let is_alone = joint.is_none_or(|joint| !joint.contains('|'));
        let parts = match is_alone {
            true => {
                [&PREFIXES[..], &COMMANDS, &REDIRECTIONS].map(|all| *random.choice(all).unwrap())
            }
            false => [random.choice(PREFIXES).unwrap(), random.choice(READERS).unwrap(), ""],
        };
        let outer = random.choice(PREFIXES).filter(|_| random.bool());
        case += &[joint.unwrap_or_default(), outer.unwrap_or_default(), &parts.concat()].concat();
    }
    case + "\n"
}

/// These read all of their input, so a writer never loses its pipe by chance.
const READERS: [&str; 6] =
    ["tool", "tool refuse late", "tool fault", "grep '<'", "grep -c absent", "count 1"];

#[test]
fn commands_get_one_verdict_and_one_signature_with_and_without_bash() {
    let project = Project::new();
    project.script("builds/1/bin/tool", TOOL).script("builds/1/bin/unmarked", "exit 5");
    let mut random = fastrand::Rng::with_seed(17);
    let cases = Vec::from_iter((0..250).map(|_| random_case(&mut random)));
    for (number, case) in cases.iter().enumerate() {
        project.case(&format!("{number:03}.mc"), case);
    }
    for backend in backends() {
        // A variable whose name starts with BASH could change what bash does, so it is not bypassed.
        let [(direct, few), (through_bash, all)] = ["OTHER", "BASH_UNUSED"].map(|variable| {
            project.sources(
                "[1]",
                &format!("[{{path: builds/1}}]\n    env: {{{variable}: 1}}"),
                "",
            );
            let output = project.run(backend, &["--verbose"]);
            (output.cells(), output.stderr.matches("its commands need bash").count())
        });
        assert_eq!((few, all), (0, cases.len()));
        for ((direct, through_bash), case) in direct.iter().zip(&through_bash).zip(&cases) {
            let [direct, through_bash] =
                [direct, through_bash].map(|cell| (&cell["outcome"], &cell["signature"]));
            assert_eq!(direct, through_bash, "on {backend}:\n{case}");
        }
        for outcome in ["pass", "crash", "error", "wrong-result", "broken"] {
            assert!(direct.iter().any(|cell| cell["outcome"] == outcome), "no {outcome}");
        }
    }
}

#[test]
fn any_other_syntax_is_left_to_bash() {
    let project = Project::new();
    project.script("builds/1/bin/tool", TOOL);
    let lines = [
        "tool * || tool",
        "tool; tool",
        "tool $HOME",
        "tool \"$HOME\"",
        "tool {a,b}",
        "tool ~",
        "A=1 tool",
        "tool 3>x",
        "tool >&2",
        "tool |& tool",
        "tool a\\ b",
        "tool <<<a",
        "tool <>x",
        "tool # note",
        "echo a",
        "tool `tool`",
        "tool \"`tool`\"",
        "! tool fault",
        "tool &>x",
    ];
    for (number, line) in lines.iter().enumerate() {
        project.case(&format!("{number}.mc"), format!("# RUN: {line}"));
    }
    let output = project.run("local", &["--verbose"]);
    assert_eq!(output.stderr.matches("its commands need bash").count(), lines.len());
}

#[test]
fn no_line_starts_with_a_signal_blocked() {
    let project = Project::new();
    project.case("a.mc", "# RUN: grep -qE 'SigBlk:.0{16}' /proc/self/status\n".repeat(3));
    for backend in backends() {
        let output = project.run(backend, &["--verbose"]);
        assert!(!output.stderr.contains("its commands need bash"), "{}", output.stderr);
        output.has_outcomes("pass");
    }
}

#[test]
fn a_limit_ends_every_line_and_every_member_of_a_pipeline() {
    let project = Project::new();
    project.case("a.mc", "# TIMEOUT: 1s\n# RUN: not sleep 600 | sleep 600\n# RUN: sleep 600");
    project.run("local", &[]).has_outcomes("timeout");
}
