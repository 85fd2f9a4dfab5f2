"""The engine: see that the store holds the replications that are asked for, and trust them."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from simstudy.errors import InputError, RunError
from simstudy.store import contents, ranges
from simstudy.store.block import FAILED, batches
from simstudy.store.counts import RunCounts
from simstudy.store.manifest import Study
from simstudy.store.ranges import Selection
from simstudy.store.reader import Store
from simstudy.store.rows import CRASHED
from simstudy.store.writer import Writer
from simstudy.study.plan.record import series_notes
from simstudy.study.run import checks, schedule
from simstudy.study.run.checks import Findings
from simstudy.study.run.progress import Progress, progress_bar
from simstudy.study.run.provenance import provenance
from simstudy.study.run.repeats import Repeats
from simstudy.study.run.review import review
from simstudy.study.run.runner import Runner
from simstudy.study.run.trial import Trial, check_estimands, check_metrics

if TYPE_CHECKING:
    from simstudy.study.run.cluster import Cluster

_EARLY_CHECK = 20.0  # seconds into a long run, so that it does not learn only at its end
_LONG_RUN = 100  # times the cost of a replication, still to go


@dataclass(frozen=True)
class Options:
    dask: str | None = None
    retry_failed: bool = False
    keep_results: bool = False
    recompute: tuple[str, ...] = ()
    progress: bool = True
    reported: bool = True  # or else rows are added, and the folder's study stays as it is


@contextmanager
def running(
    runner: Runner, writer: Writer, study: Study, options: Options, say: Callable[[str], None]
) -> Iterator["Engine"]:
    """An engine whose new rows are checked when the block ends, and stored however it ends."""
    with ExitStack() as stack:
        cluster = (
            stack.enter_context(closing(_connect(options.dask, say))) if options.dask else None
        )
        engine = Engine(runner, writer, study, options, cluster, say)
        try:
            with progress_bar(options.progress) as engine.progress:
                yield engine
                engine.finish()
        except (KeyboardInterrupt, RunError):
            runner.close()
            with suppress(RunError):  # the disk may be what failed
                writer.save()
            raise


def _connect(address: str, say: Callable[[str], None]) -> "Cluster":
    try:
        from simstudy.study.run.cluster import Cluster
    except ImportError:
        raise InputError('--dask needs Dask: pip install "dask[distributed]"') from None
    return Cluster(address, say)


class Engine:
    """Executes requests for replications. It does not decide how many are needed.

    `study` is the record that reports will show. Whoever makes the requests keeps its numbers
    of replications up to date.
    """

    def __init__(
        self,
        runner: Runner,
        writer: Writer,
        study: Study,
        options: Options,
        cluster: "Cluster | None",
        say: Callable[[str], None],
    ) -> None:
        self.runner, self.writer, self.study, self.cluster = runner, writer, study, cluster
        self.plan, self.progress = runner.plan, Progress()
        self._reported = options.reported
        self._began = time.monotonic()
        self._trial, self._repeats = Trial(self.plan), Repeats(runner)
        self._missing: Selection = {}
        self._requested: Selection = {}
        self._untried: set[str] = set()
        self._recorded = self._checked_early = False

        study.provenance |= provenance(self.plan.origin.folder, runner.versions)
        failures = self._failures() if options.retry_failed else {}
        self._review = review(runner, writer, options.keep_results, options.recompute, failures)
        self._redo = self._timed_out_too_soon()
        # The failures are read again, since the review may have adopted or set aside rows.
        for key, own in (self._failures() if options.retry_failed else {}).items():
            ranges.add(self._redo, key, own)
        self._trial.clear(runner.succeeded)
        for change in self._review.changes:
            say(str(change))
        if self._review.from_format_1:
            say(
                f"Adopted {self._review.from_format_1:,} series of an earlier release on a sample. "
                "If their code has been edited since they were run, use `simstudy verify --all`."
            )

    def execute(self, requests: Selection) -> None:
        """Compute those of the requested replications that the store lacks."""
        self._requested |= requests
        self.writer.remove(ranges.common(self._redo, requests))
        self._redo = ranges.without(self._redo, requests)
        self.writer.save()
        self._missing = ranges.without(requests, contents.stored(self.writer.parts))
        if self._missing:
            # New rows are repeated in another process, so even one worker needs a second.
            workers = 1 if self.cluster else min(self.runner.workers, ranges.total(self._missing))
            self.runner.pool.start(workers if self.cluster else max(workers, 2))
            if self.writer.manifest.study is None:
                self._write_manifest()
        self._recorded = False
        while self._missing:
            if self.cluster and not self.cluster.has_study:
                # Trying each scenario here shows which files must travel.
                self._compute({key: ranges.take(own, 1) for key, own in self._missing.items()})
                self._settle_edits()
                self.cluster.send(self.plan, self.runner.inputs.known())
            self._compute(self._missing, self.cluster, self._needs_attention)
            self._settle_edits()
            self._settle_suspects()
            if self._early_check_is_due():
                self._checked_early = True
                self._check_new_rows()
        self._record()

    def stored(self, study: Study) -> Store:
        """All that has been computed so far for the scenarios of a record."""
        self.writer.save()
        return Store(study, self.writer.parts)

    def add_common_rows(self) -> None:
        """Store apart the first replication of some series, which every shard computes.

        Shards share no other rows, so only these can show that two machines disagree.
        """
        self.writer.save()
        held = contents.details_by_key(self.writer.parts)
        firsts = {k: [(1, 2)] for k, s in self.plan.series.items() if k in held and s.repeatable}
        chosen = checks.sample(self.plan, firsts, held, turn=0)
        outcomes = self.runner.compute(chosen)
        self.writer.set_common(rows for outcome in outcomes for rows in outcome.rows)

    def finish(self) -> None:
        """Check the new rows, and write the record of the study."""
        self._check_new_rows()
        held = contents.details_by_key(self.writer.parts)
        self.study.provenance |= contents.tally(self.study, held)
        self._write_manifest()

    @property
    def counts(self) -> RunCounts:
        computed = ranges.total(self._repeats.new)
        return RunCounts(
            computed=computed,
            reused=ranges.total(self._requested) - computed,
            checked=self._review.checked,
            repeated=self._repeats.count,
            changes=self._review.changes,
            seconds=time.monotonic() - self._began,
        )

    def _compute(
        self,
        selection: Selection,
        cluster: "Cluster | None" = None,
        pause: Callable[[], bool] = lambda: False,
    ) -> None:
        runner = self.runner
        self._untried = selection.keys() - runner.costs.tried
        with closing(runner.compute(selection, cluster=cluster, pause=pause)) as outcomes:  # type: ignore[type-var]
            for outcome in outcomes:
                if runner.inputs.edited():  # the rows may be from either version of the file
                    continue
                self._trial.note(outcome)
                self._repeats.note(outcome, remote=cluster is not None)
                runner.inputs.record_in(outcome)
                for rows in outcome.rows:
                    self.writer.add(rows)
                    self._untried.discard(rows.key)
                    if left := ranges.subtract(self._missing.pop(rows.key), rows.details.ranges):
                        self._missing[rows.key] = left
                if not self._recorded and not self._untried and not self._trial.suspects():
                    self._record()
                self.writer.save_if_due()
                if self.progress.advance(ranges.total(contents.replications_in(outcome.rows))):
                    workers = cluster.workers if cluster else runner.workers
                    self.progress.show(ranges.total(self._missing), self._seconds_left() / workers)

    def _seconds_left(self) -> float:
        return self.runner.costs.total(schedule.segments(self.plan.groups, dict(self._missing)))

    def _needs_attention(self) -> bool:
        return bool(self.runner.inputs.edited() or self._suspects() or self._early_check_is_due())

    def _suspects(self) -> list[str]:
        """A method is judged only once it has been tried in every scenario."""
        return [] if self._untried else self._trial.suspects()

    def _early_check_is_due(self) -> bool:
        if self._checked_early or time.monotonic() < self._began + _EARLY_CHECK:
            return False
        self._checked_early = self._seconds_left() < _LONG_RUN * self.runner.costs.typical
        return not self._checked_early

    def _settle_suspects(self) -> None:
        """Run a method that has met only evident bugs until it is cleared, or stop."""
        while suspects := self._suspects():
            keys = [key for key, series in self.plan.series.items() if series.label == suspects[0]]
            left = {key: self._missing[key] for key in keys if key in self._missing}
            if not left or (calls := self._trial.calls_left(suspects[0])) <= 0:
                new = self._repeats.new
                self.writer.remove({key: new[key] for key in keys if key in new})
                raise self._trial.error(suspects[0])
            count = math.ceil(calls / len(left))
            self._compute({key: ranges.take(left[key], count) for key in list(left)[:calls]})
            self._settle_edits()

    def _settle_edits(self) -> None:
        """Stop if an input has changed, unless it turns out to be a file that the study writes."""
        inputs = self.runner.inputs
        if not (edited := inputs.edited()):
            return
        if self.cluster and (absent := edited & inputs.absent):
            raise RunError(
                f"{', '.join(sorted(absent))} did not travel to the cluster, since no trial "
                "opened it. List it under `inputs` in the config, and run again."
            )
        # Another program may be writing the file. Then results do not depend on its version.
        if edited & inputs.read_only or self._repeat(earliest=True).differences:
            raise RunError(
                f"{', '.join(sorted(edited))} changed during the run. Only rows from before that "
                "were stored. Run the study again."
            )
        inputs.outputs |= edited

    def _repeat(self, *, earliest: bool = False) -> Findings:
        self.writer.save()
        parts = self.writer.parts
        held, read = contents.details_by_key(parts), partial(contents.rows_of, parts)
        return self._repeats.check(held, read, earliest=earliest)

    def _check_new_rows(self) -> None:
        if (findings := self._repeat()).differences:
            self._settle_edits()
            affected = self._repeats.affected(findings)
            self.writer.set_aside(affected, findings.replications(), unrepeatable=True)
            raise self._repeats.error(findings, self._cluster_cause())

    def _cluster_cause(self) -> str:
        if self.cluster is None:
            return ""
        files = ", ".join(self.cluster.left_behind[:20]) or "none"
        return (
            "The first result is the cluster's, and the second this machine's. If the function "
            f"needs a file that did not travel ({files}), list that under `inputs`. Otherwise "
            "the libraries differ, or it keeps state or draws unseeded numbers: pass it `rng`, "
            "or add `repeatable: false` to its entry."
        )

    def _record(self) -> None:
        """The study has passed its trial, so reports show it from now on."""
        if self._recorded:
            return
        before = self.writer.manifest.study
        self.study.truths = sorted({*self.runner.truths, *(before.truths if before else ())})
        check_estimands(self.plan, self.study.truths)
        stored = {name for part in self.writer.parts for name in part.metrics}
        check_metrics(self.plan, self.runner.metrics | stored, self.runner.succeeded)
        self._write_manifest()
        if self._reported:  # or else the folder's study still reads them under their old keys
            self.writer.remove(dict.fromkeys(self._review.adopted, ranges.EVERY))
        self._recorded = True

    def _write_manifest(self) -> None:
        shown = self.study if self._reported else self.writer.manifest.study
        self.writer.record(shown, series_notes(self.plan, self.study), self.plan.code)

    def _timed_out_too_soon(self) -> Selection:
        allowed = self.plan.config.timeout or math.inf
        return {
            key: ranges.of(
                n for d in held for n, limit in d.killed.items() if CRASHED < limit < allowed
            )
            for key, held in contents.details_by_key(self.writer.parts).items()
            if key in self.plan.series and any(details.killed for details in held)
        }

    def _failures(self) -> Selection:
        whole = self.study.model_copy(deep=True)
        for scenario in whole.scenarios:
            scenario.replications = ranges.EVERY[0][1]
        store = Store(whole, self.writer.parts)
        found: dict[str, set[int]] = {}
        for cells in batches(store.cells):
            for cell, state in zip(cells, store.read(cells, ()).state, strict=True):
                failed = (np.flatnonzero(state == FAILED) + 1).tolist()
                found.setdefault(store.origin[cell][0], set()).update(failed)
        return {key: ranges.of(failed) for key, failed in found.items()}
