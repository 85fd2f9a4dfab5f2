"""The same few operations on arrays, pandas objects and the other frames that narwhals knows.

pandas is handled directly, because narwhals has no notion of its index. Neither library is
imported for an array.
"""

import copy
from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy._util.arrays import Floats, Ints
from simstudy.errors import InputError


def is_pandas(data: object) -> bool:
    """Whether it is a pandas DataFrame or Series."""
    return hasattr(data, "iloc")


def is_frame(data: object) -> bool:
    """Whether it is a data frame or a series, of any library."""
    if isinstance(data, np.ndarray | np.generic | list | tuple | dict | int | float):
        return False
    return is_pandas(data) or _wrapped(data) is not None


def _wrapped(data: Any) -> Any:
    import narwhals as nw

    found = nw.from_native(data, pass_through=True, allow_series=True)
    if isinstance(found, nw.LazyFrame):
        raise InputError("a lazy frame has no rows to resample; collect it first")
    return found if isinstance(found, nw.DataFrame | nw.Series) else None


def shape_of(data: Any) -> tuple[int, ...]:
    """The rows, and the columns if there are any."""
    return tuple(data.shape if hasattr(data, "shape") else _wrapped(data).shape)


def column_names(data: Any) -> list[Hashable]:
    """A data frame's column names. Arrays and series have none."""
    if not is_frame(data) or len(shape_of(data)) == 1:
        return []
    return list(data.columns if is_pandas(data) else _wrapped(data).columns)


def columns_of(data: Any) -> list[Any]:
    """The columns of a frame, each as a series. A series is its own one column."""
    if len(shape_of(data)) == 1:
        return [data]
    if is_pandas(data):
        return [column for _, column in data.items()]
    return [column.to_native() for column in _wrapped(data).iter_columns()]


def select(data: Any, names: list[Any]) -> Any:
    """These columns of a data frame, in this order."""
    return data.loc[:, names] if is_pandas(data) else _wrapped(data)[:, names].to_native()


def values_of(column: Any) -> NDArray[Any]:
    """A series as an array."""
    return np.asarray(column if is_pandas(column) else _wrapped(column).to_numpy())


def is_missing(column: Any) -> NDArray[np.bool_]:
    """Where a series is null or NaN."""
    missing = np.asarray(column.isna() if is_pandas(column) else _wrapped(column).is_null(), bool)
    values = values_of(column)
    return missing | np.isnan(values) if values.dtype.kind == "f" else missing


def to_floats(column: Any) -> Floats:
    """A series as floats, with NaN where it is null. Raises ValueError if it is not numbers."""
    values = values_of(column)
    if values.dtype.kind in "mMc":
        raise ValueError(f"it holds {values.dtype}")
    if values.dtype.kind == "O":
        values = np.where(is_missing(column), np.nan, values)
    try:
        return values.astype(float)
    except TypeError as error:
        raise ValueError(str(error)) from None


def copy_of(data: Any) -> Any:
    """A copy that a statistic or a sampler may change."""
    return data.copy("K") if isinstance(data, np.ndarray) else copy.deepcopy(data)


def take_rows(data: Any, rows: Ints) -> Any:
    """These rows, with their labels, in the data's own kind of container."""
    if isinstance(data, np.ndarray) or is_pandas(data):
        return data.take(rows, axis=0)
    return _wrapped(data)[rows].to_native()


def like(data: Any, values: NDArray[Any], index: Any = None) -> Any:
    """New values in the data's kind of container, with its column names. `index` is for pandas."""
    if isinstance(data, np.ndarray):
        return values
    if is_pandas(data):
        labels = {"columns": data.columns} if data.ndim == 2 else {"name": data.name}
        return type(data)(values, index=index, **labels)
    import narwhals as nw

    model = _wrapped(data)
    if isinstance(model, nw.Series):
        return nw.new_series(model.name, values, backend=model.implementation).to_native()
    columns = dict(zip(model.columns, values.T, strict=True))
    return nw.from_dict(columns, backend=model.implementation).to_native()


def with_column(data: Any, name: Any, values: NDArray[Any]) -> Any:
    """The data frame with one column replaced. A pandas frame is changed in place."""
    if is_pandas(data):
        data[name] = values
        return data
    import narwhals as nw

    frame = _wrapped(data)
    column = nw.new_series(name, values.tolist(), backend=frame.implementation)
    return frame.with_columns(column).to_native()
