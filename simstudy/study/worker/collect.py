"""Turn what a generator and a method return into rows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from math import inf, nan
from typing import Any

import numpy as np

from simstudy.contract import Estimate, Sample
from simstudy.errors import OptionError
from simstudy.store.failure import problems
from simstudy.store.rows import THETA, VALUES, Details, Label, Rows

_LONGEST_MESSAGE = 500
_WIDTH = 2 + len(VALUES)  # a row's label and replication, then its values
_FIELDS = VALUES[1:]
_PLAIN = (float, np.float64, type(None))
Truth = dict[str, float]
# An estimand's name, its five fields (None where the method gave none), a note and a failure.
Component = tuple[str, Any, Any, Any, Any, Any, str, str]


class ContractError(TypeError):
    """A function returned something other than what it must."""


def truth_of(sample: Any) -> Truth:
    if not isinstance(sample, Sample):
        raise ContractError(f"a generator must return Sample(data, truth=...), not {_kind(sample)}")
    truth = sample.truth
    if isinstance(truth, float):
        return {THETA: truth}
    try:
        items = truth.items() if hasattr(truth, "items") else [(THETA, truth)]
        if found := {str(k): v if isinstance(v, float) else _real(v) for k, v in items}:
            return found
    except (TypeError, ValueError):
        pass
    raise ContractError("the truth must be a real number, or a mapping from names to real numbers")


def _real(value: Any) -> float:
    if getattr(value, "imag", 0):
        raise ValueError
    return float(getattr(value, "real", value))


def describe_error(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _kind(value: Any) -> str:
    return "None" if value is None else f"a {type(value).__name__}"


def _joined(*texts: str | None) -> str:
    return "; ".join(filter(None, texts))


class Collector:
    """The rows of one series over one segment."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._labels: dict[tuple[str | None, str | None, bool], int] = {}
        self._flat: list[float | None] = []  # row after row
        self._failures: dict[int, str] = {}  # by row
        self._notes: dict[int, str] = {}

    def __len__(self) -> int:
        return len(self._flat) // _WIDTH

    def add(self, replication: int, result: Any, truth: Truth) -> None:
        if isinstance(result, Estimate):
            self._estimate(replication, "", result, truth)
        elif not isinstance(result, Mapping) or not result:
            raise ContractError(
                f"a method must return an Estimate or a dict of them, not {_kind(result)}"
            )
        else:
            for variant, estimate in result.items():
                try:
                    if isinstance(estimate, Exception):
                        raise estimate
                    if not isinstance(estimate, Estimate):
                        raise ContractError(f"{variant} is {_kind(estimate)}, not an Estimate")
                    self._estimate(replication, str(variant), estimate, truth)
                except OptionError:
                    raise
                except Exception as error:
                    self.fail(replication, describe_error(error), truth, str(variant))

    def fail(
        self, replication: int, message: str, truth: Truth | None, variant: str | None = None
    ) -> None:
        for name, value in truth.items() if truth else [(None, nan)]:
            self._failures[len(self)] = message
            label = self._labels.setdefault((variant, name, False), len(self._labels))
            self._flat += label, replication, value, None, None, None, None, None

    def flag(self, replication: int, warned: str) -> None:
        """Add the warnings of a call to its rows, which are the last ones."""
        row = len(self) - 1
        while row >= 0 and self._flat[row * _WIDTH + 1] == replication:
            self._notes[row] = _joined(self._notes.get(row), warned)
            row -= 1

    def _estimate(self, replication: int, variant: str, result: Estimate, truth: Truth) -> None:
        for name, estimate, se, lower, upper, p_value, note, failure in _components(result, truth):
            if note:
                self._notes[len(self)] = note
            if failure:
                self._failures[len(self)] = failure
            if lower is None and upper is not None:
                lower = -inf
            elif upper is None and lower is not None:
                upper = inf
            label = self._labels.setdefault((variant, name, True), len(self._labels))
            self._flat += label, replication, truth.get(name), estimate, se, lower, upper, p_value

    def rows(self, key: str, details: Details, redact: Callable[[str], str]) -> Rows:
        """Apply the rule for a failed row, and give what was collected."""
        label, replication, *columns = np.array(self._flat, float).reshape(-1, _WIDTH).T.copy()
        values = dict(zip(VALUES, columns, strict=True))
        failures, notes = self._failures, self._notes
        given_as_nan = {name: self._given_as_nan(name, values[name]) for name in _FIELDS}
        for message, broken in problems(values, given_as_nan):
            for row in broken.nonzero()[0].tolist():
                failures.setdefault(row, message)
        for name, word in (("se", "standard error"), ("p_value", "p-value")):
            for row in given_as_nan[name].nonzero()[0].tolist():
                if row not in failures:
                    notes.setdefault(row, f"the {word} is missing")
        failed = np.zeros(len(self), bool)
        failed[list(failures)] = True
        messages = np.full(len(self), None) if failures or notes else None
        for row in failures.keys() | notes.keys():
            text = redact(_joined(failures.get(row), notes.get(row)))
            messages[row] = text  # type: ignore[index]
        labels = [Label(*one) for one in self._labels]
        return Rows(
            key,
            details,
            labels,
            label.astype(int),
            replication.astype(int),
            values,
            failed,
            messages,
        )

    def _given_as_nan(self, name: str, column: Any) -> Any:
        """In `column`, a field that the method left out is NaN too."""
        missing = np.isnan(column)
        if missing.any():
            given = self._flat[2 + VALUES.index(name) :: _WIDTH]
            missing &= given.count(None) < len(given) and np.not_equal(given, None)  # type: ignore[call-overload]
        return missing


def shortened(message: str) -> str:
    """At most 500 characters, all of which a file can hold."""
    return message[:_LONGEST_MESSAGE].encode(errors="replace").decode()


def _components(result: Estimate, truth: Truth) -> Iterable[Component]:
    fields = result.estimate, result.se, result.lower, result.upper, result.p_value
    if result.estimate is None:
        raise ContractError("the estimate is None")
    names = _names(result, truth)
    note = "" if result.note is None else result.note
    if len(names) == 1 and isinstance(note, str):
        for value in fields:
            if type(value) not in _PLAIN:
                break
        else:  # the usual case, which needs no arrays
            return [(names[0], *fields, note, "")]
    notes = [note] * len(names) if isinstance(note, str) else [str(one) for one in note]
    failures = [""] * len(names)
    columns: list[list[Any]] = []
    for field, value in zip(_FIELDS, fields, strict=True):
        if value is None:
            columns.append([None] * len(names))
            continue
        array = _array(value, names)
        if len(array) != len(names) or len(notes) != len(names):
            if result.names is None and len(names) == 1:
                raise ContractError(f"an Estimate of {len(array)} values needs `names=`")
            raise ContractError(
                f"each field of the Estimate needs {len(names)} values, one per name"
            )
        if hasattr(array, "mask"):
            for index in np.flatnonzero(array.mask):
                notes[index] = _joined(f"`{field}` is masked", notes[index])
            array = np.where(array.mask, nan, array.data)
        if array.dtype.kind == "c":
            for index in np.flatnonzero(array.imag):
                failures[index] = failures[index] or f"`{field}` is a complex number"
            array = np.where(array.imag, nan, array.real)
        columns.append(np.asarray(array, float).tolist())
    return zip(names, *columns, notes, failures, strict=True)


def _names(result: Estimate, truth: Truth) -> Sequence[str]:
    """The estimands that a result is for, as the truth names them."""
    given: Any = result.names
    if given is None and hasattr(result.estimate, "iloc"):
        index: Any = result.estimate.index  # type: ignore[union-attr]
        given = index if len(truth) > 1 or isinstance(index[0], str) else None
    if given is None:
        if len(truth) > 1:
            raise ContractError(f"give the Estimate `names=`: the truth has {', '.join(truth)}")
        return list(truth)
    names = [given] if isinstance(given, str) else [str(name) for name in given]
    if len(names) == 1 and len(truth) == 1 and names[0] not in truth:
        if THETA in truth or names[0] == THETA:  # one side has no name
            return list(truth)
        (known,) = truth
        raise OptionError(
            "names",
            f"this method estimates {names[0]!r}, and the generator's truth is {known!r}. "
            f"If they are the same thing here, give the method `names: [{known}]`, or its "
            f"Estimate `names=[{known!r}]`.",
        )
    if truth.keys().isdisjoint(names):
        raise ContractError(f"no name of {names} is among the truth's: {', '.join(truth)}")
    if len(set(names)) < len(names):
        raise ContractError(f"the names {names} are not all different")
    return names


def _array(value: Any, names: Sequence[str]) -> Any:
    if hasattr(value, "iloc"):
        places = {str(label): place for place, label in enumerate(value.index)}
        if len(value) == len(names) and places.keys() == set(names):
            value = value.iloc[[places[name] for name in names]]  # a Series goes by its labels
    array = value if hasattr(value, "mask") and isinstance(value, np.ndarray) else np.asarray(value)
    return array.ravel()
