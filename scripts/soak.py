#!/usr/bin/env python3
"""Kills a cold run with SIGKILL at seeded moments, and checks the run that follows each kill.

Usage: scripts/soak.py FIRSTBAD [KILLS [SEED]]

The grid has a generated compiler that is downloaded slowly, one that is built from git, and cases
that pass, crash and go wrong. Kills alternate between the backends. After each, the next run has to
give the cells of an undisturbed one, reuse all that was recorded, and leave nothing of the dead one.
"""

from __future__ import annotations

import http.server
import json
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from measuring import binary, run

COMPILER = '#!/bin/bash\n[[ $1 == --version ]] || { sleep 0.03; source "$1"; }\n'
CASES = ["true", "kill -SEGV $$", "# STDOUT: 1\necho 2", "echo 'error: no' >&2; exit 1", "seq 30000"]
MATRIX = """\
toolchains:
  mycc:
    versions: [1, master]
    extensions: [mc]
    smoke: mycc --version
    compile: mycc %s %O
    sources:
      - {{url: "http://127.0.0.1:{port}/mycc.tar", when: version == 1}}
      - git: mycc
        build: mkdir $PREFIX/bin; head -n 1 bin/mycc >$PREFIX/bin/mycc; sleep 0.4; install bin/mycc $PREFIX/bin
opt: [O0, O2]
"""


def serve_slowly(archive: bytes) -> int:
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.send_header("Content-Length", str(len(archive)))
            self.end_headers()
            for start in range(0, len(archive), 1024):
                self.wfile.write(archive[start : start + 1024])
                time.sleep(0.04)

        def log_message(self, format: str, *arguments: object) -> None:
            pass

    class Server(http.server.ThreadingHTTPServer):
        def handle_error(self, request: object, client_address: object) -> None:
            """A killed client breaks the pipe."""

    server = Server(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port


def make_project(work: Path) -> None:
    (work / "mycc/bin").mkdir(parents=True)
    (work / "mycc/bin/mycc").write_text(COMPILER)
    (work / "mycc/bin/mycc").chmod(0o755)
    run(work / "mycc", "tar", "-cf", "../mycc.tar", ".")
    run(work / "mycc", "sh", "-c", "git init && git add . && git -c user.name=generated -c user.email=generated@example.invalid commit -m mycc")
    (work / "matrix.yaml").write_text(MATRIX.format(port=serve_slowly((work / "mycc.tar").read_bytes())))
    (work / "cases").mkdir()
    for number, source in enumerate(CASES * 2):
        (work / f"cases/{number}.mc").write_text(f"{source}\n")


def recorded_cells(store: Path) -> int:
    if not store.exists():
        return 0
    with closing(sqlite3.connect(store)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        has_tables = connection.execute("PRAGMA user_version").fetchone() != (0,)
        return int(connection.execute("SELECT count(*) FROM cells").fetchone()[0]) if has_tables else 0


def leftovers(work: Path, pid: int) -> list[str]:
    containers = run(work, "docker", "ps", "-aq", "--filter", f"label=firstbad.pid={pid}").output.split()
    processes = run(work, "pgrep", "-f", str(work), statuses=(0, 1)).output.split()
    return [*containers, *processes, *map(str, (work / "cache/scratch").iterdir())]


def main() -> None:
    firstbad = binary(__doc__)
    kills = int(sys.argv[2]) if len(sys.argv) > 2 else 100
    rng = random.Random(int(sys.argv[3]) if len(sys.argv) > 3 else 1)
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        make_project(work)

        def command(backend: str) -> list[str]:
            return [firstbad, "run", "--json", "-j2", "--cache", "cache", "--backend", backend]

        def finish(backend: str) -> tuple[list[object], int, float]:
            ran = run(work, *command(backend), statuses=(1,))
            cells = json.loads(ran.output)["cells"]
            verdicts = [[cell[key] for key in ("case", "version", "opt", "outcome", "signature")] for cell in cells]
            return list(verdicts), sum(cell["cached"] for cell in cells), ran.seconds

        def make_cold() -> None:
            for folder in ("cache", "results"):
                shutil.rmtree(work / folder, ignore_errors=True)

        finish("docker")  # Makes the images, which outlast the cache.
        undisturbed = {}
        for backend in ("local", "docker"):
            make_cold()
            undisturbed[backend] = finish(backend)
        stages: Counter[str] = Counter()
        for number in range(kills):
            backend = ("local", "docker")[number % 2]
            wanted, _, seconds = undisturbed[backend]
            make_cold()
            moment = rng.random() * seconds
            victim = subprocess.Popen(command(backend), cwd=work, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            time.sleep(moment)
            victim.kill()
            victim.wait()
            recorded = recorded_cells(work / "results/firstbad.sqlite")
            found, reused, _ = finish(backend)
            place = f"kill {number}, on {backend} at {moment:.3f} s"
            assert found == wanted, f"{place}: {found}"
            assert reused >= recorded, f"{place}: {reused} of {recorded} cells were reused"
            assert not (left := leftovers(work, victim.pid)), f"{place}: {left}"
            stages["before any cell" if recorded == 0 else "among the cells" if recorded < len(wanted) else "after them"] += 1
        print(f"{kills} kills, {dict(stages)}: each resumed grid equals the undisturbed one.")


if __name__ == "__main__":
    main()
