//! Go, Zig, gfortran, the SPIR-V translator and Triton, fetched as a user's would be.
#![cfg(target_arch = "x86_64")]

use crate::real::shipped_project;
use crate::support::server::{Server, sha256, wheel};
use crate::support::{Project, require_engine};

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs the network and a Docker engine")]
fn the_shipped_cases_of_five_more_toolchains_match_their_xfail_lines() {
    require_engine();
    let project = shipped_project().with_own_cache();
    for (case, versions, outcomes) in [
        ("go-generic-method-expr.go", "1.18.3,1.21.1", "crash pass"),
        ("zig-store-function.zig", "0.13", "crash"),
        ("fortran-part-of-call.f90", "14.1", "crash"),
        ("spirv-image-name.ll", "15,19", "crash crash"),
    ] {
        let question = [case, "--versions", versions, "--only", "O2"];
        project.run("docker", &question).expect(0).has_outcomes(outcomes);
    }

    // The program's own stack overflow reads just like one of the compiler's.
    project.write(
        "endless.go",
        "package main\nfunc f() int { return f() + 1 }\nfunc main() { f() }\n",
    );
    for command in ["go run %s", "go build -o %t %s && %t"] {
        let question = ["endless.go", "--versions", "1.21.1", "--cmd", command];
        project.run("docker", &question).has_outcomes("wrong-result");
    }
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs the network")]
fn a_bisect_finds_the_release_of_triton_in_which_an_assertion_became_a_diagnostic() {
    let project = shipped_project().with_own_cache();
    let bisect = "bisect fp8-constant.mlir --bad 3.4.0 --good 3.5.1";
    project.locally(bisect).expect(0).says(&[
        "last bad 3.4.0, first good 3.5.0",
        "becomes    error: 'llvm.mlir.constant' op attribute and type have different float semantics",
        "3.5.0 gave a diagnostic",
    ]);
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs the network")]
fn a_stack_overflow_of_clang_has_one_signature_in_every_run() {
    let project = Project::empty();
    let source =
        "struct Loop { Loop inner; friend bool operator==(const Loop &, const Loop &) = default; };
        bool answer = __is_trivially_equality_comparable(Loop);";
    project.write("loop.cpp", source);
    let run = "run loop.cpp --versions 18 --cmd 'clang -cc1 -std=c++20 %s' --rerun --json";
    for _ in 0..5 {
        let signature = project.locally(run).column("signature");
        assert_eq!(signature, "stack overflow in HasNonDeletedDefaultedEqualityComparison");
    }
}

#[test]
#[cfg_attr(not(feature = "real-tests"), ignore = "needs the network")]
fn a_wheel_from_a_private_index_is_checked_and_its_programs_run() {
    let (mut project, index) = (Project::new().with_own_cache(), Server::start());
    let file = wheel(&[
        ("my_cc.py", "import sys\ndef main(): return sys.argv[1] != '--version' and 'error: no'"),
        ("my_cc-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: my-cc\nVersion: 1.0\n"),
        ("my_cc-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\n"),
        ("my_cc-1.0.dist-info/entry_points.txt", "[console_scripts]\nmycc = my_cc:main\n"),
    ]);
    let link = |version, sum: &str| {
        format!(r#"<a href="../../my_cc-{version}-py3-none-any.whl#sha256={sum}">wheel</a>"#)
    };
    index.serve("/simple/my-cc/", link("1.0", &sha256(&file)) + &link("2.0", &sha256(b"other")));
    for version in ["1.0", "2.0"] {
        index.serve(&format!("/my_cc-{version}-py3-none-any.whl"), file.clone());
    }
    project.env.push(("FIRSTBAD_PYPI_INDEX", format!("{}/simple", index.url)));
    project.sources("[1, 2, 3]", r#"[{pypi: "My_CC=={version}"}]"#, "").case("a.mc", "");
    let output = project.run("local", &[]).has_outcomes("error broken broken");
    output.says(&["wrong checksum", "no wheel for Python 3.11"]);
}
