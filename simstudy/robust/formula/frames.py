"""Read the columns of a pandas, polars or other data frame as a formula's values."""

from decimal import Decimal
from numbers import Real

import narwhals as nw
import numpy as np
import pandas as pd
from pyarrow import ArrowException

from simstudy._util.arrays import Bools
from simstudy._util.collation import collated
from simstudy.errors import InputError
from simstudy.robust.formula.values import (
    Factor,
    Logical,
    Value,
    level_name,
    with_levels,
)


def as_pandas(data: object) -> pd.DataFrame:
    """Take any data frame or a dict of columns. The result's columns are named by text."""
    if isinstance(data, pd.DataFrame):
        frame = data
    elif isinstance(other := nw.from_native(data, pass_through=True), nw.DataFrame | nw.LazyFrame):
        frame = _converted(other.collect() if isinstance(other, nw.LazyFrame) else other)
    elif hasattr(data, "keys"):
        try:
            frame = pd.DataFrame(data)  # type: ignore[call-overload]
        except (TypeError, ValueError):
            raise InputError("the data's columns must be sequences of one length") from None
    else:
        raise InputError(f"a formula needs a data frame or a dict, not {type(data).__name__}")
    if all(isinstance(name, str) for name in frame.columns):
        return frame
    return frame.set_axis([str(name) for name in frame.columns], axis=1)


def _converted(other: "nw.DataFrame[nw.typing.IntoDataFrame]") -> pd.DataFrame:
    # Only an Enum has an order of its own. A polars Categorical's is an accident of reading.
    unordered = [name for name, dtype in other.schema.items() if dtype == nw.Categorical]
    texts = [other[name].cast(nw.String) for name in unordered if other.implementation.is_polars()]
    try:
        return (other.with_columns(*texts) if texts else other).to_pandas()
    except (ArrowException, TypeError, ValueError) as error:
        raise InputError(
            f"a column's type cannot be read ({error}); select only the columns to fit"
        ) from None


def _one(frame: pd.DataFrame, name: str) -> pd.Series:
    column = frame[name]
    if isinstance(column, pd.DataFrame):
        raise InputError(f"the data has {column.shape[1]} columns called {name!r}; rename them")
    return column


def missing_cells(frame: pd.DataFrame, name: str) -> Bools:
    """The gaps in a column of any type."""
    column = _one(frame, name)
    if column.dtype.kind == "f":  # Arrow does not count NaN as missing
        return np.asarray(np.isnan(column.to_numpy(float, na_value=np.nan)))
    return column.isna().to_numpy()


def read_labels(frame: pd.DataFrame, name: str) -> Factor:
    """One column as labels, whatever their type, such as the intervals of `pandas.cut`."""
    names = [level_name(cell) for cell in _one(frame, name).to_numpy(object)]
    codes, levels = pd.factorize(np.array(names, object))
    return Factor(np.where(missing_cells(frame, name), -1, codes), tuple(levels))


def read_column(frame: pd.DataFrame, name: str) -> Value:
    """One column as floats, whose powers cannot overflow, as logicals or as a factor."""
    column = _one(frame, name)
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = tuple(map(level_name, column.cat.categories))
        return Factor(np.asarray(column.cat.codes, np.int64), levels)
    kind = column.dtype.kind
    if kind in "iufb":
        values = column.to_numpy(float, na_value=np.nan)
        return Logical(values) if kind == "b" else values
    present = column.notna().to_numpy()
    cells = column.to_numpy(object)[present]
    types = set(map(type, cells))
    for found in types:
        if not issubclass(found, str | Real | Decimal | np.bool_):
            raise InputError(
                f"{name} holds values of type {found.__name__}; convert it to numbers or text"
            )
    if not any(issubclass(found, str) for found in types):
        values = np.full(len(column), np.nan)
        values[present] = cells.astype(float)
        return Logical(values) if types and types <= {bool, np.bool_} else values
    codes = np.full(len(column), -1)
    codes[present], distinct = pd.factorize(cells)
    levels = tuple(map(level_name, distinct))
    if hasattr(arrow := getattr(column.dtype, "pyarrow_dtype", None), "index_type") and arrow:
        order = map(level_name, column.array.__arrow_array__().combine_chunks().dictionary.tolist())
        return with_levels(Factor(codes, levels), list(order))  # Arrow's categorical
    return with_levels(Factor(codes, levels, is_text=True), collated(set(levels)))
