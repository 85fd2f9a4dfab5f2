"""A worker process: load the study's functions once, then run tasks."""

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
import warnings
from collections.abc import Mapping, MutableSequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from simstudy.errors import InputError, RunError
from simstudy.study.worker.files import FileWatcher, input_digest
from simstudy.study.worker.loading import add_to_path, load_function, users_traceback
from simstudy.study.worker.replicate import KilledCalls, Replicator
from simstudy.study.worker.streams import digest, seed_globals
from simstudy.study.worker.tasks import GENERATOR, Briefing, Outcome, Segment, Task

IDLE = -1
POSITION_BYTES = 24  # three integers that the pool reads: segment, replication, slot
_TIME_BOX = 2.0  # seconds after which a task hands back what it has


def load_objects(briefing: Briefing) -> list[Any]:
    """The functions and values of a study, with the libraries that they import when called."""
    objects = [
        load_function(entry, briefing.folder, briefing.seed)
        if isinstance(entry, str)
        else _unpickle(entry)
        for entry in briefing.objects
    ]
    for name in briefing.imports:
        seed_globals(digest(briefing.seed), 0)
        with contextlib.suppress(Exception):  # the call that needs it will report it
            importlib.import_module(name)
    if briefing.settings:
        filters, errors = pickle.loads(briefing.settings)
        for action, message, category, module, line in reversed(filters):
            warnings.filterwarnings(action, message, category, module, line)
        np.seterr(**errors)
    return objects


def _unpickle(entry: bytes) -> Any:
    value, mentioned = pickle.loads(entry)
    getattr(value, "__globals__", {}).update(mentioned)
    return value


class _Worker:
    def __init__(self, briefing: Briefing, position_file: str) -> None:
        with Path(position_file).open("r+b") as file:
            shared: Any = memoryview(mmap.mmap(file.fileno(), POSITION_BYTES)).cast("q")
        self.position: MutableSequence[int] = shared
        with contextlib.suppress(OSError):  # Windows keeps a file that is open
            Path(position_file).unlink()
        for name, known in briefing.sources.items():
            if input_digest(name, briefing.folder) != known:
                raise RunError(f"{name} was edited during the run. Run the study again.")
        os.chdir(briefing.folder)
        add_to_path(briefing.folder)
        self.watcher = FileWatcher(briefing.folder, set(briefing.sources), briefing.scratch)
        sys.addaudithook(self.watcher.audit)
        self.replicator = Replicator(briefing, load_objects(briefing), self.position)
        self.on_import = self.watcher.collect()
        threadpool_limits(1)  # BLAS sums in another order with more threads
        self.watcher.collect()  # what that opened is not the study's
        self.watcher.slot = lambda: self.position[2]

    def run(self, task: Task, killed: Mapping[int, KilledCalls]) -> list[Outcome]:
        outcomes = []
        # A task that has lost a worker must get past the call that ended it.
        deadline = float("inf") if killed else time.perf_counter() + _TIME_BOX
        for index, segment in enumerate(task.segments):
            self.position[1], self.position[2] = segment.start, GENERATOR
            setup_seconds = self._prepare(segment, again=task.avoid is not None)
            self.position[0] = index
            seconds = deadline - time.perf_counter()
            outcome = self.replicator.run(segment, killed.get(index, {}), seconds)
            self.position[0] = IDLE
            for rows in outcome.rows:
                rows.details.setup_seconds = setup_seconds
            outcome.files = self.watcher.collect()
            outcome.files.reads |= self.on_import.reads
            outcome.files.read_only |= self.on_import.read_only
            outcome.files.writes |= self.on_import.writes
            outcomes.append(outcome)
            if outcome.fault or time.perf_counter() > deadline:
                break
        sys.stdout.flush()  # workers end by being killed
        return outcomes

    def _prepare(self, segment: Segment, again: bool) -> float:
        """Run the scenario's setup, while no timeout applies. Without it no call can succeed."""
        try:
            calls = segment.generator, *segment.methods.values()
            return self.replicator.binder.prepare(calls, again=again)
        except (Exception, SystemExit) as error:
            raise RunError(
                f"The setup failed, so the run stopped:\n\n{users_traceback(error)}"
            ) from None


def serve(
    connection: Connection,
    briefing: Briefing,
    position_file: str,
    parent: int,
    environment: Mapping[str, str | None],
) -> None:
    """Answer each task with its outcomes, or with an error that must stop the run.

    `environment` has the user's own values of the variables that were changed to start Python.
    """
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the driver's to handle
    if hasattr(os, "setpgid"):
        os.setpgid(0, 0)  # the programs that a method starts join this group, and end with it
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # so that they may still print
    for name, value in environment.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    try:
        usual = gc.get_threshold()
        gc.set_threshold(50_000)  # importing makes many objects and little garbage
        worker = _Worker(briefing, position_file)
        gc.freeze()  # or each full collection walks all of them
        gc.set_threshold(*usual)
        while True:
            connection.send(worker.run(*connection.recv()))
    except (EOFError, ConnectionError):
        pass
    except (InputError, RunError) as error:
        connection.send(error)
    except Exception as error:
        connection.send(RunError(f"a worker could not run the study:\n{users_traceback(error)}"))
    threading.Event().wait()  # until it is killed, together with whatever it started


def kill_tree(pid: int) -> None:
    """End a worker and every program that it started."""
    family = []
    with contextlib.suppress(psutil.Error):
        family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    for member in family:
        if member.pid != os.getpid():
            with contextlib.suppress(psutil.Error):
                member.kill()
    # The tree has those that left the worker's group, and the group those that lost their parent.
    if hasattr(os, "killpg"):
        with contextlib.suppress(OSError):
            os.killpg(pid, signal.SIGKILL)


def _end_with(parent: int) -> None:
    """End with the parent, even if that was killed outright."""
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.25)
    kill_tree(os.getpid())
    os._exit(1)
