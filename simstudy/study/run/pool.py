"""Keep user code in processes of its own, so that a crash or a hang fails one call alone.

joblib hands tasks to threads, here or on Dask workers. Each thread watches one process, which
writes the call that it is making to a shared file. A pool that the processes shared would lose
every task in hand to one crash, and could not say whose it was.
"""

import contextlib
import os
import re
import struct
import tempfile
import threading
import time
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import psutil
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from simstudy.errors import RunError
from simstudy.study.worker import process as worker
from simstudy.study.worker.replicate import Fatal
from simstudy.study.worker.tasks import GENERATOR, Outcome, Setup, Task

_ONE_THREAD = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")
_ENVIRONMENT = {
    **{f"{library}_NUM_THREADS": "1" for library in _ONE_THREAD},
    "VECLIB_MAXIMUM_THREADS": "1",
    "PYTHONHASHSEED": "0",  # a loop over a set of texts takes the same order in every worker
    "PYTHONSAFEPATH": "1",  # a `random.py` in the working folder must not replace Python's
    "PYTHONFAULTHANDLER": "",
}
Position = tuple[int, int, int]  # segment, replication, slot


class _EndedError(Exception):
    def __init__(self, position: Position, reason: str, timed_out: bool) -> None:
        self.position, self.reason, self.timed_out = position, reason, timed_out


class _Process:
    def __init__(self, setup: Setup) -> None:
        self.timeout = setup.timeout
        handle, self.path = tempfile.mkstemp(prefix="simstudy-")
        self.file = os.fdopen(handle, "r+b", buffering=0)
        self.file.write(struct.pack("3q", worker.IDLE, 0, 0))
        self.executor = ProcessPoolExecutor(1, env=_ENVIRONMENT)
        self.pid: Future[int] = self.executor.submit(os.getpid)
        self.started = self.executor.submit(worker.start, setup, self.path, os.getpid())
        self.started.add_done_callback(self._unlink)

    def _unlink(self, _: object = None) -> None:
        with contextlib.suppress(OSError):  # Windows keeps a file that is open
            Path(self.path).unlink()

    def position(self) -> Any:
        self.file.seek(0)
        return struct.unpack("3q", self.file.read(worker.POSITION_BYTES))

    def run(self, task: Task, fatal: dict[int, Fatal]) -> list[Outcome]:
        try:
            self.started.result()
            future: Future[list[Outcome]] = self.executor.submit(worker.run, task, fatal)
            last, since = None, 0.0
            while self.timeout is not None:
                with contextlib.suppress(TimeoutError):
                    return future.result(min(self.timeout / 10, 0.1))
                if (position := self.position()) != last or position[0] == worker.IDLE:
                    last, since = position, time.monotonic()
                elif time.monotonic() - since > self.timeout * (2 if task.repeat else 1):
                    raise _EndedError(position, f"timed out after {self.timeout:g} s", True)
            return future.result()
        except BrokenProcessPool as error:
            code = re.search(r"exit codes of the workers are \{(.*)\}", str(error))
            reason = f"the worker process died ({code[1]})" if code else "the worker process died"
            raise _EndedError(self.position(), reason, False) from None

    def kill(self) -> None:
        with contextlib.suppress(psutil.Error, BrokenProcessPool, TimeoutError):
            psutil.Process(self.pid.result(0)).kill()
        self.executor.shutdown(kill_workers=True)
        self.file.close()
        self._unlink()


class Supervisor:
    """The worker processes of one run on one machine."""

    def __init__(self, setup: Setup, start: int = 0) -> None:
        self.setup, self.closed = setup, False
        self._lock = threading.Lock()
        self._all = [_Process(setup) for _ in range(start)]
        self._idle = self._all[::-1]

    def run(self, task: Task) -> list[Outcome]:
        fatal: dict[int, Any] = {}
        suspect = None
        while True:
            process = self._take()
            try:
                outcomes = process.run(task, fatal)
                break
            except _EndedError as ended:
                self._discard(process)
                index, replication, slot = ended.position
                # A death must come twice at one call: the first may have come from outside.
                if not ended.timed_out and suspect != ended.position:
                    suspect = ended.position
                elif index == worker.IDLE:
                    raise RunError(f"{ended.reason} while loading the study's code") from None
                else:
                    fatal.setdefault(index, {})[replication, slot] = ended.reason
                    last = task.segments[index]._replace(stop=replication + 1)
                    task = task._replace(segments=[*task.segments[:index], last])
        with self._lock:
            self._idle.append(process)
        for index, calls in fatal.items():
            for _, slot in calls if index < len(outcomes) else ():
                keys = list(task.segments[index].methods)
                outcomes[index].killed.update(keys if slot == GENERATOR else [keys[slot]])
        return outcomes

    def _take(self) -> _Process:
        with self._lock:
            if self.closed:
                raise RunError("the run was stopped")
            if not self._idle:
                self._all.append(_Process(self.setup))
                return self._all[-1]
            return self._idle.pop()

    def _discard(self, process: _Process) -> None:
        with self._lock:
            if self.closed:
                return
            self._all.remove(process)
        process.kill()

    def close(self) -> None:
        with self._lock:
            self.closed = True
        while self._all:
            self._all.pop().kill()
