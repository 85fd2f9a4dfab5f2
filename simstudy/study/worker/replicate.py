"""Run replications: draw a data set, and give each method its own copy."""

import pickle
import random
import warnings
import zlib
from collections.abc import Mapping, MutableSequence, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from simstudy._util.redact import redacted_text
from simstudy.errors import OptionError
from simstudy.store.rows import Details
from simstudy.study.worker.calls import Binder, clone
from simstudy.study.worker.collect import (
    Collector,
    describe_error,
    shortened,
)
from simstudy.study.worker.loading import users_traceback
from simstudy.study.worker.metrics import sample_metrics
from simstudy.study.worker.returned import ContractError, Truth, truth_of
from simstudy.study.worker.streams import seed_globals
from simstudy.study.worker.tasks import GENERATOR, Briefing, Fault, Outcome, Ref, Segment

# Errors in the code itself, as against a method that cannot cope with a data set.
_EVIDENT_BUGS = (NameError, ImportError, SyntaxError, AttributeError, TypeError, ContractError)
_QUICK = 0.005  # seconds a replication, below which seeding the global generators is felt


class Killed(NamedTuple):
    """Why a call must not be made again."""

    message: str
    limit: float  # the time that it was allowed, or `CRASHED`


KilledCalls = Mapping[tuple[int, int], Killed]  # by replication and slot


def _set_tripwire() -> None:
    seed_globals("tripwire", 0)


def _next_global_draws() -> tuple[float, float]:
    return np.random.random(), random.random()


@cache
def _untouched_draws() -> tuple[float, float]:
    _set_tripwire()
    return _next_global_draws()


class Replicator:
    """Runs segments, keeping `position` at the replication and slot of the call in hand."""

    def __init__(
        self, briefing: Briefing, objects: Sequence[Any], position: MutableSequence[int]
    ) -> None:
        self.binder, self.position = Binder(objects, briefing.scratch), position
        self._taken_names = briefing.taken_names
        self._using_globals: set[tuple[Ref, ...]] = set()  # the functions of such segments
        self._redact = lru_cache(1024)(
            lambda text: shortened(redacted_text(text[:5000], briefing.folder, briefing.secrets))
        )

    def run(self, segment: Segment, killed: KilledCalls, seconds: float) -> Outcome:
        """Run until the segment ends or the time is up.

        Seeding the global generators takes longer than a quick method. So quick segments go
        without it, and one that turns out to have drawn from them is run again with it.
        """
        functions = (segment.generator.function, *(c.function for c in segment.methods.values()))
        while True:
            outcome = self._attempt(segment, killed, seconds, functions in self._using_globals)
            if outcome is not None:
                return outcome
            self._using_globals.add(functions)

    def _attempt(
        self, segment: Segment, killed: KilledCalls, seconds: float, always_seed: bool
    ) -> Outcome | None:
        outcome, keys, position = Outcome(segment.group), list(segment.methods), self.position
        generate = self.binder.bind(segment.generator)
        slots = [
            (slot, self.binder.bind(call), Collector(self._taken_names))
            for slot, call in enumerate(segment.methods.values())
        ]
        scores = [self.binder.bind_score(c.score) for c in segment.methods.values() if c.score]
        truths: Truth = {}
        seeding, untouched, data = True, _untouched_draws(), None
        began = now = perf_counter()

        def failure(error: BaseException, *whose: str) -> str:
            if isinstance(error, OptionError):
                raise error
            for key in whose if isinstance(error, _EVIDENT_BUGS) else ():
                outcome.bugs[key] = outcome.bugs.get(key, 0) + 1
                if key not in outcome.tracebacks:
                    outcome.tracebacks[key] = users_traceback(error)
            return describe_error(error)

        try:
            with warnings.catch_warnings(record=True) as caught:
                # Last in line, so that filters which the user's code set still apply.
                warnings.simplefilter("always", append=True)
                for replication in range(segment.start, segment.stop):
                    position[1], position[2] = replication, GENERATOR
                    problem = ""
                    if killed and (ended := killed.get((replication, GENERATOR))):
                        problem = ended.message
                    else:
                        try:
                            sample = generate(replication, seeding)
                            truth, data = truth_of(sample, bool(scores)), sample.data
                            metrics = sample.metrics
                            if metrics is not None:
                                metrics = sample_metrics(metrics, self._taken_names)
                            truths.update(truth)
                        except BaseException as error:  # even SystemExit fails one call alone
                            problem = failure(error, *keys)
                    drawn = _drain(caught, "generator: ") if caught else ""
                    # A scored result need not be about the truth's estimands.
                    failing = None if problem or scores else truth
                    now = perf_counter()
                    for slot, method, collector in slots:
                        position[2] = slot
                        if problem:
                            collector.fail(replication, f"generator: {problem}", None)
                        elif killed and (ended := killed.get((replication, slot))):
                            collector.fail(replication, ended.message, failing)
                        else:
                            try:
                                result = method(replication, seeding, clone(data))
                                own = truth
                                if scores:
                                    result, own = scores[slot](
                                        replication, seeding, result, sample.truth, truth
                                    )
                                collector.add(replication, result, own, metrics)
                            except BaseException as error:
                                collector.fail(replication, failure(error, keys[slot]), failing)
                            if caught or drawn:
                                collector.flag(replication, _drain(caught, "", drawn))
                        previous, now = now, perf_counter()
                        collector.seconds += now - previous
                    if now - began > seconds:
                        break
                    may_stop = seeding and not always_seed
                    if may_stop and now - began < _QUICK * (replication + 1 - segment.start):
                        seeding = False
                        _set_tripwire()
        except OptionError as error:
            key = None if position[2] == GENERATOR else keys[position[2]]
            return Outcome(segment.group, fault=Fault(key, error.option, error.problem))
        if not seeding and _next_global_draws() != untouched:
            return None

        outcome.seconds, outcome.truths, outcome.last_data = (
            now - began,
            tuple(truths),
            _checksum(data),
        )
        generator_seconds = outcome.seconds - sum(collector.seconds for _, _, collector in slots)
        for slot, _, collector in slots:
            details = Details(
                [(segment.start, replication + 1)],
                collector.seconds,
                generator_seconds / len(slots),
            )
            for (number, whose), ended in killed.items():
                if whose in (slot, GENERATOR) and number <= replication:
                    details.killed[number] = ended.limit
            rows = collector.rows(keys[slot], details, self._redact)
            estimated = {label.estimand for label in rows.labels if label.estimated}
            details.omitted = [name for name in truths if name not in estimated]
            outcome.rows.append(rows)
        return outcome


def _checksum(data: Any) -> int:
    """Of a data set, or of the start of each of its large arrays."""
    buffers: list[pickle.PickleBuffer] = []
    with suppress(Exception):  # it only serves to word a message
        content = pickle.dumps(data, 5, buffer_callback=buffers.append)
        return zlib.crc32(b"".join([content, *(buffer.raw()[:65536] for buffer in buffers)]))
    return 0


def _drain(caught: list[warnings.WarningMessage], prefix: str, earlier: str = "") -> str:
    texts = [f"{prefix}{w.category.__name__}: {w.message}" for w in caught]
    caught.clear()
    return "; ".join(dict.fromkeys(filter(None, [earlier, *texts])))
