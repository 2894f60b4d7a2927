//! Finds out whether the IR after a pass is still right, by running it without the back end.
//!
//! A pass often only brings the IR into a shape that a later, required stage gets wrong.

use crate::case::RUN_HELPER;
use crate::engine::matcher::FailureMatcher;
use crate::engine::runner::Job;
use crate::exec::harness::Call;
use crate::model::Outcome;
use crate::search::{Match, SearchError};

const FILE: &str = ".after.ll";

/// Whether the failure is the wrong result of a program that the case runs.
pub fn applies(matcher: &FailureMatcher, job: &Job) -> bool {
    matcher.failure.outcome == Outcome::WrongResult && job.calls().iter().any(runs_a_program)
}

fn runs_a_program(call: &Call) -> bool {
    call.runs_the_case() || call.name() == "lli"
}

/// Runs the IR in place of the case's program, under the case's own checks. Returns `None` if that
/// settles nothing, as when the toolchain has no `lli` or the program needs more than this IR.
pub async fn is_right(
    matcher: &FailureMatcher<'_, '_>,
    job: &Job<'_>,
    ir: &str,
) -> Result<Option<bool>, SearchError> {
    let run = async |option: &str| {
        // A program keeps its arguments, but those of `lli` are its options and its own IR.
        let script = format!(
            r#"if [[ $1 == {RUN_HELPER} && $2 != lli ]]; then shift 2; else set --; fi
exec {RUN_HELPER} lli {option} "$SCRATCH/{FILE}" "$@""#
        );
        let job = job.with_file(FILE, ir.as_bytes());
        let job = job.with_wrappers(|_, call| runs_a_program(call).then(|| script.clone()));
        matcher.test(&job, matcher.decisive_repeats()).await.map(|(matched, _)| matched)
    };
    Ok(match run("-force-interpreter").await? {
        Match::Pass => Some(true),
        Match::Same => Some(false),
        // The interpreter knows few intrinsics and library functions. Unoptimised code generation
        // can show that the IR is right, but it may share the bug, so it cannot show the opposite.
        Match::Other(_) => (run("-O0").await? == Match::Pass).then_some(true),
    })
}
