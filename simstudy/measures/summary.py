"""The summary: every measure for every cell."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, get_args

import numpy as np
import pandas as pd

from simstudy._util.arrays import Bools, Floats
from simstudy._util.binomial import wilson_interval
from simstudy.errors import InputError, OptionError, suggest
from simstudy.measures.registry import MEASURES, Failures, with_misses
from simstudy.measures.replications import Replications
from simstudy.store.block import ABSENT, FAILED, FLAGGED, Cell, Source, batches
from simstudy.store.rows import VALUES

# Takes one cell's successful replications; returns a value, or a value and its standard error.
UserMeasure = Callable[[pd.DataFrame], float | tuple[float, float]]


def keys_of(source: Source, cells: Sequence[Cell]) -> pd.DataFrame:
    """The factor columns, `method` and `estimand` of some cells."""
    levels = {name: [source.scenarios[c.scenario][name] for c in cells] for name in source.factors}
    names = {"method": [c.method for c in cells], "estimand": [c.estimand for c in cells]}
    return pd.DataFrame(levels | names)


class ReplicationReader:
    """Reads cells as `Replications`, under one way of treating failures."""

    def __init__(self, source: Source, failures: Failures = "own", null: float = 0.0) -> None:
        if failures not in (known := get_args(Failures)):
            raise OptionError("failures", f"{failures!r} is unknown. {suggest(failures, known)}")
        self.source, self.failures, self.null = source, failures, null
        self._all_methods: dict[tuple[int, str], list[Cell]] = {}
        for cell in source.cells:
            self._all_methods.setdefault((cell.scenario, cell.estimand), []).append(cell)

    def read(self, cells: Sequence[Cell], columns: Sequence[str] = VALUES) -> Replications:
        block = self.source.read(cells, columns)
        use = block.ok
        if self.failures == "complete":
            use &= self._complete(cells, use.shape[1])
        return Replications(block, use, np.array([[cell.level] for cell in cells]), self.null)

    def _complete(self, cells: Sequence[Cell], length: int) -> Bools:
        groups = {key: i for i, key in enumerate({(c.scenario, c.estimand): 0 for c in cells})}
        complete = np.ones((len(groups), length), bool)
        for batch in batches([cell for key in groups for cell in self._all_methods[key]]):
            for cell, ok in zip(batch, self.source.read(batch, ()).ok[:, :length], strict=True):
                row = complete[groups[cell.scenario, cell.estimand]]
                row[: len(ok)] &= ok
                row[len(ok) :] = False
        return complete[[groups[cell.scenario, cell.estimand] for cell in cells]]


def summary_frame(
    reader: ReplicationReader, own: Mapping[str, UserMeasure] | None = None
) -> pd.DataFrame:
    source, own = reader.source, own or {}
    if not source.cells:
        raise InputError("there are no replications to summarise: run the study to its end first")
    parts = [_measure(reader, cells, own) for cells in batches(source.cells)]
    columns = {name: np.concatenate([part[name].ravel() for part in parts]) for name in parts[0]}
    keys = keys_of(source, source.cells)
    for name in columns.keys() & set(keys):
        raise InputError(f"`{name}` is a column of the summary, so it cannot be a factor")
    summary = pd.concat([keys, pd.DataFrame(columns)], axis=1)
    if reader.failures == "miss":  # a method that succeeds without intervals has no coverage
        groups = summary.groupby("method", sort=False)
        pointwise = (groups["used"].transform("sum") > 0) & (
            groups["width"].transform("count") == 0
        )
        summary.loc[
            pointwise, [name for name in columns if "coverage" in name and name not in own]
        ] = np.nan
    return summary


def sample_sizes(summary: pd.DataFrame, name: str, failures: Failures) -> "pd.Series[int]":
    """The number of replications behind a measure in each cell."""
    measure = MEASURES[name]
    if failures == "miss" and measure.is_coverage:
        return summary["used"] + summary["failures"]
    if measure.may_lack:
        return summary["used"] - summary[f"missing_{measure.may_lack}"]
    return summary["used"]


@np.errstate(all="ignore")  # a measure that cannot be computed is NaN
def _measure(
    reader: ReplicationReader, cells: Sequence[Cell], own: Mapping[str, UserMeasure]
) -> dict[str, Any]:
    replications = reader.read(cells)
    state = replications.block.state
    failures = (state == FAILED).sum(axis=1, keepdims=True)
    columns: dict[str, Any] = {"replications": (state != ABSENT).sum(axis=1), "failures": failures}
    means = {name: measure.function(replications) for name, measure in MEASURES.items()}
    if reader.failures == "miss":
        for name in MEASURES:
            if MEASURES[name].is_coverage:
                means[name] = with_misses(means[name], failures)
    for name, mean in means.items():
        columns[name], columns[f"{name}_mcse"] = mean.value, mean.mcse
    for name, function in own.items():
        if name in columns:
            raise OptionError("measures", f"`{name}` is a column of the summary; rename it")
        pairs = [_apply(function, replications, row) for row in range(len(cells))]
        columns[name], columns[f"{name}_mcse"] = np.array(pairs, float).T
    columns["coverage_lower"], columns["coverage_upper"] = wilson_interval(
        means["coverage"].value, means["coverage"].n
    )
    columns["nominal"] = replications.level
    columns["infinite"] = (
        replications.use & (np.isinf(replications["lower"]) | np.isinf(replications["upper"]))
    ).sum(1)
    columns["flagged"] = (state == FLAGGED).sum(axis=1)
    columns["used"] = used = replications.use.sum(axis=1)
    for name in ("se", "p_value"):  # where a cell has any
        given = replications.having(name).use.sum(axis=1)
        columns[f"missing_{name}"] = np.where(given > 0, used - given, 0)
    return columns


def _apply(function: UserMeasure, replications: Replications, row: int) -> tuple[float, float]:
    """A user's measure. Without a standard error of its own, it gets one from 20 batches."""
    use = replications.use[row]
    frame = pd.DataFrame({name: replications[name][row, use] for name in VALUES})
    if frame.empty:
        return np.nan, np.nan
    if isinstance(value := function(frame), tuple):
        return value
    if (count := min(20, len(frame) // 10)) < 2:
        return value, np.nan
    values: Floats = np.array([function(frame.iloc[i::count]) for i in range(count)])
    return value, float(values.std(ddof=1) / np.sqrt(count))


@np.errstate(all="ignore")
def worst_errors(source: Source, measure: str) -> dict[int, float]:
    """The largest Monte Carlo standard error of a measure in each scenario."""
    reader = ReplicationReader(source)
    worst: dict[int, float] = {}
    for cells in batches(source.cells):
        mean = MEASURES[measure].function(reader.read(cells))
        errors = mean.mcse
        if MEASURES[measure].is_share:  # a share of 0 or 1 so far is not known exactly
            pulled = (mean.value * mean.n + 2) / (mean.n + 4)
            errors = np.maximum(errors, np.sqrt(pulled * (1 - pulled) / (mean.n + 4)))
        for cell, error in zip(cells, errors.ravel().tolist(), strict=True):
            worst[cell.scenario] = float(np.fmax(worst.get(cell.scenario, np.nan), error))
    return worst
