#!/usr/bin/env python3
"""Counts the builds and downloads of `firstbad bisect`, and times it beside `git bisect run`.

Usage: scripts/stages-benchmark.py FIRSTBAD [HISTORIES PER TABLE]

The histories and their compiler are generated. A build sleeps for a second, and downloads come from
loopback. The last table needs Docker's usual socket: its engines are three names for that one.
The benchmark stops if any search gives a wrong answer.
"""

from __future__ import annotations

import io
import json
import os
import random
import statistics
import sys
import tarfile
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from measuring import binary, heading, row, run, spread

BUILD = "sleep 1"
GIT = "`git bisect run`"
TOUCHING_FOLD_C = range(30, 1000, 66)


@dataclass
class Search:
    builds: int
    downloads: int
    seconds: float


def time_of(number: int) -> int:
    """There are 100 commits a day."""
    return 1_600_000_000 + number * 864


class History:
    """A repository whose compiler fails an assertion in fold.c from the culprit on."""

    def __init__(self, folder: Path, last: int, culprit: int) -> None:
        self.folder, self.culprit = folder, culprit
        # The program is the same in every commit, so that its text gives the search no hint.
        self.program = (
            f'#!/bin/bash\n(($(<"${{0%/*}}/number") < {culprit})) && exit\n'
            "echo \"cc: fold.c:12: fold: Assertion \\`sound' failed.\" >&2; kill -ABRT $$\n"
        )
        run(folder, "git", "init", "-b", "main", "mycc")
        self.git("fast-import", stdin="".join(map(self.commit, range(last + 1))))
        self.git("reset", "--hard")
        self.hashes = self.git("rev-list", "--reverse", "main").split()
        (folder / "a.mc").touch()

    def commit(self, number: int) -> str:
        files = {"mycc": self.program, "number": str(number)}
        if number in TOUCHING_FOLD_C:
            files["src/fold.c"] = str(number)
        text = f"commit refs/heads/main\ncommitter generated <generated@example.invalid> {time_of(number)} +0000\ndata 0\n"
        return text + "".join(f"M 100755 inline {name}\ndata {len(data)}\n{data}\n" for name, data in files.items())

    def git(self, *arguments: str, stdin: str = "") -> str:
        return run(self.folder / "mycc", "git", *arguments, stdin=stdin).output

    def archive(self, number: int) -> bytes:
        files = {"mycc": self.program, "number": str(number), "commit": f"#!/bin/sh\necho {self.hashes[number]}\n"}
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as archive:
            for name, data in files.items():
                member = tarfile.TarInfo(f"mycc/bin/{name}")
                member.size, member.mode = len(data), 0o755
                archive.addfile(member, io.BytesIO(data.encode()))
        return packed.getvalue()

    def ask_git(self) -> Search:
        self.git("bisect", "start", self.hashes[-1], self.hashes[0])
        ran = run(self.folder / "mycc", "git", "bisect", "run", "sh", "-c", f"echo built; {BUILD}; ./mycc || exit 1")
        named = self.git("rev-parse", "bisect/bad").strip()
        self.git("bisect", "reset")
        if named != self.hashes[self.culprit]:
            sys.exit(f"git named {named}, not commit {self.culprit}")
        return Search(ran.output.splitlines().count("built"), 0, ran.seconds)

    def ask(self, firstbad: str, stores: list[dict[str, object]], *options: str) -> Search:
        """No search reuses the compilers or the runs of another."""
        recipe = f"{BUILD}; install -D -t $PREFIX/bin mycc number"
        toolchain = {"versions": ["master"], "extensions": ["mc"], "compile": "mycc %s"}
        sources = {"sources": [*stores, {"git": "mycc", "build": recipe}], **({"commit_command": "commit"} if stores else {})}
        (self.folder / "matrix.yaml").write_text(json.dumps({"toolchains": {"mycc": toolchain | sources}}))
        ends = ["--good", self.hashes[0], "--bad", self.hashes[-1]]
        backend = [] if "--engine" in options else ["--backend", "local"]
        with tempfile.TemporaryDirectory(dir=self.folder) as fresh:
            os.environ["FIRSTBAD_CACHE"] = f"{fresh}/cache"
            ran = run(self.folder, firstbad, "bisect", "a.mc", "--json", "--results", fresh, *ends, *backend, *options)
        report = json.loads(ran.output)
        older, newer = (self.hashes.index(report[side]["commit"]) for side in ["last_good", "first_bad"])
        if not older < self.culprit <= newer or (newer - older > 1 and "--no-build" not in options):
            sys.exit(f"firstbad {options} ended at {older} and {newer}, not at commit {self.culprit}")
        return Search(report["builds"], report["downloads"], ran.seconds)


@contextmanager
def generated(last: int, culprit: int) -> Iterator[History]:
    with tempfile.TemporaryDirectory() as folder:
        yield History(Path(folder), last, culprit)


@contextmanager
def published(history: History) -> Iterator[str]:
    """Serves a release every 500 commits, nine of ten daily builds, and each commit. Yields the URL."""
    paths = {f"/commit/{commit}": number for number, commit in enumerate(history.hashes)}
    for number in range(0, len(history.hashes), 100):
        if number % 500 == 0:
            paths[f"/release/{number // 500}.0"] = number
        if number % 1000 != 300:
            paths[time.strftime("/daily/%Y-%m-%d", time.gmtime(time_of(number)))] = number

    class Store(BaseHTTPRequestHandler):
        def do_HEAD(self) -> None:
            self.send_response_only(200 if self.path in paths else 404)
            self.end_headers()

        def do_GET(self) -> None:
            self.do_HEAD()
            if self.path in paths:
                self.wfile.write(history.archive(paths[self.path]))

    with ThreadingHTTPServer(("127.0.0.1", 0), Store) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def with_stores(firstbad: str, rng: random.Random) -> dict[str, Search]:
    with generated(20_000, rng.randrange(1000, 20_000)) as history, published(history) as url:
        releases = [f"{major}.0" for major in range(41)]
        coarse: list[dict[str, object]] = [
            {"url": url + "/release/{version}", "releases": releases},
            {"url": url + "/daily/{date}"},
        ]
        return {
            GIT: history.ask_git(),
            "releases and daily builds": history.ask(firstbad, coarse, "--unguided"),
            "the same, with `--no-build`": history.ask(firstbad, coarse, "--unguided", "--no-build"),
            "downloads of commits too": history.ask(firstbad, [*coarse, {"url": url + "/commit/{commit}"}], "--unguided"),
        }


def with_hints(firstbad: str, rng: random.Random) -> dict[str, Search]:
    others = [number for number in range(1, 1000) if number not in TOUCHING_FOLD_C]
    with generated(999, rng.choice(TOUCHING_FOLD_C)) as right, generated(999, rng.choice(others)) as wrong:
        return {
            GIT: right.ask_git(),
            "the culprit touches the file": right.ask(firstbad, []),
            "it does not": wrong.ask(firstbad, []),
            "`--unguided`": right.ask(firstbad, [], "--unguided"),
        }


def with_engines(firstbad: str, rng: random.Random) -> dict[str, Search]:
    with generated(999, rng.randrange(1, 1000)) as history:
        engines: list[str] = []
        for name in "abc":
            (history.folder / name).symlink_to("/var/run/docker.sock")
            engines += ["--engine", f"unix://{history.folder / name}"]
        return {
            "one engine": history.ask(firstbad, [], "--unguided", *engines[:2]),
            "three engines": history.ask(firstbad, [], "--unguided", *engines),
        }


def print_table(title: str, rounds: int, measure: Callable[[], dict[str, Search]]) -> None:
    """Each time is divided by that of the first row in the same round."""
    searches: dict[str, list[Search]] = defaultdict(list)
    for _ in range(rounds):
        for name, search in measure().items():
            searches[name].append(search)
    first = next(iter(searches.values()))
    heading(title, "builds, mean (most)", "downloads, mean", "seconds, median", "beside the first row")
    for name, own in searches.items():
        builds = [search.builds for search in own]
        row(
            name,
            f"{statistics.mean(builds):.1f} ({max(builds)})",
            f"{statistics.mean(search.downloads for search in own):.1f}",
            f"{statistics.median(search.seconds for search in own):.1f}",
            spread([search.seconds / other.seconds for search, other in zip(own, first)]),
        )


def main() -> None:
    firstbad, rng = binary(__doc__), random.Random(1)
    rounds = int(sys.argv[2]) if len(sys.argv) > 2 else 5
    print_table("20,000 commits", rounds, lambda: with_stores(firstbad, rng))
    print_table("1,000 commits, 15 in the assertion's file", rounds, lambda: with_hints(firstbad, rng))
    print_table("1,000 commits, built in Docker", rounds, lambda: with_engines(firstbad, rng))


if __name__ == "__main__":
    main()
