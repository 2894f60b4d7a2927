#!/usr/bin/env python3
"""Measures `firstbad reduce`: its probes against a file's length, and its results beside those of
llvm-reduce and cvise run by hand.

Usage: scripts/reduce-benchmark.py FIRSTBAD ROUNDS [lengths] [llvm] [table] [clang] [preprocessed]

The last two need cvise on PATH, and the last also g++. By hand, the test is the usual one: the
compiler's output has to hold one line of the crash.
"""

from __future__ import annotations

import json
import random
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from measuring import REPOSITORY, Ran, binary, conda_prefix, heading, interleave, ratios, row, run, spread

ROUNDS = int(sys.argv[2]) if len(sys.argv) > 2 else 3
FILLERS = 396
PICKY = """#!/bin/bash
grep -q ^GUARD "$1" || kill -SEGV $$
! grep -q ^BAD "$1" || { echo 'LLVM ERROR: cannot fold' >&2; kill -ABRT $$; }
"""


def lengths(firstbad: str, work: Path) -> None:
    """Two independent culprits, and a line without which there is another crash."""
    (work / "bin").mkdir()
    (work / "bin/mycc").write_text(PICKY)
    (work / "bin/mycc").chmod(0o755)
    (work / "cases").mkdir()
    toolchain = {"versions": [1], "extensions": ["mc"], "compile": "mycc %s", "sources": [{"path": "bin", "bin": "."}]}
    (work / "matrix.yaml").write_text(json.dumps({"toolchains": {"mycc": toolchain}}))
    rng = random.Random(1)
    heading("lines", "probes of `reduce`", "of `--all-culprits`")
    for length in (64, 640, 6406, 64060):
        lines = [f"statement {number}" for number in range(length)]
        guard, *culprits = rng.sample(range(length), 3)
        for number in culprits:
            lines[number] = f"BAD {number}"
        lines[guard] = "GUARD"
        (work / "cases/a.mc").write_text("\n".join(lines) + "\n")
        reduce = [firstbad, "reduce", "a.mc", "--backend", "local", "-j1", "--rerun", "--json"]
        one, every = (json.loads(run(work, *reduce, *more).output) for more in (["-o", "small.mc"], ["--all-culprits"]))
        assert one["after"]["lines"] == 2
        assert [[quote["line"] - 1 for quote in found] for found in every["culprits"]] == [[n] for n in sorted(culprits)]
        row(f"{length:,}", one["runs"], every["runs"])


def size(text: str) -> str:
    """Of the code alone, since directives are firstbad's own."""
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith((";", "//"))]
    return f"{len(lines):,} lines, {sum(len(line) + 1 for line in lines):,} bytes"


def compare(firstbad: str, work: Path, case: Path, question: list[str], tool: list[str], test: str, result: Path) -> None:
    def signature(file: Path) -> str:
        ran = run(work, firstbad, "run", file, *question, "--json", statuses=(0, 1))
        return str(json.loads(ran.output)["cells"][0]["signature"])

    wanted = signature(case)
    original = case.read_text()
    small, by_lines = work / f"small{case.suffix}", work / f"lines{case.suffix}"
    reduce: list[str | Path] = [firstbad, "reduce", case, *question, "-j2"]
    # This fetches the reducer, which is not to be timed.
    run(work, *reduce, "-o", small)
    (work / "test").write_text(f"#!/bin/bash\n{test}\n")
    (work / "test").chmod(0o755)

    def from_the_start(*command: str | Path) -> Ran:
        case.write_text(original)
        return run(work, *command)

    name = Path(tool[0]).name
    sides = {
        "firstbad": lambda: from_the_start(*reduce, "-o", small, "--rerun"),
        "with `--by-lines`": lambda: from_the_start(*reduce, "-o", by_lines, "--rerun", "--by-lines"),
        name: lambda: from_the_start(*tool),
    }
    results = interleave(sides, ROUNDS)
    heading(f"{case.name}: {size(original)}", "result", "signature", "seconds", f"ratio to {name}")
    for (side, runs), file in zip(results.items(), (small, by_lines, result)):
        kept = "kept" if signature(file) == wanted else "lost"
        row(side, size(file.read_text()), kept, spread([ran.seconds for ran in runs], 1), spread(ratios(runs, results[name])))


def code_of(case: str) -> str:
    return (REPOSITORY / "cases" / case).read_text().split("\n\n", 1)[1]


def llvm(firstbad: str, work: Path, ending: str = "") -> None:
    """lsr-pointer.ll on LLVM 9, among functions that do no harm. The reducer is LLVM 13's on both sides."""
    layout, guilty = code_of("lsr-pointer.ll").split("\n\n", 1)
    filler = [f"define i32 @f{n}(i32 %a) {{\n  %b = add i32 %a, {n}\n  %c = mul i32 %b, %a\n  ret i32 %c\n}}\n" for n in range(FILLERS)]
    case = work / "padded.ll"
    case.write_text("".join([layout, "\n", *filler[:250], guilty, "\n", *filler[250:], ending]))
    opt = conda_prefix(firstbad, "llvm-tools==9.0.1", "opt") / "bin/opt"
    reducer = conda_prefix(firstbad, "llvm-tools==13.0.1", "llvm-reduce") / "bin/llvm-reduce"
    question = ["--versions", "9", "--cmd", "opt -loop-reduce %s -disable-output"]
    test = f'{opt} -loop-reduce "$1" -disable-output 2>&1 | grep -q "non-integral pointers"'
    compare(firstbad, work, case, question, [str(reducer), "--test=./test", case.name], test, work / "reduced.ll")


def table(firstbad: str, work: Path) -> None:
    """The same with a global that refers to every function, so that the crash's output rules out none."""
    entries = ", ".join(f"i32 (i32)* @f{n}" for n in range(FILLERS))
    llvm(firstbad, work, f"@table = global [{FILLERS} x i32 (i32)*] [{entries}]\n")


def clang(firstbad: str, work: Path) -> None:
    """openmp-binding.cpp on clang 17, among functions that do no harm."""
    filler = [f"int f{n}(int a) {{\n  int b = a + {n};\n  return b * a;\n}}\n" for n in range(100)]
    case = work / "padded.cpp"
    case.write_text("".join([*filler[:60], code_of("openmp-binding.cpp"), "\n", *filler[60:]]))
    beside_cvise(firstbad, work, case)


def preprocessed(firstbad: str, work: Path) -> None:
    """openmp-binding.cpp after some of the standard library's headers, as a crash report has it."""
    source = "#include <functional>\n#include <map>\n#include <vector>\n" + code_of("openmp-binding.cpp")
    case = work / "whole.cpp"
    case.write_text(run(work, "g++", "-std=c++17", "-E", "-P", "-xc++", "-", stdin=source).output)
    beside_cvise(firstbad, work, case)


def beside_cvise(firstbad: str, work: Path, case: Path) -> None:
    compiler = conda_prefix(firstbad, "clang==17.0.6", "clang") / "bin/clang"
    options = "-std=c++17 -fopenmp -c"
    question = ["--toolchain", "clang", "--versions", "17", "--cmd", f"clang {options} %s -o %t"]
    test = f'{compiler} {options} {case.name} -o a.o 2>&1 | grep -q "getCanonicalDecl"'
    compare(firstbad, work, case, question, ["cvise", "--n", "2", "--tidy", "./test", case.name], test, case)


def main() -> None:
    firstbad = binary(__doc__)
    parts: dict[str, Callable[[str, Path], None]] = {
        "lengths": lengths, "llvm": llvm, "table": table, "clang": clang, "preprocessed": preprocessed}
    for part in sys.argv[3:] or parts:
        with tempfile.TemporaryDirectory() as name:
            parts[part](firstbad, Path(name))


if __name__ == "__main__":
    main()
