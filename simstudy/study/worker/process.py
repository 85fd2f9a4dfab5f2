"""Inside a worker process: load the study's functions once, then run tasks."""

import contextlib
import gc
import importlib
import mmap
import os
import pickle
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any

from joblib.externals.loky import process_executor
from threadpoolctl import threadpool_limits

from simstudy.errors import RunError
from simstudy.study.worker.files import (
    Access,
    accessed,
    file_digest,
    is_data,
    modified_since,
    short_name,
)
from simstudy.study.worker.loading import add_to_path, load_function
from simstudy.study.worker.replicate import Fatal, run_segment
from simstudy.study.worker.tasks import GENERATOR, Outcome, Ref, Segment, Setup, Task

IDLE = -1
POSITION_BYTES = 24  # three integers that the supervisor reads: segment, replication, slot
_TIME_BOX = 2.0  # seconds after which a task hands back what it has


def load_objects(setup: Setup) -> list[Any]:
    return [
        load_function(entry, setup.folder) if isinstance(entry, str) else _unpickle(entry)
        for entry in setup.objects
    ]


def _unpickle(entry: bytes) -> Any:
    value, mentioned = pickle.loads(entry)
    getattr(value, "__globals__", {}).update(mentioned)
    return value


class _Worker:
    def __init__(self, setup: Setup, position_file: str) -> None:
        with Path(position_file).open("r+b") as file:
            self.position: Any = memoryview(mmap.mmap(file.fileno(), POSITION_BYTES)).cast("q")
        self.folder = setup.folder
        self.segment: Segment | None = None
        self.spawned = 0.0  # when this segment first started another program
        self.opened: set[tuple[Ref | None, Access]] = set()
        for name, digest in setup.sources.items():
            if file_digest(setup.folder / name) != digest:
                raise RunError(f"{name} was edited during the run. Run the study again.")
        os.chdir(setup.folder)
        add_to_path(setup.folder)
        sys.addaudithook(self._audit)
        self.objects = load_objects(setup)
        for name in setup.imports:
            with contextlib.suppress(Exception):  # the call that needs it will report it
                importlib.import_module(name)
        threadpool_limits(1)  # BLAS sums in another order with more threads

    def _audit(self, event: str, arguments: Any) -> None:
        """Note which files each function opens: they count as its code."""
        if event in ("subprocess.Popen", "os.system"):
            self.spawned = self.spawned or time.time()
        elif found := accessed(event, arguments):
            function = None
            if self.segment is not None:
                slot, calls = self.position[2], list(self.segment.methods.values())
                function = (self.segment.generator if slot == GENERATOR else calls[slot]).function
            self.opened.add((function, found))

    def run(self, task: Task, fatal: dict[int, Fatal]) -> list[Outcome]:
        outcomes, deadline = [], time.perf_counter() + _TIME_BOX
        for index, segment in enumerate(task.segments):
            self.position[1], self.position[2] = segment.start, GENERATOR
            self.position[0], self.segment = index, segment
            outcome = run_segment(
                segment, self.objects, self.position, fatal.get(index, {}),
                float("inf") if fatal else deadline,
                trial=task.trial, repeat=segment.job in task.repeat,
            )  # fmt: skip
            self.position[0], self.segment = IDLE, None
            self._report_files(outcome)
            outcomes.append(outcome)
            if outcome.fault or (time.perf_counter() > deadline and not fatal):
                break
        sys.stdout.flush()  # workers end by being killed
        return outcomes

    def _report_files(self, outcome: Outcome) -> None:
        opened, self.opened = self.opened, set()
        data = [
            (function, short_name(access.path, self.folder), access.writing)
            for function, access in opened
            if is_data(access, self.folder)
        ]
        spawned, self.spawned = self.spawned, 0.0
        outcome.writes = {
            name
            for _, name, writing in data
            if writing or (spawned and modified_since(self.folder / name, spawned))
        }
        for function, name, _ in data:
            if name not in outcome.writes:  # a scratch file is no input
                outcome.reads.setdefault(function, set()).add(name)


_worker: _Worker


def start(setup: Setup, position_file: str, parent: int) -> None:
    global _worker
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the driver's to handle
    threading.Thread(target=_follow, args=(parent,), daemon=True).start()
    # loky would replace a process that grows by 300 MB, and the new one would have no study.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize
    usual = gc.get_threshold()
    gc.set_threshold(50_000)  # importing makes many objects and little garbage
    _worker = _Worker(setup, position_file)
    gc.freeze()  # or each full collection walks all of them
    gc.set_threshold(*usual)


def run(task: Task, fatal: dict[int, Fatal]) -> list[Outcome]:
    return _worker.run(task, fatal)


def _follow(parent: int) -> None:
    """End with the parent, even if that was killed outright."""
    import psutil

    with contextlib.suppress(psutil.Error):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.25)
    os._exit(1)
