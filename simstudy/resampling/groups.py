"""Strata and clusters: each row's label, and new ids for a cluster that is drawn again."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy._util.arrays import Floats, Ints
from simstudy.errors import OptionError, suggest
from simstudy.resampling import frames
from simstudy.resampling.samples import ByRowNumber, Restore, checked, require_complete


def group_codes(labels: NDArray[Any], n: int, option: str) -> Ints:
    """Each row's group, numbered from 0."""
    if labels.shape != (n,):
        raise OptionError(option, f"needs a label for each of the {n} rows, not {labels.shape}")
    return np.unique(
        labels.astype(str) if labels.dtype.kind == "O" else labels, return_inverse=True
    )[1]


def is_name(given: object) -> bool:
    """Whether `strata` or `clusters` names a column or an index level."""
    return isinstance(given, str | int)


def group_labels(data: Any, given: Any, option: str) -> NDArray[Any]:
    """Each row's label, from a name, a Series matched by its index, or labels in order."""
    if is_name(given):
        given = _named(data, given, option)
    elif frames.is_pandas(given) and frames.is_pandas(data):
        given = _aligned(given, data.index, option)
    labels = checked(given, option)
    require_complete(labels, option)
    return np.asarray(labels)


def _named(data: Any, name: Hashable, option: str) -> Any:
    names = frames.column_names(data)
    levels = list(data.index.names) if frames.is_pandas(data) else []
    if names.count(name) > 1:
        raise OptionError(option, f"the data has several columns named {name!r}")
    if name in names:
        return frames.columns_of(data)[names.index(name)]
    if name in levels:
        return data.index.get_level_values(levels.index(name))
    hint = suggest(name, [str(known) for known in names + levels if known is not None])
    raise OptionError(option, f"the data has no column {name!r}. {hint}")


def _aligned(labels: Any, index: Any, option: str) -> Any:
    if labels.index.equals(index):
        return labels
    if labels.index.is_unique and labels.index.nlevels == index.nlevels:
        names = set(index.names)
        if len(names) > 1 and None not in names and names == set(labels.index.names):
            labels = labels.reorder_levels(index.names)
        positions = labels.index.get_indexer(index)
        if (positions >= 0).all():
            return labels.take(positions)
    raise OptionError(
        option,
        "has another index than the data, which lacks or repeats some of its labels. "
        "To match rows by position, pass an array",
    )


@dataclass(frozen=True)
class ClusterIds:
    """The clusters' ids, with the columns and the index levels of the data that hold them."""

    ids: NDArray[Any]
    columns: list[Hashable]
    levels: list[int]

    def distinct(self, restore: Restore) -> Restore:
        """Give a cluster that is drawn again a new id, or grouping would merge its copies."""

        def renamed(rows: Floats) -> Any:
            frame, ids = restore(rows), self._new(rows.astype(np.intp))
            for name in self.columns:
                frame = frames.with_column(frame, name, ids)
            renumbered = isinstance(restore, ByRowNumber) and restore.renumber
            if self.levels and not renumbered:
                frame = _with_levels(frame, self.levels, ids)
            return frame

        return renamed

    def _new(self, rows: Ints) -> NDArray[Any]:
        order = rows.argsort(kind="stable")
        earlier = np.empty_like(rows)  # how often each row has been drawn before
        earlier[order] = np.arange(len(rows)) - np.searchsorted(rows[order], rows[order])
        own = self.ids[rows]
        if own.dtype.kind in "iuf":
            step = self.ids.max().item() - self.ids.min().item() + 1
            return np.asarray(own + earlier * step)
        pairs = zip(own, earlier, strict=True)
        return np.array([f"{label}#{k}" if k else str(label) for label, k in pairs], object)


def find_ids(data: Any, given: Any, ids: NDArray[Any]) -> ClusterIds | None:
    """Where a frame holds the ids that `clusters` gave, if it does."""
    if not frames.is_frame(data):
        return None
    named = list(zip(frames.column_names(data), frames.columns_of(data), strict=False))
    name = given if is_name(given) else getattr(given, "name", None)
    namesake = next((column for own, column in named if own == name), None)
    if namesake is None and not is_name(given):  # a renamed Series may be any column
        name = None
    elif namesake is not None and _same_groups(namesake, ids):  # as after `astype(str)`
        ids = frames.values_of(namesake)
    wanted = ids.tolist()

    def holds_ids(column: Any) -> bool:
        return not frames.is_missing(column).any() and frames.values_of(column).tolist() == wanted

    columns = [own for own, column in named if name in (None, own) and holds_ids(column)]
    levels = []
    if frames.is_pandas(data) and (data.index.nlevels > 1 or not data.index.is_unique):
        for level in range(data.index.nlevels):
            if holds_ids(data.index.get_level_values(level).to_series()):
                levels.append(level)
    return ClusterIds(ids, columns, levels) if columns or levels else None


def _same_groups(column: Any, ids: NDArray[Any]) -> bool:
    own, other = frames.values_of(column).astype(str).tolist(), ids.astype(str).tolist()
    return len(set(own)) == len(set(other)) == len(set(zip(own, other, strict=False)))


def _with_levels(frame: Any, levels: list[int], ids: NDArray[Any]) -> Any:
    import pandas as pd

    index = frame.index
    arrays = [ids if j in levels else index.get_level_values(j) for j in range(index.nlevels)]
    if index.nlevels == 1:
        return frame.set_axis(pd.Index(ids, name=index.name), axis=0)
    return frame.set_axis(pd.MultiIndex.from_arrays(arrays, names=index.names), axis=0)
