"""The user's data as the schemes and statistics see it.

A sample is floats, (n,) or (n, k), and a batch of resamples has one more axis in front. Data that
is not floats, or that a function must get back as a DataFrame, is resampled by its row numbers.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from simstudy._util.arrays import Floats, Ints
from simstudy.errors import InputError, OptionError, suggest
from simstudy.resampling.draws import Rows, gather

Samples = tuple[Floats, ...]


def take(sample: Floats, rows: Rows) -> Floats:
    """A batch. Each column of a resample is contiguous, which is what the statistics want."""
    if sample.ndim == 1:
        return gather(sample[None], rows)[0]  # type: ignore[no-any-return]
    return gather(np.ascontiguousarray(sample.T), rows).transpose(1, 2, 0)


def is_pandas(data: Any) -> bool:
    return hasattr(data, "iloc")


def checked(data: Any, which: str) -> Any:
    """A copy of one sample, as an array or a pandas object, with every value present."""
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(float), np.nan)
    try:
        data = data.copy() if is_pandas(data) else np.array(data)
    except ValueError:
        raise InputError(
            f"{which} has rows of different lengths; a tuple holds several samples"
        ) from None
    if data.ndim == 0:
        raise InputError(
            f"{which} is a single value; pass a list or an array (a tuple holds several samples)"
        )
    if data.size == 0:
        raise InputError(f"{which} is empty")
    if is_pandas(data):
        bad = np.asarray(data.isna() | data.isin([np.inf, -np.inf]))
    elif data.dtype.kind in "fc":
        bad = ~np.isfinite(data)
    else:
        bad = (data != data) | np.equal(data, None) if data.dtype.kind == "O" else data != data  # type: ignore[call-overload]
    if bad.any():
        row, *column = np.argwhere(bad)[0].tolist()
        where = f"row {data.index[row]}" if is_pandas(data) else f"row {row} (counting from 0)"
        where += (
            f", column {data.columns[column[0]] if is_pandas(data) else column[0]}"
            if column
            else ""
        )
        raise InputError(f"{which} has a missing or infinite value in {where}; leave such rows out")
    return data


def as_floats(data: Any, which: str) -> Floats:
    try:
        floats = np.asfortranarray(data, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{which} must hold numbers only: {error}") from None
    if floats.ndim > 2:
        raise InputError(
            f"{which} has {floats.ndim} dimensions; only a plain function can take that"
        )
    return floats if floats.flags.writeable else floats.copy("F")


def by_row_number(data: Any) -> tuple[Floats, Callable[[Floats], Any]]:
    """A stand-in for the data, and the way back from a resample of that to one of the data."""

    def restore(rows: Floats) -> Any:
        taken = data.take(rows.astype(np.intp), axis=0)
        return taken.reset_index(drop=True) if is_pandas(data) else taken

    return np.arange(len(data), dtype=float), restore


def by_value(data: Any, which: str) -> tuple[Floats, Callable[[Floats], Any]]:
    def restore(values: Floats) -> Any:
        if not is_pandas(data):
            return values
        labels = {"columns": data.columns} if data.ndim == 2 else {"name": data.name}
        return type(data)(values, **labels)

    return as_floats(data, which), restore


def group_codes(labels: Any, n: int, option: str) -> Ints:
    """Each row's group, numbered from 0."""
    labels = np.asarray(checked(labels, option))
    if labels.shape != (n,):
        raise OptionError(option, f"needs a label for each of the {n} rows, not {labels.shape}")
    return np.unique(
        labels.astype(str) if labels.dtype.kind == "O" else labels, return_inverse=True
    )[1]


def resolve_groups(data: Any, options: dict[str, Any], drop: bool) -> Any:
    """Replace `strata` or `clusters` given as a column's name by that column."""
    for key in ("strata", "clusters"):
        column: Any = options.get(key)
        if isinstance(column, str):
            if column not in (columns := list(getattr(data, "columns", ()))):
                hint = suggest(column, map(str, columns))
                raise OptionError(key, f"the data has no column {column!r}. {hint}")
            options[key] = data[column]
            data = data.drop(columns=column) if drop else data
        elif is_pandas(column) and is_pandas(data) and not data.index.equals(column.index):
            raise OptionError(key, "has another index than the data, so rows may not match")
    return data


def with_distinct_clusters(restore: Callable[[Floats], Any], ids: Any) -> Callable[[Floats], Any]:
    """A cluster that is drawn again gets a new id, or grouping by id would merge its copies."""
    numeric = ids.dtype.kind in "iuf"
    step = float(ids.max()) - float(ids.min()) + 1 if numeric else 0

    def renamed(rows: Floats) -> Any:
        frame = restore(rows)
        own, copy = frame[ids.name], frame.groupby(rows).cumcount()
        if numeric:
            frame[ids.name] = own + copy * (step if ids.dtype.kind == "f" else int(step))
        elif copy.any():
            frame[ids.name] = own.astype(object).where(
                copy == 0, own.astype(str) + "#" + copy.astype(str)
            )
        return frame

    return renamed
