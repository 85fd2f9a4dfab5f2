"""Wrap any statistic, once, into a function of a batch, so that the rest has one path."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from simstudy._util.arrays import Floats
from simstudy.errors import InputError, OptionError
from simstudy.resampling import frames
from simstudy.resampling.layout import Layout, ShapeChanged, label_text, layout_of
from simstudy.resampling.samples import ByValue, Restore, Samples, as_batch

_NUMBERS = (float, int, np.number)
_SHUFFLES = 12  # two groups come in their old order half of the time


@dataclass(frozen=True)
class Evaluator:
    """A batch of each sample to (count, components). A resample with no result gives NaN.

    Attributes
    ----------
    function : callable
        The statistic.
    layout : Layout
        The form of its value on the data.
    restore : sequence of callable, or None
        Turns each sample of a resample into what a plain function takes. None if it is vectorised.
    what : str
        What messages call it.
    failures : Counter
        How often each kind of failure has happened.
    examples : dict
        The first failure of each kind, in words.
    """

    function: Callable[..., Any]
    layout: Layout
    restore: Sequence[Restore] | None = None
    what: str = "the statistic"
    failures: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)

    def __call__(self, batch: Samples) -> Floats:
        if self.restore is None:
            return self._at_once(batch)
        out = np.empty((len(batch[0]), math.prod(self.layout.shape)))
        columns = (map(back, x) for back, x in zip(self.restore, batch, strict=True))
        for number, arguments in enumerate(zip(*columns, strict=True)):
            out[number] = self._value(arguments)
        return out

    def trial(self, arguments: Sequence[Any]) -> Floats:
        """A plain function's value on these arguments, with no record of a failure."""
        return np.ravel(self.with_restore(())._value(arguments))

    def with_restore(self, restore: Sequence[Restore]) -> "Evaluator":
        """The same plain function, with another way to its arguments and no failures yet."""
        return replace(self, restore=restore, failures=Counter(), examples={})

    def on_rows(self, sample: int, rows: Any) -> "Evaluator":
        """The same, for batches that hold only these rows of one sample."""
        restore = list(self.restore or ())
        if not restore or not isinstance(own := restore[sample], ByValue):
            return self
        restore[sample] = own.on_rows(rows)
        return self.with_restore(restore)

    def _value(self, arguments: Sequence[Any]) -> Any:
        try:
            result = self.function(*arguments)
        except (MemoryError, OptionError):  # no fault of this resample
            raise
        except Exception as error:
            return self._failed("error", f"raised {_error_text(error)}")
        if isinstance(result, _NUMBERS) and not self.layout.shape:  # the usual cases, quickly
            return result
        is_floats = type(result) is np.ndarray and result.dtype.kind == "f"
        if is_floats and result.shape == self.layout.shape:
            return result.ravel()
        try:
            values, lacking = self.layout.read(result)
        except ShapeChanged as error:
            return self._failed("shape", str(error))
        except ValueError as error:
            return self._failed("error", f"gave something other than numbers: {error}")
        if lacking is not None:
            self._failed("label", f"gave no value for {label_text(lacking)!r}")
        return values

    def _at_once(self, batch: Samples) -> Floats:
        count = len(batch[0])
        try:
            result = self.function(*batch)
        except (MemoryError, OptionError):
            raise
        except Exception as error:
            if count == 1:
                failed = self._failed("error", f"raised {_error_text(error)}")
                return np.full((1, math.prod(self.layout.shape)), failed)
            # Find the resamples that are at fault, and keep the others.
            singles = (tuple(x[number : number + 1] for x in batch) for number in range(count))
            return np.concatenate([self._at_once(single) for single in singles])
        values = _stacked(result, count, self.what, self.layout)
        if values.shape[1:] != self.layout.shape:
            shapes = f"it gave {self.layout.shape}, then {values.shape[1:]}"
            raise InputError(f"{self.what} changed shape: {shapes}")
        return values.reshape(count, -1)

    def _failed(self, kind: str, example: str) -> float:
        self.failures[kind] += 1
        self.examples.setdefault(kind, f"{self.what} {example}")
        return math.nan


def evaluate_plain(
    function: Callable[..., Any], data: Sequence[Any], what: str
) -> tuple[Evaluator, Floats]:
    """Call a plain function on the data as it was given. The evaluator still needs `restore`."""
    result = _on_the_data(function, [frames.copy_of(x) for x in data], what)
    try:
        layout = layout_of(result, data, _on_shuffles(function, data))
        return Evaluator(function, layout, (), what), layout.read(result)[0]
    except ValueError as error:
        raise InputError(f"{what} must give a number or an array of them: {error}") from None


def _on_shuffles(function: Callable[..., Any], data: Sequence[Any]) -> Iterator[object]:
    """The function's results on the rows in other orders, each computed only when asked for."""
    rng = np.random.default_rng(0)
    for _ in range(_SHUFFLES):
        try:
            yield function(*(frames.take_rows(x, rng.permutation(len(x))) for x in data))
        except Exception:  # it needs the rows in their order, so there is nothing to learn
            return


def evaluate_vectorized(
    function: Callable[..., Any], samples: Samples, what: str
) -> tuple[Evaluator, Floats]:
    """Call a function of batches on the data."""
    result = _on_the_data(function, as_batch(samples), what)
    values = _stacked(result, 1, what, Layout(()))
    labels = None
    if isinstance(result, Mapping):
        labels = [(key, *rest) for key in result for rest in np.ndindex(values.shape[2:])]
    return Evaluator(function, Layout(values.shape[1:], labels), None, what), values.ravel()


def _on_the_data(function: Callable[..., Any], arguments: Sequence[Any], what: str) -> Any:
    try:
        return function(*arguments)
    except (MemoryError, OptionError):
        raise
    except Exception as error:
        raise InputError(f"{what} fails on the data itself: {_error_text(error)}") from error


def _stacked(result: Any, count: int, what: str, layout: Layout) -> Floats:
    try:
        if isinstance(result, Mapping):
            keys = dict.fromkeys(label[0] for label in layout.labels) if layout.labels else result
            result = np.stack([result[key] for key in keys], axis=1)
        values = np.asarray(result, float)
    except (TypeError, ValueError, LookupError) as error:
        raise InputError(f"{what} must give a number or an array of them: {error}") from None
    if values.shape[:1] != (count,):
        raise InputError(
            f"{what} is vectorized, so for {count} resamples stacked on the first "
            f"axis it must give {count} results on the first axis, not {values.shape}"
        )
    return values


def _error_text(error: Exception) -> str:
    first_line = str(error).partition("\n")[0]
    return f"{type(error).__name__}: {first_line}" if first_line else type(error).__name__
