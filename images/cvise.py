"""Makes Debian bookworm's cvise quicker on small files, without changing what it tries.

firstbad gives this file to cvise as `sitecustomize.py`, which Python loads before any program.
"""

import multiprocessing
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from pebble.pool import base_pool, process  # type: ignore[import-not-found]

FOLDER = Path(__file__).with_name("running")


class RunningProcesses:
    """Keeps a file for each process that cvise's workers are waiting for, so that cvise can kill it.

    cvise uses a queue for this. It would start a server for that queue in each of its hundreds of
    passes, and connect to the server several times for each candidate.
    """

    def Queue(self) -> "RunningProcesses":
        FOLDER.mkdir(exist_ok=True)
        return self

    def put(self, event: Any) -> None:
        file = FOLDER / str(event.pid)
        if event.type.name == "STARTED":
            file.touch()
        else:
            file.unlink(missing_ok=True)

    def empty(self) -> bool:
        return not any(FOLDER.iterdir())

    def get(self) -> SimpleNamespace:
        """cvise calls this only after it has stopped its workers."""
        file = next(FOLDER.iterdir())
        file.unlink()
        return SimpleNamespace(pid=int(file.name), type=None)


multiprocessing.Manager = RunningProcesses  # type: ignore[assignment]
# Each pass waits this many seconds for its pool of workers to notice that it has been stopped.
base_pool.SLEEP_UNIT = process.SLEEP_UNIT = 0.002
