"""Levels that a config gives as a range, such as `{from: 0, to: 1, by: 0.1}`."""

import math
from collections.abc import Mapping
from decimal import Decimal
from itertools import pairwise
from typing import Any

from simstudy.errors import InputError, suggest

MAX_LEVELS = 100_000
_KEYS = ("from", "to", "by", "count", "log")
_DIGITS = 4  # significant ones, at the least, of levels that cannot be exact


def is_range(given: Any) -> bool:
    """Whether a factor's entry is meant as a range, and not as labels with their values."""
    return isinstance(given, Mapping) and len({"from", "to", "by", "count"} & set(given)) > 1


def levels_of_range(given: Mapping[str, Any]) -> list[int] | list[float]:
    """The levels, with both ends. They are whole numbers if the ends and the step are."""
    _check(given)
    start, stop = Decimal(repr(given["from"])), Decimal(repr(given["to"]))
    whole = all(isinstance(given.get(key, 1), int) for key in ("from", "to", "by"))
    if "by" in given:
        step = Decimal(repr(given["by"]))  # in decimals, three steps of 0.1 are 0.3
        if not step or (stop - start) / step < 0:
            raise InputError(f"steps of {step} do not lead from {start} to {stop}")
        count = _limited(int((stop - start) / step) + 1)
        levels = [start + index * step for index in range(count)]
        return [int(level) for level in levels] if whole else [float(level) for level in levels]

    count = _limited(given["count"])
    shares = [Decimal(index) / (count - 1) for index in range(count)]
    if not given.get("log"):
        exact = [start + share * (stop - start) for share in shares]
        if whole and (stop - start) % (count - 1) == 0:
            return [round(level) for level in exact]
        return _rounded([float(level) for level in exact])
    if min(start, stop) <= 0:
        raise InputError("a range with `log: true` must lie above 0")
    spaced = [float(start) * float(stop / start) ** float(share) for share in shares]
    if whole and len(rounded := [round(level) for level in spaced]) == len(set(rounded)):
        return rounded
    return _rounded([float(start), *spaced[1:-1], float(stop)])


def _check(given: Mapping[str, Any]) -> None:
    for key, value in given.items():
        if key not in _KEYS:
            raise InputError(f"a range has no key {key!r}. {suggest(key, _KEYS)}")
        if key == "log" and not isinstance(value, bool):
            raise InputError(f"`log` must be true or false, not {value!r}")
        if key != "log" and (type(value) not in (int, float) or not math.isfinite(value)):
            raise InputError(f"`{key}` must be a number, not {value!r}")
    if not {"from", "to"} <= given.keys() or ("by" in given) == ("count" in given):
        raise InputError("a range needs `from`, `to`, and either `by` or `count`")
    if "by" in given and given.get("log"):
        raise InputError("a range with `log: true` takes `count`, and not `by`")
    if "count" in given and not (isinstance(given["count"], int) and given["count"] > 1):
        raise InputError(f"`count` must be a whole number from 2, not {given['count']}")
    if "count" in given and given["from"] == given["to"]:
        raise InputError("`from` and `to` are the same")


def _limited(count: int) -> int:
    if count > MAX_LEVELS:
        raise InputError(f"the range has {count:,} levels, and the limit is {MAX_LEVELS:,}")
    return count


def _rounded(levels: list[float]) -> list[float]:
    """Short enough to label a row, with the ends and every short level left as they are."""
    for digits in range(_DIGITS, 17):
        short = [x if x == float(f"{x:.10g}") else float(f"{x:.{digits}g}") for x in levels]
        short[0], short[-1] = levels[0], levels[-1]
        gaps = [abs(b - a) for a, b in pairwise(levels)]
        if all(abs(a - b) <= 0.01 * gap for a, b, gap in zip(short, levels, gaps, strict=False)):
            return short
    return levels
