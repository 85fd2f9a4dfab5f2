"""Turn a `Call` into a function, with the value of its scenario's setup."""

import copy
import pickle
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
from filelock import FileLock

from simstudy.study.worker.metrics import with_scores
from simstudy.study.worker.returned import Truth
from simstudy.study.worker.streams import Stream, seed_globals
from simstudy.study.worker.tasks import Call, Ref

_IMMUTABLE = (int, float, str, bool, type(None))
_IN_MEMORY = 4  # values of the setup; the others are read from disk again
_REPEAT_SECONDS = 1.0  # that a worker may spend on computing setups again, as a check


def clone(value: Any) -> Any:
    """A deep copy, quick for the usual kinds of data."""
    kind = type(value)
    if kind is np.ndarray and not value.dtype.hasobject:
        return value.copy("K")
    if kind in _IMMUTABLE:
        return value
    if kind is tuple or kind is list:
        return kind([clone(item) for item in value])
    if kind is dict:
        return {key: clone(item) for key, item in value.items()}
    return copy.deepcopy(value)


class Binder:
    """Binds calls to a study's objects. Workers that share `scratch` compute each setup once."""

    def __init__(self, objects: Sequence[Any], scratch: Path | None = None) -> None:
        self.objects, self._scratch = objects, scratch
        self._setups: dict[str, tuple[Any, float]] = {}  # by stream: the value and its seconds
        self._spare_seconds = _REPEAT_SECONDS

    def bind(self, call: Call) -> Callable[..., Any]:
        """The call as a function of the replication, whether to seed the globals, and any data."""
        values = {k: self._value(argument) for k, argument in call.arguments.items()}
        # Lists, arrays and tables are copied for each call, in case the function changes them.
        # The value of a setup may be huge, so its arrays are read-only instead.
        mutable = {
            k: v
            for k, v in values.items()
            if isinstance(v, list | dict | np.ndarray) or hasattr(v, "iloc")
            if not isinstance(call.arguments[k], Call)
        }
        function = partial(self.objects[call.function.number], **values)
        stream = Stream(call.stream) if call.takes_rng else None
        design = Stream(call.design_stream) if call.design_stream else None

        def bound(replication: int, seeding: bool, *data: Any) -> Any:
            fresh = clone(mutable) if mutable else {}
            if stream:
                fresh["rng"] = stream.at(replication)
            if design:
                fresh["design_rng"] = design.at(0)
            if seeding:
                seed_globals(call.stream, replication)
            return function(*data, **fresh)

        return bound

    def bind_score(self, call: Call) -> Callable[..., tuple[Any, Truth]]:
        """A function that adds the scores to a result, and gives the truth of its rows."""
        score, function = self.bind(call), self.objects[call.function.number]
        name = getattr(function, "__name__", "score")

        def scored(replication: int, seeding: bool, result: Any, given: Any, truth: Truth) -> Any:
            return with_scores(
                result, truth, lambda one: score(replication, seeding, one, clone(given)), name
            )

        return scored

    def prepare(self, calls: Iterable[Call], *, again: bool = False) -> float:
        """Get the setup that some calls take, and return the seconds that computing it took.

        With `again`, a quick setup is computed afresh, so that a check of the rows covers it.
        """
        all_calls = [one for call in calls for one in (call, call.score) if one]
        setups = {s.stream: s for c in all_calls if isinstance(s := c.arguments.get("setup"), Call)}
        seconds = 0.0
        for setup in setups.values():
            seconds += self._setup(setup)[1]
            if again and seconds < self._spare_seconds:
                self._spare_seconds -= seconds
                self._setups[setup.stream] = self._compute(setup)
        return seconds

    def _value(self, argument: Any) -> Any:
        if isinstance(argument, Call):
            return self._setup(argument)[0]
        return self.objects[argument.number] if isinstance(argument, Ref) else argument

    def _setup(self, call: Call) -> tuple[Any, float]:
        if call.stream not in self._setups:
            if len(self._setups) >= _IN_MEMORY:
                del self._setups[next(iter(self._setups))]
            self._setups[call.stream] = self._shared(call) if self._scratch else self._compute(call)
        return self._setups[call.stream]

    def _shared(self, call: Call) -> tuple[Any, float]:
        path = Path(str(self._scratch), call.stream)
        with FileLock(path.with_suffix(".lock")):
            with suppress(Exception):  # no other worker has left a value that can be read
                value, seconds = pickle.loads(path.read_bytes())
                return _read_only(value), seconds
            found = self._compute(call)
            with suppress(Exception):  # it cannot be pickled, so each worker computes its own
                path.write_bytes(cloudpickle.dumps(found))
        return found

    def _compute(self, call: Call) -> tuple[Any, float]:
        began = time.perf_counter()
        value = self.bind(call)(0, True)
        return _read_only(value), time.perf_counter() - began


def _read_only(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            _read_only(item)
    return value
