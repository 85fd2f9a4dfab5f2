"""R's arithmetic, comparisons and logic, where a gap gives a gap unless the answer is certain."""

import numpy as np
from numpy.typing import NDArray

from simstudy._util.arrays import Bools
from simstudy.errors import InputError
from simstudy.robust.formula.values import (
    Factor,
    Logical,
    Value,
    as_factor,
    gaps,
    level_name,
    numbers,
    with_levels,
)

ARITHMETIC: dict[str, np.ufunc] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "%%": np.mod,
    "%/%": np.floor_divide,
}
COMPARISONS: dict[str, np.ufunc] = {
    "<": np.less,
    ">": np.greater,
    "<=": np.less_equal,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}
_LONGEST_RANGE = 10_000


def unary(symbol: str, value: Value) -> Value:
    """Apply a sign or a negation."""
    x = numbers(value)
    if symbol == "!":
        return Logical(np.where(np.isnan(x), np.nan, x == 0))
    return -x if symbol == "-" else x


def binary(symbol: str, left: Value, right: Value) -> Value:
    """Apply an operator between two values."""
    if symbol == "%in%":
        return Logical(_among(left, constants(right)).astype(float))
    if symbol in ("==", "!=") and any(isinstance(side, Factor | str) for side in (left, right)):
        (a, a_gaps), (b, b_gaps) = _texts(left), _texts(right)
        return Logical(np.where(a_gaps | b_gaps, np.nan, (a == b) == (symbol == "==")))
    x, y = numbers(left), numbers(right)
    if x.ndim and y.ndim and x.ndim != y.ndim:  # a matrix and a column
        x, y = x.reshape(len(x), -1), y.reshape(len(y), -1)
    if symbol in ARITHMETIC:
        return np.asarray(ARITHMETIC[symbol](x, y))
    missing = np.isnan(x) | np.isnan(y)
    if symbol in COMPARISONS:
        return Logical(np.where(missing, np.nan, COMPARISONS[symbol](x, y)))
    if symbol == "&":
        return Logical(np.select([(x == 0) | (y == 0), missing], [0, np.nan], 1))
    if symbol == "|":
        return Logical(np.select([(abs(x) > 0) | (abs(y) > 0), missing], [1, np.nan], 0))
    if symbol == ":" and x.ndim == y.ndim == 0 and abs(y - x) < _LONGEST_RANGE:
        step = 1 if y >= x else -1
        return [np.asarray(x + step * i) for i in range(int(abs(y - x)) + 1)]
    raise InputError(f"{symbol} cannot be used here")


def constants(value: Value) -> list[Value]:
    """The items of c(...), or one constant as a list."""
    if isinstance(value, list):
        return [item for part in value for item in constants(part)]
    if isinstance(value, Factor) or not (isinstance(value, str) or numbers(value).ndim == 0):
        raise InputError("it needs constants, such as c(1, 2), and was given a column")
    return [value]


def _among(value: Value, items: list[Value]) -> Bools:
    if isinstance(value, Factor) or any(isinstance(item, str) for item in items):
        found = with_levels(as_factor(value), [level_name(item) for item in items]).codes >= 0
    else:
        found = np.isin(numbers(value), [numbers(item) for item in items])
    lists_a_gap = any(gaps(item) for item in items if not isinstance(item, str))
    return np.asarray(found | (gaps(value) & lists_a_gap))


def _texts(value: Value) -> tuple[NDArray[np.str_], Bools]:
    if isinstance(value, str) or (not isinstance(value, Factor) and numbers(value).ndim == 0):
        return np.array(level_name(value)), np.array(False)
    factor = as_factor(value)
    return np.array([*factor.levels, ""])[factor.codes], np.asarray(gaps(factor))
