"""Read what a statistic returns as numbers, matched to the estimate's by label where it has any."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from simstudy._util.arrays import Floats
from simstudy.resampling import frames
from simstudy.resampling.row_labels import agree, is_row_numbers

Label = tuple[Hashable, ...]


class ShapeChanged(ValueError):
    """A result cannot be matched to the estimate."""


class Parts(NamedTuple):
    """A result, taken apart."""

    values: Floats
    labels: list[Label] | None = None  # one for each value


@dataclass(frozen=True)
class Layout:
    """The form of the estimate, to which every other result is matched.

    Attributes
    ----------
    shape : tuple of int
        The shape of its values.
    labels : list of tuple, or None
        The label of each value.
    keys : frozenset
        The columns that label the rows of a returned data frame.
    """

    shape: tuple[int, ...]
    labels: list[Label] | None = None
    keys: frozenset[Hashable] = frozenset()

    @property
    def names(self) -> list[str] | None:
        """The labels as text."""
        return None if self.labels is None else [label_text(label) for label in self.labels]

    def read(self, result: object) -> tuple[Floats, Label | None]:
        """A result's values in the estimate's order, and the first label that it lacks."""
        values, labels = take_apart(result, self.keys)
        if values.ndim == 0 and np.isnan(values):  # how a function says that it has no result
            return np.full(self.shape, np.nan).ravel(), None
        if labels is None or self.labels is None:
            if values.shape != self.shape:
                raise ShapeChanged(f"changed shape: it gave {self.shape}, then {values.shape}")
            return values.ravel(), None
        if labels == self.labels:
            return values.ravel(), None
        found = dict(zip(_counted(labels), values.ravel().tolist(), strict=True))
        wanted = _counted(self.labels)
        lacking = next((key[0] for key in wanted if key not in found), None)
        if lacking is None and Counter(labels) & Counter(self.labels * 2) != Counter(self.labels):
            raise ShapeChanged("changed shape: it repeated a label more often than on the data")
        return np.array([found.get(key, np.nan) for key in wanted]), lacking


def layout_of(estimate: object, data: Sequence[Any], shuffled: Iterable[object]) -> Layout:
    """The layout of what a function returned on the data, and on its rows in other orders."""
    keys = frozenset(_key_columns(estimate, data))
    tables = {at: item for at, item in _items(estimate).items() if _is_summary_table(item, data)}
    others = [_items(other) for other in shuffled] if tables else []
    for at, table in tables.items():
        if any(_moved(table, other[at], keys) for other in others if at in other):
            keys |= _leading_keys(table, keys)
    values, labels = take_apart(estimate, keys)
    return Layout(values.shape, labels, keys)


def _items(result: object, at: Label = ()) -> dict[Label, Any]:
    """What a result holds, by its place in any dicts and tuples around it."""
    if not isinstance(result, Mapping | list | tuple):
        return {at: result}
    inner = result.items() if isinstance(result, Mapping) else enumerate(result)
    return {k: v for key, item in inner for k, v in _items(item, (*at, key)).items()}


def label_text(label: Label) -> str:
    """A label as it is printed."""
    return ", ".join(map(str, label))


def take_apart(result: Any, keys: frozenset[Hashable]) -> Parts:
    """The numbers in a result, with their labels. Raises ValueError if it holds anything else."""
    if isinstance(result, Mapping):
        return _joined(list(result), [take_apart(item, keys) for item in result.values()])
    if isinstance(result, list | tuple) and any(map(_may_have_labels, result)):
        return _joined(range(len(result)), [take_apart(item, keys) for item in result])
    if frames.is_frame(result):
        if len(frames.shape_of(result)) == 2:
            return _table(result, keys)
        labels = [_label(key) for key in result.index] if frames.is_pandas(result) else None
        return Parts(frames.to_floats(result), labels)
    try:
        return Parts(np.array(result, float))
    except TypeError as error:
        import pandas as pd

        if result is pd.NA:
            return Parts(np.array(np.nan))
        raise ValueError(str(error)) from None


def _may_have_labels(item: object) -> bool:
    return isinstance(item, Mapping) or frames.is_frame(item)


def _label(key: Hashable) -> Label:
    """Parts that can be compared, which NaN and pandas' NA cannot."""
    parts = key if isinstance(key, tuple) else (key,)
    return tuple(str(part) if str(part) in ("nan", "<NA>", "NaT") else part for part in parts)


def _counted(labels: list[Label]) -> list[tuple[Label, int]]:
    """Repeats of a label are told apart by their order."""
    seen: Counter[Label] = Counter()
    counted = []
    for label in labels:
        counted.append((label, seen[label]))
        seen[label] += 1
    return counted


def _joined(keys: Sequence[Hashable], items: list[Parts]) -> Parts:
    labels: list[Label] = []
    for key, item in zip(keys, items, strict=True):
        inner = item.labels if item.labels is not None else np.ndindex(item.values.shape)
        labels += [(*_label(key), *rest) for rest in inner]
    if len({item.values.shape for item in items}) <= 1:
        return Parts(np.array([item.values for item in items]), labels)
    return Parts(np.concatenate([item.values.ravel() for item in items]), labels)


def _table(frame: Any, keys: frozenset[Hashable]) -> Parts:
    named = list(zip(frames.column_names(frame), frames.columns_of(frame), strict=True))
    numbers = [(name, frames.to_floats(column)) for name, column in named if name not in keys]
    if not numbers:
        raise ValueError("the data frame has no column of numbers")
    key_values = [frames.values_of(column).tolist() for name, column in named if name in keys]
    if frames.is_pandas(frame) and not (key_values and is_row_numbers(frame.index)):
        key_values.insert(0, list(frame.index))
    rows: list[Label] = [
        tuple(part for key in row for part in _label(key))
        for row in zip(*(key_values or [range(len(frame))]), strict=True)
    ]
    values = np.column_stack([column for _, column in numbers])
    if len(numbers) == 1 and key_values:  # labelled as the same numbers in a Series would be
        return Parts(values, rows)
    if len(rows) == 1 and not key_values:
        rows = [()]
    return Parts(values, [(*row, *_label(name)) for row in rows for name, _ in numbers])


def _key_columns(result: Any, data: Sequence[Any]) -> set[Hashable]:
    """Columns that are not numbers, and leading ones that list the groups in a column of the data.

    That is how polars, and pandas with `as_index=False`, return groups.
    """
    if isinstance(result, Mapping | list | tuple):
        items = result.values() if isinstance(result, Mapping) else result
        return {key for item in items for key in _key_columns(item, data)}
    names = frames.column_names(result)
    if not names:
        return set()
    keys = set()
    leading = not frames.is_pandas(result) or is_row_numbers(result.index)
    for name, column in zip(names, frames.columns_of(result), strict=True):
        leading = leading and name != names[-1]
        if _is_text(column) or (leading and any(_lists_groups(name, column, x) for x in data)):
            keys.add(name)
        else:
            leading = False
    return keys


def _is_text(column: Any) -> bool:
    if any(isinstance(value, str) for value in frames.values_of(column)):
        return True
    try:
        frames.to_floats(column)
    except ValueError:
        return True
    return False


def _lists_groups(name: Hashable, column: Any, data: Any) -> bool:
    names = frames.column_names(data)
    if name not in names or len(column) >= len(data):
        return False
    source = frames.columns_of(data)[names.index(name)]
    if _is_text(source):
        return False
    groups = np.unique(frames.to_floats(source))
    return np.array_equal(np.unique(frames.to_floats(column)), groups, equal_nan=True)


def _is_summary_table(result: Any, data: Sequence[Any]) -> bool:
    return len(frames.column_names(result)) > 1 and 1 < len(result) < max(map(len, data))


def _moved(estimate: Any, other: object, keys: frozenset[Hashable]) -> bool:
    """Whether two tables hold the same numbers, in rows that their labels fail to match."""
    values, labels = take_apart(estimate, keys)
    try:
        found = Layout(values.shape, labels, keys).read(other)[0].reshape(values.shape)
    except ValueError:
        return False
    return not agree(found, values) and agree(np.sort(found, axis=0), np.sort(values, axis=0))


def _leading_keys(table: Any, keys: frozenset[Hashable]) -> set[Hashable]:
    """The fewest leading columns that, with `keys`, tell a table's rows apart."""
    names, columns = frames.column_names(table), frames.columns_of(table)
    values = dict(zip(names, map(frames.values_of, columns), strict=True))
    found = set(keys)
    for name in names[:-1]:
        found.add(name)
        if len(set(zip(*(values[key] for key in found), strict=True))) == len(table):
            break
    return found
