"""Hand tasks to joblib's Dask backend. The user's files travel with them."""

import multiprocessing
import os
import pickle
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from distributed import Client, WorkerPlugin
from joblib import parallel_config

from simstudy.errors import InputError, RunError
from simstudy.study.run.backend import dispatch
from simstudy.study.run.pool import Supervisor
from simstudy.study.run.provenance import library_versions
from simstudy.study.worker.tasks import Outcome, Setup, Task

MAX_SHIPPED_BYTES = 500_000_000
_supervisors: dict[str, Supervisor] = {}  # on each Dask worker, by run


class _Study(WorkerPlugin):  # type: ignore[misc]
    """Unpacks the study on every worker, also on one that joins later."""

    def __init__(self, setup: Setup, files: Iterable[str]) -> None:
        self.name, self.study = f"simstudy-{uuid.uuid4().hex}", setup
        # A file named by an absolute path is opened by that path, so a copy would not be found.
        paths = [(setup.folder / name).resolve() for name in files if not Path(name).is_absolute()]
        paths = [path for path in paths if path.is_file()]
        if (size := sum(path.stat().st_size for path in paths)) > MAX_SHIPPED_BYTES:
            raise InputError(
                f"the study's files take {size:,} bytes, and at most {MAX_SHIPPED_BYTES:,} travel "
                "to a cluster. Put large files on the workers and name them by absolute paths."
            )
        root = Path(os.path.commonpath([setup.folder, *(path.parent for path in paths)]))
        self.folder = setup.folder.relative_to(root).as_posix()
        self.files = {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}

    def setup(self, worker: Any) -> None:
        self.scratch = tempfile.TemporaryDirectory(dir=worker.local_directory)
        root = Path(self.scratch.name).resolve()
        (root / self.folder).mkdir(parents=True, exist_ok=True)
        for name, content in self.files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)
        multiprocessing.current_process().daemon = False  # a daemon may not start processes
        _supervisors[self.name] = Supervisor(self.study._replace(folder=root / self.folder))

    def teardown(self, worker: Any) -> None:
        if supervisor := _supervisors.pop(self.name, None):
            supervisor.close()
            self.scratch.cleanup()


def _run(name: str, task: bytes) -> list[Outcome]:
    outcomes = _supervisors[name].run(pickle.loads(task))
    for outcome in outcomes:
        outcome.versions = library_versions(*_supervisors[name].setup.libraries)
    return outcomes


class Cluster:
    def __init__(self, address: str, say: Callable[[str], None]) -> None:
        try:
            self._client = Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise RunError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self._say, self._name = say, ""

    @property
    def workers(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def send(self, setup: Setup, files: Iterable[str]) -> None:
        plugin = _Study(setup, files)
        if not self._client.nthreads():
            self._say("Waiting for a Dask worker to join.")
            self._client.wait_for_workers(1)
        self._name = plugin.name
        try:
            self._client.register_plugin(plugin)
        except ImportError as error:
            raise RunError(f"install simstudy on the scheduler and the workers: {error}") from None

    def map(self, tasks: Iterable[Task]) -> Iterator[Outcome]:
        # As bytes, which joblib sends with the task. It would scatter a large object to one
        # worker, and wait for ever if that worker were lost.
        packed = (pickle.dumps(task) for task in tasks)
        # Enough in hand to feed workers that join later, as they do under a job queue.
        ahead = max(4 * self.workers, 64)
        try:
            with parallel_config(backend="dask", client=self._client, wait_for_workers_timeout=0):
                yield from dispatch(
                    partial(_run, self._name), packed, n_jobs=-1, pre_dispatch=ahead
                )
        except (OSError, TimeoutError) as error:
            raise RunError(f"the Dask cluster failed: {error}. Run again to resume.") from None

    def close(self) -> None:
        with suppress(Exception):  # the scheduler may be what failed
            if self._name:
                self._client.unregister_worker_plugin(self._name)
        self._client.close(timeout=2)
