#!/usr/bin/env python3
"""Times the README's first command on an empty cache, beside that of another commit.

Usage: scripts/first-use-benchmark.py FIRSTBAD OTHER_FIRSTBAD OTHER_CHECKOUT [ROUNDS]

Each binary runs the cases and the matrix of its own checkout. The other binary also runs today's
cases, which shows how much of a gain is firstbad's own. Before each run and at the end, this removes
the images that firstbad has made in the Docker engine.
"""

from __future__ import annotations

import shutil
import sys
import tempfile
from pathlib import Path

from measuring import REPOSITORY, Ran, binary, heading, interleave, ratios, row, run, spread


def first_run(firstbad: str, checkout: Path, cases: Path) -> Ran:
    """Runs the checkout's matrix on the checkout's list of cases, with their texts from `cases`."""
    with tempfile.TemporaryDirectory() as name:
        project = Path(name)
        shutil.copy(checkout / "matrix.yaml", project)
        shutil.copytree(checkout / "cases", project / "cases")
        for case in (project / "cases").glob("*.ll"):
            shutil.copy(cases / case.name, case)
        run(project, firstbad, "cache", "prune", "--images", "--cache", "cache")
        run(project, "sync")
        return run(project, firstbad, "run", "--cache", "cache", statuses=(0, 1))


def main() -> None:
    firstbad = binary(__doc__)
    other, checkout = str(Path(sys.argv[2]).resolve()), Path(sys.argv[3])
    rounds = int(sys.argv[4]) if len(sys.argv) > 4 else 3
    sides = {
        "this commit": lambda: first_run(firstbad, REPOSITORY, REPOSITORY / "cases"),
        "the other commit": lambda: first_run(other, checkout, checkout / "cases"),
        "the other binary, with today's cases": lambda: first_run(other, checkout, REPOSITORY / "cases"),
    }
    results = interleave(sides, rounds)
    # The other binary's image would be used by later runs, and would distort their times.
    with tempfile.TemporaryDirectory() as name:
        run(Path(name), firstbad, "cache", "prune", "--images", "--cache", "cache")
    assert all(" 9 timeout" in ran.output and "broken" not in ran.output for runs in results.values() for ran in runs)
    heading("first run", "seconds", "ratio to the other commit")
    for name, runs in results.items():
        row(name, spread([ran.seconds for ran in runs], 1), spread(ratios(runs, results["the other commit"])))


if __name__ == "__main__":
    main()
