"""Hand tasks to a Dask cluster. The user's files travel with them."""

import multiprocessing
import os
import pickle
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from distributed import Client, WorkerPlugin, as_completed

from simstudy.errors import InputError, RunError
from simstudy.study.plan.named_files import files_beside, files_matching
from simstudy.study.plan.plan import Plan
from simstudy.study.run.pool import Pool
from simstudy.study.run.provenance import library_versions
from simstudy.study.worker.files import short_name
from simstudy.study.worker.tasks import Briefing, Outcome, Task

MAX_SHIPPED_BYTES = 500_000_000
_MOST_LIKELY_BYTES = 50_000_000
_pools: dict[str, Pool] = {}  # on each Dask worker, by run


class _Study(WorkerPlugin):  # type: ignore[misc]
    """Unpacks the study on every worker, also on one that joins later."""

    def __init__(self, briefing: Briefing, files: Iterable[str]) -> None:
        self.name, self.study = f"simstudy-{uuid.uuid4().hex}", briefing
        # A file named by an absolute path is opened by that path, so a copy would not be found.
        paths = [(briefing.folder / name).resolve() for name in files if _can_travel(name)]
        paths = [path for path in paths if path.is_file()]
        if (size := sum(path.stat().st_size for path in paths)) > MAX_SHIPPED_BYTES:
            raise InputError(
                f"the study's files take {size:,} bytes, and at most {MAX_SHIPPED_BYTES:,} travel "
                "to a cluster. Put large files on the workers and name them by absolute paths."
            )
        root = Path(os.path.commonpath([briefing.folder, *(path.parent for path in paths)]))
        self.folder = briefing.folder.relative_to(root).as_posix()
        self.files = {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}

    def setup(self, worker: Any) -> None:
        self.scratch = tempfile.TemporaryDirectory(dir=worker.local_directory)
        root = Path(self.scratch.name).resolve()
        (root / self.folder).mkdir(parents=True, exist_ok=True)
        for name, content in self.files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)
        multiprocessing.current_process().daemon = False  # a daemon may not start processes
        _pools[self.name] = Pool(self.study._replace(folder=root / self.folder))

    def teardown(self, worker: Any) -> None:
        if pool := _pools.pop(self.name, None):
            pool.close()
            self.scratch.cleanup()


def _run(name: str, task: bytes) -> list[Outcome]:
    outcomes = _pools[name].run(pickle.loads(task))
    for rows in (rows for outcome in outcomes for rows in outcome.rows):
        rows.details.versions = library_versions(*_pools[name].briefing.libraries)
    return outcomes


def _can_travel(name: str) -> bool:
    return not Path(name).is_absolute() and not name.startswith("~/")


def _likely_inputs(plan: Plan) -> set[str]:
    """Files beside the config that the code may open later: "pop/", or f"site{k}.txt"."""
    folder, found = plan.origin.folder, set()
    for text in plan.texts:
        spelt_out = any(map(str.isalnum, text)) and "**" not in text and len(text) < 100
        if spelt_out and _can_travel(text) and not text.startswith("..") and text.isprintable():
            names = files_matching(text, folder)
            if sum((folder / name).stat().st_size for name in names) <= _MOST_LIKELY_BYTES:
                found.update(names)
    return found


class Cluster:
    def __init__(self, address: str, say: Callable[[str], None]) -> None:
        try:
            self._client = Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise RunError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self._say, self._name = say, ""
        self.left_behind: list[str] = []  # files beside the config that did not travel

    @property
    def workers(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    @property
    def has_study(self) -> bool:
        return bool(self._name)

    def send(self, plan: Plan, inputs: set[str]) -> None:
        """Send the study, with the files that it is known or likely to read."""
        folder = plan.origin.folder
        files = {*plan.briefing.sources, *inputs, *_likely_inputs(plan)}
        beside = (short_name(str(path), folder) for path in files_beside(folder))
        self.left_behind = [name for name in beside if name not in files]
        plugin = _Study(plan.briefing, files)
        if not self._client.nthreads():
            self._say("Waiting for a Dask worker to join.")
            self._client.wait_for_workers(1)
        self._name = plugin.name
        try:
            self._client.register_plugin(plugin)
        except ImportError as error:
            raise RunError(f"install simstudy on the scheduler and the workers: {error}") from None

    def map(self, tasks: Iterable[Task]) -> Iterator[list[Outcome]]:
        futures = (
            self._client.submit(_run, self._name, pickle.dumps(task), pure=False) for task in tasks
        )
        try:
            # Enough in hand to feed workers that join later, as they do under a job queue.
            running = as_completed(
                list(islice(futures, max(4 * self.workers, 64))), self._client.loop
            )
            for future in running:
                yield future.result()
                running.update(islice(futures, 1))
        except (OSError, TimeoutError, CancelledError) as error:
            raise RunError(f"the Dask cluster failed: {error}. Run again to resume.") from None

    def close(self) -> None:
        with suppress(Exception):  # the scheduler may be what failed
            if self._name:
                self._client.unregister_worker_plugin(self._name)
        self._client.close(timeout=2)
