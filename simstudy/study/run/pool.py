"""Keep user code in processes of its own, so that a crash or a hang fails one call alone.

joblib hands tasks to threads. Each thread watches one process, which writes the call that it is
making to a shared file. A queue that the processes shared would lose every task in hand to one
crash, and could not say whose it was.
"""

import os
import signal
import struct
import tempfile
import threading
import time
import uuid
import warnings
from collections.abc import Iterable, Iterator
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed
from joblib.externals.loky.backend import get_context

from simstudy.errors import RunError
from simstudy.store.rows import CRASHED
from simstudy.study.worker.process import IDLE, POSITION_BYTES, kill_tree, serve
from simstudy.study.worker.replicate import Killed
from simstudy.study.worker.tasks import Briefing, Outcome, Task

# The workers fill the cores, and a library that used several threads would sum in another order.
_LIBRARIES = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")
_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in _LIBRARIES} | {"VECLIB_MAXIMUM_THREADS": "1"}
# Python reads these as it starts. The worker then puts the user's own values back.
_AT_START = {
    "PYTHONHASHSEED": "0",  # a loop over a set of texts takes the same order in every worker
    "PYTHONSAFEPATH": "1",  # a `random.py` in the working folder must not replace Python's
    "PYTHONFAULTHANDLER": "",
}
Position = tuple[int, int, int]  # segment, replication, slot


class _EndedError(Exception):
    def __init__(self, position: Position, killed: Killed) -> None:
        self.position, self.killed = position, killed


class _Process:
    def __init__(self, briefing: Briefing) -> None:
        self.name, self.timeout = uuid.uuid4().hex, briefing.timeout
        handle, self.path = tempfile.mkstemp(prefix="simstudy-")
        self.file = os.fdopen(handle, "r+b", buffering=0)
        self.file.write(struct.pack("3q", IDLE, 0, 0))
        self.connection, theirs = Pipe()
        usual = {name: os.environ.get(name) for name in _AT_START}
        arguments = theirs, briefing, self.path, os.getpid(), usual
        context = get_context("loky")  # unlike `spawn`, it does not run the user's script again
        self.process = context.Process(target=serve, args=arguments, env=_ONE_THREAD | _AT_START)
        self.process.start()
        theirs.close()

    def position(self) -> Any:
        self.file.seek(0)
        return struct.unpack("3q", self.file.read(POSITION_BYTES))

    def run(self, task: Task, killed: dict[int, Any]) -> list[Outcome]:
        try:
            self.connection.send((task, killed))
            self._wait()
            answer: list[Outcome] | Exception = self.connection.recv()
        except (EOFError, OSError):
            raise _EndedError(self.position(), Killed(self._death(), CRASHED)) from None
        if isinstance(answer, Exception):
            raise answer
        for outcome in answer:
            outcome.worker = self.name
        return answer

    def _wait(self) -> None:
        last, since = None, 0.0
        while not self.connection.poll(min((self.timeout or 1) / 10, 0.1)):
            if self.process.exitcode is not None:  # a program that it started holds the pipe
                raise EOFError
            if (position := self.position()) != last or position[0] == IDLE:
                last, since = position, time.monotonic()
            elif self.timeout and time.monotonic() - since > self.timeout:
                message = f"timed out after {self.timeout:g} s"
                raise _EndedError(position, Killed(message, self.timeout))

    def _death(self) -> str:
        for _ in range(200):
            if (code := self.process.exitcode) is not None:
                cause = f"{signal.Signals(-code).name}({code})" if code < 0 else f"EXIT({code})"
                return f"the worker process died ({cause})"
            time.sleep(0.01)
        return "the worker process died"

    def kill(self) -> None:
        kill_tree(self.process.pid)
        self.process.join(5)
        self.file.close()
        Path(self.path).unlink(missing_ok=True)


class Pool:
    """The worker processes of one run on one machine. They start when they are first needed."""

    def __init__(self, briefing: Briefing) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="simstudy-", ignore_cleanup_errors=True)
        self.briefing, self._closed = briefing._replace(scratch=Path(self._scratch.name)), False
        self._change = threading.Condition()
        self._all: list[_Process] = []
        self._idle: list[_Process] = []
        self._most: float = float("inf")

    @property
    def size(self) -> int:
        return len(self._all)

    def start(self, count: int) -> None:
        """See that this many processes are loading the study."""
        with self._change:
            while len(self._all) < count:
                self._all.append(_Process(self.briefing))
                self._idle.insert(0, self._all[-1])

    def map(self, tasks: Iterable[Task], workers: int) -> Iterator[list[Outcome]]:
        """Run tasks, at most `workers` at a time, and give their outcomes as they finish."""
        self._most = max(workers, 2)  # a task that avoids a process needs another
        parallel = Parallel(workers, "threading", return_as="generator_unordered", batch_size=1)
        results = parallel(delayed(self.run)(task) for task in tasks)
        try:
            yield from (outcomes for outcomes in results)
        finally:
            with warnings.catch_warnings(action="ignore"):
                results.close()  # joblib warns of the tasks that an early exit leaves

    def run(self, task: Task) -> list[Outcome]:
        """Run one task. If a call ends its process, go on in another without that call."""
        killed: dict[int, Any] = {}
        suspect = None
        while True:
            process = self._take(task.avoid)
            try:
                outcomes = process.run(task, killed)
                break
            except _EndedError as ended:
                self._discard(process)
                index, replication, slot = ended.position
                # A death must come twice at one call: the first may have come from outside.
                if ended.killed.limit == CRASHED and suspect != ended.position:
                    suspect = ended.position
                elif index == IDLE:
                    raise RunError(
                        f"{ended.killed.message} while loading the study's code"
                    ) from None
                else:
                    killed.setdefault(index, {})[replication, slot] = ended.killed
                    last = task.segments[index]._replace(stop=replication + 1)
                    task = task._replace(segments=[*task.segments[:index], last])
        with self._change:
            self._idle.append(process)
            self._change.notify_all()
        return outcomes

    def _take(self, avoid: str | None) -> _Process:
        with self._change:
            while not self._closed:
                if free := [process for process in self._idle if process.name != avoid]:
                    self._idle.remove(free[-1])
                    return free[-1]
                if len(self._all) < self._most:
                    self.start(len(self._all) + 1)
                else:
                    self._change.wait()
        raise RunError("the run was stopped")

    def _discard(self, process: _Process) -> None:
        with self._change:
            if self._closed:
                return
            self._all.remove(process)
            self._change.notify_all()
        process.kill()

    def close(self) -> None:
        with self._change:
            self._closed = True
            self._change.notify_all()
        while self._all:
            self._all.pop().kill()
        self._scratch.cleanup()
