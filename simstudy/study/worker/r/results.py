"""Turn the list that a function in R returns into a `Sample` or an `Estimate`."""

import dataclasses
from math import nan
from typing import Any

import numpy as np

from simstudy.contract import Estimate, Sample
from simstudy.study.worker.r.objects import Labelled, RObject

_FIELDS = tuple(field.name for field in dataclasses.fields(Estimate))
_NUMERIC = tuple(name for name in _FIELDS if name not in ("names", "note", "metrics"))
MUST_RETURN = {
    "generator": "list(data =, truth =), of which only data is needed, and perhaps metrics",
    "method": f"a list with some of {', '.join(_FIELDS)}, or a named list of such lists",
    "score": "named numbers, as a list or a vector",
}


class WrongResultError(Exception):
    """Says what a function returned, in words that follow "it returned"."""


def sample(result: Any) -> Sample:
    """A generator's result, in whose truth and metrics named vectors are `Labelled`."""
    if not isinstance(result, dict) or "data" not in result:
        raise WrongResultError(_kind(result))
    if result.keys() - {"data", "truth", "metrics"}:
        raise WrongResultError(_kind(result))
    if result.get("metrics") is not None:
        result["metrics"] = metrics(result["metrics"])
    if isinstance(truth := result.get("truth"), Labelled):
        result["truth"] = dict(zip(truth.names, _numbers("truth", truth.values), strict=True))
    return Sample(**{k: v for k, v in result.items() if v is not None or k == "data"})


def estimates(result: Any) -> Estimate | dict[str, Estimate]:
    """A method's result, in which named vectors are `Labelled`."""
    if not isinstance(result, dict) or not result:
        raise WrongResultError(_kind(result))
    if result.keys() != {"metrics"} and all(isinstance(one, dict) for one in result.values()):
        return {variant: _estimate(fields) for variant, fields in result.items()}
    return _estimate(result)


def _estimate(fields: dict[str, Any]) -> Estimate:
    if not fields or fields.keys() - _FIELDS:
        raise WrongResultError(_kind(fields))
    found: dict[str, Any] = {}
    given = [name for name in _NUMERIC if fields.get(name) is not None]
    # Other fields often have names that mean something else, such as quantile's "2.5%".
    leader = fields.get("estimate" if "estimate" in given else "p_value")
    names = leader.names if isinstance(leader, Labelled) else None
    for name in given:
        if isinstance(value := fields[name], Labelled):
            labels, value = value.names, value.values
            if names and labels != names and sorted(labels) == sorted(names):
                value = value[[labels.index(label) for label in names]]
        found[name] = value if type(value) is float else _numbers(name, value)
    found["names"] = names if fields.get("names") is None else _texts("names", fields["names"])
    if fields.get("note") is not None:
        notes = _texts("note", fields["note"])
        found["note"] = notes if len(notes) > 1 else "".join(notes)
    if fields.get("metrics") is not None:
        found["metrics"] = metrics(fields["metrics"])
    if not given and "metrics" not in found:
        raise WrongResultError("a list with no numbers")
    return Estimate(**found)


def _numbers(name: str, value: Any) -> Any:
    if not isinstance(value, dict | tuple | RObject):
        array = np.asarray(value).ravel("F")
        if array.dtype.kind in "biuf" or all(x is None or isinstance(x, bool) for x in array):
            return array.astype(float)
    raise WrongResultError(f"{_kind(value)} as `{name}`, which must be numeric")


def _texts(name: str, value: Any) -> list[str]:
    value = value.values if isinstance(value, Labelled) else value
    if isinstance(value, dict | RObject):
        raise WrongResultError(f"{_kind(value)} as `{name}`, which must be text")
    return ["" if item is None or item != item else str(item) for item in np.ravel(value).tolist()]


def metrics(value: Any) -> dict[str, float]:
    """Named numbers, from a list or a `Labelled` vector."""
    if isinstance(value, Labelled):
        value = dict(zip(value.names, value.values.tolist(), strict=True))
    if not isinstance(value, dict):
        raise WrongResultError(f"{_kind(value)} as `metrics`, which must be named numbers")
    found = {}
    for name, item in value.items():
        numbers = _numbers(name, item.values if isinstance(item, Labelled) else item)
        if len(numbers) > 1:
            raise WrongResultError(f"{len(numbers)} numbers as the metric `{name}`")
        found[name] = float(numbers[0]) if len(numbers) else nan
    return found


def _kind(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, RObject):
        partly = value.kind == "list"
        return (
            "a list with missing or repeated names" if partly else f"a value of class {value.kind}"
        )
    if isinstance(value, dict):
        return f"a list with {', '.join(value) or 'nothing'}"
    if isinstance(value, Labelled):
        return "a named vector"
    if isinstance(value, tuple):
        return "a list without names"
    if hasattr(value, "columns"):
        return "a data.frame"
    return "a text" if isinstance(value, str) else "a vector"
