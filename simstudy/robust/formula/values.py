"""The values in a formula: numbers, logicals and factors, any of which may have gaps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from formulaic.transforms.contrasts import Contrasts

from simstudy._util.arrays import Bools, Floats, Ints
from simstudy.errors import InputError


@dataclass(frozen=True, eq=False)
class Logical:
    """True and false as 1 and 0, with NaN for a gap."""

    values: Floats


@dataclass(frozen=True, eq=False)
class Factor:
    """A level for each row.

    Attributes
    ----------
    codes : ndarray of int
        Positions in `levels`, with -1 for a gap.
    levels : tuple of str
        The baseline comes first.
    is_text : bool
        Whether it is plain text, which nobody has declared to be a factor.
    contrasts : formulaic Contrasts, optional
        Its coding, if not by treatment contrasts.
    """

    codes: Ints
    levels: tuple[str, ...]
    is_text: bool = False
    contrasts: Contrasts | None = None


# A list is the result of c(), and a matrix has a row for each row of the data.
Value = Floats | Logical | Factor | str | list["Value"]


def level_name(value: object) -> str:
    """Spell a level as R does, so that 2, 2.0 and "2" are the same one."""
    if isinstance(value, Logical):
        value = bool(value.values)
    if isinstance(value, np.ndarray | np.generic):
        value = value.item()
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 2**53 else f"{value:.15g}"
    return str(value)


def as_factor(value: Value) -> Factor:
    """Declare a factor, with a level for each distinct value."""
    if isinstance(value, Factor):
        return replace(value, is_text=False)
    values = numbers(value)
    if values.ndim != 1:
        raise InputError("a factor is made from one column")
    distinct = np.unique(values[~np.isnan(values)])
    codes = np.where(np.isnan(values), -1, np.searchsorted(distinct, values))
    spelt = distinct.astype(bool) if isinstance(value, Logical) else distinct
    names = tuple(map(level_name, spelt))
    return with_levels(Factor(codes, names), list(dict.fromkeys(names)))


def with_levels(factor: Factor, levels: Sequence[str]) -> Factor:
    """Recode a factor. A row whose level is not among `levels` becomes a gap."""
    place = {level: i for i, level in enumerate(levels)}
    codes = np.array([*(place.get(level, -1) for level in factor.levels), -1])
    return replace(factor, codes=codes[factor.codes], levels=tuple(levels))


def with_known_levels(factor: Factor, levels: Sequence[str], name: str) -> Factor:
    """Recode new data by the levels of the fitted data."""
    known = with_levels(factor, levels)
    if (unknown := (known.codes < 0) & (factor.codes >= 0)).any():
        level = factor.levels[factor.codes[unknown.argmax()]]
        raise InputError(f"{name} has the level {level}, which the fit has not seen")
    return known


def used_levels(factor: Factor) -> list[str]:
    """The levels that some row has."""
    return [factor.levels[code] for code in np.unique(factor.codes) if code >= 0]


def numbers(value: Value) -> Floats:
    """A value for arithmetic, where true counts as 1."""
    if isinstance(value, Logical):
        return value.values
    if isinstance(value, Factor | str | list):
        raise InputError("it needs numbers, and was given text, a factor or a list")
    return np.asarray(value, float)


def gaps(value: Value) -> Bools:
    """Which rows are missing."""
    if isinstance(value, Factor):
        return value.codes < 0
    missing = np.isnan(numbers(value))
    return np.asarray(missing.any(axis=1) if missing.ndim == 2 else missing)


def take(value: Value, rows: Bools) -> Value:
    """Keep some rows."""
    if isinstance(value, Factor):
        return replace(value, codes=value.codes[rows])
    return Logical(value.values[rows]) if isinstance(value, Logical) else numbers(value)[rows]


def reads_as_number(text: str) -> bool:
    """Whether a text spells a finite number."""
    try:
        return "_" not in text and bool(np.isfinite(float(text)))
    except ValueError:
        return False
