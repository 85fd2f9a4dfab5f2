"""Run what a plan asks for and the store lacks."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.errors import InputError, RunError
from simstudy.store import ranges
from simstudy.store.block import FAILED, batches
from simstudy.store.manifest import Study
from simstudy.store.ranges import Range
from simstudy.store.reader import Store
from simstudy.store.writer import Writer
from simstudy.study.plan.planner import Plan
from simstudy.study.plan.record import study_view
from simstudy.study.plan.series import Ledger
from simstudy.study.run import schedule
from simstudy.study.run.progress import Progress, progress_bar
from simstudy.study.run.provenance import library_versions, provenance
from simstudy.study.run.trial import check_estimands, raise_fault, trial
from simstudy.study.worker.tasks import Outcome


@dataclass(frozen=True)
class Options:
    jobs: int | None = None
    dask: str | None = None
    retry_failed: bool = False
    keep_results: bool = False
    progress: bool = True


@contextmanager
def running(
    plan: Plan, folder: Path, options: Options, say: Callable[[str], None]
) -> Iterator["Engine"]:
    """An engine whose work is stored when the block ends. Call this with the folder locked."""
    engine = Engine(plan, folder, options, say)
    began = time.monotonic()
    with ExitStack() as engine.stack:
        try:
            yield engine
        except (KeyboardInterrupt, RunError):
            engine.stack.close()
            if engine.committed:
                with suppress(RunError):  # the disk may be what failed
                    engine.writer.save()
            raise
    engine.conclude()
    if engine.calls:
        say(f"Ran {engine.calls:,} method calls in {time.monotonic() - began:.1f} s.")
    else:
        say("Nothing to compute: every replication is already stored.")


class Engine:
    stack: ExitStack

    def __init__(
        self, plan: Plan, folder: Path, options: Options, say: Callable[[str], None]
    ) -> None:
        self.plan, self.options, self.say = plan, options, say
        self.writer = Writer(folder, library_versions(*plan.setup.libraries), say)
        self.ledger = Ledger(plan, self.writer.manifest, self.writer.done, options.keep_results)
        self.study = study_view(plan, self.ledger.keys, 0)
        self.study.provenance = provenance(plan.origin.folder, self.writer.versions)
        self.costs, self.progress = schedule.Costs(), Progress()
        self.backend: Any = None
        self.committed = False
        self.calls = 0
        self.truths: set[str] = set()  # that the trial saw
        self.retried: dict[str, list[Range]] = {}
        self.writer.changed = True
        for line in self.ledger.changes():
            say(line)

    def execute(self, requests: dict[int, int]) -> None:
        """See that each scenario, by its position, has the given number of replications."""
        for index, replications in requests.items():
            self.study.scenarios[index].replications = replications
        self.writer.changed = True
        self._compute(self._missing(list(requests)))

    def stored(self, indices: list[int]) -> Store:
        """All that has been computed so far for some scenarios."""
        self.writer.save()
        return self._store(indices)

    def _store(self, indices: list[int]) -> Store:
        scenarios = [self.study.scenarios[index] for index in indices]
        return Store(self.study.model_copy(update={"scenarios": scenarios}), self.writer.parts)

    def _missing(self, indices: list[int]) -> dict[str, list[Range]]:
        wanted: dict[str, int] = {}
        for scenario in (self.study.scenarios[index] for index in indices):
            for entry in scenario.methods.values():
                wanted[entry.key] = max(wanted.get(entry.key, 0), scenario.replications)
        done = self.writer.done
        missing = {k: ranges.subtract([(1, n + 1)], done.get(k, [])) for k, n in wanted.items()}
        if self.options.retry_failed:
            for key, failed in _failures(self._store(indices)).items():
                fresh = ranges.subtract(failed, self.retried.get(key, []))
                missing[key] = ranges.union(missing[key] + fresh)
        for key, left in missing.items():
            done[key] = ranges.union(done.get(key, []) + left)
            self.retried[key] = ranges.union(self.retried.get(key, []) + left)
        return missing

    def _compute(self, missing: dict[str, list[Range]]) -> None:
        if any(missing.values()) and self.backend is None:
            self._start(missing)
        self._commit()
        # A task hands back what it has after a few seconds, so there may be more rounds.
        while todo := schedule.segments(self.ledger.jobs, missing):
            tasks = schedule.tasks(todo, self.costs, self.backend.workers)
            with closing(self.backend.map(tasks)) as outcomes:
                for outcome in outcomes:
                    raise_fault(outcome, self.ledger)
                    self.costs.note(outcome)
                    schedule.remove(missing, outcome)
                    self._record(outcome, missing)

    def _start(self, missing: dict[str, list[Range]]) -> None:
        """Start the workers and run the trial, here even if the rest runs on a cluster."""
        from joblib import cpu_count

        from simstudy.study.run.backend import Local

        cluster = self._connect(self.options.dask) if self.options.dask else None
        most = max(1, sum(map(ranges.size, missing.values())))
        workers = min(self.options.jobs or (1 if cluster else cpu_count()), most)
        self.progress = self.stack.enter_context(progress_bar(self.options.progress))
        self.backend = self.stack.enter_context(closing(Local(self.plan.setup, workers)))
        if self.writer.manifest.study is None:
            self.writer.manifest.study = self.study
        files = set(self.plan.setup.sources)
        tried: Iterator[Outcome] = trial(
            self.ledger, self.backend, missing, self.costs, self.writer.succeeded
        )
        for outcome in tried:
            self.truths.update(outcome.truths)
            files.update(*outcome.reads.values())
            self._record(outcome, missing)
        if cluster:
            self.backend.close()
            self.backend = cluster
            cluster.send(self.plan.setup, files | self.ledger.inputs())

    def _connect(self, address: str) -> Any:
        try:
            from simstudy.study.run.cluster import Cluster
        except ImportError:
            raise InputError('--dask needs Dask: pip install ".[cluster]" in a clone') from None
        return self.stack.enter_context(closing(Cluster(address, self.say)))

    def _record(self, outcome: Outcome, missing: dict[str, list[Range]]) -> None:
        self.writer.changed |= self.ledger.note_files(outcome)
        self.writer.use_versions(outcome.versions or self.study.provenance["versions"])
        for rows in outcome.rows:
            self.writer.add(rows)
        self.writer.save_if_due()
        calls = sum(rows.stop - rows.start for rows in outcome.rows)
        self.calls += calls
        if self.progress.advance(calls):
            seconds = self.costs.total(schedule.segments(self.ledger.jobs, missing))
            left = sum(map(ranges.size, missing.values()))
            self.progress.show(left, seconds / self.backend.workers)

    def _commit(self) -> None:
        """The study has passed its trial: reports show it from now on."""
        if not self.committed:
            before = self.writer.manifest.study
            self.study.truths = sorted(self.truths.union(before.truths if before else ()))
            if self.study.truths:  # none is known if the manifest was lost and nothing has run
                check_estimands(self.plan, self.study.truths)
            self.writer.manifest.study, self.committed = self.study, True
            self.writer.changed = True
            if self.backend is not None:
                self.writer.save_manifest()

    def conclude(self) -> None:
        self.writer.changed = False
        self.writer.save()
        _tally(self.study, self.writer, self.ledger.labels)
        self.writer.changed = True
        self.writer.save()


def _failures(store: Store) -> dict[str, list[Range]]:
    found: dict[str, list[Range]] = {}
    for cells in batches(store.cells):
        for cell, state in zip(cells, store.read(cells, ()).state, strict=True):
            failed = np.flatnonzero(state == FAILED).tolist()
            found.setdefault(store.origin[cell][0], []).extend((i + 1, i + 2) for i in failed)
    return {key: ranges.union(failed) for key, failed in found.items()}


def _tally(study: Study, writer: Writer, labels: dict[str, str]) -> None:
    seconds: Counter[str] = Counter()
    for part in writer.parts:
        for key in part.series.keys() & labels.keys():
            seconds[labels[key]] += part.series[key].seconds  # type: ignore[assignment]
    study.provenance["seconds"] = {k: round(seconds[k], 3) for k in dict.fromkeys(labels.values())}
    kept = {labels[key] for key in labels if len(writer.manifest.series[key].bases) > 1}
    study.provenance["kept_across_edits"] = sorted(kept)
