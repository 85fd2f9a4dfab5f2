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


def truth_of(sample: Any) -> Truth:
    if not isinstance(sample, Sample):
        raise ContractError(
            f"a generator must return Sample(data, truth=...), not {kind_of(sample)}"
        )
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


def kind_of(value: Any) -> str:
    return "None" if value is None else f"a {type(value).__name__}"


def joined(*texts: str | None) -> str:
    return "; ".join(filter(None, texts))


def components(result: Estimate, truth: Truth) -> Iterable[Component]:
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
    for field, value in zip(FIELDS, fields, strict=True):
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
                notes[index] = joined(f"`{field}` is masked", notes[index])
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
