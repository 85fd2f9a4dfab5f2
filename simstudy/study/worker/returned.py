"""Read what a generator and a method return, and say what is wrong with it."""

from collections.abc import Iterable, Sequence
from math import nan
from typing import Any

import numpy as np

from simstudy.contract import Estimate, Sample
from simstudy.errors import OptionError
from simstudy.store.rows import THETA, VALUES

FIELDS = VALUES[1:]
_PLAIN = (float, np.float64, type(None))
Truth = dict[str, float]
# An estimand's name, its five fields (None where the method gave none), a note and a failure.
Component = tuple[str, Any, Any, Any, Any, Any, str, str]


class ContractError(TypeError):
    """A function returned something other than what it must."""


class Curve(dict[str, float]):
    """A truth on a grid, which a method's arrays follow in order."""


NO_TRUTH: Truth = {THETA: nan}


def truth_of(sample: Any, scored: bool = False) -> Truth:
    """Each estimand's true value. Where a score reads the truth, it may be anything else too."""
    if not isinstance(sample, Sample):
        raise ContractError(f"a generator must return Sample(data, truth), not {kind_of(sample)}")
    truth = sample.truth
    if isinstance(truth, float):
        return {THETA: truth}
    if truth is None:
        return NO_TRUTH
    try:
        items = truth.items() if hasattr(truth, "items") else [(THETA, truth)]
        found = {_name(k): v if isinstance(v, float) else _real(v) for k, v in items}
    except (TypeError, ValueError):
        found = {}
    if not found and scored:
        return NO_TRUTH
    if not found:
        raise ContractError(
            "the truth must be a real number, a mapping from names to real numbers, or a "
            "pandas Series on a grid. Other truths need a `score` in the config"
        )
    if hasattr(truth, "iloc") and len(found) < len(truth):
        raise ContractError("the truth's index has a label twice")
    return Curve(found) if hasattr(truth, "iloc") and truth.index.dtype.kind in "iuf" else found


def _name(label: Any) -> str:
    """A grid's 0.1 + 0.2 is called 0.3."""
    if isinstance(label, float):
        return str(float(f"{label:.14g}"))
    return str(label)


def _real(value: Any) -> float:
    if np.size(value) != 1 or np.any(getattr(value, "imag", False)):
        raise ValueError
    return float(getattr(value, "real", value))


def kind_of(value: Any) -> str:
    return "None" if value is None else f"a {type(value).__name__}"


def joined(*texts: str | None) -> str:
    return "; ".join(filter(None, texts))


def components(result: Estimate, truth: Truth) -> Iterable[Component]:
    fields = result.estimate, result.se, result.lower, result.upper, result.p_value
    if result.estimate is None and main_field(result) is None and not result.metrics:
        raise ContractError("an Estimate needs an estimate, an interval, a p-value or a metric")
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
    for field, value in zip(FIELDS, fields, strict=True):
        if value is None:
            columns.append([None] * len(names))
            continue
        array = as_array(value, names)
        if len(array) != len(names) or len(notes) != len(names):
            if result.names is None and len(names) == 1:
                raise ContractError(f"an Estimate of {len(array)} values needs `names=`")
            raise ContractError(
                f"each field of the Estimate needs {len(names)} values, one per name"
            )
        if hasattr(array, "mask"):
            for index in np.flatnonzero(array.mask):
                notes[index] = joined(f"`{field}` is masked", notes[index])
            array = np.where(array.mask, nan, array.data)
        if array.dtype.kind == "c":
            for index in np.flatnonzero(array.imag):
                failures[index] = failures[index] or f"`{field}` is a complex number"
            array = np.where(array.imag, nan, array.real)
        columns.append(np.asarray(array, float).tolist())
    return zip(names, *columns, notes, failures, strict=True)


def main_field(result: Estimate) -> Any:
    """The first that the method gave of the estimate, the interval and the p-value."""
    fields = result.estimate, result.lower, result.upper, result.p_value
    return next((value for value in fields if value is not None), None)


def _names(result: Estimate, truth: Truth) -> Sequence[str]:
    """The estimands that a result is for, as the truth names them."""
    given: Any = result.names
    main: Any = main_field(result) if result.estimate is None else result.estimate
    if given is None and hasattr(main, "iloc"):
        index = main.index
        given = index if len(truth) > 1 or len(index) > 1 or isinstance(index[0], str) else None
    if given is None:
        if len(truth) > 1 and main is not None and not isinstance(truth, Curve):
            raise ContractError(f"give the Estimate `names=`: the truth has {', '.join(truth)}")
        return list(truth)
    names = [given] if isinstance(given, str) else [_name(name) for name in given]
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
    if truth is not NO_TRUTH and truth.keys().isdisjoint(names):
        raise ContractError(f"no name of {names} is among the truth's: {', '.join(truth)}")
    if len(set(names)) < len(names):
        raise ContractError(f"the names {names} are not all different")
    return names


def as_array(value: Any, names: Sequence[str]) -> Any:
    if hasattr(value, "iloc"):
        places = {_name(label): place for place, label in enumerate(value.index)}
        if len(value) == len(names) and places.keys() == set(names):
            value = value.iloc[[places[name] for name in names]]  # a Series goes by its labels
    array = value if hasattr(value, "mask") and isinstance(value, np.ndarray) else np.asarray(value)
    return array.ravel()
