use super::command::words_of;
use super::headers::Inliner;
use super::*;

fn line_of(typed: &str) -> String {
    let command = Command::parse(&words_of(typed).unwrap()).unwrap();
    command.line(command.compiler.toolchain)
}

fn issue_with(text: &str, options: &ImportOptions) -> Result<String> {
    let text = issue::parse(text, "bug", options)?.into_case(options).text;
    Ok(String::from_utf8(text)?)
}

fn issue_of(text: &str) -> Result<String> {
    issue_with(text, &ImportOptions::default())
}

#[test]
fn what_belongs_to_the_reporters_machine_is_dropped() {
    for (typed, flags) in [
        ("/opt/bin/clang-18 -O2 -std=c11 a.c -o a.o", "-std=c11 -c"),
        ("clang -MD -MF a.d -MT a.o -I inc -Iinc -isystem /x --sysroot=/y -isysroot /y a.c", "-c"),
        (
            "clang -fplugin=p.so -Xclang -load -Xclang p.so -Xclang -verify a.c",
            "-Xclang -verify -c",
        ),
        (
            "clang -mllvm -load=p.so -mllvm -enable-x -Werror -Wall -Wl,-z a.c",
            "-mllvm -enable-x -Wall -c",
        ),
        ("clang -D A=1 -DB='\"/home/me/b\"' -fprofile-use=p -S a.c", "-DA=1 '-DB=\"b\"' -S"),
        (
            "clang -target arm-none-eabi -mcpu=cortex-m4 @more a.c",
            "-target arm-none-eabi -mcpu=cortex-m4 -c",
        ),
        ("riscv64-linux-gnu-clang -x c a.txt", "-x c --target=riscv64-linux-gnu -c"),
        ("clang -g a.c 2>&1 | tee log; rm -rf b", "-g -c"),
        ("clang '-DF=$(id) %s' a.c && ./a.out", "'-DF=$(id) %%s' -c"),
    ] {
        assert_eq!(line_of(typed), format!("clang %O {flags} %s -o %t"), "{typed}");
    }
    for (typed, line) in [
        ("c++ -O2 -Ofast a.cpp", "g++ -Ofast -c %s -o %t"),
        (
            "opt -passes=load-store-vectorizer -load p.so -S a.ll -o -",
            "opt -passes=load-store-vectorizer -S %s -o %t",
        ),
        ("llc -O1 -mtriple x86_64 < a.ll", "llc %O -mtriple x86_64 %s -o %t"),
        (
            "rustc -C opt-level=3 --edition 2021 -C linker=sh a.rs",
            "rustc %O --edition 2021 %s -o %t",
        ),
        (
            "clang -cc1 -triple avr -emit-obj -I /x a.c",
            "clang -cc1 %O -triple avr -emit-obj %s -o %t",
        ),
    ] {
        assert_eq!(line_of(typed), line);
    }
    for typed in ["sh -c clang", "clang-format a.c", "make CC=gcc"] {
        assert!(Command::parse(&words_of(typed).unwrap()).is_none(), "{typed}");
    }
}

#[test]
fn an_issue_reads_the_same_in_each_usual_layout() {
    let case = "// TOOLCHAIN: clang\n// REQUIRES: known-flags\n// OPT-LEVEL: Os\n// RUN: clang %O -m32 -c %s -o %t\nint x;\n";
    for text in [
        "```c\nint x;\n```\n```sh\nclang -Os -m32 a.c\n```",
        "\u{a0}```C\r\nint\u{a0}x;\r\n```\r\nRun `clang -Os -m32`, not `clang --version`.\r\n",
        "~~~\nint x;\n~~~\n```\n$ clang-14 -O0 -m32 a.c\n$ clang-18 -Os \\\n -m32 a.c\nStack dump:\n```",
        "```\n[5] % clang -Os -m32 a.c\n[6] % cat a.c\nint x;\n[7] % \n```",
        "```c\nint x;\n```\n```cpp\nStack dump:\n0.\tProgram arguments: /opt/clang -Os -m32 -o /app/o <source>\n```",
        "clang crashes with -O1 on:\n```c\nint x;\n```\n```llvm\nret void\n```\nclang -Os -m32 a.c",
    ] {
        assert_eq!(issue_of(text).unwrap(), case, "{text}");
    }
}

#[test]
fn an_unclear_issue_lists_the_choices() {
    let two = "`gcc -O2 a.c`\n```c\nint one;\n```\n```c\nint two;\n```";
    for (text, words) in [
        (two, "--block 1  # int one;\n  --block 2  # int two;"),
        ("```c\nint x;\n```", "--cmd 'clang %O -c %s -o %t'\n  --cmd 'gcc"),
        ("```llvm\nret\n```\nopt crashes.", "no command"),
        ("```c\nint x;\n```\n`gcc -m32 a.c` or `gcc -g a.c`", "--cmd 'gcc %O -m32 -c %s -o %t'"),
        ("```c\nint x;\n", "line 1 is never closed"),
        ("It crashes.", "no block of source code"),
    ] {
        let error = issue_of(text).unwrap_err().to_string();
        assert!(error.contains(words), "{text}: {error}");
    }
    let second = ImportOptions { block: Some(2), ..ImportOptions::default() };
    assert!(issue_with(two, &second).unwrap().ends_with("\nint two;\n"));
    assert!(issue_of("GCC crashes:\n```c\nint x;\n```").unwrap().contains("RUN: gcc %O -c"));
}

#[test]
fn a_strangers_directives_are_not_obeyed_and_c89_gets_its_own_comments() {
    let case = issue_of("`gcc -ansi a.c`\n```c\n/* RUN: touch hacked */\n```").unwrap();
    assert!(case.ends_with("-o %t */\n/* END. */\n/* RUN: touch hacked */\n"), "{case}");
}

const GCC_REPORT: &str = "// Target: riscv64-linux-gnu\n// Configured with: x\n// gcc version 13.2.0 (GCC)\n\n\
    // /usr/lib/gcc/13/cc1plus -quiet -imultiarch x -D_GNU_SOURCE /home/me/a.cc -dumpbase a.cc -O3 -std=c++20 -freport-bug -o - -fdump-noaddr\n\n\
    # 1 \"/home/me/a.cc\" 3\nint f() { return 0; }\n";

#[test]
fn a_report_of_gcc_keeps_its_target_and_loses_its_paths() {
    let imported = gcc::parse(GCC_REPORT.as_bytes()).unwrap().into_case(&ImportOptions::default());
    assert_eq!(
        String::from_utf8(imported.text).unwrap(),
        "// TOOLCHAIN: gcc\n// REQUIRES: known-flags, target={{riscv64-.*}}\n// OPT-LEVEL: O3\n\
         // RUN: g++ %O -std=c++20 -c %s -o %t\n# 1 \"a.cc\" 3\nint f() { return 0; }\n"
    );
    assert_eq!((&*imported.file_name, imported.reported.unwrap().1.as_str()), ("a.ii", "13.2.0"));
}

#[test]
fn a_report_that_is_cut_anywhere_before_its_last_brace_is_refused() {
    for length in 0..GCC_REPORT.len() - 1 {
        let error = gcc::parse(&GCC_REPORT.as_bytes()[..length]).err();
        assert!(error.is_some_and(|own| own.to_string().contains("cut short")), "{length}");
    }
}

#[test]
fn a_script_gives_the_target_and_the_cpu_of_the_reporter() {
    let script = "# Crash reproducer for clang version 17.0.1 (x)\n\
        # Driver args: \"--driver-mode=g++\" \"-march=native\" \"-c\" \"C:\\\\a.cpp\"\n \
        \"clang\" \"-cc1\" \"-triple\" \"arm64-apple-macosx14.0.0\" \"-target-cpu\" \"apple-m1\"\n";
    let command = clang::Script::parse(script).unwrap().command;
    let line = "clang++ %O -march=apple-m1 --target=arm64-apple-macosx14.0.0 -c %s -o %t";
    assert_eq!(
        (command.line("clang").as_str(), command.version.unwrap().as_str()),
        (line, "17.0.1")
    );
}

#[test]
fn headers_are_copied_as_often_as_the_preprocessor_could_read_them() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("guarded.h", "#ifndef G\n#define G\n#include \"once.h\"\nguarded\n#endif\n"),
        ("once.h", "#pragma once\n#include <guarded.h>\nonce"),
        ("plain.h", "plain\n"),
    ] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let inline = |source: &str, limit: Option<&Path>| {
        let mut inliner = Inliner::new(vec![folder.path().to_owned()], limit);
        String::from_utf8(inliner.inline(source.as_bytes(), Path::new("/none")).unwrap()).unwrap()
    };
    let counts = |source| {
        ["\nguarded\n", "\nonce\n", "plain\n"].map(|own| inline(source, None).matches(own).count())
    };
    assert_eq!(
        counts("#include <guarded.h>\n#include <once.h>\n#include <guarded.h>\n"),
        [1, 1, 0]
    );
    assert_eq!(counts("#if A\n#include <once.h>\n#else\n#include <once.h>\n#endif\n"), [2, 2, 0]);
    assert_eq!(
        counts("#include <plain.h>\n/*\n#include <plain.h>\n*/\n # include \"plain.h\"\n"),
        [0, 0, 2]
    );
    let standard = "#include <vector>\n#if __has_include(<plain.h>) && __has_include(<map>)\n";
    assert_eq!(inline(standard, None), "#include <vector>\n#if 1 && __has_include(<map>)\n");
    assert_eq!(inline("#include <plain.h>\n", Some(Path::new("/none"))), "#include <plain.h>\n");
}
