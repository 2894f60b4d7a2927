#!/usr/bin/env python3
"""Times the README's first command on an empty cache, beside another build of firstbad.

Usage: scripts/first-use-benchmark.py FIRSTBAD OTHER_FIRSTBAD [ROUNDS]

Before each run, this removes the images that firstbad has made in the Docker engine.
"""

from __future__ import annotations

import shutil
import sys
import tempfile
from pathlib import Path

from measuring import REPOSITORY, Ran, binary, heading, interleave, ratios, row, run, spread


def first_run(firstbad: str) -> Ran:
    with tempfile.TemporaryDirectory() as name:
        project = Path(name)
        shutil.copy(REPOSITORY / "matrix.yaml", project)
        shutil.copytree(REPOSITORY / "cases", project / "cases")
        run(project, firstbad, "cache", "prune", "--images", "--cache", "cache")
        run(project, "sync")
        return run(project, firstbad, "run", "--cache", "cache")


def main() -> None:
    firstbad, other = binary(__doc__), str(Path(sys.argv[2]).resolve())
    rounds = int(sys.argv[3]) if len(sys.argv) > 3 else 3
    results = interleave({"firstbad": lambda: first_run(firstbad), "the other": lambda: first_run(other)}, rounds)
    heading("first run", "seconds", "ratio")
    for name, runs in results.items():
        row(name, spread([ran.seconds for ran in runs], 1), spread(ratios(runs, results["firstbad"])))


if __name__ == "__main__":
    main()
