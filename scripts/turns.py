"""Times commands in turns of half a second, for comparisons that a shared machine's noise would hide.

Such a machine's speed changes by a tenth or more within a minute. Commands that run one after the
other meet different speeds. Commands that take turns meet the same ones. Each has all the cores
during its turn, and its time is the sum of its turns.
"""

from __future__ import annotations

import contextlib
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from measuring import Ran

TURN = 0.5
# The engine cannot be paused, so the first turn is long enough for it to start the containers.
FIRST_TURN = 2.0


@dataclass
class Command:
    words: list[str]
    stdin: str = ""
    statuses: tuple[int, ...] = (0,)


def workers() -> set[int]:
    """Returns the process groups of firstbad's workers. Those in containers are not its children."""
    groups = set()
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if b"\0--worker\0" in file.read_bytes():
                groups.add(os.getpgid(int(file.parent.name)))
    return groups


class Side:
    """A command that runs only during its turns. Creating it gives it the first."""

    def __init__(self, folder: Path, command: Command) -> None:
        self.command, self.seconds = command, 0.0
        self.input, self.output, self.errors = (tempfile.TemporaryFile("w+") for _ in range(3))
        self.input.write(command.stdin)
        self.input.seek(0)
        others, started = workers(), time.perf_counter()
        self.process = subprocess.Popen(
            command.words, cwd=folder, stdin=self.input, stdout=self.output, stderr=self.errors, process_group=0)
        self.ended = os.pidfd_open(self.process.pid)
        select.select([self.ended], [], [], FIRST_TURN)
        self.groups = {self.process.pid} | workers() - others
        self.end_turn(started)

    def take_turn(self) -> None:
        started = time.perf_counter()
        self.send(signal.SIGCONT)
        select.select([self.ended], [], [], TURN)
        self.end_turn(started)

    def end_turn(self, started: float) -> None:
        self.send(signal.SIGSTOP)
        self.seconds += time.perf_counter() - started

    def send(self, number: int) -> None:
        for group in self.groups:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(group, number)

    def result(self) -> Ran:
        os.close(self.ended)
        self.output.seek(0)
        self.errors.seek(0)
        if self.process.returncode not in self.command.statuses:
            sys.exit(f"{self.command.words} exited with {self.process.returncode}:\n{self.errors.read()[-2000:]}")
        return Ran(self.seconds, self.output.read())


def take_turns(folder: Path, commands: Mapping[str, Command], rounds: int) -> dict[str, list[Ran]]:
    results: dict[str, list[Ran]] = {name: [] for name in commands}
    for _ in range(rounds):
        sides: dict[str, Side] = {}
        try:
            for name, command in commands.items():
                sides[name] = Side(folder, command)
            known = workers()
            while waiting := [side for side in sides.values() if side.process.poll() is None]:
                for side in waiting:
                    side.take_turn()
                if workers() - known:
                    sys.exit("a worker started after its side's first turn, so it ran during the others' turns")
        finally:
            # After an interruption, nothing may be left paused.
            for side in sides.values():
                side.send(signal.SIGCONT)
        for name, side in sides.items():
            results[name].append(side.result())
    return results
