"""Run replications: draw a data set, and give each method its own copy."""

import copy
import pickle
import random
import warnings
from collections.abc import Callable, Mapping, MutableSequence, Sequence
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from simstudy.errors import OptionError
from simstudy.study.worker.collect import Collector, describe_error, truth_of
from simstudy.study.worker.loading import users_traceback
from simstudy.study.worker.streams import Stream
from simstudy.study.worker.tasks import GENERATOR, Call, Fault, Outcome, Ref, Segment

Fatal = Mapping[tuple[int, int], str]  # (replication, slot): why that call must not be made again
_IMMUTABLE = (int, float, str, bool, type(None))
_USE_RNG = "Give it a parameter `rng` and draw from that, as in `rng.normal(size=n)`, or pass "
_GLOBAL = f"draws from the global {{}}, so it cannot be reproduced. {_USE_RNG}`random_state=rng`."
_UNREPEATABLE = (
    "gave different results for one replication run twice, so it has randomness or state of its "
    f"own, such as `default_rng()`. {_USE_RNG}it on to the library that draws."
)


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


def bind(call: Call, objects: Sequence[Any]) -> Callable[..., Any]:
    """The call as a function of the replication and, for a method, the data."""
    values = {k: objects[v.number] if isinstance(v, Ref) else v for k, v in call.arguments.items()}
    # Lists, arrays and tables are copied for each call, in case the function changes them.
    mutable = {
        k: v
        for k, v in values.items()
        if isinstance(v, list | dict | np.ndarray) or hasattr(v, "iloc")
    }
    function = partial(objects[call.function.number], **values)
    stream = Stream(call.stream) if call.stream else None
    design = Stream(call.design_stream) if call.design_stream else None

    def bound(replication: int, *data: Any) -> Any:
        fresh = clone(mutable) if mutable else {}
        if stream:
            fresh["rng"] = stream.at(replication)
        if design:
            fresh["design_rng"] = design.at(0)
        return function(*data, **fresh)

    return bound


class _FaultError(BaseException):
    """Carries a `Fault` past the handlers that turn exceptions into failed rows."""


def _global_states() -> dict[str, Any]:
    state: Any = np.random.get_state()
    return {"`np.random`": (state[1].tobytes(), *state[2:]), "`random`": random.getstate()}


def _check_globals(before: dict[str, Any], key: str | None) -> None:
    for name, state in _global_states().items():
        if state != before[name]:
            raise _FaultError(Fault(key, None, _GLOBAL.format(name)))


def _on_trial(call: Callable[..., Any], key: str | None, repeat: bool) -> Callable[..., Any]:
    def checked(replication: int, *data: Any) -> Any:
        before = _global_states()
        try:
            first = _contents(call(replication, *clone(data))) if repeat else None
            result = call(replication, *data)
        except OptionError as error:
            raise _FaultError(Fault(key, error.option, error.problem)) from None
        finally:
            _check_globals(before, key)
        if first is not None and first != _contents(result):
            raise _FaultError(Fault(key, None, _UNREPEATABLE))
        return result

    return checked


def _contents(value: Any) -> Any:
    """Enough of a result to tell two apart; None for objects that cannot be compared."""
    if isinstance(value, list | tuple):
        return [_contents(item) for item in value]
    if isinstance(value, Mapping):
        return _contents(list(value.values()))
    if hasattr(value, "__dataclass_fields__"):
        return _contents([getattr(value, name) for name in value.__dataclass_fields__])
    if isinstance(value, int | float) or hasattr(value, "__array__"):
        array = np.asarray(value)
        return repr(array.tolist()) if array.dtype.hasobject else pickle.dumps(array.copy())
    return None


def run_segment(
    segment: Segment,
    objects: Sequence[Any],
    position: MutableSequence[int],
    fatal: Fatal,
    deadline: float,
    *,
    trial: bool = False,
    repeat: bool = False,
) -> Outcome:
    """Run until the segment ends or the deadline passes, keeping `position` at the call in hand."""
    outcome, keys = Outcome(segment.job), list(segment.methods)
    generate = bind(segment.generator, objects)
    methods = [bind(call, objects) for call in segment.methods.values()]
    if trial:
        generate = _on_trial(generate, None, repeat)
        methods = [_on_trial(m, key, repeat) for m, key in zip(methods, keys, strict=True)]
    slots = [(slot, method, Collector()) for slot, method in enumerate(methods)]
    began = now = perf_counter()
    before = _global_states()

    def failure(error: BaseException, *failing: str) -> str:
        for key in failing:
            if key not in outcome.tracebacks:
                outcome.tracebacks[key] = users_traceback(error)
        return describe_error(error)

    try:
        with warnings.catch_warnings(record=True) as caught:
            # Last in line, so that filters which the user's code set still apply.
            warnings.simplefilter("always", append=True)
            for replication in range(segment.start, segment.stop):
                position[1], position[2] = replication, GENERATOR
                problem = fatal.get((replication, GENERATOR)) if fatal else None
                if problem is None:
                    try:
                        sample = generate(replication)
                        truth = truth_of(sample)
                    except (Exception, SystemExit) as error:
                        problem = failure(error, *keys)
                drawn = _drain(caught, "generator: ") if caught else ""
                now = perf_counter()
                for slot, method, collector in slots:
                    position[2] = slot
                    if problem is not None:
                        collector.fail(replication, f"generator: {problem}", None)
                    elif fatal and (replication, slot) in fatal:
                        collector.fail(replication, fatal[replication, slot], truth)
                    else:
                        try:
                            result = method(replication, clone(sample.data))
                            warned = _drain(caught, "", drawn) if caught else drawn
                            collector.add(replication, result, truth, warned)
                        except (Exception, SystemExit) as error:
                            message = _drain(caught, "", failure(error, keys[slot]))
                            collector.fail(replication, message, truth)
                    previous, now = now, perf_counter()
                    collector.seconds += now - previous
                if problem is None and not outcome.truths:
                    outcome.truths = tuple(truth)
                if now > deadline:
                    break
        if not trial and before != _global_states():
            # A draw on a branch that the trial did not take: go again, to find whose it is.
            again = segment._replace(stop=replication + 1)
            return run_segment(again, objects, position, fatal, deadline=float("inf"), trial=True)
    except _FaultError as error:
        return Outcome(segment.job, fault=error.args[0])
    outcome.rows = [c.rows(keys[slot], segment.start, replication + 1) for slot, _, c in slots]
    outcome.seconds = (now - began) / (1 + repeat)
    return outcome


def _drain(caught: list[warnings.WarningMessage], prefix: str, earlier: str = "") -> str:
    texts = [f"{prefix}{w.category.__name__}: {w.message}" for w in caught]
    caught.clear()
    return "; ".join(dict.fromkeys(filter(None, [earlier, *texts])))
