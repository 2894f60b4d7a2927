//! The outputs here have the shapes that real compilers print, cut down to what matters.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::model::Captured;

fn verdict(status: i32, stderr: &str) -> Verdict {
    let task = TaskOutput {
        ending: if status == 0 { Ending::Success } else { Ending::Status(status) },
        stderr: Captured { text: stderr.to_owned(), ..Captured::default() },
        step_log: "step cc a.c\n".to_owned(),
        ..TaskOutput::default()
    };
    judge(&task, Expected::default(), &[])
}

#[track_caller]
fn assert_judged(outcome: Outcome, signature: &str, status: i32, stderr: &str) {
    assert_eq!(verdict(status, stderr), failed(outcome, signature.to_owned()), "{stderr}");
}

#[track_caller]
fn assert_crash(signature: &str, status: i32, stderr: &str) {
    assert_judged(Outcome::Crash, signature, status, stderr);
}

const HANDLER: &str = "Stack dump:\n0.\tProgram arguments: opt /a/b.ll\n \
    #0 0x00007f01 llvm::sys::PrintStackTrace(llvm::raw_ostream&, int) (/opt/libLLVM.so+0xe36)\n \
    #1 0x00007f02 SignalHandler(int) Signals.cpp:0:0\n #2 0x00007f03 (/lib/libc.so.6+0x3c050)\n";

#[test]
fn a_fatal_error_is_one_bug_whether_it_exits_or_aborts() {
    let new = format!(
        "LLVM ERROR: Cannot select: t7: v1f64 = flog t2\nIn function: g\n{HANDLER} #3 0x7f04 llvm::SelectionDAGISel::CannotYetSelect(llvm::SDNode*)\n"
    );
    let old =
        "LLVM ERROR: Cannot select: 0x55f910949050: v1f64 = flog 0x55f910948fe8\nIn function: f\n";
    let clang = "fatal error: error in backend: Cannot select: 0x5623bf3f2b70: v1f64 = flog 0x5623bf371240\n";
    for (status, stderr) in [(1, old), (134, &new), (1, clang)] {
        assert_crash("Cannot select: v1f64 = flog", status, stderr);
    }
    let intrinsic = "LLVM ERROR: Cannot select: intrinsic %llvm.x86.rdtsc\n";
    assert_crash("Cannot select: intrinsic %llvm.x86.rdtsc", 1, intrinsic);
}

#[test]
fn a_verifier_failure_is_a_crash_unless_the_input_was_broken() {
    let complaint = "Instruction does not dominate all uses!\n  %a = add i32 %b, 1\n";
    let warnings = "┌ Warning: old library\nopt: warning: odd\n";
    for (status, before, unit) in [(1, "", "function"), (134, warnings, "module")] {
        let stderr =
            format!("{before}{complaint}LLVM ERROR: Broken {unit} found, compilation aborted!\n");
        assert_crash("verifier: Instruction does not dominate all uses!", status, &stderr);
    }
    for error in [
        "opt: /a/b.ll: error: input module is broken!\n",
        "llc: error: 'b.ll': input module cannot be verified\n",
    ] {
        let signature = "input module is broken: Instruction does not dominate all uses!";
        assert_judged(Outcome::Error, signature, 1, &format!("{complaint}{error}"));
    }
}

#[test]
fn a_segfault_is_named_by_its_first_real_frame_under_either_pass_manager() {
    let legacy = format!(
        "3.\tRunning pass 'Simplify loop CFG' on basic block '%op'\n{HANDLER} \
        #3 0x7f04 llvm::BasicBlock::getTerminator() const (/opt/libLLVM.so+0xb71)\n \
        #4 0x7f05 (anonymous namespace)::Folder::fixExits() (/opt/libLLVM.so+0x190)\n \
        #5 0x7f06 foldAll(llvm::Loop&) (/opt/libLLVM.so+0x191)\n \
        #6 0x7f07 (anonymous namespace)::LoopFoldLegacyPass::runOnLoop(llvm::Loop*) (.part.0) (/opt/libLLVM.so+0x192)\n"
    );
    let new = format!(
        "{HANDLER} #3 0x7f14 (anonymous namespace)::Folder::fixExits() LoopFold.cpp:0:0\n \
        #4 0x7f15 llvm::LoopFoldPass::run(llvm::Loop&, llvm::AnalysisManager<llvm::Loop>&) (/opt/libLLVM.so+0x1)\n"
    );
    let emulated =
        format!("{new}qemu: uncaught target signal 11 (Segmentation fault) - core dumped\n");
    let driver = format!(
        "{new}clang: error: clang frontend command failed with exit code 139 (use -v to see invocation)\n"
    );
    for (status, stderr) in [(139, legacy), (139, new), (139, emulated), (1, driver)] {
        assert_crash("SIGSEGV in Folder::fixExits, pass LoopFold", status, &stderr);
    }
}

#[test]
fn with_no_symbols_the_pass_or_the_program_names_the_crash() {
    let unnamed = "#0 0x00007f01 (/opt/libLLVM.so+0x1)\nStack dump:\n1.\tRunning pass 'Function Pass Manager' on module 'a.ll'.\n\
        2.\tRunning pass 'Early CSE' on function '@f'\n";
    assert_crash("SIGSEGV in pass Early CSE", 139, unnamed);
    assert_crash("SIGSEGV in cc", 139, "");
    assert_crash("SIGSEGV in cc", 139, "bash: line 3:  25 Segmentation fault      cc a.c\n");
}

#[test]
fn an_assertion_is_one_bug_wherever_its_line_moves() {
    for stderr in [
        "opt: /a/Fold.cpp:41: void llvm::Fold::step(int): Assertion `n > 0 && \"empty\"' failed.\n",
        "opt-14: ../b c/Fold.cpp:977: bool llvm::Fold::step(long) const: Assertion `n > 0 && \"empty\"' failed.\n",
        "opt: Fold.cpp:7: void llvm::Fold::step(int): Assertion `n > 0 && \"empty\"' failed.\n",
        "Assertion failed: n > 0 && \"empty\", function Fold::step, file Fold.cpp, line 9.\n",
    ] {
        assert_crash("assertion `n > 0 && \"empty\"` in Fold::step", 134, stderr);
    }
}

#[test]
fn a_generic_assertion_is_told_apart_by_its_caller() {
    let from = |caller: &str| {
        let stderr = format!(
            "opt: /a/Casting.h:255: decltype(auto) llvm::cast(From*) [with To = llvm::PHINode]: Assertion `isa<To>(Val)' failed.\n\
            {HANDLER} #3 0x7f04 abort ./abort.c:81:7\n #4 0x7f05 decltype(auto) llvm::cast<llvm::PHINode, llvm::Value>(llvm::Value*)\n \
            #5 0x7f06 {caller}(llvm::Value*) x.cpp:0:0\n"
        );
        verdict(134, &stderr)
    };
    assert_eq!(from("sink"), failed(Outcome::Crash, "assertion `isa<To>(Val)` in sink".to_owned()));
    assert_ne!(from("sink"), from("hoist"));
}

#[test]
fn julias_crashes_are_read_in_its_old_and_new_forms() {
    let frames = "in expression starting at /a/b.jl:8\n\
        _ZN4llvm9LiveRange4joinERS0_PKiS3_RNS_15SmallVectorImplIPNS_6VNInfoEEE at /opt/libLLVM-6.0.so (unknown line)\n\
        _ZN12_GLOBAL__N_117RegisterCoalescer20runOnMachineFunctionERN4llvm15MachineFunctionE at /opt/libLLVM-6.0.so (unknown line)\n";
    for form in ["signal (11)", "[25] signal (11.1)", "[25] signal 11 (1)", "[25] signal 11"] {
        let stderr = format!("\n{form}: Segmentation fault\n{frames}");
        assert_crash("SIGSEGV in LiveRange::join, pass RegisterCoalescer", 1, &stderr);
    }

    let trace = "BoundsError(a=Array{Any, (0,)}[], i=(1,))\nrec_backtrace at /a/stackwalk.c:94\njl_throw at /a/task.c:577\n\
        getindex at ./array.jl:731 [inlined]\nrenumber! at ./compiler/ssair/ir.jl:12\n";
    for form in ["encountered", "during type inference of\nf(Int64)\nEncountered"] {
        let stderr = format!("Internal error: {form} unexpected error in runtime:\n{trace}");
        assert_crash("internal error: BoundsError in renumber!", 0, &stderr);
    }
    let ordinary = "┌ Error: during initialization\n│ details\nERROR: LoadError: AssertionError: x > 0\nStacktrace:\n [1] f() at /a/b.jl:1\n";
    assert_judged(Outcome::Error, "AssertionError: x > 0", 1, ordinary);
}

#[test]
fn gccs_internal_errors_are_crashes() {
    let stderr = "during RTL pass: expand\na.c: In function 'f':\na.c:3:9: internal compiler error: in emit_move, at expr.cc:4010\n\
        0x6e1c2b internal_error(char const*, ...)\n0x6e1c2c emit_move(rtx_def*)\n\t../../gcc/expr.cc:4010\n";
    assert_crash("internal error in emit_move, pass expand", 1, stderr);
    let stderr = "internal compiler error: in emit_move, at expr.cc:4010\n0x6e1c2c expand(tree)\n";
    assert_crash("internal error in emit_move", 1, stderr);
}

#[test]
fn a_crash_of_gcc_has_one_signature_whatever_its_version_prints_above_it() {
    let usual = "0x1 internal_error(char const*, ...)\n\t???:0\n0x2 fancy_abort(char const*)\n0x3 add_var(tree_node*)\n";
    let gcc_16 = format!("0x0 diagnostics::context::diagnostic_impl(rich_location*)\n{usual}");
    let report =
        |message, backtrace| format!("a.c:1:7: internal compiler error: {message}\n{backtrace}");
    for backtrace in ["", usual, &gcc_16] {
        assert_crash(
            "internal error in size_of",
            1,
            &report("in size_of, at gimplify.c:713", backtrace),
        );
    }
    for backtrace in [usual, &gcc_16] {
        assert_crash(
            "internal error: Segmentation fault in add_var",
            1,
            &report("Segmentation fault", backtrace),
        );
        assert_crash(
            "internal error: as_a failed in add_var",
            1,
            &report("in as_a, at is-a.h:242", backtrace),
        );
    }
}

#[test]
fn a_panic_is_named_by_its_file_or_else_by_its_caller() {
    for stderr in [
        "thread 'rustc' panicked at compiler/rustc_hir/src/lib.rs:12:9:\nno type\n",
        "thread 'rustc' (7) panicked at /rustc/0a1b/compiler/rustc_hir/src/lib.rs:90:1:\nno type\n",
        "error: odd\nthread 'rustc' panicked at 'no type', compiler/rustc_hir/src/lib.rs:3:4\n",
    ] {
        assert_crash("panic: no type in compiler/rustc_hir/src/lib.rs", 101, stderr);
    }
    let from_library = "thread 'rustc' panicked at /rustc/0a1b/library/core/src/slice/index.rs:1:2:\nout of range\n\
        stack backtrace:\n   0:     0x7f01 - std::backtrace::capture::h0123456789abcdef\n   \
        1:     0x7f02 - core::panicking::panic_fmt\n   2:     0x7f03 - rustc_hir[0123abcd4567]::lower\n";
    assert_crash("panic: out of range in rustc_hir::lower", 101, from_library);
}

#[test]
fn a_vague_crash_with_no_backtrace_is_named_by_its_file() {
    let llvm = "UNREACHABLE executed at /src/lib/Fold.cpp:12!\n";
    assert_crash("unreachable in Fold.cpp", 134, llvm);
    let dmd = "core.exception.AssertError@dmd/glue.d(9): Assertion failure\n";
    assert_crash("AssertError: Assertion failure in glue.d", 134, dmd);
}

#[test]
fn names_from_the_users_source_are_left_out() {
    use Outcome::{Crash, Error};
    for (outcome, signature, stderr) in [
        (Error, "no alloca", "error: <unknown>:0:0: in function NAME void (i32, ptr): no alloca\n"),
        (Error, "stack too large in function _", "error: stack too large in function 'NAME'\n"),
        (Crash, "Function _ has no frame", "LLVM ERROR: Function \"NAME\" has no frame\n"),
        (Crash, "cannot lower _", "LLVM ERROR: cannot lower _Z3NAMEv\n"),
    ] {
        for name in ["foo", "fn7297"] {
            assert_judged(outcome, signature, 1, &stderr.replace("NAME", name));
        }
    }
}

#[test]
fn a_stack_overflow_has_one_name_wherever_in_its_cycle_it_ends() {
    let backtrace = |leaves: &[&'static str], skipped: usize, count: usize| {
        let cycle = ["visit", "lower", "visit", "expand"].into_iter().cycle().skip(skipped);
        let names = leaves.iter().copied().chain(cycle).take(count);
        let frames = names.map(|name| format!(" #3 0x7f04 {name}(int) (/opt/cc+0x1)\n"));
        HANDLER.to_owned() + &frames.collect::<String>()
    };
    for (leaves, skipped) in [(&[][..], 0), (&["allocate"], 1), (&["hash", "hash", "find"], 3)] {
        assert_crash("stack overflow in expand", 139, &backtrace(leaves, skipped, 253));
    }
    // A backtrace that is printed whole has not run out of stack.
    assert_crash("SIGSEGV in find", 139, &backtrace(&["find"], 0, 100));
}

#[test]
fn a_program_that_prints_a_compilers_words_is_no_crash() {
    let panic = "fatal error: stack overflow\n\ngoroutine 1 [running]:\nmain.f(0x1)\n\t/a/b.go:3\n";
    assert_judged(Outcome::Error, "stack overflow", 2, panic);
    let words = "b.go:1:1: internal compiler error: no\n\nPlease file a bug report\n";
    let under_go_run = format!("{words}exit status 3\n");
    assert_judged(Outcome::WrongResult, "the program exited with 3", 1, &under_go_run);
    let stdout = Captured { text: words.to_owned(), ..Captured::default() };
    let passed = TaskOutput { stdout, ..TaskOutput::default() };
    assert_eq!(judge(&passed, Expected::default(), &[]), Verdict::Pass);
}

#[test]
fn a_diagnostic_that_quotes_a_crash_is_no_crash() {
    for quoted in [
        "Assertion `x' failed",
        "    3 | // cc: a.c:1: f: Assertion `x' failed.",
        "LLVM ERROR: out of memory",
    ] {
        let stderr = format!("a.c:3:1: error: expected ';'\n{quoted}\n      ^~~\n");
        assert_judged(Outcome::Error, "expected ';'", 1, &stderr);
    }
    let warning = "a.c:1:1: warning: std::bad_alloc may be thrown\n; LLVM ERROR: in a comment\n";
    assert_eq!(verdict(0, warning), Verdict::Pass);
    let user_error = "a.c:1:2: error: #error internal compiler error: no\n";
    assert_judged(Outcome::Error, "no", 1, user_error);
}

#[test]
fn a_refused_allocation_is_a_lack_of_memory_and_a_kill_is_not() {
    let llvm = format!("LLVM ERROR: out of memory\nAllocation failed\n{HANDLER}");
    let cpp = "terminate called after throwing an instance of 'std::bad_alloc'\n  what():  std::bad_alloc\n";
    let gcc = "cc1: out of memory allocating 65536 bytes after a total of 1 bytes\n";
    let julia = "ERROR: LoadError: OutOfMemoryError()\n";
    for (status, stderr) in [(134, llvm.as_str()), (134, cpp), (1, gcc), (1, julia)] {
        assert_judged(Outcome::OutOfMemory, "out of memory in cc", status, stderr);
    }
    for (status, stderr) in
        [(137, ""), (1, "gcc: fatal error: Killed signal terminated program cc1\n")]
    {
        assert!(matches!(verdict(status, stderr), Verdict::Killed(_)), "{stderr}");
    }
    let starved = TaskOutput {
        ending: Ending::Status(137),
        machine_was_out_of_memory: true,
        ..TaskOutput::default()
    };
    assert!(matches!(judge(&starved, Expected::default(), &[]), Verdict::MachineFault(_)));
}

#[test]
fn a_fault_of_the_machine_is_never_a_crash() {
    for stderr in [
        "LLVM ERROR: IO failure on output stream: No space left on device\n",
        "qemu-aarch64-static: QEMU internal SIGSEGV {code=1}\n",
    ] {
        assert!(matches!(verdict(134, stderr), Verdict::MachineFault(_)), "{stderr}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn addresses_paths_lines_and_value_names_leave_a_signature_alone(
        address in 0x10_0000_u64.., folder in "(/[a-z0-9_.-]{1,8}){1,4}", line in 1..9999, value in "[a-k][a-z0-9.]{0,6}",
    ) {
        let stderr = format!("LLVM ERROR: bad use of %{value} in @{value} at {address:#x} ({folder}/Fold.cpp:{line})\n");
        prop_assert_eq!(verdict(1, &stderr), failed(Outcome::Crash, "bad use of %_ in @_ at ()".to_owned()));
    }

    #[test]
    fn a_duration_leaves_a_signature_alone(duration in r"([0-9]m)?[0-9]{1,3}(\.[0-9]{1,3})?(s|ms| seconds)") {
        let stderr = format!("LLVM ERROR: gave up on v0.4s after {duration}\n");
        prop_assert_eq!(verdict(1, &stderr), failed(Outcome::Crash, "gave up on v0.4s after _s".to_owned()));
    }

    #[test]
    fn any_signature_is_one_short_printable_line(
        start in "(LLVM ERROR: |error: | #1 0x1 |Assertion `|Internal error: )", rest in r"[a-c<>():_Z'\x00\x1b\n é]{0,600}( failed)?", status in 1..255,
    ) {
        if let Verdict::Failed(Failure { signature, .. }) = verdict(status, &(start + &rest)) {
            prop_assert!(!signature.is_empty() && signature.chars().count() <= 500 && !signature.contains(char::is_control), "{signature:?}");
        }
    }
}

#[test]
fn a_comment_is_no_part_of_the_rules() {
    let lines = |source| Vec::from_iter(effective_lines(source));
    let code = "#[derive(Debug)]\nfn judge() {}\n";
    assert_eq!(
        lines("/// It judges.\n#[derive(Debug)]\n  # So.\n\n  fn judge() {}\n"),
        lines(code)
    );
    assert_ne!(lines("fn judge() {}\n"), lines(code));
}
