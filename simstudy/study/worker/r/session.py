"""This process's one R interpreter, and the functions that it holds."""

import os
import signal
import sys
import threading
import traceback
import warnings
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from rpy2 import rinterface as ri
from rpy2.rinterface_lib import callbacks, embedded, openrlib

from simstudy.errors import InputError
from simstudy.study.worker.r import results
from simstudy.study.worker.r.objects import Labelled
from simstudy.study.worker.r.use import SCRIPTS, Use, top_level_seed
from simstudy.study.worker.r.values import attributes_of, from_r, list_to_r, names_of, series
from simstudy.study.worker.returned import ContractError

# `.Random.seed` starts with the kinds (Mersenne-Twister, Inversion, Rejection) and a position.
_STATE_HEADER = 10403, 624
_STATE_WORDS = 624


class RError(Exception):
    """An error that R signalled."""


class RNameError(RError, NameError):
    """R could not find a function or an object."""


class RPackageError(RError, ImportError):
    """An R package is not installed."""


class RWarning(UserWarning):
    """A warning that R signalled."""


_FAILURES = {
    "error": RError,
    "name": RNameError,
    "package": RPackageError,
    "quit": SystemExit,
    "interrupt": KeyboardInterrupt,
}


def _interrupt(handler: Any, number: int, frame: Any) -> None:
    """While R runs, Python sees a signal only in a callback, where an exception would be lost."""
    try:
        handler(number, frame)
    except KeyboardInterrupt:
        if all(outer.f_globals is not vars(callbacks) for outer, _ in traceback.walk_stack(frame)):
            raise
        openrlib.rlib.R_interrupts_pending = 1


@cache
def _bridge() -> Any:
    """Start R, and give the environment with simstudy's own R functions."""
    if not embedded.isinitialized():
        embedded.set_initoptions(("simstudy", "--quiet", "--no-save", "--no-restore"))
        callbacks.consolewrite_warnerror = lambda s: print(s, end="", file=sys.stderr)
        callbacks.cleanup = lambda saveact, status, runlast: os._exit(status)  # base::quit()
        handler = signal.getsignal(signal.SIGINT)
        with warnings.catch_warnings(action="ignore"):  # of each variable that R sets
            ri.initr(interactive=False)
        if threading.current_thread() is threading.main_thread():
            # rpy2 has replaced the handler, and a worker's must go on ignoring Ctrl-C.
            signal.signal(
                signal.SIGINT, partial(_interrupt, handler) if callable(handler) else handler
            )
    bridge = ri.baseenv["new.env"](parent=ri.baseenv)
    for script in ("load.R", "call.R"):
        ri.baseenv["sys.source"](str(SCRIPTS / script), bridge, **{"keep.source": False})
    return bridge


@cache
def _environment(path: Path, seed: int) -> Any:
    problem, home = _bridge()["load_for_calls"](str(path), top_level_seed(seed))
    if len(problem):
        raise InputError("\n".join([f"running {path.name} failed:", *problem]))
    return home


class RFunction:
    """A function in R, called as one in Python is.

    Parameters
    ----------
    use : Use
        The function, and what it must return.
    folder : Path
        The config's folder.
    seed : int
        The study's seed, for the code at the top level of the file.
    """

    def __init__(self, use: Use, folder: Path, seed: int) -> None:
        self.use, self.__name__ = use, use.name
        home = _environment((folder / use.file).resolve(), seed)
        self._call = _bridge()["caller"](home, use.name)
        # One vector, filled in place for each call. R copies it before it draws.
        self._state = ri.IntSexpVector([*_STATE_HEADER, *[0] * _STATE_WORDS])
        self._words = np.asarray(self._state.memoryview())[len(_STATE_HEADER) :].view(np.uint64)

    def __call__(self, /, *data: Any, rng: np.random.Generator | None = None, **named: Any) -> Any:
        """Call it, with the whole state of R's generator drawn from `rng`.

        `set.seed` takes 32 bits, with which a million replications would have about a hundred
        identical pairs.
        """
        if rng is not None:
            self._words[:] = rng.bit_generator.random_raw(len(self._words))
        arguments = list_to_r(
            [*data, *named.values()], [*[""] * len(data), *named] if named else None
        )
        answer = self._call(ri.NULL if rng is None else self._state, arguments)
        if len(answer) > 1:
            _signal(*(list(answer[place]) for place in range(1, len(answer))))
        try:
            return self._result(answer[0])
        except results.WrongResultError as wrong:
            file, name, role = self.use
            must = results.MUST_RETURN[role]
            raise ContractError(f"{file}:{name} must return {must}; it returned {wrong}") from None

    def _result(self, value: Any) -> Any:
        role = self.use.role
        if role == "value":
            return from_r(value)
        if role == "score":
            return results.metrics(from_r(value, Labelled))
        if role == "generator":
            return results.sample(_sample_fields(value))
        try:
            return results.estimates(from_r(value, Labelled))
        except results.WrongResultError:
            if role == "method":
                raise
            return from_r(value)  # a score takes any object


def _sample_fields(value: Any) -> Any:
    if type(value) is not ri.ListSexpVector or attributes_of(value) != ["names"]:
        return from_r(value, Labelled)
    fields = zip(names_of(value), value, strict=True)
    return {name: from_r(item, series if name == "data" else Labelled) for name, item in fields}


def _signal(warned: list[str], failure: list[str] | None = None) -> None:
    for message in warned:
        warnings.warn(message.strip(), RWarning, stacklevel=3)
    if failure:
        kind, message, *places = failure
        error = _FAILURES[kind](str(message).strip())
        for place in places:
            error.add_note(place)
        raise error
