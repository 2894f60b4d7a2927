#!/usr/bin/env python3
"""Runs clang 14's Sema tests, unchanged, through lit and through firstbad.

Usage: scripts/clang-comparison.py FIRSTBAD

The tests and lit come from Debian's source package, and lit defines clang's substitutions itself.
It exits 1 if the two agree on less than 95% of the tests, or if firstbad gives another verdict.
"""

from __future__ import annotations

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

from measuring import as_lit_says, binary, conda_prefix, heading, llvm_source, row, run

TARGETS = "aarch64 amdgpu arm bpf hexagon lanai mips msp430 nvptx powerpc riscv sparc systemz webassembly x86 xcore"

CONFIG = """\
import lit.formats, lit.llvm
config.name = 'Sema'
config.test_format = lit.formats.ShTest(execute_external=False)
config.suffixes = ['.c', '.cc', '.cpp', '.cxx', '.i', '.m', '.mm', '.cu', '.cl', '.s', '.S', '.test']
config.excludes = ['Inputs']
config.test_exec_root = {output!r}
config.host_triple = config.target_triple = 'x86_64-unknown-linux-gnu'
config.llvm_tools_dir = config.clang_tools_dir = config.lit_tools_dir = {clang!r}
config.llvm_shlib_dir = config.llvm_libs_dir = config.llvm_plugin_ext = ''
config.environment['PATH'] = {tools!r} + ':/usr/bin:/bin'
lit.llvm.initialize(lit_config, config)
lit.llvm.llvm_config.use_clang()
config.available_features.update(name + '-registered-target' for name in {targets!r}.split())
config.available_features.update(['clang-driver', 'crash-recovery', 'default_triple', 'staticanalyzer'])
"""


def main() -> None:
    firstbad = binary(__doc__)
    llvm = conda_prefix(firstbad, "llvmdev==14.0.6", "opt")
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        source = llvm_source(firstbad, work, "llvm/utils/lit", "clang/test/Sema")
        suite = work / "clang/test/Sema"
        (work / "matrix.yaml").write_text(json.dumps({"toolchains": {"clang": {"versions": [14]}}, "cases": str(suite)}))
        ours = run(work, firstbad, "run", "-j2", "--json", statuses=(0, 1, 2, 3))
        where = run(work, firstbad, "shell", "enum.c", stdin="type -aP clang | tail -n 1").output.strip()
        tools = f"{llvm}/libexec/llvm"
        config = CONFIG.format(output=str(work / "output"), clang=str(Path(where).parent), tools=tools, targets=TARGETS)
        (suite.parent / "lit.cfg.py").write_text(config)
        run(work, sys.executable, source / "utils/lit/lit.py", "-j2", "-q", "-o", "lit.json", suite, statuses=(0, 1))
        tests = json.loads((work / "lit.json").read_text())["tests"]

    wanted = {test["name"].split("Sema/", 1)[1]: test["code"] for test in tests}
    recorded = json.loads(ours.output)
    found = {cell["case"]: as_lit_says(cell) for cell in recorded["cells"]}
    for message in recorded.get("unreadable", []):
        path, _, cause = message.partition(": ")
        found[path.split("Sema/", 1)[1]] = f"broken: {cause}"
    heading("runner", "results")
    for side, results in [("lit", wanted), ("firstbad", found)]:
        counts = Counter(code.partition(":")[0] for code in results.values())
        row(side, ", ".join(f"{count:,} {code}" for code, count in counts.most_common()))
    different = sorted(test for test in wanted.keys() | found.keys() if wanted.get(test) != found.get(test))
    print(f"\nThey agree on {len(wanted) - len(different):,} of {len(wanted):,} tests.")
    for test in different:
        print(f"{test}: lit {wanted.get(test)}, firstbad {found.get(test)}")
    is_wrong = any(not found.get(test, "").startswith("broken") for test in different)
    sys.exit(is_wrong or len(different) > len(wanted) / 20)


if __name__ == "__main__":
    main()
