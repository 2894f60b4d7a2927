//! Files as users bring them, on real compilers in Docker. The files and the right answers are
//! model-written, in the shape of public bug reports.
#![cfg(target_arch = "x86_64")]

use crate::support::{Output, Project, require_engine};

fn project() -> Project {
    require_engine();
    let project = Project::empty();
    project.bash(&format!("cp '{}'/tests/fixtures/inputs/* .", env!("CARGO_MANIFEST_DIR")));
    project
}

fn ask(project: &Project, line: &str) -> Output {
    let words = shlex::split(&format!("{line} --backend docker")).unwrap();
    project.firstbad(&Vec::from_iter(words.iter().map(String::as_str)))
}

/// Each row has the arguments of `run`, the outcomes, and parts of the output.
fn assert_runs(table: &[(&str, &str, &[&str])]) {
    let project = project();
    for (arguments, outcomes, words) in table {
        ask(&project, &format!("run --json {arguments}")).has_outcomes(outcomes).says(words);
    }
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs the network")]
fn clangs_links_hangs_and_wrong_results_are_told_apart() {
    assert_runs(&[
        (
            "lto-a.cpp --versions 14,18,22 --cmd 'clang++ -O2 -flto %s %S/lto-b.cpp -o %t'",
            "pass pass pass",
            &[],
        ),
        (
            "lto-a.cpp --versions 14,18 --cmd 'clang++ -fuse-ld=lld %s %S/lto-b.cpp -o %t'",
            "pass pass",
            &[],
        ),
        (
            "late-template.cc member-var.cpp --versions 14 --cmd 'clang++ -std=c++20 %s -o %t'",
            "error error",
            &["to `void Log::put", "to `Limits::cap"],
        ),
        (
            "brace-hang.c unroll-hang.c --versions 16 --only O2 --timeout 3s",
            "timeout timeout",
            &["clang timed out in the front end", "clang timed out in pass "],
        ),
        (
            "bf16-mask.ll --versions 16 --cmd 'llc -mcpu=znver4 %s -o %t' --memory 500MiB",
            "out-of-memory",
            &["in llc, in instruction selection"],
        ),
        (
            "neg-shift.c --versions 18 --execute --only O2",
            "wrong-result",
            &["shift exponent -1 is negative"],
        ),
    ]);
    let line = "run count-down.c --json --versions 18 --timeout 5s --cmd 'clang -O2 -fsanitize=undefined,address %s -o %t && %t'";
    let run = ask(&project(), line).has_outcomes("timeout");
    assert!(!run.stdout.contains("overflow"), "{}", run.stdout);
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs the network")]
fn the_other_front_ends_get_exact_signatures() {
    assert_runs(&[
        ("box-infer.rs --versions 1.77.2,1.80.0 --only O0", "pass error", &["needed [E0282]"]),
        (
            "prefix-len.rs --versions 1.80.0 --cmd 'rustc -O --crate-type lib %s --emit asm -o - | not grep panic'",
            "wrong-result",
            &["core::panicking::panic_bounds_check"],
        ),
        (
            "bounds.rs --versions 1.77.2,1.80.0 --only O3 --measure output",
            "pass pass",
            &[r"\n-\tandq\t$-4, %r8"],
        ),
        (
            "opt-vector.zig vector-test.zig --versions 0.13.0 --only O0",
            "crash crash",
            &[r#""Invalid phi record""#],
        ),
        (
            "box-list.f90 --versions 16.1.0 --only O0",
            "crash",
            &[r#"in gimplify_var_or_parm_decl""#],
        ),
        ("opaque.jl --versions 1.6 --only O0", "error", &["@opaque not defined"]),
        (
            "lto-a.cpp --versions gcc:12 --cmd 'g++ -S %s -o - | FileCheck %s --check-prefix NONE'",
            "broken",
            &["no check strings"],
        ),
    ]);
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs the network")]
fn blame_names_the_stage_that_does_the_damage() {
    let project = project();
    let blame =
        ask(&project, "blame high-mul.c --json --versions 22 --only O2 --execute").expect(0).json();
    assert_eq!([&blame["pass"], &blame["exposed_by"]], ["the back end", "instcombine"]);
    let blame =
        ask(&project, "blame static-async.rs --json --versions 1.80.0 --only O1").expect(0).json();
    assert_eq!(blame["pass"], "GVN");
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs the network")]
fn the_release_at_which_an_error_became_a_crash_is_found() {
    let project = project();
    for (arguments, first_bad) in [
        (
            "static-async.rs --versions 1.77.2,1.78.0,1.80.0 --good 1.77.2 --bad 1.80.0 --only O1",
            "1.78.0",
        ),
        (
            "late-auto.cpp --versions 16,17,18 --good 16 --bad 18 --cmd 'clang++ -std=c++20 -c %s -o %t'",
            "18.1.8",
        ),
    ] {
        let report = ask(&project, &format!("bisect --json --stop-at releases {arguments}"))
            .expect(0)
            .json();
        assert_eq!([&report["first_bad"]["id"], &report["was"]["outcome"]], [first_bad, "error"]);
    }
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs the network")]
fn a_small_case_of_an_error_is_still_accepted_by_the_version_that_accepted_the_original() {
    let project = project();
    let reduce = "reduce reject-big.cpp --versions 14,18 --cmd 'clang++ -std=c++20 -c %s -o %t' --by-lines -o small.cpp";
    ask(&project, reduce).expect(0);
    assert!(project.read("small.cpp").lines().count() < 20);
    ask(&project, "run small.cpp --json --versions 14,18").has_outcomes("error pass");
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs the network")]
fn what_the_sanitizers_miss_is_still_a_suspicion() {
    let project = project();
    let aliased = "int f(int *restrict a, int *restrict b) { *a = 1; *b = 2; return *a; }
        int (*volatile call)(int *, int *) = f;
        int main(void) { int x; return call(&x, &x); }";
    let unset = "struct Pair { int low, high; };
        [[gnu::noinline]] void dirty() { volatile int all[16]; for (auto &one : all) one = 77; }
        [[gnu::noinline]] bool read() { Pair pair, *own = &pair; own->low = 1; return own->high == 77; }
        int main() { dirty(); return read(); }";
    let nan =
        "#include <stdio.h>\nint main(void) { double zero = 0; printf(\"%f\\n\", zero / zero); }";
    let constant =
        "int main(void) { const int n = 1; *(volatile int *)&n = 2; return *(const int *)&n + n; }";
    let fast =
        "int main(void) { volatile double big = 1e30; double x = big, y = 1 + x; return y - x; }";
    project
        .write("constant.c", constant)
        .write("fast.c", format!("// RUN: gcc %O -ffast-math %s -o %t\n{fast}"));
    ask(&project, "run constant.c fast.c --execute --versions gcc:12 --only O2")
        .says(&["-Wcast-qual", "fuse or reorder"]);
    project.write("aliased.c", aliased).write("unset.cpp", unset).write("nan.c", nan);
    ask(&project, "run aliased.c unset.cpp nan.c --execute --versions clang:18 --only O2").says(&[
        "two restrict pointers",
        "has no value yet",
        "sign of a NaN",
    ]);
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs the network")]
fn rusts_missing_crates_and_unsafe_code_are_not_put_down_to_the_compiler() {
    let project = project();
    let aliased = "#[inline(never)] fn f(a: &mut i32, b: &mut i32) -> i32 { *a = 1; *b = 2; *a }
        fn main() { let p: *mut i32 = &mut 0; let q = std::hint::black_box(p); println!(\"{}\", unsafe { f(&mut *p, &mut *q) }); }";
    project.write("aliased.rs", aliased).write("b.rs", "use rand::Rng;\nfn main() {}");
    project
        .write("c.rs", "extern crate rand;\nfn main() {}")
        .write("d.rs", "use std::nothing;\nfn main() {}");
    let run =
        ask(&project, "run aliased.rs b.rs c.rs d.rs --json --execute --versions 1.81 --only O2");
    run.has_outcomes("wrong-result broken broken error").says(&["unsafe code", "no crate rand"]);
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs the network")]
fn a_small_case_of_a_link_error_keeps_the_declaration() {
    let project = project();
    project.write("a.c", "inline int twice(int n) { return 2 * n; }\nint pad;\nint main(void) { return twice(0); }\n");
    ask(&project, "reduce a.c --versions gcc:12 --cmd 'gcc -O0 %s -o %t' --by-lines -o small.c")
        .expect(0);
    let small = project.read("small.c");
    assert!(small.contains("inline int twice") && !small.contains("pad"), "{small}");
}
