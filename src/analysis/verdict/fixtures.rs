//! Judges the logs of real compilers in `tests/fixtures/crashes`.
//!
//! A fixture starts with the compiler's release, its exit status and the right verdict. The rest is
//! the log as `firstbad show` prints it. Only the folders in its paths have been changed.
//!
//! The folder `shapes` has model-written logs in the forms that other releases print, cut down to what
//! matters. A line `====` parts the logs of one file.

use std::path::Path;

use walkdir::WalkDir;

use super::*;
use crate::model::Captured;

fn verdict_of(fixture: &str) -> (String, &str) {
    let (header, log) = fixture.split_once("\n\n").unwrap();
    let field = |name| header.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    let (stdout, stderr) = log.split_once("--- standard error\n").unwrap_or((log, ""));
    let captured = |text: &str| Captured { text: text.to_owned(), ..Captured::default() };
    let status = field("status: ").parse().unwrap();
    let task = TaskOutput {
        ending: if status == 0 { Ending::Success } else { Ending::Status(status) },
        stdout: captured(stdout.trim_start_matches("--- standard output\n")),
        stderr: captured(stderr),
        step_log: format!("step {}\n", field("from: ")),
        ..TaskOutput::default()
    };
    let found = match judge(&task, Expected::default(), &[]) {
        Verdict::Failed(failure) => format!("{}: {}", failure.outcome, failure.signature),
        other => format!("{other:?}"),
    };
    (found, field("verdict: "))
}

#[test]
fn each_log_gets_its_verdict() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/crashes");
    for name in catalog::names().chain(["shapes"]) {
        let files = WalkDir::new(folder.join(name)).min_depth(1).into_iter();
        let files: Vec<_> = files.map(|file| file.unwrap().into_path()).collect();
        assert!(!files.is_empty(), "{name} has no fixture");
        for file in files {
            for fixture in std::fs::read_to_string(&file).unwrap().split("====\n") {
                let (found, expected) = verdict_of(fixture);
                assert_eq!(found, expected, "{}", file.display());
            }
        }
    }
}
