"""Hand tasks to joblib, on this machine."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Any

from joblib import Parallel, delayed

from simstudy.study.run.pool import Supervisor
from simstudy.study.worker.tasks import Outcome, Setup, Task


def dispatch(
    function: Callable[[Any], list[Outcome]], tasks: Iterable[Any], **options: Any
) -> Iterator[Outcome]:
    parallel = Parallel(return_as="generator_unordered", batch_size=1, **options)
    results = parallel(delayed(function)(task) for task in tasks)
    try:
        for outcomes in results:
            yield from outcomes
    finally:
        with warnings.catch_warnings(action="ignore"), closing(results):
            pass  # joblib warns of the tasks that an early exit leaves; that is the point of one


class Local:
    def __init__(self, setup: Setup, workers: int) -> None:
        self.workers = workers
        self._supervisor = Supervisor(setup, start=workers)
        self.close = self._supervisor.close

    def map(self, tasks: Iterable[Task]) -> Iterator[Outcome]:
        return dispatch(self._supervisor.run, tasks, backend="threading", n_jobs=self.workers)
