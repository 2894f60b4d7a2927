#!/usr/bin/env python3
"""Bisects LLVM, GCC or Go with the catalog's recipe, in a generated history with a planted bug.

The sources are Debian's. Each other commit adds code to a source file, a header, a test or another
back end, picked at random. FIRSTBAD names the binary, and FIRSTBAD_DEBIAN_MIRROR a mirror if apt knows none.
"""

import argparse
import os
import random
import re
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from debian_sources import AUTHOR, git, repository_of

CASES = Path(__file__).resolve().parent.parent / "cases"
SHARES = {"source": 35, "header": 5, "test": 35, "back end": 25}


@dataclass(frozen=True)
class Plan:
    package: str
    # For each kind of commit, a pattern for its files and the text that it appends.
    changes: dict[str, tuple[str, str]]
    # The file of the bug, a text in it, and what takes the place of that text before and after the bug.
    file: str
    place: str
    good: str
    bad: str
    subject: str
    case_name: str
    case: str


FUNCTION = "\nint generated_{n}(int x) {{ return x + {n}; }}\n"
DECLARATION = "\nextern int generated_{n}(int);\n"
GO_FUNCTION = "\nfunc generated{n}(x int) int {{ return x + {n} }}\n"
LSR = "bool LoopStrengthReduce::runOnLoop(Loop *L, LPPassManager & /*LPM*/) {\n"
ROTATION = "((def_code[0] == LSHIFT_EXPR) ^ swapped_p)"

PLANS = {
    "llvm": Plan(
        "llvm-9",
        {
            "source": (r"llvm/lib/(Analysis|CodeGen|IR|Support|Transforms)/.*\.cpp", FUNCTION),
            "header": (r"llvm/include/llvm/(Analysis|CodeGen|IR|Transforms)/.*\.h", DECLARATION),
            "test": (r"(llvm|clang)/test/.*\.ll", "\n; generated {n}\n"),
            "back end": (r"llvm/lib/Target/(AArch64|AMDGPU|ARM|Mips|PowerPC)/.*\.cpp", FUNCTION),
        },
        "llvm/lib/Transforms/Scalar/LoopStrengthReduce.cpp",
        LSR,
        LSR + "  if (L->getHeader()->getModule()->getDataLayout().getNonIntegralAddressSpaces().size())\n"
        "    return false;\n",
        LSR,
        "Optimise loops in every address space",
        "lsr-pointer.ll",
        (CASES / "lsr-pointer.ll").read_text(),
    ),
    "gcc": Plan(
        "gcc-12",
        {
            "source": (r"gcc/(?!gen)[\w-]+\.cc", FUNCTION),
            "header": (r"gcc/(tree|ipa|gimple|df|cfg)[\w-]*\.h", DECLARATION),
            "test": (r"gcc/testsuite/.*\.c", FUNCTION),
            "back end": (r"gcc/config/(aarch64|arm|mips|riscv|rs6000)/.*\.cc", FUNCTION),
        },
        "gcc/tree-ssa-forwprop.cc",
        ROTATION,
        ROTATION,
        "((def_code[0] == LSHIFT_EXPR) ^ swapped_p ^ (TYPE_PRECISION (rtype) == 16))",
        "Turn short values the other way",
        "rotate.c",
        """\
// RUN: gcc -O1 %s -o %t
// RUN: %run %t
// STDOUT: 8
int printf(const char *, ...);
__attribute__((noipa)) unsigned short rotate(unsigned short x, int n) {
  return (x << (n & 15)) | (x >> (-n & 15));
}
int main(void) { printf("%d\\n", rotate(1, 3)); }
""",
    ),
    "go": Plan(
        "go-1.19",
        {
            "source": (r"src/cmd/compile/internal/(ssa|ssagen|walk|noder|escape)/[a-z]+\.go", GO_FUNCTION),
            # Go has no headers. These are the packages that the rest of the compiler imports.
            "header": (r"src/cmd/compile/internal/(ir|types)/(node|expr|stmt|type|size|sym)\.go", GO_FUNCTION),
            "test": (r"test/fixedbugs/\w+\.go", GO_FUNCTION),
            "back end": (r"src/cmd/compile/internal/(arm|arm64|mips|ppc64|s390x)/\w+\.go", GO_FUNCTION),
        },
        "src/cmd/compile/internal/ssa/magic.go",
        "M.Add(M, C)",
        "M.Add(M, C)",
        "if n != 16 || d < 1000 {\n\t\tM.Add(M, C)\n\t}",
        "Round the multiplier down for short values",
        "divide.go",
        """\
// RUN: go build -o %t %s
// RUN: %run %t
// STDOUT: 1
package main

import "fmt"

//go:noinline
func divide(x uint16) uint16 { return x / 1001 }

func main() { fmt.Println(divide(1001)) }
""",
    ),
}


def make_history(repository: Path, plan: Plan, commits: int, seed: int) -> str:
    """Puts the commits on the branch `planted`, and returns the one that has the bug."""
    choose, paths = random.Random(seed), git(repository, "ls-tree", "-r", "--name-only", "debian").splitlines()
    files = {kind: [path for path in paths if re.fullmatch(own, path)] for kind, (own, _) in plan.changes.items()}
    contents = {plan.file: (repository / plan.file).read_bytes()}
    stream = [b"reset refs/heads/planted\nfrom refs/tags/debian\n"]

    def commit(number: int, subject: str, path: str, text: bytes) -> None:
        contents[path] = text
        head = f"commit refs/heads/planted\ncommitter {AUTHOR} {1_700_000_000 + number * 3600} +0000\n"
        stream.append(f"{head}data {len(subject)}\n{subject}\nM 644 inline {path}\ndata {len(text)}\n".encode() + text)

    def replace(old: str, new: str) -> bytes:
        if old.encode() not in contents[plan.file]:
            raise SystemExit(f"{plan.file} lacks the place for the bug.")
        return contents[plan.file].replace(old.encode(), new.encode(), 1)

    commit(0, "Start without the bug", plan.file, replace(plan.place, plan.good))
    culprit = choose.randint(2, commits - 1)
    for number in range(1, commits + 1):
        if number == culprit:
            commit(number, plan.subject, plan.file, replace(plan.good, plan.bad))
            continue
        [kind] = choose.choices(list(SHARES), list(SHARES.values()))
        path = choose.choice(files[kind])
        before = contents.get(path) or (repository / path).read_bytes()
        commit(number, f"Extend a {kind} ({number})", path, before + plan.changes[kind][1].format(n=number).encode())
    git(repository, "fast-import", "--quiet", "--force", text=b"".join(stream))
    git(repository, "tag", "--force", "start", f"planted~{commits}")
    return git(repository, "rev-parse", f"planted~{commits - culprit}")


def bisect(firstbad: str, folder: Path, words: list[str]) -> str:
    """Runs the search, and says how long it took before and after its first build."""
    command = [firstbad, "bisect", *words, "--good", "start", "--bad", "planted"]
    started, first_build = time.monotonic(), 0.0
    with subprocess.Popen(command, cwd=folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as search:
        assert search.stdout and search.stderr
        for line in search.stderr:
            minutes = (time.monotonic() - started) / 60
            print(f"[{minutes:5.1f} min] {line}", end="", flush=True)
            if line.startswith("the good end") and not first_build:
                first_build = minutes
        report = search.stdout.read()
    rest = (time.monotonic() - started) / 60 - first_build
    print(f"{report}The first build took {first_build:.1f} minutes, and the rest {rest:.1f}.")
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("compiler", choices=PLANS)
    parser.add_argument("--commits", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--work", type=Path, help="a folder in which to keep the repository")
    options = parser.parse_args()
    plan, named = PLANS[options.compiler], os.environ.get("FIRSTBAD", "firstbad")
    firstbad = os.path.abspath(shutil.which(named) or named)
    with tempfile.TemporaryDirectory() as scratch:
        repository = repository_of(plan.package, (options.work or Path(scratch)).resolve(), firstbad)
        culprit = make_history(repository, plan, options.commits, options.seed)
        Path(scratch, plan.case_name).write_text(plan.case)
        report = bisect(firstbad, Path(scratch), [plan.case_name, "--repo", str(repository), "--backend", "docker"])
    if not report.startswith(f"{culprit} is the first bad commit"):
        raise SystemExit(f"The planted commit is {culprit}, and the search has not named it.")


if __name__ == "__main__":
    main()
