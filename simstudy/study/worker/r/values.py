"""Convert values between Python and R. Everything crosses as data, and never as code."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from rpy2 import rinterface as ri

from simstudy.study.worker.r.objects import RObject, with_dimnames

_NA_INTEGER = -(2**31)  # also a logical's NA
_NA_REAL = 0x7FF80000000007A2  # the bits of the NaN that R reads as NA
_NUMBERS = (int, float, np.integer, np.floating)
_DTYPES = {
    ri.FloatSexpVector: np.float64,
    ri.IntSexpVector: np.int32,
    ri.BoolSexpVector: np.int32,
    ri.StrSexpVector: object,
}
# A value of any other class stays an `RObject`.
_UNDERSTOOD = {"data.frame", "factor", "Date", "POSIXct", "AsIs", "table"}


def to_r(value: Any) -> Any:
    """R's form of a value. Raises `TypeError` if it has none."""
    if isinstance(value, np.ndarray):
        return _array_to_r(value)
    if value is None:
        return ri.NULL
    if isinstance(value, bool | np.bool_ | str):
        return _vector_to_r(np.array([value]))
    if isinstance(value, _NUMBERS):  # a double, as 50 is in R, where integers overflow early
        return ri.FloatSexpVector.from_memoryview(np.array([value], float).data)
    if isinstance(value, Mapping):
        return list_to_r(value.values(), value)
    if isinstance(value, list) and _is_vector(value):
        return _vector_to_r(np.array(value, float if _is_number(value[0]) else None))
    if isinstance(value, list | tuple):
        return list_to_r(value, getattr(value, "_fields", None))
    if isinstance(value, RObject):
        return ri.baseenv["unserialize"](ri.ByteSexpVector(value.serialized))
    if dataclasses.is_dataclass(value):
        return to_r({f.name: getattr(value, f.name) for f in dataclasses.fields(value)})
    if type(value).__module__.startswith("pandas") or hasattr(value, "iloc"):
        return _pandas_to_r(value)
    raise TypeError(f"a {type(value).__name__} cannot be given to a function in R")


def list_to_r(items: Iterable[Any], names: Iterable[Any] | None) -> Any:
    """An R list of these items."""
    return _with(ri.ListSexpVector([to_r(item) for item in items]), names=_texts(names))


def _is_number(value: Any) -> bool:
    return isinstance(value, _NUMBERS) and not isinstance(value, bool)


def _is_vector(items: list[Any]) -> bool:
    """Whether a list, such as one from YAML, holds only numbers, only texts or only booleans."""
    kinds = {float if _is_number(item) else type(item) for item in items}
    return kinds in ({float}, {str}, {bool})


def _texts(items: Iterable[Any] | None) -> Any:
    return None if items is None else ri.StrSexpVector([str(item) for item in items])


def _with(vector: Any, **attributes: Any) -> Any:
    for name, value in attributes.items():
        if value is not None:
            vector.do_slot_assign(name, value)
    return vector


def _classed(vector: Any, *classes: str) -> Any:
    return _with(vector, **{"class": _texts(classes)})


def _integers(values: Any, kind: Any = ri.IntSexpVector) -> Any:
    return kind.from_memoryview(np.ascontiguousarray(values, np.int32).data)


def _array_to_r(array: Any) -> Any:
    mask = np.ma.getmaskarray(array).ravel("F") if hasattr(array, "mask") else None
    vector = _vector_to_r(np.asarray(array).ravel("F"), mask)
    if array.ndim > 1:
        _with(vector, dim=_integers(array.shape))
        if dimnames := getattr(array, "dimnames", None):
            _with(vector, dimnames=to_r(dimnames))
    return vector


def _vector_to_r(array: Any, missing: Any = None) -> Any:
    kind = array.dtype.kind
    if kind == "b" or (kind in "iu" and (np.abs(array.astype(float)) < 2**31).all()):
        values = array.astype(np.int32)
        if missing is not None:
            values[missing] = _NA_INTEGER
        return _integers(values, ri.BoolSexpVector if kind == "b" else ri.IntSexpVector)
    if kind in "fiu":
        values = np.array(array, float)
        # NumPy and pandas write a missing number as NaN.
        values.view(np.uint64)[np.isnan(values) if missing is None else missing] = _NA_REAL
        return ri.FloatSexpVector.from_memoryview(values.data)
    if kind == "M":
        seconds = _vector_to_r((array - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
        return _classed(_with(seconds, tzone=_texts(["UTC"])), "POSIXct", "POSIXt")
    if kind not in "OUT":
        raise TypeError(f"an array of {array.dtype} cannot be given to a function in R")
    items = array.tolist()
    if missing is None:
        missing = np.array([x is None or (isinstance(x, float) and x != x) for x in items], bool)
    present = array[~missing].tolist()
    if all(isinstance(item, str) for item in present):
        pairs = zip(items, missing.tolist(), strict=True)
        return ri.StrSexpVector([ri.NA_Character if absent else item for item, absent in pairs])
    if _is_vector(present):
        return _vector_to_r(np.array(np.where(missing, present[0], array).tolist()), missing)
    return list_to_r(items, None)


def _pandas_to_r(value: Any) -> Any:
    import pandas as pd

    if isinstance(value, pd.DataFrame):
        columns = ri.ListSexpVector([_column_to_r(column.array) for _, column in value.items()])
        rows = _integers([_NA_INTEGER, -len(value)])  # R's short form of 1, ..., n
        if value.index.inferred_type == "string" and value.index.is_unique:
            rows = _texts(value.index)
        _with(columns, names=_texts(value.columns), **{"row.names": rows})
        return _classed(columns, "data.frame")
    if isinstance(value, pd.Series):
        named = value.index.inferred_type == "string"
        return _with(_column_to_r(value.array), names=_texts(value.index) if named else None)
    if isinstance(value, pd.Index | pd.api.extensions.ExtensionArray):
        return _column_to_r(pd.Series(value).array)
    raise TypeError(f"a {type(value).__name__} cannot be given to a function in R")


def _column_to_r(column: Any) -> Any:
    if hasattr(column, "categories"):
        codes = np.where(column.codes < 0, _NA_INTEGER, column.codes.astype(np.int32) + 1)
        factor = _with(_integers(codes), levels=_texts(column.categories))
        return _classed(factor, *["ordered"] * bool(column.ordered), "factor")
    kind = column.dtype.kind
    if kind == "M":
        return _vector_to_r(column.to_numpy("datetime64[us]"))
    missing = np.asarray(column.isna())
    if kind in "biuf" and missing.any():
        return _vector_to_r(column.to_numpy(column.dtype.numpy_dtype, na_value=0), missing)
    return _vector_to_r(np.asarray(column), missing)


def series(values: Any, names: list[str]) -> Any:
    """A named vector as a Series."""
    import pandas as pd

    return pd.Series(values, names)


def from_r(value: Any, labelled: Callable[[Any, list[str]], Any] = series) -> Any:
    """Python's form of a value. `labelled` makes that of a named vector."""
    kind = type(value)
    if value is ri.NULL or kind is type(ri.NULL):
        return None
    if kind is not ri.ListSexpVector and kind not in _DTYPES:
        return _opaque(value)
    attributes = attributes_of(value)
    classes = list(value.do_slot("class")) if "class" in attributes else []
    if classes and _UNDERSTOOD.isdisjoint(classes):
        return _opaque(value)
    if "data.frame" in classes:
        return _frame_from_r(value)
    names = names_of(value) if "names" in attributes else None
    if kind is ri.ListSexpVector:
        items = [from_r(item, labelled) for item in value]
        if names is None:
            return tuple(items)
        is_mapping = all(names) and len(set(names)) == len(names)
        return dict(zip(names, items, strict=True)) if is_mapping else _opaque(value)
    vector = _vector_from_r(value, classes)
    if "dim" in attributes:
        array = np.asarray(vector).reshape(tuple(value.do_slot("dim")), order="F")
        if "dimnames" not in attributes:
            return array
        if array.ndim == 1:  # as `table` and `tapply` give
            return labelled(array, names_of(value))
        return with_dimnames(array, _opaque(value.do_slot("dimnames")))
    if names is not None:
        return labelled(vector, names)
    if len(vector) != 1 or classes:
        return vector
    (item,) = vector.tolist()
    return np.nan if item is None else item  # None stands for NULL


def attributes_of(value: Any) -> list[str]:
    """The names of a value's attributes."""
    return list(value.list_attrs())


def names_of(value: Any) -> list[str]:
    """The names of a vector or a list that has them."""
    return [name if isinstance(name, str) else "NA" for name in value.do_slot("names")]


def _opaque(value: Any) -> RObject:
    held = ri.ListSexpVector([value])  # or a formula or a call would be evaluated
    content = ri.baseenv["lapply"](held, ri.baseenv["serialize"], ri.NULL)[0]
    kind = ri.baseenv["lapply"](held, ri.baseenv["class"])[0][0]
    return RObject(
        kind, np.array(ri.baseenv["as.integer"](content).memoryview(), np.uint8).tobytes()
    )


def _vector_from_r(value: Any, classes: list[str]) -> Any:
    kind = type(value)
    if kind is ri.StrSexpVector:
        return np.array([item if isinstance(item, str) else None for item in value], object)
    array = np.array(value.memoryview() if len(value) else (), _DTYPES[kind]).ravel("F")
    if kind is ri.FloatSexpVector:
        array[np.isnan(array)] = np.nan  # NumPy warns of arithmetic on R's NA
    else:
        missing = array == _NA_INTEGER
        if "factor" in classes:
            import pandas as pd

            levels = [name if isinstance(name, str) else "NA" for name in value.do_slot("levels")]
            codes = np.where(missing, 0, array) - 1
            return pd.Categorical.from_codes(codes, pd.Index(levels), "ordered" in classes)
        if not missing.any():
            array = array.astype(bool if kind is ri.BoolSexpVector else np.int64)
        elif kind is ri.BoolSexpVector:
            return np.where(missing, None, array.astype(bool))  # type: ignore[call-overload]
        else:
            array = np.where(missing, np.nan, array)
    if "Date" in classes or "POSIXct" in classes:
        microseconds = array * (86_400e6 if "Date" in classes else 1e6)
        return microseconds.round().astype("datetime64[us]")
    return array


def _frame_from_r(frame: Any) -> Any:
    import pandas as pd

    columns = {}
    for place, column in enumerate(frame):
        attributes = attributes_of(column)
        classes = list(column.do_slot("class")) if "class" in attributes else []
        if "dim" in attributes and len(column) != len(frame.do_slot("row.names")):
            return _opaque(frame)  # a DataFrame cannot hold a matrix as one column
        if type(column) not in _DTYPES or (classes and _UNDERSTOOD.isdisjoint(classes)):
            return _opaque(frame)
        columns[place] = vector = _vector_from_r(column, classes)
        if type(column) is ri.BoolSexpVector and vector.dtype == object:
            columns[place] = pd.array(vector, "boolean")
    rows = frame.do_slot("row.names")
    index = list(rows) if type(rows) is ri.StrSexpVector else None
    table = pd.DataFrame(columns, index, copy=False)
    table.columns = pd.Index(names_of(frame))
    return table
