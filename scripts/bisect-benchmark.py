#!/usr/bin/env python3
"""Sets `firstbad bisect` beside `git bisect run` on the same generated histories.

Usage: scripts/bisect-benchmark.py FIRSTBAD [HISTORIES PER KIND]

An answer is right if it names the culprit, or if it says what cannot be known where that is so.
It is wrong if it names another commit, or a range without the culprit.
"""

from __future__ import annotations

import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

LENGTH = 256
PASS = "true"
BUG = "echo \"cc: fold.c:$LINENO: fold: Assertion \\`sound' failed.\" >&2; kill -ABRT $$"
UNBUILDABLE = "("
TROUBLES = {
    "stretch that does not build": UNBUILDABLE,
    "another crash on the way": "kill -SEGV $$",
    "refused flag on the way": "echo 'error: unknown flag' >&2; exit 1",
}
KINDS = ["plain", *TROUBLES, "culprit does not build", "fails on 30% of runs", "bad end passes"]

MATRIX = """\
toolchains:
  mycc:
    versions: [master]
    extensions: [mc]
    compile: mycc %s
    sources: [{git: repository, build: "bash -n mycc; install -D mycc $PREFIX/bin/mycc"}]
"""

# Both scripts skip what does not build. The careful one also skips any other failure.
BUILD = "echo >> ../builds; bash -n mycc 2>/dev/null || exit 125\n"
SCRIPTS = {
    "usual script": BUILD + "./mycc || exit 1",
    "careful script": BUILD + 'said=$(./mycc 2>&1) && exit 0; [[ $said == *sound* ]] && exit 1; exit 125',
}


@dataclass
class History:
    compilers: list[str]
    # The commits that a right answer names: one, a range, or none at all.
    answer: set[int]
    culprit: int | None


def generate(kind: str, rng: random.Random) -> History:
    culprit = rng.randrange(10, LENGTH - 10)
    bug = f"((SRANDOM % 10 >= 3)) || {{ {BUG}; }}" if "30%" in kind else BUG
    compilers = [PASS] * culprit + [bug] * (LENGTH - culprit)
    if kind == "bad end passes":
        return History([PASS] * LENGTH, set(), None)
    if kind == "culprit does not build":
        compilers[culprit - 1 : culprit + 2] = [UNBUILDABLE] * 3
        return History(compilers, set(range(culprit - 1, culprit + 3)), culprit)
    if kind in TROUBLES:
        width = LENGTH * 3 // 10
        starts = [n for n in range(1, LENGTH - width) if n > culprit or n + width < culprit]
        start = rng.choice(starts)
        compilers[start : start + width] = [TROUBLES[kind]] * width
    return History(compilers, {culprit}, culprit)


def run(folder: Path, *command: str, stdin: str = "") -> str:
    env = {**os.environ, "FIRSTBAD_CACHE": str(folder / "cache")}
    done = subprocess.run(command, cwd=folder, env=env, input=stdin, capture_output=True, text=True)
    return done.stdout


def make_project(folder: Path, history: History) -> list[str]:
    """Returns the hashes of the commits, oldest first."""
    stream = ""
    for number, compiler in enumerate(history.compilers):
        script = f"#!/bin/bash\n# {number}\n{compiler}\n"
        stream += f"commit refs/heads/main\ncommitter generated <generated@example.invalid> {number} +0000\n"
        stream += f"data 0\nM 100755 inline mycc\ndata {len(script)}\n{script}\n"
    run(folder, "git", "init", "-b", "main", "repository")
    run(folder / "repository", "git", "fast-import", stdin=stream)
    run(folder / "repository", "git", "reset", "--hard")
    (folder / "matrix.yaml").write_text(MATRIX)
    (folder / "cases").mkdir()
    (folder / "cases/a.mc").touch()
    return run(folder / "repository", "git", "rev-list", "--reverse", "main").split()


def ask_firstbad(firstbad: str, folder: Path, hashes: list[str]) -> tuple[list[str], int]:
    ends = ["--good", hashes[0], "--bad", hashes[-1]]
    # The culprit adds the assertion's text, so a guided search would be handed the answer.
    report = json.loads(run(folder, firstbad, "bisect", "a.mc", "--backend", "local", "--json", "--unguided", *ends))
    return report["candidates"], report["builds"]


def ask_git(script: str, folder: Path, hashes: list[str]) -> tuple[list[str], int]:
    repository = folder / "repository"
    (folder / "builds").write_text("")
    run(repository, "git", "bisect", "start", hashes[-1], hashes[0])
    output = run(repository, "git", "bisect", "run", "bash", "-c", script)
    run(repository, "git", "bisect", "reset")
    named = re.findall(r"^([0-9a-f]{40})(?: is the first '?bad'? commit)?$", output, re.MULTILINE)
    return named, len((folder / "builds").read_text())


def grade(history: History, named: set[int]) -> str:
    if named == history.answer:
        return "right"
    return "vague" if not named or history.culprit in named else "wrong"


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    firstbad = str(Path(sys.argv[1]).resolve())
    count = int(sys.argv[2]) if len(sys.argv) > 2 else 5
    rng = random.Random(1)
    sides = ["firstbad", *SCRIPTS]
    print(f"| history | {' | '.join(sides)} |\n|{' --- |' * (len(sides) + 1)}")
    for kind in KINDS:
        scores: dict[str, Counter[str]] = {side: Counter() for side in sides}
        for _ in range(count):
            history = generate(kind, rng)
            with tempfile.TemporaryDirectory() as name:
                folder = Path(name)
                hashes = make_project(folder, history)
                answers = {side: ask_git(script, folder, hashes) for side, script in SCRIPTS.items()}
                answers["firstbad"] = ask_firstbad(firstbad, folder, hashes)
            for side, (named, builds) in answers.items():
                scores[side][grade(history, {hashes.index(commit) for commit in named})] += 1
                scores[side]["builds"] += builds
        cells = (f"{s['right']} right, {s['wrong']} wrong, {s['builds'] / count:.0f} builds" for s in scores.values())
        print(f"| {kind} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
