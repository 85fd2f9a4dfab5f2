"""The summary: every measure for every cell."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from simstudy._util.arrays import Bools, Floats
from simstudy._util.binomial import wilson_interval
from simstudy._util.text import level_text
from simstudy.errors import InputError, OptionError, suggest
from simstudy.measures.curves import Curves
from simstudy.measures.registry import MEASURES, Failures, definition, measure_names, with_misses
from simstudy.measures.replications import Measurement, Replications
from simstudy.store.block import ABSENT, FAILED, FLAGGED, Cell, Source, batches
from simstudy.store.manifest import Level
from simstudy.store.rows import VALUES

# Takes one cell's successful replications; returns a value, or a value and its standard error.
UserMeasure = Callable[[pd.DataFrame], float | tuple[float, float]]
_CURVE_COUNTS = ("curve_failures", "curve_used")


def keys_of(source: Source, cells: Sequence[Cell]) -> pd.DataFrame:
    """The factor columns, `method` and `estimand` of some cells."""
    levels = {name: [source.scenarios[c.scenario][name] for c in cells] for name in source.factors}
    names = {"method": [c.method for c in cells], "estimand": [c.estimand for c in cells]}
    return pd.DataFrame(levels | names)


class ReplicationReader:
    """Reads cells as `Replications`, under one way of treating failures."""

    def __init__(
        self,
        source: Source,
        failures: Failures = "own",
        null: float = 0.0,
        null_scenario: Mapping[str, Level] | None = None,
    ) -> None:
        if failures not in (known := get_args(Failures)):
            raise OptionError("failures", f"{failures!r} is unknown. {suggest(failures, known)}")
        self.source, self.failures, self.null = source, failures, null
        self._all_methods: dict[tuple[int, str], list[Cell]] = {}
        for cell in source.cells:
            self._all_methods.setdefault((cell.scenario, cell.estimand), []).append(cell)
        self.metric_columns = [f"metric_{name}" for name in source.metrics]
        # Each cell's counterpart in the null scenario, where it has one.
        self.nulls = _null_cells(source, null_scenario) if null_scenario else {}

    def read(self, cells: Sequence[Cell], columns: Sequence[str] | None = None) -> Replications:
        """Read some columns of some cells, or by default all values and metrics."""
        if columns is None:
            columns = [*VALUES, *self.metric_columns]
        block = self.source.read(cells, columns)
        use = block.ok
        if self.failures == "complete":
            use &= self._complete(cells, use.shape[1])
        return Replications(block, use, np.array([[cell.level] for cell in cells]), self.null)

    def beside_nulls(self, cells: Sequence[Cell], replications: Replications) -> Replications:
        """Give some cells' replications those of their null scenarios as the reference."""
        nulls = self.read([self.nulls.get(cell, cell) for cell in cells], ["p_value"])
        nulls.use &= np.array([[cell in self.nulls] for cell in cells])
        return replace(replications, other=nulls)

    def _complete(self, cells: Sequence[Cell], length: int) -> Bools:
        groups = {key: i for i, key in enumerate({(c.scenario, c.estimand): 0 for c in cells})}
        complete = np.ones((len(groups), length), bool)
        for batch in batches([cell for key in groups for cell in self._all_methods[key]]):
            for cell, ok in zip(batch, self.source.read(batch, ()).ok[:, :length], strict=True):
                row = complete[groups[cell.scenario, cell.estimand]]
                row[: len(ok)] &= ok
                row[len(ok) :] = False
        return complete[[groups[cell.scenario, cell.estimand] for cell in cells]]


def _null_cells(source: Source, null_scenario: Mapping[str, Level]) -> dict[Cell, Cell]:
    for name in null_scenario:
        if name not in source.factors:
            hint = suggest(name, source.factors)
            raise OptionError("null_scenario", f"there is no factor {name!r}. {hint}")
    is_null = [
        all(level_text(levels[name]) == level_text(x) for name, x in null_scenario.items())
        for levels in source.scenarios
    ]
    others = [
        tuple(levels[name] for name in source.factors if name not in null_scenario)
        for levels in source.scenarios
    ]
    keys = {c: (others[c.scenario], c.method, c.estimand, c.level) for c in source.cells}
    nulls = {key: cell for cell, key in keys.items() if is_null[cell.scenario]}
    return {cell: nulls[key] for cell, key in keys.items() if key in nulls}


def measures_in(frame: pd.DataFrame) -> list[str]:
    """List the measures of a summary or a comparison: the columns with an error beside them."""
    return [str(name) for name in frame if f"{name}_mcse" in frame]


def summary_frame(
    reader: ReplicationReader, own: Mapping[str, UserMeasure] | None = None
) -> pd.DataFrame:
    source, own = reader.source, own or {}
    if not source.cells:
        raise InputError("there are no replications to summarise: run the study to its end first")
    curves = Curves(source.cells, reader.failures)
    parts = [
        _measure(reader, cells, own, curves) for cells in batches(source.cells, len(source.metrics))
    ]
    columns = {name: np.concatenate([part[name].ravel() for part in parts]) for name in parts[0]}
    if of_curves := curves.measurements():
        for name, mean in of_curves.items():
            columns[name], columns[f"{name}_mcse"] = mean.value.ravel(), mean.mcse.ravel()
        columns |= {name: np.array(counts) for name, counts in curves.counts().items()}
    keys = keys_of(source, source.cells)
    for name in columns.keys() & set(keys):
        raise InputError(f"`{name}` is a column of the summary, so it cannot be a factor")
    summary = pd.concat([keys, pd.DataFrame(columns)], axis=1)
    if reader.failures == "miss":  # a method that succeeds without intervals has no coverage
        groups = summary.groupby("method", sort=False)
        pointwise = (groups["used"].transform("sum") > 0) & (
            groups["width"].transform("count") == 0
        )
        coverages = [name for name, measure in MEASURES.items() if measure.is_coverage]
        blank = [*coverages, *(f"{name}_mcse" for name in coverages)]
        blank += ["coverage_lower", "coverage_upper"]
        summary.loc[pointwise, [name for name in blank if name in summary]] = np.nan
    return summary


def sample_sizes(summary: pd.DataFrame, name: str, failures: Failures) -> "pd.Series[int]":
    """The number of replications behind a measure in each cell."""
    measure = definition(name)
    prefix = "curve_" if measure.scope == "curve" else ""
    if failures == "miss" and measure.is_coverage:
        return summary[f"{prefix}used"] + summary[f"{prefix}failures"]
    if measure.may_lack:
        return summary["used"] - summary[f"missing_{measure.may_lack}"]
    return summary[f"{prefix}used"]


@np.errstate(all="ignore")  # a measure that cannot be computed is NaN
def _measure(
    reader: ReplicationReader, cells: Sequence[Cell], own: Mapping[str, UserMeasure], curves: Curves
) -> dict[str, Any]:
    replications, metrics = reader.read(cells), reader.source.metrics
    curves.add(cells, replications)
    state = replications.block.state
    failures = (state == FAILED).sum(axis=1, keepdims=True)
    columns: dict[str, Any] = {"replications": (state != ABSENT).sum(axis=1), "failures": failures}
    means = {}
    for name in measure_names(metrics):
        measure = definition(name)
        if measure.scope == "cell":
            means[name] = measure.function(replications)
            if reader.failures == "miss" and measure.is_coverage:
                means[name] = with_misses(means[name], failures)
        elif measure.scope == "null" and reader.nulls:
            means[name] = measure.function(reader.beside_nulls(cells, replications))
    for name, mean in means.items():
        columns[name], columns[f"{name}_mcse"] = mean.value, mean.mcse
    for name, function in own.items():
        if name in columns:
            raise OptionError("measures", f"`{name}` is a column of the summary; rename it")
        pairs = [_apply(function, replications, row, metrics) for row in range(len(cells))]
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
    lacking = {"se": "se", "p_value": "p_value"} | {name: f"metric_{name}" for name in metrics}
    for name, column in lacking.items():  # where a cell has any
        given = replications.having(column).use.sum(axis=1)
        columns[f"missing_{name}"] = np.where(given > 0, used - given, 0)
    if reader.nulls:
        columns["is_null"] = np.array([reader.nulls.get(cell) == cell for cell in cells])
        columns["rejection_lower"], columns["rejection_upper"] = wilson_interval(
            means["rejection"].value, means["rejection"].n
        )
    for name in metrics:
        if columns[name] is not means[name].value or name in _CURVE_COUNTS:
            raise InputError(f"`{name}` is a column of the summary, so it cannot be a metric")
    return columns


def _apply(
    function: UserMeasure, replications: Replications, row: int, metrics: Sequence[str]
) -> tuple[float, float]:
    """A user's measure. Without a standard error of its own, it gets one from 20 batches."""
    use = replications.use[row]
    stored = {name: name for name in VALUES} | {name: f"metric_{name}" for name in metrics}
    frame = pd.DataFrame({name: replications[at][row, use] for name, at in stored.items()})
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
    worst: dict[int, float] = {}
    for cells, mean in _measurements(ReplicationReader(source), measure):
        errors = mean.mcse
        if definition(measure).is_share:  # a share of 0 or 1 so far is not known exactly
            pulled = (mean.value * mean.n + 2) / (mean.n + 4)
            errors = np.maximum(errors, np.sqrt(pulled * (1 - pulled) / (mean.n + 4)))
        for cell, error in zip(cells, errors.ravel().tolist(), strict=True):
            worst[cell.scenario] = float(np.fmax(worst.get(cell.scenario, np.nan), error))
    return worst


def _measurements(
    reader: ReplicationReader, name: str
) -> Iterator[tuple[Sequence[Cell], Measurement]]:
    """One measure, for some cells at a time."""
    source, measure = reader.source, definition(name)
    curves = Curves(source.cells, reader.failures)
    for cells in batches(source.cells, len(source.metrics)):
        replications = reader.read(cells)
        if measure.scope == "curve":
            curves.add(cells, replications)
        elif measure.scope == "null":
            yield cells, measure.function(reader.beside_nulls(cells, replications))
        else:
            yield cells, measure.function(replications)
    if measure.scope == "curve" and name in (found := curves.measurements()):
        yield source.cells, found[name]
