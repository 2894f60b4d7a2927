#!/usr/bin/env python3
"""Builds compilers from Debian's sources with the catalog's recipes, in Docker, and runs a case on each.

FIRSTBAD names the binary, and FIRSTBAD_DEBIAN_MIRROR a mirror if apt knows none. The last line of each
build's log in the cache says how long it took.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from debian_sources import repository_of


@dataclass(frozen=True)
class Check:
    package: str
    case_name: str
    case: str
    options: tuple[str, ...] = ()
    matrix: str = ""


IR = """\
; RUN: opt -O1 -S %s | grep 'ret i32 42'
define i32 @answer() {
  %sum = add i32 40, 2
  ret i32 %sum
}
"""
GO = """\
// RUN: go build -o %t %s && %run %t
// STDOUT: 42
package main
import "fmt"
func main() { fmt.Println(6 * 7) }
"""
C = """\
// RUN: {} -O1 %s -o %t && %run %t
// STDOUT: 42
#include <stdio.h>
int main(void) {{ printf("%d\\n", 6 * 7); }}
"""
FORTRAN = """\
! RUN: gfortran -O1 -S %s -o - | grep '$42'
integer function answer()
  answer = 6 * 7
end
"""
D = """\
// RUN: ldc2 -O1 %s -of=%t && %run %t
// STDOUT: 42
import std.stdio;
void main() { writeln(6 * 7); }
"""
KERNEL = """\
; RUN: llvm-as %s -o %t.bc && llvm-spirv -spirv-text %t.bc -o - | grep EntryPoint
target triple = "spir64"
define spir_kernel void @main() { ret void }
"""
TABLE = """\
// RUN: mlir-tblgen --print-records %s | grep 'value = 42'
def answer { int value = !add(40, 2); }
"""
# The catalog's own checks would have the recipe build mlir-opt as well.
TBLGEN_ALONE = """\
opt: [O0]
toolchains:
  mlir:
    versions: [master]
    smoke: mlir-tblgen --version
    version_command: mlir-tblgen --version
    assertions_command: exit 2
"""
ASSERTS = ("--only", "asserts")

CHECKS = {
    "llvm-9": Check("llvm-9", "answer.ll", IR),
    "llvm-22": Check("llvm-22", "answer.ll", IR),
    "clang-9": Check("llvm-9", "answer.c", C.format("clang")),
    "mlir-22": Check("llvm-22", "answer.mlir", TABLE, matrix=TBLGEN_ALONE),
    "gcc-12": Check("gcc-12", "answer.c", C.format("gcc")),
    "gfortran-12": Check("gcc-12", "answer.f90", FORTRAN),
    "go-1.15": Check("go-1.15", "answer.go", GO),
    "go-1.24": Check("go-1.24", "answer.go", GO, ASSERTS),
    "ldc-1.30": Check("ldc-1.30", "answer.d", D),
    "spirv-19": Check("spirv-19", "kernel.ll", KERNEL, ASSERTS),
}


def passes(check: Check, work: Path, firstbad: str) -> bool:
    repository = repository_of(check.package, work, firstbad)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, check.case_name).write_text(check.case)
        if check.matrix:
            Path(folder, "matrix.yaml").write_text(check.matrix)
        words = [check.case_name, "--repo", str(repository), "--rev", "debian", "--backend", "docker", *check.options]
        return subprocess.run([firstbad, "run", *words], cwd=folder, check=False).returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=CHECKS)
    parser.add_argument("--work", type=Path, help="a folder in which to keep the repositories")
    options, named = parser.parse_args(), os.environ.get("FIRSTBAD", "firstbad")
    firstbad = os.path.abspath(shutil.which(named) or named)
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.work or Path(scratch)).resolve()
        failed = [name for name in options.names if not passes(CHECKS[name], work, firstbad)]
    if failed:
        raise SystemExit(f"These did not pass: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
