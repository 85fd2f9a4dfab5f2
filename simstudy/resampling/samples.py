"""The user's data as the schemes and statistics see it.

A sample is floats, (n,) or (n, k), and a batch of resamples has one more axis in front. Data that
is not floats, or that a function must get back as a frame, is resampled by its row numbers.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy._util.arrays import Floats
from simstudy.errors import InputError
from simstudy.resampling import frames
from simstudy.resampling.draws import Rows, gather

Samples = tuple[Floats, ...]
Restore = Callable[[Floats], Any]  # one resample to what a plain function takes


def take(sample: Floats, rows: Rows) -> Floats:
    """A batch. Each column of a resample is contiguous, which is what the statistics want."""
    if sample.ndim == 1:
        return gather(sample[None], rows)[0]  # type: ignore[no-any-return]
    return gather(np.ascontiguousarray(sample.T), rows).transpose(1, 2, 0)


def as_batch(samples: Samples) -> Samples:
    """The data as a batch of one. A copy, as every batch is: a statistic may reorder it."""
    return tuple(x[None].copy("K") for x in samples)


def checked(data: Any, which: str) -> Any:
    """A copy of one sample, as an array or a frame, with at least one value."""
    if isinstance(data, np.ma.MaskedArray):  # a resample would lose the mask
        data = np.ma.filled(data.astype(float), np.nan)
        require_complete(data, which)
    if frames.is_frame(data):
        data = frames.copy_of(data)
    else:
        try:
            data = np.array(data)
        except ValueError:
            raise InputError(
                f"{which} has rows of different lengths; a tuple holds several samples"
            ) from None
    shape = frames.shape_of(data)
    if not shape:
        raise InputError(
            f"{which} is a single value; pass a list or an array (a tuple holds several samples)"
        )
    if 0 in shape:
        raise InputError(f"{which} is empty")
    return data


def first_gap(data: Any, which: str) -> str:
    """Where the first missing or infinite value is, in words; empty if there is none."""
    if frames.is_frame(data):
        bad = np.column_stack([_gaps(column) for column in frames.columns_of(data)])
        bad = bad.reshape(frames.shape_of(data))
    elif data.dtype.kind in "fc":
        bad = ~np.isfinite(data)
    elif data.dtype.kind == "O":
        import pandas as pd

        bad = pd.isna(data)
    else:
        bad = data != data
    if not bad.any():
        return ""
    row, *column = np.argwhere(bad)[0].tolist()
    where = f"row {data.index[row]}" if frames.is_pandas(data) else f"row {row} (counting from 0)"
    if column:
        names = frames.column_names(data)
        where += f", column {names[column[0]] if names else column[0]}"
    return f"{which} has a missing or infinite value in {where}"


def _gaps(column: Any) -> Any:
    values = frames.values_of(column)
    return ~np.isfinite(values) if values.dtype.kind == "f" else frames.is_missing(column)


def require_complete(data: Any, which: str) -> None:
    """Refuse missing and infinite values."""
    if gap := first_gap(data, which):
        raise InputError(f"{gap}; leave such rows out")


def as_floats(data: Any, which: str) -> Floats:
    """A sample as floats, a column after a column."""
    if frames.is_frame(data):
        return _frame_as_floats(data, which)
    try:
        floats = np.asfortranarray(data, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{which} must hold numbers only: {error}") from None
    if floats.ndim > 2:
        raise InputError(
            f"{which} has {floats.ndim} dimensions; only a plain function can take that"
        )
    return floats if floats.flags.writeable else floats.copy("F")


def _frame_as_floats(data: Any, which: str) -> Floats:
    names, columns = frames.column_names(data), []
    for j, column in enumerate(frames.columns_of(data)):
        try:
            columns.append(frames.to_floats(column))
        except ValueError as error:
            where = f", and column {names[j]} does not" if names else ""
            raise InputError(f"{which} must hold numbers only{where}: {error}") from None
    return np.array(columns).T if names else columns[0]


def in_column_order(data: Any, model: Any) -> Any:
    """The data with its columns in the model's order, if both are frames with the same names."""
    own, wanted = frames.column_names(data), frames.column_names(model)
    if own != wanted and set(own) == set(wanted) and len(set(own)) == len(own):
        return frames.select(data, wanted)
    return data


@dataclass(frozen=True)
class ByRowNumber:
    """From drawn row numbers to those rows. `renumber` gives pandas rows the labels 0, 1, ..."""

    data: Any
    renumber: bool = False

    def __call__(self, rows: Floats) -> Any:
        taken = frames.take_rows(self.data, rows.astype(np.intp))
        return taken.reset_index(drop=True) if self.renumber else taken


@dataclass(frozen=True)
class ByValue:
    """From drawn values to a frame like the data. `index` labels the rows of a pandas object."""

    data: Any
    index: Any = None

    def __call__(self, values: Floats) -> Any:
        return frames.like(self.data, values, self.index)

    def on_rows(self, rows: Any) -> "ByValue":
        """The same for values of these rows alone."""
        if self.index is None:
            return self
        return ByValue(self.data, self.index[rows])


def unchanged(resample: Any) -> Any:
    """The `Restore` of a resample that a function can take as it is."""
    return resample
